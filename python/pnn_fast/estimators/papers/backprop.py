"""Backpropagation with momentum, adaptive rates and an optional exponential error signal."""

from collections.abc import Iterator
from itertools import islice
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar

from pnn_fast.estimators.calibration import tempered_proba
from pnn_fast.estimators.validation import all_or_nothing, finite_query_rows, training_data
from pnn_fast.functions.checks import Floats, encoded

Layers = list[Floats]
"""The hidden and the output weights, each with its biases as the last row."""

_CHOICES = {"mode": ("batch", "online"), "error_signal": ("standard", "exponential")}
_RANGES: dict[str, tuple[type, float, float, str]] = {
    "hidden_units": (Integral, 1, np.inf, "left"),
    "max_iter": (Integral, 1, np.inf, "left"),
    "learning_rate": (Real, 0, np.inf, "neither"),
    "momentum": (Real, 0, 1, "left"),
    "rate_growth": (Real, 1, np.inf, "left"),
    "rate_decay": (Real, 0, 1, "right"),
    "tolerated_rise": (Real, 1, np.inf, "left"),
    "rate_per_error": (Real, 0, np.inf, "left"),
    "tol": (Real, 0, np.inf, "left"),
}


class BackpropClassifier(ClassifierMixin, BaseEstimator):
    """One hidden layer of sigmoid units, trained on squared error. Scale the columns first.

    The error is half the squared distance from the outputs to the one-hot label, averaged over the
    rows. The weights with the lowest training error seen are kept.

    Parameters
    ----------
    hidden_units : int, default=20
    mode : {"batch", "online"}, default="batch"
        One step for each pass over the rows, or one for each row, in random order.
    error_signal : {"standard", "exponential"}, default="standard"
        What an output's error e sends back: e, or sign(e) * (1 + exp(e^2)).
    learning_rate : float, default=0.2
        The initial rate.
    momentum : float, default=0.9
        The share of the previous step that is added to the next.
    adaptive : bool, default=True
        Whether the rate changes, by the parameters below.
    rate_growth, rate_decay, tolerated_rise : float, default=1.05, 0.7, 1.04
        In batch mode the rate is multiplied by `rate_growth` when the error fell, and by
        `rate_decay` when it rose to more than `tolerated_rise` times what it was.
    rate_per_error : float, default=0.1
        In online mode the rate is `learning_rate` plus this times the previous row's error.
    max_iter : int, default=200
        Passes over the rows. Stopping there limits overfitting, and gives no warning.
    tol : float, default=1e-3
        Stop once the error is this low.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    layers_ : list of two ndarrays
        Of shapes (n_features + 1, hidden_units) and (hidden_units + 1, n_classes), biases last.
    loss_curve_, learning_rates_ : ndarray of shape (n_iter_,)
        The error after each pass, and the rate of that pass's last step.
    n_iter_ : int

    Examples
    --------
    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], ["same", "differ", "differ", "same"]
    >>> BackpropClassifier().fit(X, y).predict([[1, -1], [1, 1]]).tolist()
    ['differ', 'same']
    """

    def __init__(
        self,
        hidden_units: int = 20,
        *,
        mode: str = "batch",
        error_signal: str = "standard",
        learning_rate: float = 0.2,
        momentum: float = 0.9,
        adaptive: bool = True,
        rate_growth: float = 1.05,
        rate_decay: float = 0.7,
        tolerated_rise: float = 1.04,
        rate_per_error: float = 0.1,
        max_iter: int = 200,
        tol: float = 1e-3,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.mode = mode
        self.error_signal = error_signal
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.adaptive = adaptive
        self.rate_growth = rate_growth
        self.rate_decay = rate_decay
        self.tolerated_rise = tolerated_rise
        self.rate_per_error = rate_per_error
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on X, of shape (n_samples, n_features)."""
        self._check_parameters()
        rows, labels = training_data(self, X, y)
        rows = rows.astype(np.float64, copy=False)
        classes, codes = encoded(labels, len(rows), "y")
        targets = np.eye(len(classes))[codes]
        rng = check_random_state(self.random_state)
        shapes = (rows.shape[1] + 1, self.hidden_units), (self.hidden_units + 1, len(classes))
        layers = [rng.uniform(-1, 1, shape) / np.sqrt(shape[0]) for shape in shapes]
        # Outputs start near 1 / K. From 1 / 2, the first steps would push them all to saturation.
        layers[1][-1] -= np.log(max(len(classes) - 1, 1))

        if self.mode == "batch":
            passes = self._batch_passes(layers, rows, targets)
        else:
            passes = self._online_passes(layers, rows, targets, rng)
        history, lowest, best = [], np.inf, layers
        for error, rate in islice(passes, self.max_iter):
            history.append((error, rate))
            if error < lowest:
                lowest, best = error, [weights.copy() for weights in layers]
            if error <= self.tol:
                break
        self.classes_, self.layers_, self.n_iter_ = classes, best, len(history)
        self.loss_curve_, self.learning_rates_ = np.array(history).T.copy()
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The outputs divided by their sum, of shape (n_samples, n_classes)."""
        rows = finite_query_rows(self, X)
        hidden = expit(_affine(rows, self.layers_[0]))
        return tempered_proba(log_expit(_affine(hidden, self.layers_[1])), 1.0)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of the largest output."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _batch_passes(
        self, layers: Layers, rows: Floats, targets: Floats
    ) -> Iterator[tuple[float, float]]:
        """Train `layers` in place, giving the error and the rate after each pass."""
        steps, rate = [np.zeros_like(weights) for weights in layers], self.learning_rate
        error, slopes = error_and_slopes(layers, rows, targets, self.error_signal)
        while True:
            self._step(layers, steps, slopes, rate)
            previous = error
            error, slopes = error_and_slopes(layers, rows, targets, self.error_signal)
            yield error, rate
            if self.adaptive and error < previous:
                rate *= self.rate_growth
            elif self.adaptive and error > self.tolerated_rise * previous:
                rate *= self.rate_decay

    def _online_passes(
        self, layers: Layers, rows: Floats, targets: Floats, rng: np.random.RandomState
    ) -> Iterator[tuple[float, float]]:
        steps, error = [np.zeros_like(weights) for weights in layers], 0.0
        while True:
            for row in rng.permutation(len(rows))[:, None]:
                rate = self.learning_rate + (self.rate_per_error * error if self.adaptive else 0)
                error, slopes = error_and_slopes(layers, rows[row], targets[row], self.error_signal)
                self._step(layers, steps, slopes, rate)
            yield error_and_slopes(layers, rows, targets)[0], rate

    def _step(self, layers: Layers, steps: Layers, slopes: Layers, rate: float) -> None:
        for weights, step, slope in zip(layers, steps, slopes, strict=True):
            step[:] = self.momentum * step - rate * slope
            weights += step

    def _check_parameters(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(
                    f"{name} must be {' or '.join(map(repr, choices))}, got {value!r}."
                )
        for name, (kind, low, high, closed) in _RANGES.items():
            value = getattr(self, name)
            check_scalar(value, name, kind, min_val=low, max_val=high, include_boundaries=closed)
            if np.isnan(value):
                raise ValueError(f"{name} must be a number, got NaN.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def error_and_slopes(
    layers: Layers, rows: Floats, targets: Floats, signal: str = "standard"
) -> tuple[float, Layers]:
    """The error, and what is sent back to each weight: the gradient, for the standard signal."""
    hidden = expit(_affine(rows, layers[0]))
    outputs = expit(_affine(hidden, layers[1]))
    sent = misses = targets - outputs
    if signal == "exponential":
        sent = np.where(misses < 0, -1, 1) * (1 + np.exp(misses**2))
    at_outputs = sent * outputs * (outputs - 1) / len(rows)
    at_hidden = at_outputs @ layers[1][:-1].T * hidden * (1 - hidden)
    slopes = [
        np.vstack([inputs.T @ deltas, deltas.sum(axis=0)])
        for inputs, deltas in ((rows, at_hidden), (hidden, at_outputs))
    ]
    return float(np.vdot(misses, misses)) / (2 * len(rows)), slopes


def _affine(inputs: Floats, weights: Floats) -> Floats:
    return inputs @ weights[:-1] + weights[-1]
