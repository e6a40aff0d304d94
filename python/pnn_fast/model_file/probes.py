"""Made-up rows and a model's answers to them: the proof that a loaded model is the saved one."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config

from pnn_fast.functions.checks import Floats, densified
from pnn_fast.model_file import samples
from pnn_fast.model_file.errors import require

Probes = dict[str, Any]

_N_USUAL = 8
_FAR = np.array([8.0, -8.0, 30.0, -30.0])
"""In spreads: past any clipping, yet not so far that rounding would differ between machines."""
_MAX_ROWS = 64
_SCORES = ("predict_proba", "decision_function")
_METHODS = (*_SCORES, "transform", "predict")


def record(model: Any) -> Probes:
    """Usual rows, and those with far values or gaps if the model takes them, with its answers."""
    columns = samples.typical_columns(model)
    rng = np.random.default_rng(0)
    usual = rng.standard_normal((_N_USUAL, len(columns)))
    # Each column is far in one row and missing in another.
    chosen = (np.arange(len(columns)) - np.arange(len(_FAR))[:, None]) % len(_FAR) == 0
    chosen[:, 0] |= ~chosen.any(axis=1)
    far = np.where(chosen, _FAR[:, None], usual[: len(_FAR)])
    gaps = np.where(chosen, np.nan, usual[-len(_FAR) :])

    def asked(*offsets: Floats) -> Probes:
        numbers, categories = samples.cells(columns, np.vstack(offsets))
        probes = {
            "names": samples.column_names(model),
            "numbers": numbers,
            "categories": categories,
            "output": get_config()["transform_output"],
        }
        return probes | {"answers": _answers(model, probes)}

    for extra in ((far, gaps), (far,), (gaps,)):
        with suppress(ValueError):
            return asked(usual, *extra)
    return asked(usual)


def verify(model: Any, probes: Probes, tolerance: float) -> None:
    """Refuse a model whose answers are not the recorded ones."""
    expected = probes["answers"]
    require(len(probes["numbers"]) <= _MAX_ROWS, "its probe rows do not fit its model")
    answers = _answers(model, probes)
    require(expected and expected.keys() <= answers.keys(), "its model lacks a method that it had")
    scores = [answers[method] for method in _SCORES if method in answers]
    for method, answer in expected.items():
        # Where two classes all but tie, another machine may pick the other.
        rows = _decided(scores[0], tolerance) if method == "predict" and scores else slice(None)
        same = answers[method].shape == answer.shape
        require(
            same and _agree(answers[method][rows], answer[rows], tolerance),
            f"its {method} does not give the saved answers",
        )
    for score in scores:
        n_columns = score.shape[1] if score.ndim > 1 else 2
        require(n_columns == len(model.classes_), "its scores do not fit its classes")


def _answers(model: Any, probes: Probes) -> dict[str, NDArray[Any]]:
    def rows() -> Any:
        return samples.table(probes["numbers"], probes["categories"], probes["names"])

    settings = config_context(transform_output=probes["output"])
    with settings, np.errstate(all="ignore"):
        if hasattr(model, "assess"):
            model.assess(rows())
            model.similar(rows())
        methods = [name for name in _METHODS if hasattr(model, name)]
        return {name: _plain(getattr(model, name)(rows())) for name in methods}


def _plain(answer: Any) -> NDArray[Any]:
    """An answer as an array that a file can hold: a table of objects is compared as text."""
    array = np.asarray(densified(answer))
    return array.astype(str) if array.dtype.kind == "O" and array.ndim > 1 else array


def _decided(scores: Floats, tolerance: float) -> NDArray[np.bool_]:
    pairs = np.sort(np.c_[scores, np.zeros(len(scores))] if scores.ndim == 1 else scores)[:, -2:]
    return np.ptp(pairs, axis=1) > 2 * tolerance * _sizes(pairs)[:, 0]


def _agree(found: NDArray[Any], expected: NDArray[Any], tolerance: float) -> bool:
    if expected.dtype.kind != "f" or not expected.size:
        return np.array_equal(found, expected)
    found, expected = found.reshape(len(found), -1), expected.reshape(len(found), -1)
    return np.allclose(found, expected, rtol=0, atol=tolerance * _sizes(expected), equal_nan=True)


def _sizes(answers: Floats) -> Floats:
    """(n, 1): what each row's rounding is relative to. A far row must not excuse the others."""
    sizes = np.abs(answers).max(axis=1, keepdims=True, where=np.isfinite(answers), initial=1.0)
    return np.maximum(sizes, np.median(sizes))
