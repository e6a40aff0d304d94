"""Scores to probabilities, by one temperature: the highest score stays the likeliest class."""

import numpy as np
from scipy.optimize import minimize_scalar

from pnn_fast.functions.checks import Codes, Floats

_LOG_TEMPERATURES = np.linspace(-6, 6, 13)
"""Where the search starts, in units of the typical gap between a row's scores."""
_SHARP = -1.4
"""A log temperature below this needs evidence, as a few rows can favour a step by luck."""


def fit_temperature(scores: Floats, codes: Codes, weights: Floats | None = None) -> float:
    """The temperature at which `tempered_proba` has about the least held-out Brier score.

    `scores` is a `decision_function`: (n, K), or (n,) for two classes. `codes` is each row's class.
    """
    if not len(scores) or (weights is not None and not weights.any()):
        return 1.0
    table = _per_class(scores).astype(np.float64)
    n_rows, n_classes = table.shape
    # Allow for one error not seen yet, or flawless scores would drive the temperature to zero.
    truth = np.full(table.shape, 1 / (n_rows + 2) / (n_classes - 1))
    truth[np.arange(n_rows), codes] = 1 - 1 / (n_rows + 2)
    unit = float(np.median(np.ptp(table, axis=1))) or 1.0

    def loss(log_temperature: float) -> float:
        errors = tempered_proba(table, unit * np.exp(log_temperature)) - truth
        doubt = min(log_temperature - _SHARP, 0) ** 2 / (2 * n_rows)
        return np.average(np.vecdot(errors, errors), weights=weights) + doubt

    # The loss is flat at both ends, where a local search alone would be lost.
    start = min(_LOG_TEMPERATURES, key=loss)
    return unit * float(np.exp(minimize_scalar(loss, bounds=(start - 1, start + 1)).x))


def tempered_proba(scores: Floats, temperature: float) -> Floats:
    """(n, K): the softmax of `scores / temperature`, in the dtype of `scores`."""
    # Classes down the first axis, as NumPy reduces along a short last axis slowly.
    proba = np.array(_per_class(scores).T, order="C")
    proba -= proba.max(axis=0)
    proba *= 1 / temperature
    np.exp(proba, out=proba)
    proba /= proba.sum(axis=0)
    return proba.T


def top_class(scores: Floats) -> Codes:
    """(n,): the code of the class that a `decision_function` puts first."""
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def _per_class(scores: Floats) -> Floats:
    return np.array([-scores, scores]).T if scores.ndim == 1 else scores
