"""The choice of C, and scores for rows that the SVM did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pnn_fast.estimators.folds import CaseKFold, Fold
from pnn_fast.estimators.held_out import folds_to_fit, tested
from pnn_fast.estimators.solver.one_vs_rest import OneVsRest, Points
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
_MOST_SEARCHED = 5
"""All classes share one C, so this many of them can choose it for the rest."""
_ENOUGH_FOR_THE_REST = 400
"""Held-out rows that are scored for those other classes, for the temperature alone."""


class Selection(NamedTuple):
    C: float
    starts: Points
    """For each SVM, a point near its optimum on all rows."""
    rows: Codes
    scores: Floats
    """(len(rows), T): the scores of `rows`, each from a fit without it."""


class _Attempt(NamedTuple):
    """One C on every fold."""

    C: float
    points: list[Points]
    loss: float


def make_folds(
    rows: Floats, classes: Codes, groups: Codes | None, rng: np.random.RandomState
) -> list[Fold]:
    """The folds on which C and the temperature are chosen."""
    deal = CaseKFold(_FOLDS, random_state=rng).deal(rows, classes, groups)
    return folds_to_fit(deal.splits(), classes, _ENOUGH_ROWS)


def largest_auto_C(weights: Floats) -> float:
    return _HIGHER_CS[-1] / _unit(weights)


def select(
    svms: OneVsRest, given_C: float | None, folds: Sequence[Fold], *, score: bool
) -> Selection:
    """Take the C given, or search the folds for one. With `score`, every SVM scores some folds."""
    C = given_C or _FIRST_C / _unit(svms.weights)
    starts = svms.starts(C)
    none = np.empty(0, np.intp), svms.signs.T[:0]
    if not folds:
        return Selection(C, starts, *none)
    points: list[Points] = [{} for _ in folds]
    if not given_C:
        C, points, _ = _search(svms, C, folds, {svm: starts[svm] for svm in _searched(svms)})
    if score and (rest := {svm: start for svm, start in starts.items() if svm not in points[0]}):
        if len(starts) > _MOST_SEARCHED:
            folds = folds_to_fit(folds, enough=_ENOUGH_FOR_THE_REST)
        others = _attempt(svms, C, folds, [rest] * len(folds)).points
        for known, more in zip(points, others, strict=False):
            known.update(more)
    starts |= {svm: Point.mean([each[svm] for each in points if svm in each]) for svm in points[0]}
    if not score:
        return Selection(C, starts, *none)
    residuals = [
        [of_fold[svm].residuals[fold.test] for svm in starts]
        for of_fold, fold in zip(points, folds, strict=False)
    ]
    rows = tested(folds)
    return Selection(C, starts, rows, (svms.signs[:, rows] - np.hstack(residuals)).T)


def _searched(svms: OneVsRest) -> list[int]:
    """The SVMs of classes of all sizes. The choice does not depend on the classes' names."""
    own = svms.signs > 0
    by_size = np.lexsort((own @ svms.norms, -own.sum(axis=1)))
    return by_size[np.arange(_MOST_SEARCHED) * len(own) // _MOST_SEARCHED].tolist()


def _search(svms: OneVsRest, first_C: float, folds: Sequence[Fold], starts: Points) -> _Attempt:
    """Move C up, or else down, while the folds' loss falls."""
    first = best = _attempt(svms, first_C, folds, [starts] * len(folds))
    for path in _paths(svms):
        for C in path:
            attempt = _attempt(svms, C / _unit(svms.weights), folds, best.points)
            if attempt.loss >= _WORTH_A_STEP * best.loss:
                break
            best = attempt
        if best is not first:
            break
    return best


def _unit(weights: Floats) -> float:
    """The power of ten of a typical weight. C multiplies the weights, so its grid must follow."""
    return 10.0 ** int(np.log10(np.median(weights[weights > 0])))


def _paths(svms: OneVsRest) -> list[Sequence[float]]:
    # A low C puts most rows inside the margin, which is slow on a large table; and with ten rows
    # to a term there is little overfitting left for it to cure.
    plenty = len(svms.rows) > max(_LARGE_TABLE, 10 * svms.n_terms)
    return [_HIGHER_CS] if plenty else [_HIGHER_CS, _LOWER_CS]


def _attempt(svms: OneVsRest, C: float, folds: Sequence[Fold], starts: list[Points]) -> _Attempt:
    solutions = svms.solve(C, [fold.train for fold in folds], starts)
    points = [{svm: found.point for svm, found in of_fold.items()} for of_fold in solutions]
    loss = sum(
        svms.weights[svm, test] @ np.maximum(svms.signs[svm, test] * point.residuals[test], 0) ** 2
        for of_fold, (_, test) in zip(points, folds, strict=True)
        for svm, point in of_fold.items()
    )
    return _Attempt(C, points, loss)
