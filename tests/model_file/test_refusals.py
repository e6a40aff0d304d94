import json
import os
import pickle
import struct
import sys
import tracemalloc
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED

import numpy as np
import pytest
from numpy.lib import format as npy

from pnn_fast.model_file import ModelFileError, archive, load_model
from tests.model_file.fuzz import FILES, is_refused
from tests.model_file.tampering import joined, members, parts, slots, zipped


class Trap:
    """Makes a folder if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def original(name="grnn"):
    return BytesIO(FILES[name])


def assert_refused(file, reason):
    tracemalloc.start()
    try:
        with pytest.raises(ModelFileError, match=reason) as refusal:
            load_model(file)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert str(refusal.value).isprintable()
    assert peak < 20e6


def changed(name, key, change):
    """The fixture with the first value under `key` changed."""
    load_model(original(name))  # Imports would count towards the memory of a refusal.
    manifest, arrays = parts(original(name))
    node = next(node for node, found in slots(manifest) if found == key)
    if isinstance(node[key], dict) and "array" in node[key]:
        arrays[node[key]["array"]] = change(arrays[node[key]["array"]])
    else:
        node[key] = change(node[key])
    return joined(manifest, arrays)


def with_cell(position, value):
    def change(array):
        array.flat[position] = value
        return array

    return change


@pytest.mark.parametrize(
    "contents",
    [
        b"",
        b"a,b\n1,2\n",
        FILES["grnn"][:-30],
        FILES["grnn"][:2000],
        zipped({"sheet.xml": b"<a/>"}).getvalue(),
        zipped({"manifest.json": {"name": "a browser extension"}}).getvalue(),
    ],
    ids=["empty", "text", "no end", "only the start", "other zip", "other manifest"],
)
def test_a_foreign_or_cut_off_file_is_named(contents, tmp_path):
    path = tmp_path / "model.pnn"
    path.write_bytes(contents)
    assert_refused(path, r"model\.pnn cannot be loaded: it is not a pnn_fast model file, or it was")


def test_a_newer_format_asks_for_an_upgrade():
    assert_refused(changed("grnn", "format", lambda _: 3), "format 3.*Upgrade")


def test_a_pickle_is_never_run(tmp_path):
    trap = Trap(str(tmp_path / "sprung"))
    objects = BytesIO()
    np.save(objects, np.array([trap]))
    contents = members(original())
    assert_refused(BytesIO(pickle.dumps(trap)), "not a pnn_fast model")
    assert_refused(zipped(contents | {"0.npy": objects.getvalue()}), "not a plain array")
    assert_refused(zipped(contents | {"0.npy": pickle.dumps(trap)}), "not a plain array")
    assert_refused(zipped(contents | {"model.pkl": pickle.dumps(trap)}), r"model\.pkl")
    assert not list(tmp_path.iterdir())


def test_a_pipeline_is_not_given_a_cache_to_unpickle():
    file = changed("ridge", "params", lambda params: params | {"memory": "."})
    assert load_model(file).memory is None


@pytest.mark.parametrize("step", ["os:system", "subprocess.Popen", "\x1b[2J"])
def test_an_unknown_step_is_refused(step):
    assert_refused(changed("grnn", "step", lambda _: step), "unknown step")


@pytest.mark.parametrize("attribute", ["predict", "__class__", "_packed"])
def test_only_fitted_attributes_can_be_set(attribute):
    file = changed("grnn", "state", lambda state: state | {attribute: 1})
    assert_refused(file, "not the name of a fitted attribute")


@pytest.mark.parametrize(
    ("name", "key", "change"),
    [
        ("signals", "pattern_classes_", with_cell(0, 3)),
        ("signals", "pattern_rows_", with_cell(0, 30)),
        ("signals", "pattern_rows_", with_cell(0, -2)),
        ("signals", "n_classes_", lambda _: 10**9),
        ("forest", "children_", with_cell(-1, 10**6)),
        ("forest", "children_", with_cell(0, 0)),
        ("forest", "roots_", with_cell(1, 0)),
        ("forest", "features_", with_cell(-1, 3)),
        ("extended-pnn-svm", "n_support_", with_cell(0, -1)),
        ("table-hybrid", "degree_", lambda _: 10**9),
        ("pnn-ito-logit", "degree", lambda _: 600),
        ("table-auto", "axes", lambda axes: np.repeat(axes, 100, axis=0)),
    ],
)
def test_an_index_or_count_out_of_range_is_refused(name, key, change):
    assert_refused(changed(name, key, change), "out of range")


@pytest.mark.parametrize(
    ("name", "key", "change"),
    [
        ("grnn", "sigma_", lambda widths: widths * 1.01),
        ("ridge", "coef_", lambda coef: coef + 1e-4),
        ("table-auto", "votes_", lambda votes: votes * 1.01),
        ("pnn-ito-logit", "scale", lambda scale: scale[::-1]),
    ],
)
def test_a_model_that_answers_differently_is_refused(name, key, change):
    assert_refused(changed(name, key, change), "does not give the saved answers")


def test_a_step_that_lacks_a_declared_attribute_is_refused():
    manifest, arrays = parts(original())
    del next(node for node, key in slots(manifest) if key == "fill_")["fill_"]
    assert_refused(joined(manifest, arrays), "its step 'grnn' lacks fill_")


def test_a_swapped_array_is_noticed():
    contents = members(original())
    assert_refused(zipped(contents | {"0.npy": contents["1.npy"]}), "has changed")


@pytest.mark.parametrize("member", ["manifest.json", "0.npy"])
def test_a_zip_bomb_is_refused_before_it_is_unpacked(member):
    contents = members(original())
    bomb = zipped(contents | {member: contents[member] + b" " * 30_000_000}, ZIP_DEFLATED)
    assert_refused(bomb, "unpacks to")

    # The same bomb, but its entry in the directory claims the size of the sound member.
    data = bytearray(bomb.getvalue())
    entry_name = data.index(member.encode(), data.index(b"PK\x01\x02"))
    struct.pack_into("<I", data, entry_name - 22, len(contents[member]))
    assert_refused(BytesIO(data), "CRC")


@pytest.mark.parametrize("shape", [(10**10,), (0, 10**10), (0, 1, 1)])
def test_an_array_cannot_claim_more_than_it_holds(shape):
    header = BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    assert_refused(zipped(members(original()) | {"0.npy": header.getvalue()}), "size|shape")


def test_a_file_zipped_again_loads_unless_its_method_is_unbounded():
    contents = members(original())
    assert load_model(zipped(contents, ZIP_DEFLATED)).n_features_in_ == 3
    assert_refused(zipped(contents, ZIP_BZIP2), "unsupported method")


def test_the_size_limit_holds_for_loading_and_saving(monkeypatch):
    manifest, arrays = parts(original())
    monkeypatch.setattr(archive, "MAX_ARRAY_BYTES", 100)
    assert_refused(original(), "the limit is 100")
    with pytest.raises(ModelFileError, match="the limit is 100"):
        joined(manifest, arrays)


def test_endless_nesting_is_refused():
    contents = members(original())
    manifest = json.dumps(json.loads(contents["manifest.json"]) | {"model": "?"})
    deep = manifest.replace('"?"', "[" * 50_000 + "]" * 50_000).encode()
    assert_refused(zipped(contents | {"manifest.json": deep}), "not valid")


def test_a_table_model_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pnn_fast.workflow.scoring.table_model", None)
    monkeypatch.delattr("pnn_fast.workflow.scoring.table_model", raising=False)
    assert_refused(original("table-auto"), "cli extra")


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_refused_or_still_answers():
    assert sum(map(is_refused, range(100))) > 50
