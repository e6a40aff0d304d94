"""Synthetic rows and a model's answers to them: the proof that a loaded model is the saved one."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from pnn_fast.functions.checks import Floats
from pnn_fast.model_file.errors import require

N_PROBES = 8

_TOLERANCE = 1e-6
"""Far above the rounding that differs between machines, and far below a change of model."""
_METHODS = ("predict_proba", "decision_function", "transform", "predict")


def record(model: Any) -> dict[str, Any]:
    """Rows drawn around the training data's means, and each method's answer."""
    noise = np.random.default_rng(0).standard_normal((N_PROBES, _n_inputs(model)))
    centre, spread = _typical(model)
    rows = centre + noise * np.where(np.isfinite(spread), spread, 0)
    return {"rows": rows, "answers": _answers(model, rows)}


def verify(model: Any, probes: dict[str, Any]) -> None:
    """Refuse a model whose answers are not the recorded ones."""
    rows, expected = probes["rows"], probes["answers"]
    require(rows.shape == (N_PROBES, _n_inputs(model)), "its probe rows do not fit its model")
    answers = _answers(model, rows)
    require(expected and expected.keys() <= answers.keys(), "its model lacks a method that it had")
    for method, answer in expected.items():
        require(_agree(answers[method], answer), f"its {method} does not give the saved answers")
    for method in answers.keys() & {"predict_proba", "decision_function"}:
        n_columns = answers[method].shape[1] if answers[method].ndim > 1 else 2
        require(n_columns == len(model.classes_), f"its {method} does not fit its classes")


def _n_inputs(model: Any) -> int:
    """The columns of a probe row. For a model of raw tables, those that its encoder gives."""
    first = _first_step(model)
    encoder = getattr(first, "encoder_", first)
    return len(encoder.sources) if hasattr(encoder, "kinds_") else first.n_features_in_


def _first_step(model: Any) -> Any:
    if not isinstance(model, Pipeline):
        return model
    return _first_step(next(step for _, step in model.steps if step not in (None, "passthrough")))


def _typical(model: Any) -> tuple[Floats | float, Floats | float]:
    """Each column's centre and spread, if the model knows them."""
    step = _first_step(model)
    if hasattr(step, "estimator_"):
        return _typical(step.estimator_)
    if scaling := getattr(step, "scaling_", getattr(step, "columns_", None)):
        return scaling.centre, scaling.scale
    if hasattr(step, "patterns_"):
        return step.fill_, np.fmax.reduce(np.abs(step.patterns_ - step.fill_)) / 2
    return 0.0, 1.0


def _answers(model: Any, rows: Floats) -> dict[str, NDArray[Any]]:
    first = _first_step(model)
    encoder = getattr(first, "encoder_", first)
    X = _raw(encoder, rows) if hasattr(encoder, "kinds_") else rows
    with warnings.catch_warnings(action="ignore"):  # The rows have no column names.
        if hasattr(model, "assess"):
            model.assess(X)
            model.similar(X)
        methods = [name for name in _METHODS if hasattr(model, name)]
        return {name: np.asarray(getattr(model, name)(X.copy())) for name in methods}


def _raw(encoder: Any, rows: Floats) -> NDArray[Any]:
    """A table of numbers and text that is near to the encoded `rows`."""
    cells = np.full((len(rows), len(encoder.kinds_)), np.nan, object)
    cells[:, encoder.sources] = rows
    for column, names in enumerate(encoder.categories_):
        if names:
            cells[:, column] = [names[(row + column) % len(names)] for row in range(len(rows))]
    return cells


def _agree(found: NDArray[Any], expected: NDArray[Any]) -> bool:
    if found.shape != expected.shape or expected.dtype.kind != "f":
        return np.array_equal(found, expected)
    size = np.abs(expected).max(where=np.isfinite(expected), initial=1.0)
    return np.allclose(found, expected, rtol=0, atol=_TOLERANCE * size, equal_nan=True)
