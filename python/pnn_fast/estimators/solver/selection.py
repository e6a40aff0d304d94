"""The choice of C, and scores for rows that the SVM did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pnn_fast.estimators.folds import deal_folds
from pnn_fast.estimators.solver.one_vs_rest import OneVsRest
from pnn_fast.estimators.solver.ridge import Point
from pnn_fast.functions.checks import Codes, Floats

AUTO_CS = (0.01, 0.1, 1.0, 10.0)

_FOLDS = 5
_ENOUGH_ROWS = 2000
"""Folds are fitted only until this many rows have been held out."""


class Fold(NamedTuple):
    """Masks of the rows to train on, and of the rows to score."""

    train: np.ndarray
    test: np.ndarray


class Selection(NamedTuple):
    C: float
    starts: list[Point]
    """For each SVM, a point near its optimum on all rows."""
    rows: Codes
    scores: Floats
    """(len(rows), T): the scores of `rows`, each from a fit without it."""


def make_folds(
    rows: Floats, classes: Codes, groups: Codes | None, rng: np.random.RandomState
) -> list[Fold]:
    """Shuffled, stratified folds that keep each group, or else each set of copies, together."""
    fold_of_row = deal_folds(rows, classes, groups, _FOLDS, rng).folds
    folds: list[Fold] = []
    for fold in range(_FOLDS):
        train = fold_of_row != fold
        # A row whose class is missing from training says nothing about C or the temperature.
        test = ~train & np.isin(classes, classes[train])
        if test.any() and sum(done.test.sum() for done in folds) < _ENOUGH_ROWS:
            folds.append(Fold(train, test))
    return folds


def select(svms: OneVsRest, Cs: Sequence[float], folds: Sequence[Fold]) -> Selection:
    """Raise C through `Cs` while the held-out loss falls; each fit starts from the one before."""
    if not folds:
        C = Cs[len(Cs) // 2]
        return Selection(C, svms.least_squares(C), np.empty(0, np.intp), svms.signs.T[:0])
    held_out = np.concatenate([np.flatnonzero(fold.test) for fold in folds])
    signs, weights = svms.signs[:, held_out], svms.weights[:, held_out]
    points = [svms.least_squares(Cs[0])] * len(folds)
    lowest = np.inf
    for C in Cs:
        solutions = svms.solve(C, [fold.train for fold in folds], points)
        points = [[solution.point for solution in row] for row in solutions]
        residuals = np.hstack(
            [
                [point.residuals[fold.test] for point in row]
                for row, fold in zip(points, folds, strict=True)
            ]
        )
        loss = (weights * np.maximum(signs * residuals, 0) ** 2).sum()
        if loss >= lowest:
            break
        lowest = loss
        starts = [Point.mean(of_svm) for of_svm in zip(*points, strict=True)]
        best = Selection(C, starts, held_out, (signs - residuals).T)
    return best
