"""Steps for tables whose rows are traces: one signal, sampled at equal intervals."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import cumulative_trapezoid
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from pnn_fast.estimators.validation import all_or_nothing, finite_query_rows, training_rows
from pnn_fast.functions.checks import Codes, Floats


class MaxRangeSelector(SelectorMixin, BaseEstimator):
    """From each run of consecutive columns, keep the one with the largest range.

    Use it before any scaling. Gaps are ignored, and the first column wins a tie.

    Parameters
    ----------
    segment_length : int, default=10
        Columns in a run. The last run may be shorter.

    Attributes
    ----------
    ranges_ : ndarray of shape (n_features,)
    support_ : ndarray of bool, of shape (n_features,)

    Examples
    --------
    >>> MaxRangeSelector(2).fit_transform([[0, 0, 0, 0, 0], [1, 2, 4, 3, 5]])
    array([[0, 0, 0],
           [2, 4, 5]])
    """

    def __init__(self, segment_length: int = 10) -> None:
        self.segment_length = segment_length

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose among the columns of X, of shape (n_samples, n_features)."""
        length = check_scalar(self.segment_length, "segment_length", Integral, min_val=1)
        rows = training_rows(self, X, gaps=True)
        self.ranges_ = np.nan_to_num(np.fmax.reduce(rows) - np.fmin.reduce(rows))
        self.support_ = np.zeros(rows.shape[1], bool)
        for start in range(0, rows.shape[1], length):
            self.support_[start + self.ranges_[start : start + length].argmax()] = True
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class _TraceStep(TransformerMixin, BaseEstimator):
    """A step that treats each row alone, and learns nothing but the width of the table."""

    def __init__(self, dt: float = 1.0) -> None:
        self.dt = dt

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Check the traces X, of shape (n_traces, n_instants)."""
        if not (isinstance(self.dt, Real) and 0 < self.dt < np.inf):
            raise ValueError(f"dt must be a time greater than zero, got {self.dt!r}.")
        if training_rows(self, X).shape[1] < 2:
            raise ValueError("X has 1 feature(s), but a trace needs two instants or more.")
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SignalIntegrator(OneToOneFeatureMixin, _TraceStep):
    """The running integral of each row, from zero, by the trapezoid rule.

    Parameters
    ----------
    dt : float, default=1.0
        The time between columns.

    Examples
    --------
    >>> SignalIntegrator(dt=0.5).fit_transform([[0, 2, 4]])
    array([[0. , 0.5, 2. ]])
    """

    def transform(self, X: ArrayLike) -> Floats:
        """The integrals, in the shape of X."""
        return cumulative_trapezoid(finite_query_rows(self, X), dx=self.dt, initial=0)


class SignalDifferentiator(OneToOneFeatureMixin, _TraceStep):
    """The slope of each row: central differences, and one-sided ones at the two ends.

    Parameters
    ----------
    dt : float, default=1.0
        The time between columns.

    Examples
    --------
    >>> SignalDifferentiator(dt=0.5).fit_transform([[0, 1, 4]])
    array([[2., 4., 6.]])
    """

    def transform(self, X: ArrayLike) -> Floats:
        """The slopes, in the shape of X."""
        return np.gradient(finite_query_rows(self, X), self.dt, axis=1)


class ZeroCrossingTime(_TraceStep):
    """The time at which each row first turns from negative to positive.

    The first column is at time 0, and the time is interpolated between columns. A row that never
    turns gets `n_instants * dt`, which is later than any crossing.

    Parameters
    ----------
    dt : float, default=1.0
        The time between columns.
    after : float, default=0.0
        Ignore crossings before this time, such as those of noise before an impact.

    Examples
    --------
    >>> ZeroCrossingTime().fit_transform([[2, -1, 3, 1], [1, 1, -1, -2]])
    array([[1.25],
           [4.  ]])
    """

    def __init__(self, dt: float = 1.0, *, after: float = 0.0) -> None:
        self.dt = dt
        self.after = after

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Check the traces X, of shape (n_traces, n_instants)."""
        if not (isinstance(self.after, Real) and np.isfinite(self.after)):
            raise ValueError(f"after must be a finite time, got {self.after!r}.")
        return super().fit(X)

    def transform(self, X: ArrayLike) -> Floats:
        """The times, of shape (n_traces, 1)."""
        traces = finite_query_rows(self, X)
        row, column = _upward_crossings(traces)
        before, beyond = traces[row, column], traces[row, column + 1]
        crossing = column + before / (before - beyond)
        counted = crossing >= self.after / self.dt
        first = np.full(len(traces), float(traces.shape[1]))
        np.minimum.at(first, row[counted], crossing[counted])
        return first[:, None] * self.dt

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The name of the one output column."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(["zero_crossing_time"], object)


def _upward_crossings(traces: Floats) -> tuple[Codes, Codes]:
    """The row and column of the last value before each turn from negative to positive."""
    positive = traces > 0
    # Cut each row wherever it rises above zero. A stretch with no negative value only touched it.
    cuts = np.ones(traces.shape, bool)
    cuts[:, 1:] = positive[:, 1:] & ~positive[:, :-1]
    starts = np.flatnonzero(cuts)
    dipped = np.logical_or.reduceat((traces < 0).ravel(), starts)
    row, column = np.divmod(starts[1:][dipped[:-1]], traces.shape[1])
    return row[column > 0], column[column > 0] - 1
