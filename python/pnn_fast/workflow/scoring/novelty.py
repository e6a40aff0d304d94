"""How unusual a row is, by a small PNN over cluster centres of the training data.

It is the same for every scheme, is cheap beside most of them, and stores averages, not rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.folds import deal_folds
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.threads import thread_count

_MAX_CENTRES = 32
_ROWS_PER_CENTRE = 15
_MIN_MEMBERS = 3
"""The centre of a smaller cluster would give its rows away, and make outliers look usual."""
_FARTHEST = 1e6
"""In widths. Beyond it a value's distance no longer matters, and might overflow."""
_FOLDS = 5
_LLOYD_STEPS = 8


@dataclass(frozen=True)
class Novelty:
    """A mixture of round Gaussians on standardised columns, and how held-out rows fared under it.

    Attributes
    ----------
    centres : ndarray of shape (n_centres, n_columns)
    weights : ndarray of shape (n_centres,)
    widths : ndarray of shape (n_columns,)
    percentiles : ndarray of shape (100,)
        The 1st to 100th percentile of the held-out rows' distance from the mixture.
    """

    centres: Floats
    weights: Floats
    widths: Floats
    percentiles: Floats

    @classmethod
    def of(cls, rows: Floats, groups: Codes | None) -> Self:
        """Learn from shuffled `rows`, with NaN for gaps. A group is held out whole."""
        scaling = ColumnScaling.of(rows)
        # Standardised, a rare category would outweigh every other column.
        indicator = ((rows == 0) | (rows == 1) | np.isnan(rows)).all(axis=0)
        scale = np.where(indicator & np.isfinite(scaling.scale), 0.5, scaling.scale)
        scaling = ColumnScaling(scaling.centre, scale, scaling.median)
        standard = scaling.standardised(scaling.filled(rows))
        n_centres = int(np.clip(len(rows) // _ROWS_PER_CENTRE, 1, _MAX_CENTRES))

        def mixture(standard: Floats) -> tuple[Floats, Floats]:
            centres, weights = _clusters(standard, n_centres)
            return scaling.centre + centres * np.where(np.isfinite(scale), scale, 0), weights

        if groups is not None and len(np.unique(groups)) < _FOLDS:
            groups = None
        one_class = np.zeros(len(rows), np.intp)
        folds = deal_folds(rows, one_class, groups, _FOLDS, np.random.RandomState(0)).folds
        distances = [
            _distances(rows[folds == fold], *mixture(standard[folds != fold]), scale)
            for fold in np.unique(folds)
        ]
        percentiles = np.percentile(np.concatenate(distances), range(1, 101), method="higher")
        return cls(*mixture(standard), scale, percentiles)

    def rank(self, rows: Floats) -> Floats:
        """For each row, the share of held-out training rows that were more usual, in hundredths."""
        distances = _distances(rows, self.centres, self.weights, self.widths)
        return np.searchsorted(self.percentiles, distances) / 100

    def nearest(self, query: Floats, rows: Floats, k: int) -> Codes:
        """The positions of the `k` rows nearest to `query`, in the mixture's units."""
        with np.errstate(over="ignore"):
            squares = ((rows - query) / self.widths)[:, ~np.isnan(query)] ** 2
        # Where a row has a gap, it is as far off as two rows are on average.
        return np.argsort(np.where(np.isnan(squares), 2, squares).sum(axis=1), kind="stable")[:k]


def _distances(rows: Floats, centres: Floats, weights: Floats, widths: Floats) -> Floats:
    """Minus the log density, per column that has a value, so that gaps make no row look usual."""
    mixture = PatternSet(centres, widths, weights=weights, skip=False)
    near = np.clip(rows, centres[0] - _FARTHEST * widths, centres[0] + _FARTHEST * widths)
    log_density = mixture.log_total(near, thread_count(None))[:, 0]
    gaps = np.isnan(rows)
    present = rows.shape[1] - gaps.sum(axis=1) if gaps.any() else rows.shape[1]
    return -log_density / np.maximum(present, 1)


def _clusters(rows: Floats, n_centres: int) -> tuple[Floats, Floats]:
    """The centres that k-means finds from the first rows, and each one's share of the rows."""
    centres = rows[:n_centres]
    for _ in range(_LLOYD_STEPS):
        nearest = ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
        sizes = np.bincount(nearest)
        kept = np.flatnonzero(sizes >= min(_MIN_MEMBERS, sizes.max()))
        centres = (kept[:, None] == nearest) @ rows / sizes[kept, None]
    return centres, sizes[kept] / sizes[kept].sum()
