"""Column centres and scales that outliers do not move, and the filling of gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.memory import blocks

CLIP = 6.0
"""Standardised values are held within this many scales of the centre."""

_OUTLYING = 10.001
"""A value more median deviations than this from the median has no say in the scale.

Counts often lie at exactly 10, where rounding, and so their unit, would decide.
"""

_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class ColumnScaling:
    """What is typical of each column; every field is float64, of shape (n_features,).

    Attributes
    ----------
    centre, scale
        The mean and standard deviation without outliers. A column that is constant or has no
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
        # Constant and empty columns divide by zero on the way, and outliers overflow.
        with np.errstate(all="ignore"):
            parts = [_summary(*run) for run in _sorted_columns(rows, weights)]
        return cls(*np.hstack(parts))

    def standardised(self, rows: Floats, clip: float = CLIP) -> Floats:
        """(rows - centre) / scale within +-clip, in float64; gaps stay NaN."""
        with np.errstate(over="ignore"):
            standard = (rows - self.centre) / self.scale
        return np.clip(standard, -clip, clip, out=standard)

    def restored(self, standard: Floats) -> Floats:
        """The rows that gave `standard`, unclipped."""
        scale = np.where(np.isfinite(self.scale), self.scale, 0)
        rows = self.centre + standard * scale
        return np.where(abs(rows) <= _ROUNDING * abs(self.centre), 0, rows)

    def filled(self, rows: Floats) -> Floats:
        """A copy of `rows` with each gap replaced by its column's median."""
        return np.where(np.isnan(rows), self.median.astype(rows.dtype), rows)


def column_medians(rows: Floats, weights: Floats | None = None) -> Floats:
    """The `median` of `ColumnScaling.of`, at less than half its cost."""
    return np.hstack([_medians(*run) for run in _sorted_columns(rows, weights)])


def _sorted_columns(rows: Floats, weights: Floats | None) -> Iterator[tuple[Floats, Floats]]:
    """Runs of columns laid along the rows, ascending with the gaps last, and each cell's weight."""
    if weights is not None and not weights.all():
        rows, weights = rows[weights > 0], weights[weights > 0]
    if weights is not None and (weights == weights[0]).all():
        weights = None
    # So few at a time that the working copies stay in the cache.
    for run in blocks(rows.shape[1], 32 * len(rows)):
        values = np.array(rows[:, run].T, np.float64, order="C")
        mass = 1.0 if weights is None else weights[values.argsort()]
        values.sort()
        yield values, np.where(np.isnan(values), 0, mass)


def _medians(values: Floats, mass: Floats) -> Floats:
    below = mass.cumsum(axis=1)
    half = below[:, -1:] / 2
    medians = _midway(values, (below >= half).argmax(axis=1), (below > half).argmax(axis=1))
    return np.where(np.isnan(medians), 0, medians)


def _summary(values: Floats, mass: Floats) -> tuple[Floats, Floats, Floats]:
    """The centres, scales and medians of sorted columns."""
    median = _medians(values, mass)
    # Each value counts once, or a column of mostly zeros would have no deviation at all.
    # Values apart by rounding alone, like 0.3 and 0.1 + 0.2, are one.
    apart = np.diff(values, prepend=-np.inf) > _ROUNDING * np.abs(values)
    n_levels = apart.sum(axis=1)
    halves = (n_levels - 1) // 2, n_levels // 2
    levels = np.sort(np.where(apart, values, np.inf))[:, : max(n_levels.max(), 1)]
    middle = _midway(levels, *halves)
    unit = _midway(np.sort(np.abs(levels - middle[:, None])), *halves)

    # In median deviations, so that the squares neither overflow nor vanish.
    offsets = (values - middle[:, None]) / unit[:, None]
    left_out = ~(np.abs(offsets) <= _OUTLYING)
    offsets[left_out] = mass[left_out] = 0
    mass /= mass.sum(axis=1, keepdims=True)
    mean = np.vecdot(mass, offsets)
    spread = np.sqrt(np.vecdot(mass, (offsets - mean[:, None]) ** 2))
    varies = n_levels > 1
    centre = np.where(varies, middle + unit * mean, median)
    return centre, np.where(varies, unit * spread, np.inf), median


def _midway(values: Floats, lower: Codes, upper: Codes) -> Floats:
    """The mean of two cells in each row."""
    each = np.arange(len(values))
    return values[each, lower] / 2 + values[each, upper] / 2
