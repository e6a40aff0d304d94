"""The metrics, each with every row's influence on it. Their values are scikit-learn's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.intervals import Measure

CLASS_METRICS = (
    *("auc", "accuracy", "balanced_accuracy", "precision", "recall", "f1"),
    *("average_precision", "brier", "log_loss"),
)
TWO_CLASS_METRICS = ("sensitivity", "specificity", "ppv", "npv")
NUMBER_METRICS = ("r2", "mae", "rmse")

MIN_CLASS_ROWS = 5
"""With fewer rows a class cannot be both learnt and tested, and would only add noise to a mean."""

_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive"))

Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class Answers:
    """What a model said of some rows.

    Attributes
    ----------
    predicted : ndarray of shape (n,)
        Numbers, or positions among the classes.
    proba : ndarray of shape (n, n_classes), or None
    """

    predicted: NDArray[Any]
    proba: Floats | None = None


@dataclass(frozen=True)
class ClassMetrics:
    """The metrics of class codes.

    Attributes
    ----------
    tested : tuple of int
        The classes that are averaged over.
    positive : int or None
        The class whose precision, recall and F1 are given in place of averages.
    focus : int or None
        The class to be found: the positive one; or of two, the one that says yes, or the rarer.
    two_classes : bool
        Whether sensitivity and its kin are given.
    """

    tested: tuple[int, ...]
    positive: int | None = None
    focus: int | None = None
    two_classes: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return CLASS_METRICS + (TWO_CLASS_METRICS if self.two_classes else ())

    @property
    def ranked(self) -> tuple[int, ...]:
        """The classes whose AUCs are averaged."""
        return (self.focus,) if self.two_classes and self.focus is not None else self.tested

    def measure(self, metric: str, truth: Codes, answers: Answers) -> Measure:
        predicted, proba = answers.predicted, answers.proba
        chosen = self.tested if self.positive is None else (self.positive,)
        right = predicted == truth
        match metric:
            case "accuracy":
                return hit_rate(right, np.ones(len(truth)))
            case "balanced_accuracy":
                return _mean([hit_rate(right, truth == code) for code in self.tested])
            case "recall":
                return _mean([hit_rate(right, truth == code) for code in chosen])
            case "precision":
                return _mean([hit_rate(right, predicted == code) for code in chosen])
            case "f1":
                halves = ((truth == code) / 2 + (predicted == code) / 2 for code in chosen)
                return _mean([hit_rate(right, weights) for weights in halves])
            case "sensitivity" | "specificity" | "ppv" | "npv":
                marked = (predicted if metric.endswith("pv") else truth) == self.focus
                return hit_rate(right, marked if metric in ("sensitivity", "ppv") else ~marked)
        assert proba is not None
        sought = self.tested if self.focus is None else (self.focus,)
        own = proba[np.arange(len(truth)), truth]
        match metric:
            case "auc":
                return _mean([_auc(proba[:, code], truth == code) for code in self.ranked])
            case "average_precision":
                return _mean([_average_precision(proba[:, code], truth == code) for code in sought])
            case "brier":
                squares = np.maximum((proba**2).sum(axis=1) - 2 * own + 1, 0)
                return _loss(squares / 2 if proba.shape[1] == 2 else squares)
            case _:
                surprises = -np.log(own.clip(np.finfo(float).eps, 1))
                return _loss(surprises, np.isin(truth, self.tested))


@dataclass(frozen=True)
class NumberMetrics:
    """The metrics of a numeric target."""

    names = NUMBER_METRICS

    def measure(self, metric: str, truth: Floats, answers: Answers) -> Measure:
        errors = answers.predicted - truth
        if metric == "mae":
            return _loss(abs(errors))
        squares, beyond = errors**2, _next_extreme(abs(errors)) ** 2
        if metric == "rmse":
            square = _loss(squares)
            root, worse = np.sqrt([square.value, square.value + beyond / len(errors)]).tolist()
            return Measure(root, square.influence / (2 * root or 1), "loss", unseen=worse - root)
        if not np.ptp(truth):
            return Measure(float(not errors.any()), np.zeros(len(truth)), "explained")
        deviations = (truth - truth.mean()) ** 2
        unexplained, influence = _ratio(squares, deviations)
        unseen = max(float((squares.sum() + beyond) / (deviations.sum() + beyond)) - unexplained, 0)
        return Measure(1 - unexplained, -influence, "explained", unseen=unseen)


Metrics = ClassMetrics | NumberMetrics


def metrics_for(
    truth: NDArray[Any], class_sizes: list[int], positive: int | None, labels: Sequence[Any] = ()
) -> Metrics:
    """The metrics for rows whose targets are `truth`, given the training table's classes."""
    if not class_sizes:
        return NumberMetrics()
    counts = np.bincount(truth, minlength=len(class_sizes))
    tested = counts >= MIN_CLASS_ROWS
    if tested.sum() < 2:
        tested = counts > 0
    if positive is not None:
        tested[positive] = True
    two_classes, focus = len(class_sizes) == 2, positive
    pair = [0, 1] if two_classes else np.flatnonzero(tested[: len(class_sizes)]).tolist()
    if focus is None and tuple(str(label).lower() for label in labels) in _NO_AND_YES:
        focus = 1
    elif focus is None and len(pair) == 2:
        focus = min(reversed(pair), key=class_sizes.__getitem__)
    return ClassMetrics(tuple(np.flatnonzero(tested).tolist()), positive, focus, two_classes)


def _next_extreme(sizes: Floats) -> float:
    """The usual size of the next record, by Hill's estimate of how the tail thins out."""
    tail = np.sort(sizes[sizes > 0])[-1 - int(np.sqrt(len(sizes))) :]
    return float(tail[-1] * np.exp(np.log(tail[1:] / tail[0]).mean())) if len(tail) > 1 else 0.0


def _ratio(tops: NDArray[Any], bottoms: NDArray[Any]) -> tuple[float, Floats]:
    """One sum over another, or zero; and each row's influence on that."""
    total = float(bottoms.sum()) or np.inf
    value = float(tops.sum()) / total
    return value, (tops - value * bottoms) / total


def hit_rate(hits: NDArray[Any], weights: NDArray[Any]) -> Measure:
    """The share of hits among the rows that have weight."""
    return Measure(*_ratio(hits * weights, weights), count=float(weights.sum()))


def _loss(losses: Floats, counted: Marks | None = None) -> Measure:
    weights = np.ones(len(losses)) if counted is None else counted
    return Measure(*_ratio(losses * weights, weights), "loss")


def _mean(shares: list[Measure]) -> Measure:
    n = len(shares)
    value = min(sum(share.value for share in shares) / n, 1.0)
    influence = np.sum([share.influence for share in shares], axis=0) / n
    return Measure(value, influence, count=n**2 / sum(1 / max(each.count, 1) for each in shares))


def _by_score(scores: Floats, own: Marks) -> tuple[Codes, NDArray[Any], NDArray[Any]]:
    """Each row's place among the distinct scores, and how many own and other rows are at each."""
    places = np.unique(scores, return_inverse=True)[1]
    return places, np.bincount(places, own), np.bincount(places, ~own)


def _auc(scores: Floats, own: Marks) -> Measure:
    """The share of pairs of an own and another row that are in order. The influence is DeLong's."""
    places, owns, others = _by_score(scores, own)
    n_own, n_other = owns.sum(), others.sum()
    if not (n_own and n_other):
        return Measure(0.5, np.zeros(len(own)))
    beaten = (others.cumsum() - others / 2)[places] / n_other
    beating = 1 - (owns.cumsum() - owns / 2)[places] / n_own
    value = float(beaten[own].mean())
    influence = np.where(own, (beaten - value) / n_own, (beating - value) / n_other)
    # The count at which a share has the variance of the AUC of guesses, (m + n) / 12mn.
    return Measure(value, influence, count=3 * n_own * n_other / len(own))


def _average_precision(scores: Floats, own: Marks) -> Measure:
    """The mean, over own rows, of the precision among the rows that score as high or higher."""
    places, owns, others = _by_score(-scores, own)
    if not (n_own := owns.sum()):
        return Measure(0.0, np.zeros(len(own)))
    called = (owns + others).cumsum()
    precision = owns.cumsum() / called
    value = float(owns @ precision / n_own)

    def from_here_on(terms: Floats) -> Floats:
        return terms[::-1].cumsum()[::-1][places]

    # A row is one of those averaged, if own, and is counted in the precision of all below it.
    as_own = precision[places] - value + from_here_on(owns / called)
    influence = (own * as_own - from_here_on(owns * precision / called)) / n_own
    return Measure(value, influence, count=float(n_own))
