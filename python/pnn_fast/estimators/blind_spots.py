"""What errors on held-out rows cannot show: new kinds of gap, and values beyond the range.

The model is asked instead, about a few rows like the one in doubt.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast.estimators.shapley import Model
from pnn_fast.functions.checks import Floats

_FILLS = 8
_KNOWN_GAPS = 30
"""From so many gaps in a column, the held-out errors show what one costs."""


@dataclass(frozen=True)
class BlindSpots:
    """The ends of each coded column, and values that a gap might hide.

    Attributes
    ----------
    low, high : ndarray of shape (n_features,)
    fills : ndarray of shape (n_fills, n_features)
        Spread as the column is. They are NaN for a column whose gaps were common in training.
    """

    low: Floats
    high: Floats
    fills: Floats

    @classmethod
    def of(cls, rows: Floats, background: Floats) -> Self:
        """From the training rows, and their `background_of`, which gives none of them away."""
        shares, present = (np.arange(_FILLS)[:, None] + 0.5) / _FILLS, ~np.isnan(background)
        places = (shares * present.sum(axis=0)).astype(np.intp)
        fills = np.take_along_axis(np.sort(background, axis=0), places, axis=0)
        fills[:, np.isnan(rows).sum(axis=0) >= min(_KNOWN_GAPS, len(rows) / 4)] = np.nan
        shuffled = np.random.default_rng(0).permuted(fills, axis=0)
        return cls(np.fmin.reduce(rows), np.fmax.reduce(rows), shuffled)

    def doubts(self, model: Model, rows: Floats, predicted: Floats) -> Floats:
        """The standard deviation to add to the error of each prediction, shape (n, n_targets)."""
        variances = np.zeros(predicted.shape)

        def answers(asked: Floats) -> Floats:
            return model(asked).reshape(len(asked), -1)

        gaps = np.isnan(rows) & ~np.isnan(self.fills[0])
        if len(own := np.flatnonzero(gaps.any(axis=1))):
            for fill in self.fills:
                moves = answers(np.where(gaps[own], fill, rows[own])) - predicted[own]
                variances[own] += moves**2 / len(self.fills)

        # Past the edge, the outcome may level off as the prediction does, or go on as it began.
        if len(own := np.flatnonzero(((rows < self.low) | (rows > self.high)).any(axis=1))):
            edge = rows[own].clip(self.low, self.high)
            mirrored = (edge - (rows[own] - edge)).clip(self.low, self.high)
            variances[own] += (2 * answers(edge) - answers(mirrored) - predicted[own]) ** 2
        return np.sqrt(variances)


def with_doubts(spread: Floats, errors: Floats, doubts: Floats) -> Floats:
    """One target's spreads, which scale its `errors`, grown by what `doubts` gave."""
    return np.hypot(spread, doubts / (np.sqrt(np.nanmean(errors**2)) or 1))
