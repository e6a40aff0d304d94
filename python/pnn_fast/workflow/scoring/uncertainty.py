"""How far off a numeric prediction may be, for any scheme, from its errors on held-out rows."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pnn_fast.estimators.blind_spots import BlindSpots, with_doubts
from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.held_out import held_out
from pnn_fast.estimators.intervals import error_quantile, thinned
from pnn_fast.estimators.shapley import Model
from pnn_fast.estimators.spread import Spread, held_out_spreads
from pnn_fast.functions.checks import Codes, Floats

COVERAGE = 0.9
"""The share of outcomes that lie between `low` and `high`, unless another is asked for."""

_MAX_ROWS = 10_000
_MAX_CELLS = 1_000_000
_EXACT = 1e-12
"""As a share of the error of guessing: the least spread, so that errors can be divided by it."""


class Forecast(NamedTuple):
    """Predictions, and the sizes to expect of their errors; each of shape (n_rows, n_targets).

    A scheme that has no such notion of its own gives a spread of 1 for every row.
    """

    predicted: Floats
    spread: Floats


@dataclass(frozen=True)
class Uncertainty:
    """What turns a scheme's own spread into a calibrated one. Each field has a part per target.

    Attributes
    ----------
    spreads : list of Spread or None
        Factors along the inputs, the prediction and the distance from the training data. None
        where the scheme's own spread sees to all that, and only its errors are measured anew.
    blind_spots : BlindSpots
        For the targets that have one of those spreads.
    guessing : ndarray of shape (n_targets,)
        The mean error of always answering the mean. Far from the data, the spread grows to it.
    errors : ndarray of shape (n_errors, n_targets)
        Held-out errors in units of the spread, with NaN where a target was not measured.
    covered, reach : ndarray of shape (n_targets,)
        The share of held-out rows inside intervals that other rows had calibrated for `COVERAGE`,
        and the median distance from the prediction to an end of those intervals.
    """

    spreads: list[Spread | None]
    blind_spots: BlindSpots
    guessing: Floats
    errors: Floats
    covered: Floats
    reach: Floats

    @classmethod
    def of(
        cls,
        rows: Floats,
        remoteness: Floats,
        truth: Floats,
        held: Forecast,
        units: Codes,
        blind_spots: BlindSpots,
    ) -> Self | None:
        """Learn from the rows that `held` has a prediction for. None if a target has none."""
        scaled = (truth - held.predicted) / held.spread
        most = min(_MAX_ROWS, max(_MAX_CELLS // rows.shape[1], 500))
        order = np.random.default_rng(0).permutation(len(rows))
        guessing = np.nanmean(abs(truth - np.nanmean(truth, axis=0)), axis=0)
        errors, spreads, checks = np.full(truth.shape, np.nan), [], []
        for target, own_errors in enumerate(scaled.T):
            if not len(own := order[np.isfinite(own_errors[order])][:most]):
                return None
            spread, learned = held.spread[own, target], None
            if (spread == 1).all():
                guides = np.vstack([rows[own].T, held.predicted[own, target], remoteness[own]])
                learned = Spread.of(guides, own_errors[own])
                spread = held_out_spreads(guides, own_errors[own], units[own])
                spread = _widened(spread, guessing[target], remoteness[own])
            spreads.append(learned)
            errors[own, target] = (truth - held.predicted)[own, target] / spread
            checks.append(_checked(errors[own, target], spread, units[own]))
        errors = thinned(errors[~np.isnan(errors).all(axis=1)])
        return cls(spreads, blind_spots, guessing, errors, *np.transpose(checks))

    def calibrated(self, model: Model, own: Forecast, rows: Floats, remoteness: Floats) -> Forecast:
        """`own` is what `model` gave for `rows`."""
        if not any(self.spreads):
            return own
        spread, doubts = own.spread.copy(), self.blind_spots.doubts(model, rows, own.predicted)
        for target, learned in enumerate(self.spreads):
            if learned:
                usual = learned([*rows.T, own.predicted[:, target], remoteness])
                wide = _widened(usual, self.guessing[target], remoteness)
                spread[:, target] = with_doubts(wide, self.errors[:, target], doubts[:, target])
        return Forecast(own.predicted, spread)


def _widened(spread: Floats, guessing: float, remoteness: Floats) -> Floats:
    """Few held-out rows are remote, so out there caution must take the place of evidence."""
    floor = np.maximum(_EXACT * guessing, np.finfo(float).tiny)
    spread = np.maximum(spread, floor)
    share = (1 - 1 / np.maximum(remoteness, 1)) ** 2  # Just past the edge, little changes.
    return spread * np.maximum(guessing / spread, 1) ** share


def _checked(errors: Floats, spread: Floats, units: Codes) -> tuple[float, float]:
    def quantile(train: Codes, test: Codes) -> Floats:
        return error_quantile(errors[train], COVERAGE).repeat(len(test))

    found = held_out(quantile, list(CaseKFold().deal(errors[:, None], None, units).splits()))
    if not found.folds:
        return np.nan, np.nan
    covered = abs(errors[found.rows]) <= found.answers
    return float(covered.mean()), float(np.median(found.answers * spread[found.rows]))
