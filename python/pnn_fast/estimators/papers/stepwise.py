"""A cascade of yes-or-no models for ordered classes."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, check_scalar, get_tags

from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.held_out import held_out
from pnn_fast.estimators.kernel.model import group_codes
from pnn_fast.estimators.routing import fit_with_groups
from pnn_fast.estimators.validation import all_or_nothing, finite_query_rows, training_data
from pnn_fast.functions.checks import Codes, Floats, encoded


class StepwiseClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """For K ordered classes, K - 1 models that each ask "this class or lower?".

    Every step is trained on all rows. The first yes decides, and no yes means the highest class.

    Parameters
    ----------
    estimator : classifier
        Cloned for each step.
    order : list of labels, optional
        The classes from lowest to highest. Numbers are ordered by value; three or more text labels
        need it.
    cv : int, default=5
        Folds for `confidence_`.
    random_state : int, RandomState or None, default=0
        Shuffles those folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted, like the columns of `decision_function`.
    ranks_ : ndarray of shape (n_classes,)
        Each class's place in the order, from 0.
    estimators_ : list of n_classes - 1 classifiers
    confidence_ : dict
        For each class, in order, a dict about the held-out rows that were given that verdict:
        `verdicts` (their number), `confidence` (the share that were right, NaN if there were
        none) and `mistaken` (the true classes of the others, with their counts).

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = [[hardness + noise] for hardness in (10, 20, 30) for noise in range(5)]
    >>> y = ["soft"] * 5 + ["medium"] * 5 + ["hard"] * 5
    >>> model = StepwiseClassifier(LogisticRegression(), ["soft", "medium", "hard"]).fit(X, y)
    >>> model.predict([[21], [40]]).tolist()
    ['medium', 'hard']
    >>> model.confidence_["medium"]
    {'verdicts': 5, 'confidence': 1.0, 'mistaken': {}}
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        order: Sequence[Any] | None = None,
        *,
        cv: int = 5,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.cv = cv
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the steps. Rows that share a value in `groups` are held out together."""
        check_scalar(self.cv, "cv", Integral, min_val=2)
        rows, labels = training_data(self, X, y, gaps=True)
        classes, codes = encoded(labels, len(rows), "y")
        if len(classes) < 2:
            raise ValueError("y has one class, but a cascade needs two or more.")
        class_ranks = _ranks(classes, self.order)
        ranks = class_ranks[codes]
        units = group_codes(groups, len(rows))
        steps = [self._fit_step(rows, ranks <= rank, units) for rank in range(len(classes) - 1)]
        verdicts = self._held_out_verdicts(rows, ranks, units)
        self.confidence_ = _confidence(classes[class_ranks.argsort()].tolist(), ranks, verdicts)
        self.classes_, self.ranks_, self.estimators_ = classes, class_ranks, steps
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Scores of shape (n_samples, n_classes), or (n_samples,) for two classes.

        A class's score is the weakest of the answers that lead to it, so only the predicted class
        has a positive one.
        """
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of the first step that says yes."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: ArrayLike) -> Floats:
        rows = finite_query_rows(self, X, gaps=True)
        return _cascade(_margin(step, rows) for step in self.estimators_)[self.ranks_].T

    def _fit_step(self, rows: Floats, yes: NDArray[np.bool_], units: Codes | None) -> BaseEstimator:
        return fit_with_groups(clone(self.estimator), rows, yes.astype(int), units)

    def _held_out_verdicts(self, rows: Floats, ranks: Codes, units: Codes | None) -> Codes:
        """Each row's rank as told by a cascade that never saw it; -1 if there is none."""

        def verdicts(train: Codes, test: Codes) -> Codes:
            seen_units = units[train] if units is not None and np.ptp(units[train]) else None

            def margin(yes: NDArray[np.bool_]) -> Floats:
                if yes.all() or not yes.any():
                    return np.full(len(test), yes[0] - 0.5)
                return _margin(self._fit_step(rows[train], yes, seen_units), rows[test])

            return _cascade(margin(ranks[train] <= k) for k in range(ranks.max())).argmax(axis=0)

        splitter = CaseKFold(self.cv, random_state=self.random_state)
        folds = list(splitter.deal(rows, ranks, units).splits())
        return held_out(verdicts, folds).in_order() if folds else np.full(len(rows), -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags


def _margin(step: BaseEstimator, rows: Floats) -> Floats:
    """How firmly a step says yes (above zero) or no."""
    if hasattr(step, "predict_proba"):
        return step.predict_proba(rows)[:, 1] - 0.5
    if hasattr(step, "decision_function"):
        return step.decision_function(rows)
    return step.predict(rows) - 0.5


def _cascade(margins: Iterable[Floats]) -> Floats:
    """(K, n): each rank's score, the least of its own step's yes and every earlier step's no."""
    scores, earlier_no = [], np.array(np.inf)
    for margin in margins:
        # A step that is undecided says no, as its own `predict` would.
        yes = np.where(margin == 0, -np.finfo(float).tiny, margin)
        scores.append(np.minimum(earlier_no, yes))
        earlier_no = np.minimum(earlier_no, -yes)
    return np.array([*scores, earlier_no])


def _ranks(classes: NDArray[Any], order: Sequence[Any] | None) -> Codes:
    labels = classes.tolist()
    if order is None:
        try:
            places = [float(label) for label in labels]
        except ValueError:
            if len(labels) > 2:
                raise ValueError(
                    f"The classes {labels} are text, so their order is not known: "
                    "list them from lowest to highest in `order`."
                ) from None
            places = [0, 1]
    else:
        listed = np.atleast_1d(np.asarray(order, object)).tolist()
        if unplaced := [label for label in labels if listed.count(label) != 1]:
            raise ValueError(f"order must list each class once, but not so {unplaced}: {order!r}.")
        places = [listed.index(label) for label in labels]
    return np.argsort(places, kind="stable").argsort()


def _confidence(labels: list[Any], ranks: Codes, verdicts: Codes) -> dict[Any, dict[str, Any]]:
    table = {}
    for rank, label in enumerate(labels):
        counts = np.bincount(ranks[verdicts == rank], minlength=len(labels)).tolist()
        table[label] = {
            "verdicts": (total := sum(counts)),
            "confidence": counts[rank] / total if total else np.nan,
            "mistaken": {labels[true]: n for true, n in enumerate(counts) if n and true != rank},
        }
    return table
