"""Column centres and scales that wild values do not move, and the filling of gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast.functions.checks import Floats

CLIP = 6.0
"""Standardised values are held within this many scales of the centre."""

_WILD = 30
"""A value more median deviations than this from the median has no say in the scale."""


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
        weights = np.ones(len(rows)) if weights is None else weights
        summaries = [_summary(column, weights) for column in rows.T]
        return cls(*np.array(summaries).T.copy())

    def standardised(self, rows: Floats, clip: float = CLIP) -> Floats:
        """(rows - centre) / scale within +-clip, in float64; gaps stay NaN."""
        with np.errstate(over="ignore"):
            standard = (rows - self.centre) / self.scale
        return np.clip(standard, -clip, clip, out=standard)

    def filled(self, rows: Floats) -> Floats:
        """A copy of `rows` with each gap replaced by its column's median."""
        return np.where(np.isnan(rows), self.median.astype(rows.dtype), rows)


def _summary(column: Floats, weights: Floats) -> tuple[float, float, float]:
    counted = (weights > 0) & ~np.isnan(column)
    if not counted.any():
        return 0.0, np.inf, 0.0
    distinct, codes = np.unique(column[counted].astype(np.float64), return_inverse=True)
    mass = np.bincount(codes, weights[counted])
    median = _weighted_median(distinct, mass)
    # Distinct values, or a mostly-zero column would have no deviation at all.
    deviations = np.abs(distinct - np.median(distinct))
    tame = deviations <= _WILD * np.median(deviations)
    centre = np.average(distinct[tame], weights=mass[tame])
    scale = np.sqrt(np.average((distinct[tame] - centre) ** 2, weights=mass[tame]))
    return centre, scale if len(distinct) > 1 else np.inf, median


def _weighted_median(ascending: Floats, mass: Floats) -> float:
    cumulative = np.cumsum(mass)
    half = cumulative[-1] / 2
    lower, upper = (np.searchsorted(cumulative, half, side) for side in ("left", "right"))
    return (ascending[lower] + ascending[upper]) / 2
