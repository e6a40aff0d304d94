"""Pass, fail or review, by a threshold chosen on held-out rows."""

from dataclasses import dataclass
from math import floor

import numpy as np
from numpy.typing import NDArray

from pnn_fast.estimators.folds import design_effect
from pnn_fast.functions.checks import Codes, Floats

DECISIONS = ("pass", "review", "fail")
PASS, REVIEW, FAIL = range(3)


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
    they are worth. With too few rows for k = 1, the highest is used.
    """
    bad = ~np.isin(truth, good)
    if not bad.any():
        return Thresholds(good, 1.0)
    assurance = _assurance(proba[bad], predicted[bad], good)
    ordered = np.sort(assurance)
    worth = design_effect(ordered.searchsorted(assurance).astype(float), units[bad])
    above = floor(round(max_escape * (len(ordered) + worth) - worth, 9))
    return Thresholds(good, float(ordered[-1 - np.clip(above, 0, len(ordered) - 1)]))


def _assurance(
    proba: Floats, predicted: Codes | None, good: tuple[int, ...]
) -> NDArray[np.float64]:
    """The probability of a good class, or zero where the predicted class is bad."""
    total = np.minimum(proba[:, list(good)].sum(axis=1, dtype=np.float64), 1.0)
    predicted = proba.argmax(axis=1) if predicted is None else predicted
    return np.where(np.isin(predicted, good), total, 0.0)
