"""The model file: one zip of plain arrays and a JSON manifest. See docs/model-format.md."""

import os
from contextlib import ExitStack
from functools import cache
from threading import Lock
from typing import IO, Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pnn_fast.atomic import MODEL, replacing
from pnn_fast.model_file import archive, format_1, probes
from pnn_fast.model_file.codec import Arrays, Record, decode, each_record, encode
from pnn_fast.model_file.errors import ModelFileError, reported
from pnn_fast.model_file.records import built, recorded, reveals
from pnn_fast.model_file.steps import STEPS

__all__ = ["FORMAT", "ModelFileError", "load_model", "reveals", "save_model"]

FORMAT = 2

File = str | os.PathLike[str] | IO[bytes]


def save_model(model: BaseEstimator, path: File) -> None:
    """Write a fitted model to a file that holds no code and no pickle.

    The file appears whole or not at all, and only once a copy rebuilt from its contents has
    answered as `model` does. Most models contain their training rows.

    Parameters
    ----------
    model : fitted estimator
        Any of this package's, any scheme, or a `Pipeline` of their steps. It may also hold a
        `ColumnTransformer`, a `SimpleImputer`, and one-hot, ordinal and target encoders.
    path : path or binary file

    Raises
    ------
    ModelFileError
        A `ValueError`, if the model has a part that the format cannot hold.

    Examples
    --------
    >>> from io import BytesIO
    >>> from pnn_fast import PNNClassifier, load_model, save_model
    >>> file = BytesIO()
    >>> save_model(PNNClassifier(sigma=1.0).fit([[0.0], [3.0]], ["low", "high"]), file)
    >>> load_model(file).predict([[0.5]]).tolist()
    ['low']
    """
    check_is_fitted(model)
    arrays: Arrays = {}
    with _one_at_a_time(os.getpid()), reported("The model cannot be saved"):
        manifest = {"format": FORMAT, "model": encode(recorded(model), arrays)}
        manifest["probes"] = encode(probes.record(model), arrays)
        _rebuilt(manifest, arrays.copy())
        text = archive.manifest_text(manifest, arrays)
    with ExitStack() as stack:
        if isinstance(path, str | os.PathLike):
            path = stack.enter_context(replacing(path, MODEL))
        archive.write(path, text, arrays)


def load_model(path: File) -> Any:
    """Read a file written by `save_model`. Nothing in it is run, and nothing is fitted.

    Parameters
    ----------
    path : path or seekable binary file

    Returns
    -------
    model : fitted estimator
        It predicts as the saved one did.

    Raises
    ------
    ModelFileError
        A `ValueError`, if the file is foreign, damaged, too large or of a newer format.
    """
    with ExitStack() as stack:
        if isinstance(path, str | os.PathLike):
            path = stack.enter_context(open(path, "rb"))
        name = getattr(path, "name", "The model file")
        with _one_at_a_time(os.getpid()), reported(f"{name} cannot be loaded"):
            return _rebuilt(*archive.read(path, FORMAT))


@cache
def _one_at_a_time(process: int) -> Any:
    """Two threads would mix up the warning filters, which scikit-learn and pandas swap in and out.
    On Python 3.11 they can also break `ast`, with which NumPy reads an array's header.

    The lock is per process, as a forked child could inherit it held.
    """
    return Lock()


def _rebuilt(manifest: dict[str, Any], arrays: Arrays) -> Any:
    records, asked = decode(manifest["model"], arrays), decode(manifest["probes"], arrays)
    if manifest["format"] == 1:
        records, asked = format_1.migrated(records, asked)
    steps: set[str] = set()

    def build(record: Record) -> Any:
        steps.add(record.step)
        return built(record)

    model = each_record(records, build)
    probes.verify(model, asked, max(STEPS[name].tolerance for name in steps))
    return model
