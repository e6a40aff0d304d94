"""AutoClassifier's kernel: the mean of two that fail on different tables.

The Laplacian kernel follows the columns, as trees do, and suits thresholds and categories. The
exponential kernel on decorrelated columns ignores their directions, and suits measurements that
vary together. One solve on their mean was more accurate than either, or than two solves averaged.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.functions.checks import Floats

_PILOT_RIDGE = 0.1
_PILOT_QUERIES = 256
_NEIGHBOURHOOD = 0.04
"""The width of the kernel that fills gaps, as a share of the mean distance."""


@dataclass(frozen=True)
class Blend:
    """The two kernels' geometry, for standardised rows of d columns.

    Attributes
    ----------
    widths : (d,)
        The Laplacian kernel's.
    axes, stretches : (r, d) and (r,)
        For the exponential kernel, a row is stretched along each of these orthonormal axes.
    radii : (d,)
        The exponential kernel's widths, after that.
    """

    widths: Floats
    axes: Floats
    stretches: Floats
    radii: Floats

    @classmethod
    def learned(cls, cases: Cases, numeric: NDArray[Any], threads: int) -> Self:
        """Fit the geometry to a modest sample. Only the `numeric` columns are reshaped."""
        # With few rows to a column, a geometry fitted freely would give the labels away.
        shrinkage = 0.03 + 2 * numeric.sum() / len(cases)
        trust = 1 / (1 + shrinkage)
        widths = np.ones(len(numeric))
        widths[numeric] /= np.sqrt(trust * _relevance(cases, numeric, threads) + 1 - trust)
        widths *= _mean_distance(cases.rows, cases.weights, widths, "laplacian", threads)
        radii = np.where(numeric, np.sqrt(1 - trust), 1)
        blend = cls(widths, *_decorrelation(cases, numeric, shrinkage), radii)
        rows = blend.stretched(cases.rows)
        reach = _mean_distance(rows, cases.weights, radii, "exponential", threads)
        return replace(blend, radii=radii * reach)

    def stretched(self, rows: Floats) -> Floats:
        moved = rows + (rows @ self.axes.T * (self.stretches - 1)) @ self.axes
        return moved.astype(rows.dtype, copy=False)


class BlendedPatterns:
    """Patterns packed for both kernels: a cache, like the `PatternSet`s in it."""

    def __init__(self, blend: Blend, patterns: Floats, values: Floats | None = None) -> None:
        self._blend, self._patterns = blend, patterns
        # At these widths, no pair is far enough apart to be skipped.
        self._along = PatternSet(patterns, blend.widths, "laplacian", values=values, skip=False)
        self._across = PatternSet(
            blend.stretched(patterns), blend.radii, "exponential", values=values, skip=False
        )

    def matrix(self, queries: Floats, threads: int) -> Floats:
        """(m, n): the kernel between every query and pattern."""
        kernel = _decayed(self._along.exponents(queries, threads))
        kernel += _decayed(self._across.exponents(self._blend.stretched(queries), threads))
        kernel /= 2
        return kernel

    def value_sums(self, queries: Floats, threads: int) -> Floats:
        """(m, T): `matrix` times the values, without forming it."""
        along = self._along.value_sums(queries, threads)
        return (along + self._across.value_sums(self._blend.stretched(queries), threads)) / 2

    def fill_gaps(self, queries: Floats, threads: int) -> None:
        """Replace each NaN by the mean of the patterns that are near in the other columns.

        Signed weights cannot leave a column out, and a median would make an odd case look usual.
        """
        incomplete = np.flatnonzero(np.isnan(queries).any(axis=1))
        if len(incomplete):
            rows = queries[incomplete]
            means = self._neighbours.value_means(rows, threads)
            queries[incomplete] = np.where(np.isnan(rows), means, rows)

    @cached_property
    def _neighbours(self) -> PatternSet:
        widths = self._blend.widths * _NEIGHBOURHOOD
        return PatternSet(self._patterns, widths, "laplacian", values=self._patterns)


def _relevance(cases: Cases, numeric: NDArray[Any], threads: int) -> Floats:
    """The mean squared slope of a pilot fit along each numeric column, relative to all."""
    rows, weights = cases.rows, cases.weights
    if not numeric.any():
        return np.ones(0)
    widths = np.ones(len(numeric))
    widths *= _mean_distance(rows, weights, widths, "laplacian", threads)
    kernel = _decayed(PatternSet(rows, widths, "laplacian", skip=False).exponents(rows, threads))
    factor = linalg.cho_factor(kernel + np.diag(_PILOT_RIDGE / weights))
    solved = linalg.cho_solve(factor, cases.values)
    # Picked by density, which no order of rows, unit or name can change.
    some = np.argsort(kernel.sum(axis=1))[:: -(-len(rows) // _PILOT_QUERIES)]
    near = kernel[some]
    slopes = ((np.sign(column[some, None] - column) * near) @ solved for column in rows.T[numeric])
    squares = np.array([weights[some] @ np.vecdot(slope, slope) for slope in slopes])
    return squares / (squares.mean() or 1.0)


def _decorrelation(cases: Cases, numeric: NDArray[Any], shrinkage: float) -> tuple[Floats, Floats]:
    """The axes and stretches that whiten the scatter within classes.

    `shrinkage` is first added to every variance, as a share of their mean. The larger it is,
    the more of the scatter between classes is whitened too.
    """
    rows, weights = cases.rows[:, numeric], cases.weights
    scatter = rows - np.average(rows, 0, weights)
    for members in filter(len, cases.members()):
        scatter[members] -= np.average(scatter[members], 0, weights[members]) / (1 + shrinkage)
    _, spreads, directions = np.linalg.svd(scatter * np.sqrt(weights)[:, None], full_matrices=False)
    axes = np.zeros((len(directions), len(numeric)))
    axes[:, numeric] = directions
    variances = spreads**2 * rows.shape[1] / (spreads @ spreads or 1.0)
    return axes, np.sqrt(shrinkage / (variances + shrinkage))


def _mean_distance(
    rows: Floats, weights: Floats, widths: Floats, kernel: str, threads: int
) -> float:
    distances = PatternSet(rows, widths, kernel, skip=False).exponents(rows, threads)
    shares = weights / weights.sum()
    return float(shares @ distances @ shares) or 1.0


def _decayed(exponents: Floats) -> Floats:
    return np.exp(np.negative(exponents, out=exponents), out=exponents)
