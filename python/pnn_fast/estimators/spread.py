"""Where a model errs more and where less, learned from its errors on held-out rows.

`guides` are the columns that may tell, of shape (n_columns, n_rows), with NaN for a gap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri

from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.held_out import held_out
from pnn_fast.functions.checks import Codes, Floats

_MAX_CURVES = 8
_FALSE_ALARM = 0.1
"""The chance, over all columns, of taking a curve where the errors are alike everywhere."""
_PRIOR_ROWS = 8
_LARGEST = 6
"""In spreads. A mistyped target must not widen the intervals of all its neighbours."""


@dataclass(frozen=True)
class Curve:
    """The log of a factor, as a broken line along one column; and its value for a gap."""

    column: int
    knots: Floats
    logs: Floats
    gap_log: float

    def __call__(self, guides: Floats | Sequence[Floats]) -> Floats:
        values = guides[self.column]
        return np.where(np.isnan(values), self.gap_log, np.interp(values, self.knots, self.logs))


@dataclass(frozen=True)
class Spread:
    """The mean size of an error: a level, times a factor for each column that clearly matters."""

    level: float
    curves: list[Curve]

    @classmethod
    def of(cls, guides: Floats, errors: Floats) -> Self:
        """Add curves one by one, each along the column of `guides` that best explains the rest."""
        sizes, curves = abs(errors), list[Curve]()
        if not (level := float(sizes.mean())):
            return cls(0.0, curves)
        n_bins = int(np.clip(np.sqrt(len(sizes)) / 3, 2, 16))
        bins, logs = _binned(guides, n_bins), np.zeros(len(sizes))
        counts = _bin_sums(bins, n_bins, np.ones(len(sizes)))
        freedom = (np.count_nonzero(counts, axis=1) - 1).clip(1)
        bar = chdtri(freedom, _FALSE_ALARM / len(guides))
        for _ in range(_MAX_CURVES):
            rest = np.minimum(sizes / (level * np.exp(logs)), _LARGEST)
            level, rest = level * float(rest.mean()), rest / rest.mean()
            surplus = _bin_sums(bins, n_bins, rest - 1)
            evidence = (surplus**2 / counts.clip(1)).sum(axis=1) / bar
            if evidence.max() <= rest.var():
                break
            column = int(evidence.argmax())
            factors = np.log1p(surplus[column] / (counts[column] + _PRIOR_ROWS))
            used = np.flatnonzero(counts[column, :-1])
            knots = [np.median(guides[column, bins[column] == each]) for each in used]
            curves.append(Curve(column, np.array(knots), factors[used], float(factors[-1])))
            logs += curves[-1](guides)
        return cls(level, curves)

    def __call__(self, guides: Floats | Sequence[Floats]) -> Floats:
        logs = sum((curve(guides) for curve in self.curves), np.zeros(len(guides[0])))
        return self.level * np.exp(logs)


def held_out_spreads(guides: Floats, errors: Floats, units: Codes) -> Floats:
    """Each row's spread, learned without the errors of its unit, which it is to be judged by."""

    def spreads(train: Codes, test: Codes) -> Floats:
        return Spread.of(guides[:, train], errors[train])(guides[:, test])

    folds = list(CaseKFold().deal(errors[:, None], None, units).splits())
    return held_out(spreads, folds).in_order() if folds else Spread.of(guides, errors)(guides)


def _binned(guides: Floats, n_bins: int) -> Codes:
    """Bins of about equal counts, in which equal values stay together. Gaps get bin `n_bins`."""
    bins = np.full(guides.shape, n_bins)
    for column, values in enumerate(guides):
        ordered = np.sort(values[present := ~np.isnan(values)])
        ranks = sum(ordered.searchsorted(values[present], side) for side in ("left", "right"))
        bins[column, present] = ranks * n_bins // (2 * len(ordered) + 1)
    return bins


def _bin_sums(bins: Codes, n_bins: int, values: Floats) -> Floats:
    """Shape (n_columns, n_bins + 1)."""
    return np.array([np.bincount(column, values, n_bins + 1) for column in bins])
