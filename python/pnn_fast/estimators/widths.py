"""The search for kernel widths, by the squared error on rows that are left out.

One width for the standardised columns comes first. L-BFGS then learns a width per column, once
without each fold. Such widths flatter the rows they were learned on, so the folds' own rows set a
common multiplier, and choose between them and the one width. The fitted widths are the folds'
geometric mean; each fold's widths also give its rows their cross-fitted outputs.

Priors that fade as 1/n pull the widths towards each other and towards the columns' own scales. So
the search stops at a sensible width where the loss is flat or zero, and rounding breaks no ties.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.optimize import minimize

from pnn_fast.estimators.cases import Cases
from pnn_fast.estimators.study import Study
from pnn_fast.estimators.trial import Trial
from pnn_fast.functions.checks import Floats

# Sample sizes: the search costs the same for any table past these.
_JUDGING_QUERIES = 3000
_LEARNING_QUERIES = 1500
_LEARNING_PATTERNS = 10_000

# On 34 real tables, 8 iterations scored as 15 did, and a spread prior of 0.3 as one of 3.
_LBFGS = {"maxiter": 10, "maxfun": 20, "ftol": 1e-4}
_SPREAD_PRIOR = 1.0
_SHIFT_PRIOR = 0.1

_STEP = np.log(2) / 2
_MAX_LOG = 20


def tune(study: Study, scale: Floats, per_column: bool) -> tuple[Floats, list[Floats]]:
    """The widths for the fitted model, and for each fold; `scale` is each column's unit."""
    search = _Search(study, scale)
    logs = np.zeros((len(study.folds), np.isfinite(scale).sum()))
    few = study.cases.head(_LEARNING_PATTERNS)
    logs, cost = search.rescaled([study.trial(few, search.judges)], logs, range(-6, 7, 2))

    if per_column and logs.shape[1] > 1:
        # At narrow widths only the nearest pattern votes, and there is no slope to follow.
        start = np.maximum(logs[0], 0)
        learned = np.array([search.learned(few, fold, start) for fold in study.folds])
        learned, learned_cost = search.rescaled(search.by_fold([few] * len(logs)), learned)
        logs = learned if learned_cost < cost else logs

    # More patterns than those few want narrower widths, and prototypes want wider ones.
    if study.max_patterns or len(few) < len(study.sample):
        by_fold = [study.patterns_for(fold, search.widths(logs[fold])) for fold in study.folds]
        logs, _ = search.rescaled(search.by_fold(by_fold), logs)
    fitted = logs.mean(axis=0, keepdims=True)
    if not study.max_patterns and len(study.sample) < len(study.cases):
        fitted, _ = search.rescaled([study.trial(study.cases, search.learners)], fitted)
    return search.widths(fitted[0]), [search.widths(row) for row in logs]


class _Search:
    """The steps of `tune`. They work on `logs`: log(width / scale) for each column that varies."""

    def __init__(self, study: Study, scale: Floats) -> None:
        self._study = study
        self._scale = scale
        self._varying = np.isfinite(scale)
        self.judges = study.cases.head(_JUDGING_QUERIES)
        self.learners = study.cases.head(_LEARNING_QUERIES)

    def widths(self, logs: Floats) -> Floats:
        widths = self._scale.copy()
        widths[self._varying] *= np.exp(logs.clip(-_MAX_LOG, _MAX_LOG))
        return widths

    def by_fold(self, patterns: Sequence[Cases]) -> list[Trial]:
        return [self._study.trial(own, self.judges.inside(k)) for k, own in enumerate(patterns)]

    def rescaled(
        self, trials: Sequence[Trial], logs: Floats, first_steps: Sequence[int] = (0,)
    ) -> tuple[Floats, float]:
        """Shift all of `logs`, which has a row for each trial, to their lowest joint cost."""
        scored = [(trial, logs[k]) for k, trial in enumerate(trials) if trial.weight]
        weight = sum(trial.weight for trial in trials)
        n = min(len(self.judges), self._study.n_rows)
        level = logs.mean() if logs.size else 0

        def cost(shift: float) -> float:
            loss = sum(trial.loss(self.widths(row + shift)) / weight for trial, row in scored)
            return loss + _SHIFT_PRIOR / n * (level + shift) ** 2

        shift, lowest = _lowest(cost, first_steps)
        return logs + shift, lowest

    def learned(self, patterns: Cases, fold: int, start: Floats) -> Floats:
        """A width per column, from the rows outside `fold`."""
        trial = self._study.trial(patterns.outside(fold), self.learners.outside(fold))
        if not trial.weight:
            return start
        n = min(len(self.learners), self._study.n_rows) * (1 - 1 / len(self._study.folds))

        # The log keeps the prior in proportion where the loss is very small, as in a good GRNN.
        def cost(logs: Floats) -> tuple[float, Floats]:
            loss, gradient = trial.loss_and_gradient(self.widths(logs))
            loss += trial.weight / n
            spread = logs - logs.mean()
            return (
                np.log(loss) + _SPREAD_PRIOR / n * spread @ spread,
                gradient[self._varying] / loss + 2 * _SPREAD_PRIOR / n * spread,
            )

        return minimize(cost, start, jac=True, method="L-BFGS-B", options=_LBFGS).x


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
