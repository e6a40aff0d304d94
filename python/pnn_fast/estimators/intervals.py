"""Intervals from a model's errors on rows that it never saw (conformal prediction).

An error is `(truth - prediction) / spread`, where the spread is the model's own guess at how far
off it will be for that row. Errors have shape (n_rows, n_targets), with NaN for a missing truth.
"""

from numbers import Real

import numpy as np
from scipy.special import stdtrit

from pnn_fast.functions.checks import Floats

MAX_ERRORS = 2000
_TAIL_FREEDOM = 3


def interval(prediction: Floats, spread: Floats, errors: Floats, coverage: float) -> Floats:
    """Low and high on a last axis, for predictions and spreads of shape (n,) or (n, n_targets)."""
    reach = spread * error_quantile(errors, coverage)
    return np.stack([prediction - reach, prediction + reach], axis=-1)


def error_quantile(errors: Floats, coverage: float) -> Floats:
    """For each target, the size that a new row's error stays within with chance `coverage`."""
    check_coverage(coverage)
    columns = abs(errors).reshape(len(errors), -1).T
    return np.array([_quantile(sizes[~np.isnan(sizes)], coverage) for sizes in columns])


def check_coverage(coverage: float) -> None:
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise ValueError(f"coverage must be between 0 and 1, such as 0.9, but is {coverage!r}.")


def thinned(errors: Floats, size: int = MAX_ERRORS) -> Floats:
    """At most `size` rows, evenly spaced from the smallest errors to the largest.

    They are sorted, so they say nothing of which training row had which.
    """
    order = np.argsort(np.nansum(errors.reshape(len(errors), -1) ** 2, axis=1), kind="stable")
    if len(order) > size:
        order = order[((np.arange(size) + 0.5) * len(order) / size).astype(np.intp)]
    return errors[order]


def _quantile(sizes: Floats, coverage: float) -> float:
    if not len(sizes):
        return np.nan
    # The largest of n errors is exceeded once in n + 1. Past it, a heavy tail is assumed.
    seen = len(sizes) / (len(sizes) + 1)
    if coverage > seen:
        wanted, reached = stdtrit(_TAIL_FREEDOM, (1 + np.array([coverage, seen])) / 2)
        return float(sizes.max() * wanted / reached)
    return float(np.quantile(sizes, coverage, method="weibull"))
