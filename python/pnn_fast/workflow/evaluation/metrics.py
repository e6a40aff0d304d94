"""Scores of held-out predictions, their intervals, and the correction for picking a winner.

Every metric is a function of a few sums over the rows (its tallies), so a bootstrap resample is
one product of the rows' weights with their tallies, for all schemes at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pnn_fast.functions.checks import Codes, Floats

CLASS_METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1")
NUMBER_METRICS = ("r2", "mae")
TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "r2": "R²",
    "mae": "mean absolute error",
}
RESAMPLES = 1000
_BLOCK_CELLS = 1_000_000
_TAILS = (0.025, 0.975)
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def formatted(metric: str, value: float) -> str:
    if metric == "mae":
        return np.format_float_positional(value, 4, fractional=False, trim="-")
    return f"{value:.3f}" if metric == "r2" else f"{value:.1%}"


def merit(metric: str, value: Any) -> Any:
    """The value, signed so that higher is better."""
    return -value if metric == "mae" else value


def share_of(flags: NDArray[np.bool_], units: Codes) -> Estimate:
    """The share of true flags. Rows that agree within their `units` count as fewer."""
    share = flags.mean()
    misses = flags - share
    excess = (np.bincount(units, misses) ** 2).sum() / max(misses @ misses, 1e-9)
    return _wilson(share, len(flags) / max(excess, 1))


@dataclass(frozen=True)
class ClassScorer:
    """Metrics of class codes: macro averages as in scikit-learn, or those of `positive`."""

    n_classes: int
    positive: int | None = None

    def tallies(self, truth: Codes, predicted: Codes) -> sparse.csr_array:
        """Per row and class: a hit, the true class, the predicted class."""
        one_hot = sparse.eye_array(self.n_classes, format="csr")
        actual, called = one_hot[truth], one_hot[predicted]
        return sparse.hstack([actual * called, actual, called], format="csr")

    def scores(self, sums: Floats) -> dict[str, Floats]:
        return {
            metric: (_ratio(hits, counts) * shares).sum(axis=-1)
            for metric, (hits, counts, shares) in self._terms(sums).items()
        }

    def estimates(self, sums: Floats, resampled: Floats) -> dict[str, Estimate]:
        # A resample never shows an error that the rows lack, so a perfect score would seem
        # certain. Wilson's interval, on the rows that an average effectively rests on, does not.
        values, spreads = self.scores(sums), self.scores(resampled)
        found = {}
        for metric, (_, counts, shares) in self._terms(sums).items():
            value = min(float(values[metric]), 1.0)
            plain = _wilson(value, 1 / (shares**2 / np.maximum(counts, 1)).sum())
            low, high = np.quantile(spreads[metric], _TAILS).tolist()
            found[metric] = Estimate(value, min(low, plain.low), max(high, plain.high))
        return found

    def _terms(self, sums: Floats) -> dict[str, tuple[Floats, Floats, Floats]]:
        """Each metric as a weighted mean of hits over counts: hits, counts and weights."""
        hits, actual, called = np.split(sums, 3, axis=-1)
        if self.positive is None:
            averaged = _shares(actual + called > 0)
        else:
            averaged = _shares(np.arange(self.n_classes) == self.positive)
        return {
            "accuracy": (hits, actual, _shares(actual)),
            "balanced_accuracy": (hits, actual, _shares(actual > 0)),
            "precision": (hits, called, averaged),
            "recall": (hits, actual, averaged),
            "f1": (hits, (actual + called) / 2, averaged),
        }


@dataclass(frozen=True)
class NumberScorer:
    """Metrics of a numeric target."""

    def tallies(self, truth: Floats, predicted: Floats) -> sparse.csr_array:
        centred, error = truth - truth.mean(), predicted - truth
        columns = [np.ones(len(truth)), centred, centred**2, error**2, np.abs(error)]
        return sparse.csr_array(np.column_stack(columns))

    def scores(self, sums: Floats) -> dict[str, Floats]:
        count, total, squares, squared_error, absolute_error = np.moveaxis(sums, -1, 0)
        variation = squares - _ratio(total**2, count)
        # A resample of one repeated value leaves only rounding here, and explains nothing.
        variation = np.where(variation > 1e-12 * squares, variation, 0)
        r2 = _ratio(variation - squared_error, variation)
        return {"r2": r2, "mae": _ratio(absolute_error, count)}

    def estimates(self, sums: Floats, resampled: Floats) -> dict[str, Estimate]:
        spreads = self.scores(resampled)
        return {
            metric: Estimate(float(value), *np.quantile(spreads[metric], _TAILS).tolist())
            for metric, value in self.scores(sums).items()
        }


Scorer = ClassScorer | NumberScorer


def plain_scores(scorer: Scorer, truth: NDArray[Any], predicted: NDArray[Any]) -> dict[str, float]:
    sums = scorer.tallies(truth, predicted).sum(axis=0)
    return {metric: float(value) for metric, value in scorer.scores(sums).items()}


class Bootstrap:
    """Several schemes' predictions for the same rows, under the same resamples.

    `units` numbers each row's group from zero: a group is drawn or left out whole.
    """

    def __init__(
        self,
        scorer: Scorer,
        truth: NDArray[Any],
        predictions: Mapping[str, NDArray[Any]],
        units: Codes,
        seed: int = 0,
    ) -> None:
        self._scorer = scorer
        self._names = list(predictions)
        n_units, n_schemes = units.max() + 1, len(predictions)
        membership = sparse.eye_array(n_units, format="csr")[units].T
        by_row = sparse.hstack([scorer.tallies(truth, each) for each in predictions.values()])
        tallies = membership @ by_row
        rng = np.random.default_rng(seed)
        drawn, left_out = np.empty((2, RESAMPLES, tallies.shape[1]))
        block = max(1, _BLOCK_CELLS // n_units)
        for start in range(0, RESAMPLES, block):
            draws = rng.integers(n_units, size=(min(block, RESAMPLES - start), n_units))
            weights = np.array([np.bincount(draw, minlength=n_units) for draw in draws])
            drawn[start : start + block] = weights @ tallies
            left_out[start : start + block] = (weights == 0) @ tallies
        self._sums = tallies.sum(axis=0).reshape(n_schemes, -1)
        self._drawn = drawn.reshape(RESAMPLES, n_schemes, -1)
        self._left_out = left_out.reshape(RESAMPLES, n_schemes, -1)

    def estimates(self, name: str) -> dict[str, Estimate]:
        at = self._names.index(name)
        return self._scorer.estimates(self._sums[at], self._drawn[:, at])

    def beats(self, name: str, other: str, metric: str) -> bool:
        """Whether the 95% interval of the difference, on the same rows, lies above zero."""
        merits = self._merits([name, other], metric)
        return bool(np.quantile(merits[:, 0] - merits[:, 1], _TAILS[0]) > 0)

    def corrected(self, best: str, candidates: list[str], metric: str) -> Estimate:
        """The best scheme's score, less what it gained by being picked from the candidates.

        Each resample picks its own winner, which is scored on the rows that it left out. Those
        tallies are added up before scoring, since one resample may leave out no row of a class.
        """
        positions = np.array([self._names.index(name) for name in candidates])
        winners = positions[self._merits(candidates, metric).argmax(axis=1)]
        picked = self._left_out[np.arange(RESAMPLES), winners].sum(axis=0)
        fixed = self._left_out[:, self._names.index(best)].sum(axis=0)
        honest, flattered = self._scorer.scores(np.stack([picked, fixed]))[metric]
        shift = float(honest - flattered) if merit(metric, honest - flattered) < 0 else 0.0
        own = self.estimates(best)[metric]
        floor = -np.inf if metric == "r2" else 0.0
        value, low, high = (max(end + shift, floor) for end in (own.value, own.low, own.high))
        return Estimate(value, min(low, own.low), max(high, own.high))

    def _merits(self, names: list[str], metric: str) -> Floats:
        drawn = self._drawn[:, [self._names.index(name) for name in names]]
        return merit(metric, self._scorer.scores(drawn)[metric])


def _wilson(share: float, count: float) -> Estimate:
    """Wilson's interval for a share of `count` rows."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(float(share), float(max(centre - reach, 0)), float(min(centre + reach, 1)))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def _shares(weights: NDArray[Any]) -> Floats:
    return _ratio(weights, weights.sum(axis=-1, keepdims=True))
