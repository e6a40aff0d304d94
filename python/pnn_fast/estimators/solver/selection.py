"""The choice of C, and scores for rows that the SVM did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pnn_fast.estimators.folds import CaseKFold, Fold
from pnn_fast.estimators.held_out import folds_to_fit, tested
from pnn_fast.estimators.solver.one_vs_rest import OneVsRest
from pnn_fast.estimators.solver.ridge import Point
from pnn_fast.functions.checks import Codes, Floats

_FIRST_C = 0.3
_HIGHER_CS = (3.0, 30.0, 300.0)
_LOWER_CS = (0.03, 0.003)

_WORTH_A_STEP = 0.995
"""Once the classes are separated, a higher C lowers the loss by next to nothing."""
_LARGE_TABLE = 5000
_FOLDS = 5
_ENOUGH_ROWS = 1500


class Selection(NamedTuple):
    C: float
    starts: list[Point]
    """For each SVM, a point near its optimum on all rows."""
    rows: Codes
    scores: Floats
    """(len(rows), T): the scores of `rows`, each from a fit without it."""


class _Attempt(NamedTuple):
    """One C on every fold."""

    C: float
    points: list[list[Point]]
    scores: Floats
    loss: float


def make_folds(
    rows: Floats, classes: Codes, groups: Codes | None, rng: np.random.RandomState
) -> list[Fold]:
    """The folds on which C and the temperature are chosen."""
    deal = CaseKFold(_FOLDS, random_state=rng).deal(rows, classes, groups)
    return folds_to_fit(deal.splits(), classes, _ENOUGH_ROWS)


def largest_auto_C(weights: Floats) -> float:
    return _HIGHER_CS[-1] / _unit(weights)


def select(svms: OneVsRest, given_C: float | None, folds: Sequence[Fold]) -> Selection:
    """Score the folds at the C given, or else move C up or down while their loss falls."""
    unit = _unit(svms.weights)
    C = given_C or _FIRST_C / unit
    starts = svms.starts(C)
    if not folds:
        return Selection(C, starts, np.empty(0, np.intp), svms.signs.T[:0])
    first = best = _attempt(svms, C, folds, [starts] * len(folds))
    for path in () if given_C else _paths(svms):
        for C in path:
            attempt = _attempt(svms, C / unit, folds, best.points)
            if attempt.loss >= _WORTH_A_STEP * best.loss:
                break
            best = attempt
        if best is not first:
            break
    starts = [Point.mean(of_svm) for of_svm in zip(*best.points, strict=True)]
    return Selection(best.C, starts, tested(folds), best.scores.T)


def _unit(weights: Floats) -> float:
    """The power of ten of a typical weight. C multiplies the weights, so its grid must follow."""
    return 10.0 ** int(np.log10(np.median(weights[weights > 0])))


def _paths(svms: OneVsRest) -> list[Sequence[float]]:
    # A low C puts most rows inside the margin, which is slow on a large table; and with ten rows
    # to a term there is little overfitting left for it to cure.
    plenty = len(svms.rows) > max(_LARGE_TABLE, 10 * svms.n_terms)
    return [_HIGHER_CS] if plenty else [_HIGHER_CS, _LOWER_CS]


def _attempt(
    svms: OneVsRest, C: float, folds: Sequence[Fold], starts: list[list[Point]]
) -> _Attempt:
    solutions = svms.solve(C, [fold.train for fold in folds], starts)
    points = [[solution.point for solution in of_fold] for of_fold in solutions]
    residuals = np.hstack(
        [
            [point.residuals[fold.test] for point in of_fold]
            for of_fold, fold in zip(points, folds, strict=True)
        ]
    )
    rows = tested(folds)
    signs, weights = svms.signs[:, rows], svms.weights[:, rows]
    loss = (weights * np.maximum(signs * residuals, 0) ** 2).sum()
    return _Attempt(C, points, signs - residuals, loss)
