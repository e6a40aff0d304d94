"""The training rows laid out for held-out scoring, which tuning and cross-fitting share."""

from dataclasses import replace

import numpy as np

from pnn_fast.estimators.cases import Cases
from pnn_fast.estimators.folds import deal_folds
from pnn_fast.estimators.prototypes import compressed
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.estimators.trial import Trial
from pnn_fast.functions.checks import Codes, Floats

MAX_HELD_OUT_PATTERNS = 50_000
"""Held-out rows are scored against a sample of this size, so that fits stay linear in the rows."""


class Study:
    """The rows that count, shuffled, grouped and dealt into folds."""

    def __init__(
        self,
        cases: Cases,
        kernel: str,
        max_patterns: int | None,
        threads: int,
        rng: np.random.RandomState,
        n_folds: int = 3,
    ) -> None:
        counted = np.flatnonzero(cases.weights)
        cases = cases[counted]
        deal = deal_folds(cases.rows, cases.classes, cases.groups, n_folds, rng)
        cases = replace(cases, groups=deal.groups, values=_standardised_values(cases))
        self.cases = cases[deal.shuffle]
        self.positions: Codes = counted[deal.shuffle]
        """Where each of `cases` stood in the training data."""
        self.folds = range(deal.folds.max() + 1)
        self.n_distinct = deal.n_distinct_rows
        self._fold_of_group = np.empty(len(cases), np.intp)
        self._fold_of_group[deal.groups] = deal.folds
        self.max_patterns = max_patterns if max_patterns and max_patterns < len(cases) else None
        self._priors = cases.class_weights()
        self._kernel = kernel
        self._threads = threads

    def fold_of(self, cases: Cases) -> Codes:
        return self._fold_of_group[cases.groups]

    def trial(self, patterns: Cases, queries: Cases) -> Trial:
        return Trial(patterns, queries, self._priors, self._kernel, self._threads)

    def patterns_for(self, fold: int, widths: Floats) -> Cases:
        """What scores a fold's rows in place of the fitted model, without knowing those rows."""
        patterns = self.cases.head(MAX_HELD_OUT_PATTERNS)
        others = self.fold_of(patterns) != fold
        if self.max_patterns is None or not others.any():
            return patterns
        return compressed(patterns[others], widths, self.max_patterns)


def _standardised_values(cases: Cases) -> Floats | None:
    """Targets whose variances sum to one, so that each counts alike, whatever its unit."""
    if cases.values is None:
        return None
    scaling = ColumnScaling.of(cases.values, cases.weights)
    return scaling.standardised(cases.values) / np.sqrt(cases.values.shape[1])
