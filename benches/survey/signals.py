"""The signal steps, against the same sums in NumPy or SciPy, as scikit-learn transformers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.integrate import cumulative_trapezoid
from sklearn.preprocessing import FunctionTransformer

import pnn_fast as pnn
from benches.survey import Contest, problem, same


def widest_of_ten(traces: np.ndarray) -> np.ndarray:
    ranges = np.ptp(traces, axis=0).reshape(-1, 10)
    return traces[:, ranges.argmax(axis=1) + np.arange(0, ranges.size, 10)]


def first_crossing(traces: np.ndarray) -> np.ndarray:
    """Right only where no value is exactly zero."""
    turns = (traces[:, :-1] < 0) & (traces[:, 1:] > 0)
    row, column = np.arange(len(traces)), turns.argmax(axis=1)
    before, beyond = traces[row, column], traces[row, column + 1]
    times = np.where(turns[row, column], column + before / (before - beyond), traces.shape[1])
    return times[:, None]


def steps() -> Iterator[Contest]:
    traces = problem(5000, 1, 500)[0].cumsum(axis=1)
    for ours, name, function in [
        (pnn.SignalIntegrator(), "SciPy", partial(cumulative_trapezoid, initial=0)),
        (pnn.SignalDifferentiator(), "NumPy", partial(np.gradient, axis=1)),
        (pnn.MaxRangeSelector(), "NumPy", widest_of_ten),
        (pnn.ZeroCrossingTime(), "NumPy", first_crossing),
    ]:
        rival = FunctionTransformer(function, validate=True)
        own, other = (partial(step.fit_transform, traces) for step in (ours, rival))
        yield same(f"{type(ours).__name__}.fit_transform", "5,000 x 500", own, name, other)
