"""New rows against the training data: which are unusual, and which past cases are like them.

It is the same for every scheme, and stores averages and quantiles, not rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.cluster.vq import kmeans, vq

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.columns import CodedRows, ColumnSpec
from pnn_fast.estimators.category_encoder import (
    MANY_LEVELS,
    Expansion,
    indicators,
    levels,
    rarities,
)
from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.held_out import held_out
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.threads import thread_count
from pnn_fast.workflow.scoring.column_profile import ColumnProfile, Marks

UNUSUAL = 0.99
"""From here on a row counts as unusual, and cannot pass without a review."""

_MAX_ROWS = 10_000
_MAX_CENTRES = 32
_ROWS_PER_CENTRE = 15
_MIN_MEMBERS = 3
"""The centre of a smaller cluster would give its rows away, and make outliers look usual."""
_SETTLED = 0.01
"""Clustering stops once a step brings the rows less than this much nearer, in widths."""
_INDICATOR_WIDTH = 0.5
"""Standardised, a rare category would outweigh every other column."""
_FARTHEST = 1e6
"""In widths. Beyond it a value's distance no longer matters, and might overflow."""
_FOLDS = 5
_NEAR = 0.1


@dataclass(frozen=True)
class Monitor:
    """Each column's profile, and a small PNN over cluster centres of the expanded rows.

    Attributes
    ----------
    centres : ndarray of shape (n_centres, n_expanded)
    weights : ndarray of shape (n_centres,)
    widths : ndarray of shape (n_expanded,)
    percentiles : ndarray of shape (100,)
        The 1st to 100th percentile of held-out training rows' distance from the centres.
    """

    profile: ColumnProfile
    expansion: Expansion
    centres: Floats
    weights: Floats
    widths: Floats
    percentiles: Floats

    @classmethod
    def of(cls, coded: CodedRows, groups: Codes | None) -> Self:
        """Learn from the training rows. A group is held out whole."""
        profile = ColumnProfile.of(coded.values, [spec.is_number for spec in coded.specs])
        expansion = Expansion(list(map(_table, coded.values.T, coded.specs)))
        sample = np.random.default_rng(0).permutation(len(coded))[:_MAX_ROWS]
        rows = expansion.expanded(coded.values[sample])

        scaling = ColumnScaling.of(rows)
        varies = np.isfinite(scaling.scale)
        is_indicator = ((rows == 0) | (rows == 1) | np.isnan(rows)).all(axis=0)
        widths = np.where(is_indicator & varies, _INDICATOR_WIDTH, scaling.scale)
        scaling = ColumnScaling(scaling.centre, widths, scaling.median)
        standard = scaling.standardised(scaling.filled(rows))
        n_centres = int(np.clip(len(rows) // _ROWS_PER_CENTRE, 1, _MAX_CENTRES))

        def mixture(chosen: Codes | slice) -> tuple[Floats, Floats]:
            centres, weights = _clusters(standard[chosen], n_centres)
            return scaling.centre + centres * np.where(varies, widths, 0), weights

        def distances(train: Codes, test: Codes) -> Floats:
            centres, weights = mixture(train)
            return _distances(rows[test], _packed(centres, weights, widths), centres[0], widths)

        units = None if groups is None or len(set(groups[sample])) < _FOLDS else groups[sample]
        deal = CaseKFold(_FOLDS).deal(rows, None, units)
        found = held_out(distances, list(deal.splits())).answers
        percentiles = np.percentile(found if len(found) else 0.0, range(1, 101), method="higher")
        return cls(profile, expansion, *mixture(slice(None)), widths, percentiles)

    def distances(self, coded: Floats) -> Floats:
        """How far each row is from the centres, on the scale of `percentiles`."""
        rows = self.expansion.expanded(coded)
        return _distances(rows, self._mixture, self.centres[0], self.widths)

    def unusual(self, distances: Floats, out_of_range: Marks) -> Floats:
        """For each row, the share of held-out training rows that were more usual, in hundredths.

        It is 1 for a row that the profile found `out_of_range`.
        """
        return np.where(out_of_range, 1.0, np.searchsorted(self.percentiles, distances) / 100)

    def remoteness(self, distances: Floats) -> Floats:
        """The distances as lengths, with 1 where training rows grow scarce.

        That is where rows become unusual, or at Tukey's fence if a few odd rows lie far out.
        """
        lower, upper, unusual = np.sqrt(self.percentiles[[24, 74, 98]].clip(0))
        edge = min(unusual, upper + 1.5 * (upper - lower))
        return np.sqrt(distances.clip(0)) / max(edge, _NEAR)

    def nearest(self, query: Floats, coded: Floats, k: int) -> Codes:
        """The positions of the `k` coded rows nearest to `query`, in the same widths."""
        distances, sources = np.zeros(len(coded)), self.expansion.sources
        for column, table in enumerate(self.expansion.tables):
            cells, cell, widths = coded[:, column], query[[column]], self.widths[sources == column]
            if table is None:
                distances += _apart(cells[:, None], cell, widths)
            elif table.shape[1] == 1 and len(table) > 3:
                # One number cannot tell many categories apart: they are the same, or differ.
                distances += _apart(np.sign(cells - cell)[:, None], cell * 0, _INDICATOR_WIDTH)
            else:
                distances += _apart(table, table[levels(cell)[0]], widths)[levels(cells)]
        return np.argsort(distances, kind="stable")[:k]

    @cached_property
    def _mixture(self) -> PatternSet:
        return _packed(self.centres, self.weights, self.widths)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_mixture"}


def _table(codes: Floats, spec: ColumnSpec) -> Floats | None:
    return (rarities if len(spec.categories) > MANY_LEVELS else indicators)(codes, spec)


def _apart(rows: Floats, query: Floats, widths: Floats | float) -> Floats:
    """Squared distances. Where a row has a gap, it is as far off as two rows are on average."""
    with np.errstate(over="ignore"):
        squares = ((rows - query) / widths)[:, ~np.isnan(query)] ** 2
    return np.where(np.isnan(squares), 2, squares).sum(axis=1)


def _packed(centres: Floats, weights: Floats, widths: Floats) -> PatternSet:
    return PatternSet(centres, widths, weights=weights, skip=False)


def _distances(rows: Floats, mixture: PatternSet, inside: Floats, widths: Floats) -> Floats:
    """Minus the log density, per column that has a value, so that gaps make no row look usual."""
    low, high, near = inside - _FARTHEST * widths, inside + _FARTHEST * widths, rows
    if (rows < low).any() or (rows > high).any():  # Looking is far quicker than clipping.
        near = np.clip(rows, low, high)
    log_density = mixture.log_total(near, thread_count(None))[:, 0]
    gaps = np.isnan(rows)
    present = rows.shape[1] - gaps.sum(axis=1, dtype=np.int32) if gaps.any() else rows.shape[1]
    return -log_density / np.maximum(present, 1)


def _clusters(rows: Floats, n_centres: int) -> tuple[Floats, Floats]:
    """The centres that k-means finds from the first rows, and each one's share of the rows."""
    # SciPy would take one centre of one column for the number of centres.
    centres = kmeans(rows, rows[:n_centres], thresh=_SETTLED)[0] if n_centres > 1 else rows[:1]
    nearest, _ = vq(rows, centres)
    sizes = np.bincount(nearest)
    kept = np.flatnonzero(sizes >= min(_MIN_MEMBERS, sizes.max()))
    return (kept[:, None] == nearest) @ rows / sizes[kept, None], sizes[kept] / sizes[kept].sum()
