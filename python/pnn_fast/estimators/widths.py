"""The search for kernel widths, by the squared error on rows that are left out.

One width for the standardised columns comes first. L-BFGS then learns a width per column, once
without each fold. Such widths flatter the rows they were learned on, so each fold's own rows
choose how far to trust them, and a common multiplier. The fitted widths are the folds' geometric
mean; each fold's widths also give its rows their cross-fitted outputs.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.optimize import minimize

from pnn_fast.estimators.study import MAX_HELD_OUT_PATTERNS, Study
from pnn_fast.estimators.trial import Trial
from pnn_fast.functions.checks import Floats

_JUDGING_QUERIES = 3000
_LEARNING_QUERIES = 1500
_LEARNING_PATTERNS = 10_000
_ITERATIONS = 15
_PENALTY = 1.0
_FLOOR = 1.0
_LEAN = 0.1
_TRUST = (0.5, 1.0)
_STEP = np.log(2) / 2
_MAX_STEPS = 40


def tune(study: Study, scale: Floats, per_column: bool) -> tuple[Floats, list[Floats]]:
    """The widths for the fitted model, and for each fold; `scale` is each column's unit."""
    return _Search(study, scale).run(per_column)


class _Search:
    """Works on the logs of the widths over `scale`."""

    def __init__(self, study: Study, scale: Floats) -> None:
        self.study = study
        self.scale = scale
        self.varying = np.isfinite(scale)
        self.judges = study.cases.head(_JUDGING_QUERIES)
        self.n_judges = min(len(self.judges), study.n_distinct)

    def run(self, per_column: bool) -> tuple[Floats, list[Floats]]:
        study = self.study
        learners = study.cases.head(_LEARNING_PATTERNS)
        whole = study.trial(learners, self.judges)
        logs = np.zeros((len(study.folds), self.varying.sum()))
        if whole.weight == 0 or logs.size == 0:
            return self.scale, [self.scale for _ in study.folds]
        logs, cost = self.rescaled([whole], logs, first_steps=range(-6, 7, 2))
        if per_column and logs.shape[1] > 1:
            learned = np.array([self.learned(learners, fold, logs[fold]) for fold in study.folds])
            trials = self.fold_trials([learners] * len(logs))
            candidates = [self.rescaled(trials, logs + t * (learned - logs)) for t in _TRUST]
            logs, cost = min([(logs, cost), *candidates], key=lambda candidate: candidate[1])
        if study.max_patterns or len(learners) < len(study.cases):
            patterns = [study.patterns_for(fold, self.widths(logs[fold])) for fold in study.folds]
            logs, _ = self.rescaled(self.fold_trials(patterns), logs)
        fitted = logs
        if study.max_patterns is None and len(study.cases) > MAX_HELD_OUT_PATTERNS:
            everything = study.trial(study.cases, study.cases.head(_LEARNING_QUERIES))
            fitted, _ = self.rescaled([everything], logs.mean(axis=0, keepdims=True))
        return self.widths(fitted.mean(axis=0)), [self.widths(row) for row in logs]

    def widths(self, logs: Floats) -> Floats:
        widths = self.scale.copy()
        widths[self.varying] *= np.exp(logs)
        return widths

    def fold_trials(self, patterns) -> list[Trial]:
        folds = self.study.fold_of(self.judges)
        return [self.study.trial(p, self.judges[folds == k]) for k, p in enumerate(patterns)]

    def rescaled(
        self, trials: Sequence[Trial], logs: Floats, first_steps: Sequence[int] = (0,)
    ) -> tuple[Floats, float]:
        weight = sum(trial.weight for trial in trials) or 1

        def cost(shift: float) -> float:
            loss = sum(
                trial.loss(self.widths(row + shift))
                for trial, row in zip(trials, logs, strict=False)
                if trial.weight
            )
            return np.log(loss / weight + _FLOOR / self.n_judges)

        shift, lowest = _lowest(cost, first_steps, _LEAN / self.n_judges)
        return logs + shift, lowest

    def learned(self, patterns, fold: int, start: Floats) -> Floats:
        study = self.study
        queries = study.cases.head(_LEARNING_QUERIES)
        queries = queries[study.fold_of(queries) != fold]
        trial = study.trial(patterns[study.fold_of(patterns) != fold], queries)
        if trial.weight == 0:
            return start
        n = min(len(queries), study.n_distinct * 2 / 3)

        def objective(logs: Floats) -> tuple[float, Floats]:
            loss, gradient = trial.loss_and_gradient(self.widths(logs))
            floored = loss + trial.weight * _FLOOR / n
            spread = logs - logs.mean()
            return (
                np.log(floored) + _PENALTY / n * spread @ spread,
                gradient[self.varying] / floored + 2 * _PENALTY / n * spread,
            )

        bounds = np.c_[start - 10, start + 10]
        options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-4}
        return minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x


def _lowest(
    cost: Callable[[float], float], first_steps: Sequence[int], lean: float
) -> tuple[float, float]:
    @cache
    def at(step: int) -> float:
        return cost(step * _STEP) + lean * abs(step - 2) * _STEP

    best = min(first_steps, key=at)
    while abs(best) < _MAX_STEPS and (lower := min(best, best - 1, best + 1, key=at)) != best:
        best = lower
    left, middle, right = at(best - 1), at(best), at(best + 1)
    bend = left - 2 * middle + right
    offset = np.clip((left - right) / (2 * bend), -0.5, 0.5) if bend > 0 else 0
    return (best + offset) * _STEP, middle - bend * offset**2 / 2
