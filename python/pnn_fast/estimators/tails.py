"""What becomes of standardised values that lie far from their column's centre."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast.functions.checks import Codes, Floats

_LIMIT = 6.0
"""Values within this many scales of the centre stay as they are."""
_WIDEST = 4.0
"""How far past the limit a tail may reach."""
_FEW = 5
"""So few far values may be slips, and get no room. Each as many more add a scale of it."""
_SHARES = np.linspace(0, 1, 17)
_LARGEST = 1e300


@dataclass(frozen=True)
class Tails:
    """Far values are drawn in: they keep their order, and no longer outweigh other columns.

    Where training had many far values, such as furnace temperatures among room temperatures, they
    are spread by rank over a short stretch beyond `limit`. Any other far value is clipped.

    Attributes
    ----------
    limit : float
    starts : ndarray of shape (n_features + 1,)
        Where each column's share of the next two begins. Most columns have none.
    knots, images : ndarray
        A column's rising piecewise-linear map, which is flat past its ends.
    """

    limit: float
    starts: Codes
    knots: Floats
    images: Floats

    @classmethod
    def of(cls, standard: Floats) -> Self:
        """Learn from the standardised training rows, unclipped, with NaN for gaps."""
        maps = [np.empty((2, 0))] * standard.shape[1]
        for column in np.flatnonzero((np.abs(standard) > _LIMIT).sum(axis=0) > _FEW):
            values = standard[:, column].clip(-_LARGEST, _LARGEST)
            maps[column] = np.hstack([-_upper_tail(-values)[:, ::-1], _upper_tail(values)])
        return cls(_LIMIT, np.cumsum([0, *(each.shape[1] for each in maps)]), *np.hstack(maps))

    @classmethod
    def clipped_at(cls, limit: float, n_columns: int) -> Self:
        return cls(limit, np.zeros(n_columns + 1, np.intp), np.empty(0), np.empty(0))

    def drawn_in(self, standard: Floats) -> Floats:
        """Standardised rows, unclipped, with their far values drawn in."""
        near = standard.clip(-self.limit, self.limit)
        return self._with_far_cells(near, standard, self.knots, self.images)

    def let_out(self, drawn_in: Floats) -> Floats:
        """The standardised training rows that gave these, with NaN where a value was clipped."""
        near = np.where(np.abs(drawn_in) < self.limit, drawn_in, np.nan)
        return self._with_far_cells(near, drawn_in, self.images, self.knots)

    def _with_far_cells(self, out: Floats, rows: Floats, before: Floats, after: Floats) -> Floats:
        if len(self.knots):
            far = np.abs(rows) > self.limit
            for column in np.flatnonzero(far.any(axis=0) & (np.diff(self.starts) > 0)):
                cells, own = (far[:, column], column), slice(*self.starts[column : column + 2])
                out[cells] = np.interp(rows[cells], before[own], after[own])
        return out


def _upper_tail(values: Floats) -> Floats:
    """(2, k): the knots and images from the limit upwards."""
    far = np.sort(values[values > _LIMIT])
    if len(far) <= _FEW:
        return np.full((2, 1), _LIMIT)
    knots = np.unique(np.quantile(far, _SHARES, method="nearest"))
    room = min(_WIDEST, len(far) / _FEW - 1) * np.searchsorted(far, knots) / len(far)
    # Values that are close stay close, or the noise in a far cluster would be magnified.
    images = _LIMIT + np.cumsum(np.minimum(np.diff(room), np.diff(knots)))
    return np.array([[_LIMIT, *knots], [_LIMIT, _LIMIT, *images]])
