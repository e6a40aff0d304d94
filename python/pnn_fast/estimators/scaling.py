"""Column centres and scales that wild values do not move, and the filling of gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast.functions.checks import Floats

CLIP = 6.0
"""Standardised values are held within this many scales of the centre."""

_WILD = 10
"""A value more median deviations than this from the median has no say in the scale."""

_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class ColumnScaling:
    """What is typical of each column; every field is float64, of shape (n_features,).

    Attributes
    ----------
    centre, scale
        The mean and standard deviation without wild values. A column that is constant or has no
        values gets an infinite scale, so it standardises to zero whatever a query holds.
    median
        What fills a gap, in the column's own units.
    """

    centre: Floats
    scale: Floats
    median: Floats

    @classmethod
    def of(cls, rows: Floats, weights: Floats | None = None) -> Self:
        """Measure `rows`, ignoring NaN. A weight counts as that many copies of its row."""
        if weights is not None and (weights == weights[0]).all():
            weights = None
        summaries = [_summary(*_tally(column, weights)) for column in rows.T]
        return cls(*np.array(summaries).T.copy())

    def standardised(self, rows: Floats, clip: float = CLIP) -> Floats:
        """(rows - centre) / scale within +-clip, in float64; gaps stay NaN."""
        with np.errstate(over="ignore"):
            standard = (rows - self.centre) / self.scale
        return np.clip(standard, -clip, clip, out=standard)

    def filled(self, rows: Floats) -> Floats:
        """A copy of `rows` with each gap replaced by its column's median."""
        return np.where(np.isnan(rows), self.median.astype(rows.dtype), rows)


def _tally(column: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The distinct values in ascending order, and the weight of each."""
    counted = ~np.isnan(column)
    if weights is None:
        distinct, counts = np.unique(column[counted], return_counts=True)
    else:
        counted &= weights > 0
        distinct, codes = np.unique(column[counted], return_inverse=True)
        counts = np.bincount(codes, weights[counted])
    return distinct.astype(np.float64), counts.astype(np.float64)


def _summary(distinct: Floats, mass: Floats) -> tuple[float, float, float]:
    if len(distinct) == 0:
        return 0.0, np.inf, 0.0
    median = _weighted_median(distinct, mass)
    # Each value counts once, or a column of mostly zeros would have no deviation at all.
    # Values apart by rounding alone, like 0.3 and 0.1 + 0.2, are one.
    apart = np.diff(distinct, prepend=-np.inf) > _ROUNDING * np.abs(distinct)
    levels = distinct[apart]
    if len(levels) == 1:
        return median, np.inf, median
    middle = _middle(levels)
    reach = _WILD * _middle(np.sort(np.abs(levels - middle)))
    tame = np.abs(distinct - middle) <= reach
    # In units of the reach, so that the squares neither overflow nor vanish.
    offsets = (distinct[tame] - middle) / reach
    shares = mass[tame] / mass[tame].sum()
    mean = shares @ offsets
    return middle + reach * mean, reach * np.sqrt(shares @ (offsets - mean) ** 2), median


def _middle(ascending: Floats) -> float:
    return (ascending[(len(ascending) - 1) // 2] + ascending[len(ascending) // 2]) / 2


def _weighted_median(ascending: Floats, mass: Floats) -> float:
    cumulative = np.cumsum(mass)
    half = cumulative[-1] / 2
    lower, upper = (np.searchsorted(cumulative, half, side) for side in ("left", "right"))
    return (ascending[lower] + ascending[upper]) / 2
