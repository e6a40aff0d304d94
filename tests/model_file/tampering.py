"""Taking a model file apart, and putting it together again."""

import json
from io import BytesIO
from zipfile import ZIP_STORED, ZipFile

from pnn_fast.model_file import FORMAT, archive, save_model


def quickened(model):
    small = {"n_networks": 2, "n_best": 2, "max_iter": 10, "n_estimators": 5}
    names = {key: key.rpartition("__")[2] for key in model.get_params()}
    return model.set_params(**{key: small[name] for key, name in names.items() if name in small})


def saved(model):
    file = BytesIO()
    save_model(model, file)
    return file


def parts(file):
    return archive.read(file, FORMAT)


def joined(manifest, arrays):
    """A file with valid digests, as a deliberate change would have."""
    file = BytesIO()
    archive.write(file, archive.manifest_text(manifest, arrays), arrays)
    return file


def members(file):
    with ZipFile(file) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def zipped(contents, method=ZIP_STORED):
    file = BytesIO()
    with ZipFile(file, "w", method) as out:
        for name, data in contents.items():
            out.writestr(name, data if isinstance(data, bytes) else json.dumps(data))
    return file


def slots(node):
    """Every (container, key) in a tree of JSON."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])
