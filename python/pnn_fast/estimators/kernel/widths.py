"""The search for kernel widths, by the squared error on rows that are left out.

One width for the standardised columns comes first. L-BFGS then learns a width per column, once
without each fold. Such widths flatter the rows they were learned on, so the folds' own rows set a
common multiplier, and choose between them and the one width. The fitted widths are the folds'
geometric mean; each fold's widths also give its rows their cross-fitted outputs.

Priors that fade as 1/n pull the widths towards each other and towards the columns' own scales. So
the search stops at a sensible width where the loss is flat or zero, and rounding breaks no ties.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.leave_out import LeaveOut
from pnn_fast.estimators.kernel.tuning_rows import TuningRows
from pnn_fast.functions.checks import Floats

# Sample sizes: the search costs the same for any table past these.
_RATING_QUERIES = 3000
_LEARNING_QUERIES = 1500
_LEARNING_PATTERNS = 10_000

# On 34 real tables, 8 iterations scored as 15 did, and a spread prior of 0.3 as one of 3.
_LBFGS = {"maxiter": 10, "maxfun": 20, "ftol": 1e-4}
_SPREAD_PRIOR = 2.0
_SHIFT_PRIOR = 0.1

_STEP = np.log(2) / 2  # of the grid of common multipliers
_MAX_LOG = 20  # keeps a huge step of the line search from overflowing
_STANDS_OUT = 3  # in scales from the column's centre


@blas_threads(1)
def tune(tuning: TuningRows, per_column: bool) -> tuple[Floats, list[Floats]]:
    """The widths for the fitted model, and for each fold. The rows are standardised."""
    search = _Search(tuning)
    logs: Floats = np.zeros((len(tuning.folds), tuning.cases.rows.shape[1]))
    few = tuning.cases.head(_LEARNING_PATTERNS)
    on_few = tuning.leave_out(few, search.rating_queries)
    logs, cost = search.rescaled([on_few], logs, range(-6, 7, 2))

    if per_column and logs.shape[1] > 1 and len(tuning.folds) > 1:
        # At narrow widths only the nearest pattern votes, and there is no slope to follow.
        start = np.maximum(logs[0], 0)
        learned = np.array([search.learned(few, fold, start) for fold in tuning.folds])
        telling = _columns_telling_rare_classes(tuning)
        learned[:, telling] = np.minimum(learned, logs)[:, telling]
        learned, learned_cost = search.rescaled(search.by_fold([few] * len(logs)), learned)
        logs = learned if learned_cost < cost else logs

    # More patterns than those few want narrower widths, and prototypes want wider ones.
    if tuning.max_patterns or len(few) < len(tuning.sample):
        by_fold = [tuning.patterns_for(fold, _widths(logs[fold])) for fold in tuning.folds]
        logs, _ = search.rescaled(search.by_fold(by_fold), logs)
    fitted = logs.mean(axis=0, keepdims=True)
    if not tuning.max_patterns and len(tuning.sample) < len(tuning.cases):
        on_all = tuning.leave_out(tuning.cases, search.learning_queries)
        fitted, _ = search.rescaled([on_all], fitted)
    return _widths(fitted[0]), [_widths(row) for row in logs]


class _Search:
    """The steps of `tune`. They work on `logs`, the logs of the widths."""

    def __init__(self, tuning: TuningRows) -> None:
        self._tuning = tuning
        self.rating_queries = tuning.cases.head(_RATING_QUERIES)
        self.learning_queries = tuning.cases.head(_LEARNING_QUERIES)
        if len(self.learning_queries) < len(tuning.cases):
            # float32 queries take half the time, and their rounding is nothing beside the sampling.
            self.rating_queries, self.learning_queries = (
                replace(some, rows=some.rows.astype(np.float32))
                for some in (self.rating_queries, self.learning_queries)
            )

    def by_fold(self, patterns: Sequence[Cases]) -> list[LeaveOut]:
        return [
            self._tuning.leave_out(own, self.rating_queries.inside(k))
            for k, own in enumerate(patterns)
        ]

    def rescaled(
        self, tests: Sequence[LeaveOut], logs: Floats, first_steps: Sequence[int] = (0,)
    ) -> tuple[Floats, float]:
        """Shift all of `logs`, which has a row for each test, to their lowest joint cost."""
        scored = [(test, logs[k]) for k, test in enumerate(tests) if test.weight]
        weight = sum(test.weight for test in tests)
        n = min(len(self.rating_queries), self._tuning.n_rows)
        level = logs.mean()

        def cost(shift: float) -> float:
            loss = sum(test.loss(_widths(row + shift)) / weight for test, row in scored)
            return loss + _SHIFT_PRIOR / n * (level + shift) ** 2

        shift, lowest = _lowest(cost, first_steps)
        return logs + shift, lowest

    def learned(self, patterns: Cases, fold: int, start: Floats) -> Floats:
        """A width per column, from the rows outside `fold`."""
        test = self._tuning.leave_out(patterns.outside(fold), self.learning_queries.outside(fold))
        if not test.weight:
            return start
        n = min(len(self.learning_queries), self._tuning.n_rows) * (1 - 1 / len(self._tuning.folds))

        # The log keeps the prior in proportion where the loss is very small, as in a good GRNN.
        def cost(logs: Floats) -> tuple[float, Floats]:
            loss, gradient = test.loss_and_gradient(_widths(logs))
            loss += test.weight / n
            spread = logs - logs.mean()
            return (
                np.log(loss) + _SPREAD_PRIOR / n * spread @ spread,
                gradient / loss + 2 * _SPREAD_PRIOR / n * spread,
            )

        return minimize(cost, start, jac=True, method="L-BFGS-B", options=_LBFGS).x


def _columns_telling_rare_classes(tuning: TuningRows) -> NDArray[np.bool_]:
    """The columns that set apart a class too small for every fold to have a row of it.

    The loss cannot see what is lost by blurring them, so they stay within the single width.
    """
    cases = tuning.sample.filled()
    telling = np.zeros(cases.rows.shape[1], bool)
    for own in (cases[rows] for rows in cases.members()):
        if len(own) and not all(np.any(own.folds == fold) for fold in tuning.folds):
            means = np.average(own.rows, axis=0, weights=own.weights)
            telling |= np.abs(means) > _STANDS_OUT
    return telling


def _widths(logs: Floats) -> Floats:
    return np.exp(logs.clip(-_MAX_LOG, _MAX_LOG))


def _lowest(cost: Callable[[float], float], first_steps: Sequence[int]) -> tuple[float, float]:
    """Walk down a grid from the best of `first_steps`, and end on a parabola's vertex."""
    at = cache(lambda step: cost(step * _STEP))
    best = min(first_steps, key=at)
    while (lower := min(best, best - 1, best + 1, key=at)) != best:
        best = lower
    left, middle, right = at(best - 1), at(best), at(best + 1)
    bend = left - 2 * middle + right
    offset = (left - right) / (2 * bend) if bend > 0 else 0
    return (best + offset) * _STEP, middle - bend * offset**2 / 2
