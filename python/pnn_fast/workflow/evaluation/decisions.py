"""Pass, fail or review, by a threshold chosen on held-out rows."""

from dataclasses import dataclass
from math import floor

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats

DECISIONS = ("pass", "review", "fail")
PASS, REVIEW, FAIL = range(3)


@dataclass(frozen=True)
class Thresholds:
    """A row fails if its likeliest class is a bad one, passes if surely good, or is reviewed.

    Attributes
    ----------
    good : tuple of int
        The classes that may pass, as positions in the sorted labels.
    pass_above : float
        The good classes' summed probability must be above this for a row to pass.
    """

    good: tuple[int, ...]
    pass_above: float

    def decide(self, proba: Floats) -> Codes:
        """Each row's position in `DECISIONS`, from probabilities of shape (n_rows, n_classes)."""
        assurance = _assurance(proba, self.good)
        return np.select([assurance > self.pass_above, assurance == 0], [PASS, FAIL], REVIEW)


def choose_thresholds(
    proba: Floats, truth: Codes, good: tuple[int, ...], max_escape: float
) -> Thresholds:
    """The lowest threshold at which a new bad row passes with a chance of at most `max_escape`.

    A new bad row is as likely to take any rank among n held-out ones, so it beats the k-th
    highest with a chance of k / (n + 1). With too few rows for k = 1, the highest is used.
    """
    bad = np.sort(_assurance(proba[~np.isin(truth, good)], good))
    rank = max(1, floor(round(max_escape * (len(bad) + 1), 9)))
    return Thresholds(good, float(bad[-rank]) if len(bad) else 1.0)


def held_out_decisions(
    proba: Floats, truth: Codes, good: tuple[int, ...], max_escape: float, parts: Codes
) -> Codes:
    """Each part of the rows, decided by a threshold that was chosen on the other parts."""
    decisions = np.empty(len(truth), np.intp)
    for part in np.unique(parts):
        own = parts == part
        thresholds = choose_thresholds(proba[~own], truth[~own], good, max_escape)
        decisions[own] = thresholds.decide(proba[own])
    return decisions


def _assurance(proba: Floats, good: tuple[int, ...]) -> NDArray[np.float64]:
    """The probability of a good class, or zero where the likeliest class is bad."""
    total = np.minimum(proba[:, list(good)].sum(axis=1, dtype=np.float64), 1.0)
    return np.where(np.isin(proba.argmax(axis=1), good), total, 0.0)
