"""A linear SVM on the Ito expansion."""

import warnings
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_class_weight

from pnn_fast._pnn_fast import Polynomial
from pnn_fast.estimators.calibration import top_class
from pnn_fast.estimators.kernel.model import group_codes
from pnn_fast.estimators.solver.expansion import combination, expanded, inner_products
from pnn_fast.estimators.solver.one_vs_rest import OneVsRest, check_size
from pnn_fast.estimators.solver.selection import largest_auto_C, make_folds, select
from pnn_fast.estimators.validation import (
    all_or_nothing,
    check_finite,
    naming_columns,
    query_rows,
    training_data,
)
from pnn_fast.functions.checks import Codes, Floats, as_weights, encoded
from pnn_fast.functions.memory import blocks
from pnn_fast.functions.threads import thread_count

MAX_DEGREE = 10


class HeldOutScores(NamedTuple):
    """Training rows as fits without them scored them, with their classes and weights."""

    scores: Floats
    classes: Codes
    weights: Floats


class ItoSVC(ClassifierMixin, BaseEstimator):
    """A linear SVM on the Ito expansion: one polynomial per class, against the rest.

    It finds the optimum of `PolynomialFeatures(degree, include_bias=False)` followed by
    `LinearSVC(C=C)`, without holding the expansion. As for any SVM, scale the columns first.

    Parameters
    ----------
    degree : int, default=2
        The degree of the polynomials, from 1 to 10.
    C : "auto" or float, default="auto"
        The weight of the squared hinge loss against the penalty. "auto" chooses among 0.003,
        0.03, ... 300 by that loss on held-out rows; for weights far from 1, those are scaled.
    class_weight : dict or "balanced", default=None
        As in `LinearSVC`: a class's weight multiplies the loss of its rows in its own SVM.
    tol : float, default=1e-6
        Stop once the objective is proved to be within this share of its minimum.
    max_iter : int, default=1000
        The most Newton steps for one class; 10 to 30 are usual.
    n_threads : int, default=None
        None uses every core the process may, within `OMP_NUM_THREADS` and threadpoolctl limits.
    random_state : int, RandomState or None, default=0
        Seeds the folds on which C is chosen.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. Two classes share one polynomial, positive for the second.
    C_ : float
        The C in use.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        Each polynomial's constant.
    coef_ : ndarray of shape (len(intercept_), n_terms)
        Its other coefficients, in the order of `ito_expand(X, degree, include_bias=False)`.
    support_vectors_ : ndarray of shape (n_support, n_features) or None
        Kept only for data so wide that they predict faster than `coef_`, which is then computed
        each time it is read.
    n_iter_ : int
        The most Newton steps that a class took.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from pnn_fast import ItoSVC
    >>> X, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], ["same", "not", "not", "same"]
    >>> model = ItoSVC(C=1).fit(X, y)
    >>> model.predict([[2, 3], [2, -3]]).tolist()
    ['same', 'not']
    """

    classes_: NDArray[Any]
    C_: float
    degree_: int
    n_iter_: int
    intercept_: Floats
    weights_: Floats
    support_vectors_: Floats | None

    def __init__(
        self,
        degree: int = 2,
        *,
        C: str | float = "auto",
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        max_iter: int = 1000,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.degree = degree
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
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
        """Choose C unless it is given, and solve for each class's polynomial.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's loss.
        groups : array-like of shape (n_samples,), default=None
            The patient or batch of each row. The choice of C leaves a group out whole.

        Returns
        -------
        self
        """
        train(self, X, y, sample_weight, groups, hold_out=False)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each polynomial's value: shape (n_samples, n_classes), or (n_samples,) for two."""
        rows = query_rows(self, X)
        if self.support_vectors_ is None:
            scores = self._polynomial_scores(rows)
        else:
            scores = self._support_scores(rows, self.support_vectors_)
        return one_column_for_two(finite(scores))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score for each row, shape (n_samples,)."""
        winners = top_class(self.decision_function(X))
        return self.classes_[winners]

    @property
    def coef_(self) -> Floats:
        if self.support_vectors_ is None:
            return self.weights_
        return combination(self.weights_, self.support_vectors_, self.degree_)[:, 1:]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _polynomial_scores(self, rows: Floats) -> Floats:
        with naming_columns(self, rows):
            return polynomial_of(self).evaluate(rows, thread_count(self.n_threads))

    def _support_scores(self, rows: Floats, support: Floats) -> Floats:
        check_finite(self, rows)
        scores = np.empty((len(rows), len(self.weights_)), rows.dtype)
        for block in blocks(len(rows), max(support.shape)):
            products = inner_products(rows[block], support, self.degree_)
            scores[block] = products @ self.weights_.T
        return scores


def train(
    svm: ItoSVC,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
    *,
    hold_out: bool,
    n_given: int | None = None,
    gains: Floats | None = None,
) -> HeldOutScores:
    """Fit `svm`. With `hold_out`, some rows are also scored by fits that did not see them.

    Only the first `n_given` columns say which rows are copies. The solver sees each column times
    its entry in `gains`, but the fitted model takes the columns as they are.
    """
    rows, labels = training_data(svm, X, y)
    names, classes = encoded(labels, len(rows), "y")
    weights = as_weights(sample_weight, len(rows))
    group_of_row = group_codes(groups, len(rows))
    kept = np.flatnonzero(weights)
    check_task(svm, len(kept), rows.shape[1], len(names))
    class_weights = _class_weights(svm.class_weight, names, labels, weights)
    rows, classes, weights = rows[kept].astype(np.float64), classes[kept], weights[kept]
    if gains is not None:
        rows *= gains

    given_C = None if isinstance(svm.C, str) else float(svm.C)
    signs, svm_weights = _signs_and_weights(classes, weights, class_weights)
    svms = OneVsRest(
        rows,
        signs,
        svm_weights,
        degree=int(svm.degree),
        largest_C=given_C or largest_auto_C(svm_weights),
        tol=svm.tol,
        max_iter=svm.max_iter,
        threads=thread_count(svm.n_threads),
    )
    folds = []
    if hold_out or given_C is None:
        rng = check_random_state(svm.random_state)
        kept_groups = None if group_of_row is None else group_of_row[kept]
        folds = make_folds(rows[:, :n_given], classes, kept_groups, rng)
    chosen = select(svms, given_C, folds, score=hold_out)
    solutions = svms.solve(chosen.C, [slice(None)], [chosen.starts])[0].values()

    svm.classes_, svm.C_, svm.degree_ = names, chosen.C, svms.degree
    svm.n_iter_ = max(solution.n_iter for solution in solutions)
    _keep(svm, np.array([solution.point.weights for solution in solutions]), svms)
    if gains is not None and svm.support_vectors_ is not None:
        svm.support_vectors_ *= gains
    elif gains is not None:
        svm.weights_ *= expanded(gains[None], svm.degree_)[:, 1:]
    if not all(solution.converged for solution in solutions):
        warnings.warn(
            f"The SVM did not converge (step {svm.n_iter_} of max_iter={svm.max_iter}). "
            "Scale the columns, lower C or raise max_iter.",
            ConvergenceWarning,
            stacklevel=4,
        )
    weights = weights * class_weights[classes]
    return HeldOutScores(
        one_column_for_two(chosen.scores), classes[chosen.rows], weights[chosen.rows]
    )


def check_task(svm: ItoSVC, n_rows: int, n_columns: int, n_classes: int) -> None:
    """Refuse bad parameters, and a task of this shape if it cannot be done."""
    if not (isinstance(svm.degree, Integral) and 1 <= svm.degree <= MAX_DEGREE):
        raise ValueError(f"degree must be an integer from 1 to {MAX_DEGREE}, got {svm.degree!r}.")
    if not (svm.C == "auto" if isinstance(svm.C, str) else _is_positive(svm.C)):
        raise ValueError(f'C must be "auto" or a finite number above zero, got {svm.C!r}.')
    if not _is_positive(svm.tol):
        raise ValueError(f"tol must be a finite number above zero, got {svm.tol!r}.")
    if not (isinstance(svm.max_iter, Integral) and svm.max_iter >= 1):
        raise ValueError(f"max_iter must be a positive integer, got {svm.max_iter!r}.")
    if n_classes < 2:
        raise ValueError("y has only one class: an SVM needs at least two.")
    check_size(n_rows, n_columns, int(svm.degree), 1 if n_classes == 2 else n_classes)


def _keep(svm: ItoSVC, weights: Floats, svms: OneVsRest) -> None:
    """Store the solver's weights in whichever form predicts faster."""
    if svms.by_row:
        used = weights.any(axis=0)
        weights, support = weights[:, used], svms.rows[used]
        if 2 * svms.degree * support.size < len(weights) * svms.n_terms:
            svm.support_vectors_, svm.weights_ = support, weights
            svm.intercept_ = weights.sum(axis=1)
            return
        weights = combination(weights, support, svms.degree)
    svm.support_vectors_ = None
    svm.intercept_, svm.weights_ = weights[:, 0].copy(), weights[:, 1:].copy()


def polynomial_of(svm: ItoSVC) -> Polynomial:
    """The engine's form of a fitted SVM that keeps no support vectors."""
    return Polynomial(svm.weights_, svm.intercept_, svm.n_features_in_, svm.degree_)


def one_column_for_two(scores: Floats) -> Floats:
    """(m, T) scores in the shape of a `decision_function`."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def finite(scores: Floats) -> Floats:
    """The scores, unless one overflowed: it would tie with others, and any class might win."""
    if not (fits := np.isfinite(scores)).all():
        raise ValueError(
            f"X has values so large in row {fits.all(axis=1).argmin()} that its scores overflow "
            f"{scores.dtype}. If they stand for missing values, replace them."
        )
    return scores


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _class_weights(
    class_weight: dict[Any, float] | str | None, names: NDArray, labels: NDArray, weights: Floats
) -> Floats:
    if class_weight is None:
        return np.ones(len(names))
    with np.errstate(divide="ignore"):
        found = compute_class_weight(class_weight, classes=names, y=labels, sample_weight=weights)
    found[~np.isin(names, labels[weights > 0])] = 0
    if not ((found >= 0) & (found < np.inf)).all() or not found.any():
        raise ValueError(
            f"class_weight must be finite, not negative and not all zero, got {class_weight!r}."
        )
    return found


def _signs_and_weights(
    classes: Codes, weights: Floats, class_weights: Floats
) -> tuple[Floats, Floats]:
    """(T, n) twice. As in liblinear, "the rest" has a class weight only if it is one class."""
    if len(class_weights) == 2:
        return 2.0 * classes[None] - 1, (weights * class_weights[classes])[None]
    own = classes == np.arange(len(class_weights))[:, None]
    return 2.0 * own - 1, np.where(own, class_weights[:, None], 1) * weights
