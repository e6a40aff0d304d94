"""How far a figure could be from the truth, from each row's influence on it.

A row's influence is how much the figure would move if that row were counted once more. Summed
over each unit of related rows, influences give the standard error of a figure, of a difference
between two schemes, and the gain from picking the best of several, with no resampling of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pnn_fast.estimators.folds import design_effect
from pnn_fast.functions.checks import Codes, Floats

SHARED_TRAINING = 1.4
"""Folds share training rows, so their errors move together, and the plain standard error is too
small: by up to √2 where there is nothing to learn. benches/bench_figures.py measures the cover."""

_DRAWS = 4000


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def moved(self, by: float) -> "Estimate":
        """A share after a correction, with an interval that holds with or without it."""
        ends = (self.value + by, self.low + min(by, 0), self.high + max(by, 0))
        return Estimate(*np.clip(ends, 0, 1).tolist())


@dataclass(frozen=True)
class Measure:
    """A figure on some rows.

    Attributes
    ----------
    influence : ndarray of shape (n_rows,)
    scale : {"share", "loss", "explained"}
        Whether the figure runs from 0 to 1, up from 0, or down from 1.
    count : float
        For a share, how many independent rows it rests on at most. Rows without one error have no
        influence, yet a perfect score is not certain.
    unseen : float
        How much worse it would be with one more error, beyond the largest. A sample from a long
        tail usually lacks the few cases that make much of a sum of squares.
    """

    value: float
    influence: Floats
    scale: Literal["share", "loss", "explained"] = "share"
    count: float = 0.0
    unseen: float = 0.0

    @property
    def sign(self) -> int:
        """What to multiply by, for higher to be better."""
        return -1 if self.scale == "loss" else 1

    @property
    def shortfall(self) -> float:
        """How far it is from perfect."""
        return self.value if self.scale == "loss" else 1 - self.value


@dataclass(frozen=True)
class Sampling:
    """How the rows were sampled: `units` numbers those that came together, from zero."""

    units: Codes
    widening: float = 1.0

    def estimate(self, measure: Measure) -> Estimate:
        value, by_unit = measure.value, self._by_unit(measure.influence)
        variance, freedom = float(by_unit @ by_unit), max(len(by_unit) - 1, 1)
        if measure.scale == "share":
            count = measure.count / design_effect(measure.influence, self.units)
            if variance > 1e-18 and 0 < value < 1:
                count = min(count, value * (1 - value) / variance)
            return _wilson(value, count, self._reach(freedom))
        if (loss := measure.shortfall) <= 0 or variance == 0:
            return Estimate(value, value, value)
        # A loss is skewed, so its interval is even in ratios. Where a few units make most of the
        # variance, the variance is itself uncertain: Satterthwaite's degrees of freedom say how.
        unevenness = float(((by_unit**2 / variance) ** 2).sum()) - 1 / len(by_unit)
        reach = self._reach(min(freedom, 2 / max(unevenness, 1e-12)))
        ratio = float(np.exp(min(reach * np.sqrt(variance) / loss, 30)))
        least, most = loss / ratio, loss * ratio + measure.unseen
        if measure.scale == "loss":
            return Estimate(value, least, most)
        return Estimate(value, 1 - most, 1 - least)

    def lead(self, one: Measure, other: Measure) -> Estimate:
        """By how much one figure is better than another on the same rows."""
        by_unit, lead = self._by_unit(one.influence - other.influence), one.value - other.value
        reach = self._reach(max(len(by_unit) - 1, 1)) * float(np.linalg.norm(by_unit))
        return Estimate(one.sign * lead, one.sign * lead - reach, one.sign * lead + reach)

    def beats(self, one: Measure, other: Measure) -> bool:
        """Whether the whole 95% interval of the difference is in one's favour."""
        return self.lead(one, other).low > 1e-12

    def picked(self, best: Measure, rivals: Sequence[Measure], seed: int = 0) -> Estimate:
        """The best scheme's figure, less what it gained by being picked from among its rivals.

        Luck like that of the sample is drawn afresh. Added to the figures, it picks a winner;
        taken from them, it gives a score that is independent of the pick.
        """
        own, measures = self.estimate(best), [best, *rivals]
        by_unit = np.array([self._by_unit(measure.influence) for measure in measures])
        sizes, axes = np.linalg.eigh(by_unit @ by_unit.T)
        luck = np.random.default_rng(seed).normal(size=(_DRAWS, len(measures)))
        luck = (luck * np.sqrt(sizes.clip(0))) @ axes.T
        merits = best.sign * np.array([measure.value for measure in measures])
        scores = merits - luck
        winners = (merits + luck).argmax(axis=1)
        gain = max(float(np.mean(scores[:, 0] - scores[np.arange(_DRAWS), winners])), 0.0)
        floor = -np.inf if best.scale == "explained" else 0.0
        ends = (own.value, own.low, own.high)
        value, low, high = (max(end - best.sign * gain, floor) for end in ends)
        return Estimate(value, min(low, own.low), max(high, own.high))

    def _by_unit(self, influence: Floats) -> Floats:
        sums = np.bincount(self.units, influence)
        return sums * np.sqrt(len(sums) / max(len(sums) - 1, 1))

    def _reach(self, freedom: float) -> float:
        """How many standard errors an interval reaches to each side."""
        return self.widening * float(stdtrit(freedom, 0.975))


def share_of(flags: NDArray[np.bool_], units: Codes) -> Estimate:
    """The share of true flags. Rows that agree within their `units` count as fewer."""
    return _wilson(float(flags.mean()), len(flags) / design_effect(flags, units), 1.96)


def _wilson(share: float, count: float, reach: float) -> Estimate:
    """Wilson's interval for a share of `count` rows."""
    if count == 0:
        return Estimate(share, 0.0, 1.0)
    pull = reach**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    return Estimate(share, min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share))
