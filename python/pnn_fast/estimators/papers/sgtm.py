"""SGTM: a linear model built by successive deflation, with no iteration. Experimental."""

import math
from collections.abc import Iterator
from itertools import islice, zip_longest
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags

from pnn_fast.estimators.calibration import top_class
from pnn_fast.estimators.folds import CaseKFold, Fold
from pnn_fast.estimators.held_out import folds_to_fit
from pnn_fast.estimators.kernel.model import group_codes
from pnn_fast.estimators.papers.deflation import centred, deflate
from pnn_fast.estimators.validation import all_or_nothing, finite_query_rows, training_data
from pnn_fast.functions.checks import Codes, Floats, encoded

_ENOUGH_HELD_OUT = 800
_PATIENCE = 100
"""The search ends after this many steps without a gain of 1%..."""
_CHEAP_CELLS = 100_000_000
"""...or after as many as it takes to read this many cells, so small tables try every step."""


class _SGTM(BaseEstimator):
    coef_: Floats
    intercept_: Floats | float

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def _fit(
        self, rows: Floats, targets: Floats, strata: Codes | None, groups: ArrayLike | None
    ) -> tuple[Floats, Floats]:
        """The coefficients, (T, d), and the intercepts, (T,)."""
        wanted = self.n_components
        (inputs, centre), target_unit = centred(rows), _unit(targets)
        inputs /= (input_unit := _unit(inputs))
        targets = targets / target_unit
        if isinstance(wanted, str) and wanted == "auto":
            splitter = CaseKFold(random_state=self.random_state)
            deal = splitter.deal(rows, strata, group_codes(groups, len(rows)))
            folds = folds_to_fit(deal.splits(), enough=_ENOUGH_HELD_OUT)
            wanted = _best_count(inputs, targets, folds) if folds else None
        elif wanted is not None and not (isinstance(wanted, Integral) and wanted >= 1):
            raise ValueError(
                f'n_components must be "auto", None or a positive integer, got {wanted!r}.'
            )
        outputs, mean = centred(targets)
        coef = np.zeros((targets.shape[1], rows.shape[1]))
        self.n_components_ = 0
        for direction, gains in islice(deflate(inputs, outputs), wanted):
            coef += np.outer(gains, direction)
            self.n_components_ += 1
        coef *= target_unit / input_unit
        return coef, mean * target_unit - coef @ centre

    def _affine(self, X: ArrayLike) -> Floats:
        return finite_query_rows(self, X) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SGTMRegressor(MultiOutputMixin, RegressorMixin, _SGTM):
    """Linear regression by successive geometric transformations. Experimental.

    Each step removes from the inputs the direction of their largest remaining row, and fits the
    target along it. All the steps together give least squares, and fewer regularise it. Columns
    with a wide spread go first, so scale them.

    Parameters
    ----------
    n_components : int, "auto" or None, default="auto"
        The most steps to take. None goes on to full rank, and `"auto"` chooses on held-out rows.
    random_state : int, RandomState or None, default=0
        Chooses those rows.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    n_components_ : int
        The steps taken.

    Examples
    --------
    >>> model = SGTMRegressor(None).fit([[0, 0], [1, 0], [0, 1], [2, 2]], [1, 3, 4, 11])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([2., 3.]), 1.0)
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit one target or several. Rows that share a value in `groups` are held out together."""
        rows, targets = training_data(self, X, y)
        coef, intercept = self._fit(rows, targets.reshape(len(rows), -1), None, groups)
        several = targets.ndim == 2
        self.coef_ = coef if several else coef[0]
        self.intercept_ = intercept if several else intercept.item()
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Shape (n_samples,), or (n_samples, n_targets) if y had columns."""
        return self._affine(X)


class SGTMClassifier(ClassifierMixin, _SGTM):
    """`SGTMRegressor` on one-hot labels: the largest output wins. Experimental.

    Parameters
    ----------
    n_components, random_state
        As for `SGTMRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features)
        For two classes one row, the second's output less the first's.
    intercept_ : ndarray of shape (n_classes,) or (1,)
    n_components_ : int

    Examples
    --------
    >>> SGTMClassifier().fit([[0], [1], [4], [5]], list("aabb")).predict([[2], [3]]).tolist()
    ['a', 'b']
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the labels y. Rows that share a value in `groups` are held out together."""
        rows, labels = training_data(self, X, y)
        classes, codes = encoded(labels, len(rows), "y")
        if len(classes) < 2:
            raise ValueError("y has one class, but SGTMClassifier needs two or more.")
        coef, intercept = self._fit(rows, np.eye(len(classes))[codes], codes, groups)
        if len(classes) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.classes_, self.coef_, self.intercept_ = classes, coef, intercept
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Scores of shape (n_samples, n_classes), or (n_samples,) for two classes."""
        scores = self._affine(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score."""
        best = top_class(self.decision_function(X))
        return self.classes_[best]


def _best_count(rows: Floats, targets: Floats, folds: list[Fold]) -> int | None:
    """The number of steps with the least held-out error; None if that is all of them."""
    paths = [_held_out_errors(rows, targets, *fold) for fold in folds]
    patience = max(_PATIENCE, _CHEAP_CELLS // (rows.size * len(folds)))
    errors, to_beat, last_gain = [], np.inf, 0
    latest = [0.0] * len(paths)
    for step, found in enumerate(zip_longest(*paths)):
        latest = [old if new is None else new for old, new in zip(latest, found, strict=True)]
        errors.append(sum(latest))
        if errors[-1] < to_beat:
            to_beat, last_gain = 0.99 * errors[-1], step
        if step > last_gain + patience:
            return int(np.argmin(errors)) + 1
    best = int(np.argmin(errors)) + 1 if errors else 0
    return None if best == len(errors) else best


def _held_out_errors(rows: Floats, targets: Floats, train: Codes, test: Codes) -> Iterator[float]:
    """The squared error on the rows of `test`, after each step of a fit to those of `train`."""
    (inputs, centre), (outputs, mean) = centred(rows[train]), centred(targets[train])
    # A row for each target, as NumPy is slow along a short last axis.
    queries, truth = rows[test] - centre, targets[test].T.copy()
    predicted = np.tile(mean[:, None], len(queries))
    # An output is no worse for being far beyond every target: a class's verdict is the same,
    # and an outlier must not choose the number of steps alone.
    low, high = targets.min(axis=0)[:, None], targets.max(axis=0)[:, None]
    for direction, gains in deflate(inputs, outputs):
        predicted += np.outer(gains, queries @ direction)
        errors = predicted.clip(low, high) - truth
        yield float(np.vdot(errors, errors))


def _unit(values: Floats) -> float:
    """The power of two that brings the largest value to [1, 2): exact, and safe to square."""
    return 2.0 ** (math.frexp(max(values.max(), -values.min()))[1] - 1)
