"""The general regression neural network."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.model import KernelModel, group_codes
from pnn_fast.estimators.validation import all_or_nothing, query_rows, training_data
from pnn_fast.functions.checks import Floats, as_weights

_MAX_EXPONENT = 64
"""Targets past two to this power are kept in larger units, or their sums could overflow."""


class GRNNRegressor(MultiOutputMixin, RegressorMixin, KernelModel):
    """The mean of the training targets, each weighted by exp(-d^2 / sigma^2).

    Also known as Nadaraya-Watson regression. Several targets share one set of widths, and count
    alike in tuning, whatever their units. Gaps are treated as in `PNNClassifier`.

    Parameters
    ----------
    sigma, kernel, max_patterns, n_threads, random_state
        As for `PNNClassifier`.

    Attributes
    ----------
    sigma_, patterns_, n_features_in_, feature_names_in_
        As for `PNNClassifier`.

    Examples
    --------
    >>> from pnn_fast import GRNNRegressor
    >>> model = GRNNRegressor(sigma=1.0).fit([[0.0], [1.0], [2.0]], [10.0, 20.0, 40.0])
    >>> model.predict([[0.5], [2.0]]).round(1)
    array([16.6, 34.3])
    """

    def __init__(
        self,
        sigma: str | ArrayLike = "auto",
        *,
        kernel: str = "gaussian",
        max_patterns: int | None = None,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sigma = sigma
        self.kernel = kernel
        self.max_patterns = max_patterns
        self.n_threads = n_threads
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """As `PNNClassifier.fit`, with y of shape (n_samples,) or (n_samples, n_targets)."""
        rows, targets = training_data(self, X, y, gaps=True)
        n = len(rows)
        values = targets.reshape(n, -1)
        units = np.ldexp(1.0, np.maximum(np.frexp(values)[1].max(axis=0) - _MAX_EXPONENT, 0))
        cases = Cases(
            rows,
            as_weights(sample_weight, n),
            classes=np.zeros(n, np.intp),
            n_classes=1,
            values=values / units,
            groups=group_codes(groups, n),
        )
        self._fit_patterns(cases, np.ones(1))
        self.target_shape_ = targets.shape[1:]
        self.target_units_ = units if units.max() > 1 else None
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Shape (n_samples,) or (n_samples, n_targets), as y was; float64 if y passed 1e19."""
        means = self._ask(PatternSet.value_means, query_rows(self, X))
        if self.target_units_ is not None:
            # Rounding may take a mean just past the largest target, and so past the largest float.
            values = np.asarray(self.pattern_values_)
            means = means.clip(values.min(axis=0), values.max(axis=0)) * self.target_units_
        return means.reshape(-1, *self.target_shape_)
