"""The training rows laid out for held-out scoring, which tuning and cross-fitting share."""

from dataclasses import replace

import numpy as np

from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.leave_out import LeaveOut
from pnn_fast.estimators.kernel.prototypes import compressed
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.functions.checks import Floats

_N_FOLDS = 3
_MAX_PATTERNS = 50_000
"""Held-out rows are scored against a sample of this size, so that fits stay linear in the rows."""
_NEAR, _LARGEST = 6.0, 1e100  # in scales from a target's centre
_FEW_ROWS, _FEW_SHARE = 4, 0.005


class TuningRows:
    """Training rows, each with a fold and a group that is left out with it."""

    def __init__(
        self,
        cases: Cases,
        kernel: str,
        max_patterns: int | None,
        threads: int,
        rng: np.random.RandomState,
    ) -> None:
        counted = np.flatnonzero(cases.weights)
        given = None if cases.groups is None else cases.groups[counted]
        splitter = CaseKFold(_N_FOLDS, random_state=rng)
        deal = splitter.deal(cases.rows[counted], cases.classes[counted], given)
        # A row of no weight is never a pattern, so any fold will do, and no twin need be found.
        folds, twins = np.zeros(len(cases), np.intp), np.full(len(cases), -1)
        folds[counted], twins[counted] = deal.folds, deal.groups
        groups = twins if cases.groups is None else cases.groups
        self.everyone = replace(cases, groups=groups, folds=folds, values=_standardised(cases))
        """All rows, in the order given."""
        self.cases = self.everyone[counted[deal.shuffle]]
        """The rows that have weight, shuffled, so that a `head` is a sample."""
        self.sample = self.cases.head(_MAX_PATTERNS)
        """The patterns that held-out rows are scored against."""
        self.folds = range(deal.folds.max() + 1)
        self.n_rows: int = deal.groups.max() + 1 if given is None else len(counted)
        """How many rows have weight, copies aside."""
        self.max_patterns = max_patterns if max_patterns and max_patterns < len(counted) else None
        self._priors = cases.class_weights()
        self._kernel = kernel
        self._threads = threads

    def leave_out(self, patterns: Cases, queries: Cases) -> LeaveOut:
        return LeaveOut(patterns, queries, self._priors, self._kernel, self._threads)

    def patterns_for(self, fold: int, widths: Floats) -> Cases:
        """What scores a fold's rows in place of the fitted model, without knowing those rows."""
        if self.max_patterns is None or len(self.folds) == 1:
            return self.sample
        return compressed(self.sample.outside(fold), widths, self.max_patterns)


def _standardised(cases: Cases) -> Floats | None:
    """Targets whose variances sum to one, so that each counts alike, whatever its unit."""
    if cases.values is None:
        return None
    standard = ColumnScaling.of(cases.values, cases.weights).standardised(cases.values, _LARGEST)
    # A few far targets may be slips, and would decide the widths alone. Many are what matters.
    ascending = np.sort(standard[cases.weights > 0], axis=0)
    few = min(max(_FEW_ROWS, int(_FEW_SHARE * len(ascending))), len(ascending) - 1)
    standard = standard.clip(ascending[few].clip(max=-_NEAR), ascending[-1 - few].clip(min=_NEAR))
    centred = standard - np.average(standard, 0, cases.weights)
    spreads = np.sqrt(np.average(centred**2, 0, cases.weights))
    return centred / spreads.clip(min=1) / np.sqrt(cases.values.shape[1])
