"""Train many small networks, and average the best."""

import warnings
from dataclasses import dataclass
from functools import reduce
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.parallel import Parallel, delayed

from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.calibration import tempered_proba
from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.kernel.model import group_codes
from pnn_fast.estimators.validation import all_or_nothing, finite_query_rows, training_data
from pnn_fast.functions.checks import Codes, Floats, encoded

_ACTIVATIONS = {
    "identity": np.positive,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda inputs: np.maximum(inputs, 0),
}


@dataclass(frozen=True)
class Network:
    """A trained `MLPClassifier` of one hidden layer, as plain arrays."""

    activation: str
    coefs: list[Floats]
    intercepts: list[Floats]

    def proba(self, rows: Floats) -> Floats:
        hidden = _ACTIVATIONS[self.activation](rows @ self.coefs[0] + self.intercepts[0])
        logits = hidden @ self.coefs[1] + self.intercepts[1]
        # For two classes there is one logit, the difference of the two scores.
        return tempered_proba(logits[:, 0] / 2 if logits.shape[1] == 1 else logits, 1.0)


class NetworkSearchClassifier(ClassifierMixin, BaseEstimator):
    """The mean of the best of many one-hidden-layer networks. Scale the columns first.

    Each network draws its size, activation and weight decay at random, and all are ranked by their
    Brier score on the same held-out rows.

    Parameters
    ----------
    n_networks : int, default=30
    n_best : int, default=10
        How many to keep.
    max_hidden_units : int, default=30
        Sizes are drawn from 2 to this.
    validation_fraction : float, default=0.2
        The share of each class to hold out. A class of two rows or more is on both sides.
    max_iter : int, default=50
        L-BFGS steps for each network. Stopping there is meant, and gives no warning.
    n_jobs : int, optional
        Processes, as in scikit-learn. They change only rounding.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    networks_ : list of Network
        The kept networks, best first.
    validation_losses_ : ndarray of shape (n_networks,)
        Every network's Brier score, lowest first.
    n_iter_ : int
        The most steps that a network took.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> NetworkSearchClassifier(n_networks=6, n_best=3).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    def __init__(
        self,
        n_networks: int = 30,
        *,
        n_best: int = 10,
        max_hidden_units: int = 30,
        validation_fraction: float = 0.2,
        max_iter: int = 50,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_networks = n_networks
        self.n_best = n_best
        self.max_hidden_units = max_hidden_units
        self.validation_fraction = validation_fraction
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the search. Rows that share a value in `groups` are held out together."""
        for name, least in (("n_networks", 1), ("n_best", 1), ("max_hidden_units", 2)):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        share = self.validation_fraction
        if not (isinstance(share, Real) and 0 < share < 1):
            raise ValueError(f"validation_fraction must lie between 0 and 1, got {share!r}.")
        rows, labels = training_data(self, X, y)
        classes, codes = encoded(labels, len(rows), "y")
        if len(classes) < 2:
            raise ValueError("y has one class, but a network needs two or more.")
        rng = check_random_state(self.random_state)
        units = CaseKFold(random_state=rng).deal(rows, codes, group_codes(groups, len(rows))).groups
        held = validation_rows(codes, units, share, rng)
        candidates = [self._candidate(rng) for _ in range(self.n_networks)]

        rows = rows.astype(np.float64, copy=False)
        ranked = held if held.any() else ~held
        split = rows[~held], codes[~held], rows[ranked], codes[ranked]
        # These products are too small to share among threads.
        with blas_threads(1), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "", ConvergenceWarning, r"sklearn\.neural_network")
            trials = Parallel(self.n_jobs)(delayed(_trial)(mlp, *split) for mlp in candidates)
        losses, networks, steps = zip(*sorted(trials, key=lambda trial: trial[0]), strict=True)
        self.classes_: NDArray[Any] = classes
        self.networks_: list[Network] = list(networks[: self.n_best])
        self.validation_losses_, self.n_iter_ = np.array(losses), max(steps)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The kept networks' mean probabilities, of shape (n_samples, n_classes)."""
        rows = finite_query_rows(self, X)
        total = reduce(np.add, (network.proba(rows) for network in self.networks_))
        return total / len(self.networks_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _candidate(self, rng: np.random.RandomState) -> MLPClassifier:
        return MLPClassifier(
            (rng.randint(2, self.max_hidden_units + 1),),
            str(rng.choice(list(_ACTIVATIONS))),
            solver="lbfgs",
            alpha=10 ** rng.uniform(-3, 0.5),
            max_iter=self.max_iter,
            random_state=rng.randint(2**31 - 1),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def validation_rows(
    codes: Codes, units: Codes, share: float, rng: np.random.RandomState
) -> NDArray[np.bool_]:
    """Mark whole units until each class has given its share, but never a class's last rows."""
    counts = np.zeros((units.max() + 1, codes.max() + 1), int)
    np.add.at(counts, (units, codes), 1)
    left = counts.sum(axis=0)
    to_keep = left - np.maximum(np.round(share * left), 1)
    held = np.zeros(len(counts), bool)
    for unit in rng.permutation(len(counts)):
        if (left > to_keep)[counts[unit] > 0].any() and (left > counts[unit]).all():
            held[unit] = True
            left -= counts[unit]
    return held[units]


def _trial(
    mlp: MLPClassifier, rows: Floats, codes: Codes, held_rows: Floats, held_codes: Codes
) -> tuple[float, Network, int]:
    mlp.fit(rows, codes)
    network = Network(mlp.activation, mlp.coefs_, mlp.intercepts_)
    errors = network.proba(held_rows)
    errors[np.arange(len(errors)), held_codes] -= 1
    return (errors**2).sum(axis=1).mean(), network, mlp.n_iter_
