"""Pass, fail or review, by a threshold chosen on held-out rows."""

from dataclasses import dataclass
from math import floor

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, expit, logit, stdtrit
from scipy.stats import rankdata

from pnn_fast.estimators.folds import design_effect
from pnn_fast.functions.checks import Codes, Floats

DECISIONS = ("pass", "review", "fail")
PASS, REVIEW, FAIL = range(3)

_LEAST_CHANCE = 1e-3
"""A forest's probability may be zero, which has no log odds."""


@dataclass(frozen=True)
class Thresholds:
    """A row fails if it is predicted to be bad, passes if surely good, or is reviewed.

    Attributes
    ----------
    good : tuple of int
        The classes that may pass, as positions in the sorted labels.
    pass_above : float
        The good classes' summed probability must be above this for a row to pass.
    """

    good: tuple[int, ...]
    pass_above: float

    def decide(self, proba: Floats, predicted: Codes | None = None) -> Codes:
        """Each row's position in `DECISIONS`, from probabilities of shape (n_rows, n_classes).

        `predicted` is each row's class, if that is not simply the likeliest.
        """
        assurance = _assurance(proba, predicted, self.good)
        return np.select([assurance > self.pass_above, assurance == 0], [PASS, FAIL], REVIEW)


def choose_thresholds(
    proba: Floats,
    predicted: Codes,
    truth: Codes,
    units: Codes,
    good: tuple[int, ...],
    max_escape: float,
) -> Thresholds:
    """The lowest threshold at which a new bad row passes with a chance of at most `max_escape`.

    A new bad row is as likely to take any rank among n held-out ones, so it beats the k-th
    highest with a chance of k / (n + 1). Related rows count as the fewer independent ones that
    they are worth. With too few for k = 1, the threshold follows from their spread.
    """
    bad = ~np.isin(truth, good)
    if not bad.any():
        return Thresholds(good, 1.0)
    chances = _good_chances(proba[bad], good)
    ordered = np.sort(_assurance(proba[bad], predicted[bad], good))
    n_cases = independent_cases(proba[bad], units[bad], good)

    def ranked(count: float) -> float:
        above = floor(round((max_escape * (count + 1) - 1) * len(ordered) / count, 9))
        return float(ordered[-1 - np.clip(above, 0, len(ordered) - 1)])

    if not max_escape or is_assured(n_cases, max_escape):
        return Thresholds(good, ranked(n_cases))
    return Thresholds(good, max(ranked(len(ordered)), _normal_bound(chances, n_cases, max_escape)))


def is_assured(n_cases: float, max_escape: float) -> bool:
    """Whether the highest of so many bad cases is beaten no more often than the goal allows."""
    return round(max_escape * (n_cases + 1), 9) >= 1


def independent_cases(proba: Floats, units: Codes, good: tuple[int, ...]) -> float:
    """How many independent rows these are worth at least, in ranking by their chance to be good.

    A few units show only roughly how far their rows agree, so that is taken at its upper limit.
    """
    sizes, ranks = np.unique_counts(units).counts, rankdata(_good_chances(proba, good))
    if len(sizes) == 1:
        return 1.0
    effect = design_effect(ranks, units) * len(sizes) / chdtri(len(sizes) - 1, 0.95)
    return float(len(units) / min(effect, sizes @ sizes / len(units)))


def _normal_bound(chances: Floats, n_cases: float, share: float) -> float:
    """The chance that `share` of new rows exceed, if the log odds are spread normally."""
    if n_cases <= 1:
        return 1.0
    odds = logit(chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
    spread = odds.std() * np.sqrt((n_cases + 1) / (n_cases - 1))
    return float(expit(odds.mean() + stdtrit(n_cases - 1, 1 - share) * spread))


def _good_chances(proba: Floats, good: tuple[int, ...]) -> NDArray[np.float64]:
    return np.minimum(proba[:, list(good)].sum(axis=1, dtype=np.float64), 1.0)


def _assurance(
    proba: Floats, predicted: Codes | None, good: tuple[int, ...]
) -> NDArray[np.float64]:
    """The probability of a good class, or zero where the predicted class is bad."""
    predicted = proba.argmax(axis=1) if predicted is None else predicted
    return np.where(np.isin(predicted, good), _good_chances(proba, good), 0.0)
