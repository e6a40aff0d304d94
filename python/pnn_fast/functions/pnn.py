"""The probabilistic neural network as plain functions."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.functions.checks import (
    Codes,
    Floats,
    as_matrix,
    as_weights,
    as_widths,
    check_same_columns,
    class_factors,
    encoded,
)
from pnn_fast.functions.threads import thread_count

QUERIES_WORTH_ORDERING = 200
"""Ordering the patterns in space costs about as much as scoring this many queries."""


def class_log_sums(
    queries: ArrayLike,
    patterns: ArrayLike,
    labels: ArrayLike,
    sigma: ArrayLike,
    *,
    kernel: str = "gaussian",
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Floats:
    """The log of each class's kernel sum, exact however far away the patterns are.

    Parameters
    ----------
    queries : array-like of shape (m, d)
        NaN leaves that column out of that row's distances.
    patterns : array-like of shape (n, d)
        The training rows, all finite.
    labels : array-like of shape (n,)
    sigma : float or array-like of shape (d,)
        The width, or one for each column. An infinite width drops its column.
    kernel : {"gaussian", "exponential", "laplacian"}
        ``exp(-d**2 / sigma**2)``, ``exp(-d / sigma)``, or the latter on the Manhattan distance.
    sample_weight : array-like of shape (n,), optional
    n_threads : int, optional
        By default, the cores that the process may use.

    Returns
    -------
    ndarray of shape (m, n_classes)
        Columns are in sorted label order. It is float32 if `queries` and `patterns` both are.

    Examples
    --------
    >>> class_log_sums([[0.0]], [[1.0], [100.0]], ["near", "far"], sigma=1.0).round(6).tolist()
    [[-10000.0, -1.0]]
    """
    problem = _Problem(queries, patterns, labels, sample_weight)
    return problem.packed(sigma, kernel).log_sums(problem.queries, thread_count(n_threads))


def pnn_proba(
    queries: ArrayLike,
    patterns: ArrayLike,
    labels: ArrayLike,
    sigma: ArrayLike,
    *,
    priors: str | ArrayLike = "empirical",
    kernel: str = "gaussian",
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Floats:
    """Each class's posterior probability: its prior times its mean kernel, normalised.

    Parameters
    ----------
    queries, patterns, labels, sigma, kernel, sample_weight, n_threads
        As in `class_log_sums`.
    priors : {"empirical", "uniform"} or array-like of shape (n_classes,)
        "empirical" is the modified PNN, and "uniform" the classical one.

    Returns
    -------
    ndarray of shape (m, n_classes)

    Examples
    --------
    >>> pnn_proba([[0.4]], [[0.0], [1.0]], ["a", "b"], sigma=0.5).round(3).tolist()
    [[0.69, 0.31]]
    """
    problem = _Problem(queries, patterns, labels, sample_weight)
    factors = class_factors(priors, problem.class_weights())
    return problem.packed(sigma, kernel).proba(problem.queries, factors, thread_count(n_threads))


def pnn_loo_proba(
    patterns: ArrayLike,
    labels: ArrayLike,
    sigma: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    priors: str | ArrayLike = "empirical",
    kernel: str = "gaussian",
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Floats:
    """For each row, what `pnn_proba` would give without that row, or without its whole group.

    Parameters
    ----------
    patterns, labels, sigma, priors, kernel, sample_weight, n_threads
        As in `pnn_proba`.
    groups : array-like of shape (n,), optional
        Rows with the same value, such as one patient's, are left out together.

    Returns
    -------
    ndarray of shape (n, n_classes)
        A class with no row left has probability zero.

    Examples
    --------
    >>> pnn_loo_proba([[0.0], [0.1], [5.0]], ["a", "a", "b"], sigma=1.0).round(3).tolist()
    [[1.0, 0.0], [1.0, 0.0], [1.0, 0.0]]
    """
    patterns = as_matrix(patterns, "patterns")
    problem = _Problem(patterns, patterns, labels, sample_weight)
    n_rows, threads = len(patterns), thread_count(n_threads)
    codes = np.arange(n_rows) if groups is None else encoded(groups, n_rows, "groups")[1]
    factors = class_factors(priors, problem.class_weights())
    remaining = class_weights_outside(codes, codes, problem.classes, problem.shares, len(factors))
    if not (remaining @ (factors > 0)).all():
        raise ValueError(
            f"Leaving out a {'row' if groups is None else 'group'} leaves no patterns to vote: "
            f"there are {n_rows} rows in {codes.max() + 1} groups."
        )
    packed = problem.packed(sigma, kernel, codes)
    if isinstance(priors, str) and priors == "empirical":
        return packed.proba(patterns, factors, threads, codes)

    # A class's factor is its prior over its weight, and leaving rows out lowers that weight.
    growth = np.divide(
        problem.class_weights(), remaining, out=np.ones_like(remaining), where=remaining > 0
    )
    logs = packed.log_proba(patterns.astype(np.float64, copy=False), factors, threads, codes)
    return softmax(logs + np.log(growth), axis=1).astype(patterns.dtype, copy=False)


def class_weights_outside(
    left_out: Codes, groups: Codes, classes: Codes, weights: Floats, n_classes: int
) -> Floats:
    """(len(left_out), K): the weight of each class's rows outside each of those groups."""
    distinct, positions = np.unique(left_out, return_inverse=True)
    # A bin for each of those groups, between an empty one and one for the rows of all others.
    bins = np.where(np.isin(groups, distinct), distinct.searchsorted(groups), len(distinct)) + 1
    inside = np.zeros((len(distinct) + 2, n_classes))
    np.add.at(inside, (bins, classes), weights)
    # Summed from both sides, since subtracting from the total could cancel.
    return (inside.cumsum(axis=0)[:-2] + inside[::-1].cumsum(axis=0)[::-1][2:])[positions]


class _Problem:
    """The checked arguments that the three functions share."""

    def __init__(
        self,
        queries: ArrayLike,
        patterns: ArrayLike,
        labels: ArrayLike,
        sample_weight: ArrayLike | None,
    ) -> None:
        rows, self.patterns = as_matrix(queries, "queries"), as_matrix(patterns, "patterns")
        check_same_columns(queries=queries, patterns=patterns)
        self.queries = rows.astype(np.result_type(rows, self.patterns), copy=False)
        distinct, self.classes = encoded(labels, len(self.patterns), "labels")
        self.n_classes = len(distinct)
        self.weights = as_weights(sample_weight, len(self.patterns))
        self.shares = self.weights / self.weights.max()

    def packed(self, sigma: ArrayLike, kernel: str, groups: Codes | None = None) -> PatternSet:
        return PatternSet(
            self.patterns,
            as_widths(sigma, self.patterns.shape[1]),
            kernel,
            classes=self.classes,
            n_classes=self.n_classes,
            weights=self.weights,
            groups=groups,
            skip=len(self.queries) >= QUERIES_WORTH_ORDERING,
        )

    def class_weights(self) -> Floats:
        return np.bincount(self.classes, self.shares, self.n_classes).astype(np.float64)
