"""A regressor with nothing to set."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from pnn_fast.estimators.auto.base import AutoModel, Shuffled
from pnn_fast.estimators.auto.fitting import fit_network
from pnn_fast.estimators.auto.level_means import Targets
from pnn_fast.estimators.auto.network import Network
from pnn_fast.estimators.auto.ranges import Ranges
from pnn_fast.estimators.auto.training import by_appearance
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.blind_spots import BlindSpots, with_doubts
from pnn_fast.estimators.frame_encoder import training_codes
from pnn_fast.estimators.intervals import check_coverage, interval
from pnn_fast.estimators.validation import all_or_nothing, training_targets
from pnn_fast.functions.checks import Codes, Floats, as_weights
from pnn_fast.functions.threads import thread_count


class AutoRegressor(RegressorMixin, AutoModel):
    """An accurate regressor for tables of any size, with nothing to set or prepare.

    It is `AutoClassifier`'s twin for one or several numeric targets, and takes the same frames.
    Each target gets a kernel of its own, so a row may lack some of them.

    Parameters
    ----------
    n_threads : int, default=None
        None uses every core the process may, within `OMP_NUM_THREADS` and threadpoolctl limits.
    random_state : int, RandomState or None, default=0
        Seeds the batches of rows that the kernel is learned from.

    Attributes
    ----------
    encoder_ : FrameEncoder
        Its `kinds_` and `categories_` say how each column was read.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the model's `contributions`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from pnn_fast import AutoRegressor
    >>> X = [[hours, oven] for hours in range(12) for oven in ("gas", "electric")]
    >>> y = [50 + 4 * hours + 10 * (oven == "gas") for hours, oven in X]
    >>> AutoRegressor().fit(X, y).predict([[5.5, "gas"], [5.5, "electric"]]).round().tolist()
    [82.0, 72.0]
    """

    @all_or_nothing
    @blas_threads(1)
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Read the columns, learn each target's kernel, and solve for the rows' votes.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Among several targets, NaN marks one that a row lacks.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row's error counts. Only their ratios matter.
        groups : array-like of shape (n_samples,), default=None
            The patient or batch of each row. Learning and calibration leave a group out whole.
            Without groups, they do the same for the copies of a row.

        Returns
        -------
        self
        """
        coded = training_codes(self, X)
        y = training_targets(self, y, len(coded), gaps=True)
        shuffled = self._keep_cases(coded, y, y, as_weights(sample_weight, len(y)), groups)
        columns = self.case_targets_.reshape(len(self.cases_), -1).T
        if len(empty := np.flatnonzero(np.isnan(columns).all(axis=1))):
            raise ValueError(f"Column {empty[0]} of y has no number in any row that has weight.")
        fitted = [self._fit_target(column, shuffled) for column in columns]
        self.networks_, self.ranges_ = zip(*fitted, strict=True)
        self.blind_spots_ = BlindSpots.of(self.cases_, self._background())
        self._networks()
        return self

    def predict(self, X: Any) -> Floats:
        """Each row's number, shape (n_samples,), or its numbers, shape (n_samples, n_targets)."""
        return self._outputs(self._coded(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """The range that holds a new row's true value with the chance `coverage`.

        It is wider where the model's errors were larger, where the training rows are few, and
        where a column that matters is empty or beyond its training range.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        coverage : float, default=0.9

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_targets, 2)
            The low and the high end.
        """
        return self.predict_with_interval(X, coverage)[1]

    def predict_with_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """What `predict` and `predict_interval` give, for the cost of one."""
        check_coverage(coverage)
        coded = self._coded(X)
        numbers, sizes = np.empty((2, len(coded), len(self.networks_)))
        for index, ranges in enumerate(self.ranges_):
            for block, positions, scores, likeness in self._scored(coded, index):
                numbers[block, index] = scores[:, 0]
                sizes[block, index] = ranges.sizes(scores[:, 0], positions, likeness)
        doubts = self.blind_spots_.doubts(self._outputs, coded, numbers)
        ends = np.empty((*numbers.shape, 2))
        for index, ranges in enumerate(self.ranges_):
            grown = with_doubts(sizes[:, index], ranges.errors, doubts[:, index])
            ends[:, index] = interval(numbers[:, index], grown, ranges.errors, coverage)
        shape = (-1, *self.case_targets_.shape[1:])
        return numbers.reshape(shape), ends.reshape(*shape, 2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit_target(self, target: Floats, shuffled: Shuffled) -> tuple[Network, Ranges]:
        rows = np.flatnonzero(~np.isnan(target))
        cases = self.cases_ if len(rows) == len(target) else self.cases_[rows]
        target, weights = target[rows], shuffled.weights[rows] / shuffled.weights[rows].mean()
        values, offset, unit = _standardised(target, weights)
        targets = Targets(values, weights, by_appearance(shuffled.groups[rows]), shuffled.grouped)

        def squared_error(scores: Floats, rows: Codes) -> float:
            return float(weights[rows] @ (scores - values[rows])[:, 0] ** 2)

        specs, threads = self.encoder_.specs_, thread_count(self.n_threads)
        network, held = fit_network(
            cases, specs, targets, False, squared_error, shuffled.seed, threads
        )
        own_rows = None if cases is self.cases_ else rows
        network = replace(network, rows=own_rows, offset=np.array([offset]), unit=unit)
        return network, Ranges.of(network, held, targets)

    def _outputs(self, coded: Floats) -> Floats:
        numbers = np.empty((len(coded), len(self.networks_)))
        for index in range(len(self.networks_)):
            for block, _, scores, _ in self._scored(coded, index):
                numbers[block, index] = scores[:, 0]
        return numbers.reshape(-1, *self.case_targets_.shape[1:])


def _standardised(target: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """The values, shape (n, 1), with their offset and unit. A constant has the unit zero."""
    middle = float(np.median(target))
    # In units of the farthest, so that the squares neither overflow nor vanish.
    if not (farthest := float(np.abs(target - middle).max())):
        return np.zeros((len(target), 1)), middle, 0.0
    scaled = (target - middle) / farthest
    mean = np.average(scaled, weights=weights)
    deviation = np.sqrt(np.average((scaled - mean) ** 2, weights=weights))
    # Rounded, the values are the same in any unit.
    values = ((scaled - mean) / deviation).round(6)
    return values[:, None], float(middle + farthest * mean), float(farthest * deviation)
