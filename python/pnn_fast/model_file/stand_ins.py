"""scikit-learn's SVC and forests as plain arrays, taken from their public attributes.

Their own classes predict from private state that changes between versions. These only predict.
"""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import pairwise_kernels
from sklearn.utils import gen_batches

from pnn_fast.estimators.validation import finite_query_rows
from pnn_fast.functions.checks import Floats
from pnn_fast.model_file.errors import require

SVC_KERNELS = ("linear", "rbf", "poly", "sigmoid")
LEAF = -1

_BATCH_CELLS = 2**18


class _StandIn(BaseEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} only predicts: fit a new one from make_scheme.")

    def _copy(self, original: BaseEstimator, *attributes: str) -> None:
        for attribute in ("n_features_in_", "feature_names_in_", "classes_", *attributes):
            if hasattr(original, attribute):
                setattr(self, attribute, getattr(original, attribute))


class StoredSVC(ClassifierMixin, _StandIn):
    """A fitted `SVC`: one machine for each pair of classes, and a vote."""

    @classmethod
    def of(cls, svc: Any) -> Self:
        require(svc.kernel in SVC_KERNELS, f"an SVC's kernel must be one of {SVC_KERNELS}")
        require(
            svc.gamma != "scale" or svc.kernel == "linear",
            'an SVC keeps the value of gamma="scale" private: set gamma to "auto" or a number',
        )
        stored = cls()
        stored._copy(svc, "support_vectors_", "n_support_", "dual_coef_", "intercept_")
        gamma = 1 / svc.n_features_in_ if isinstance(svc.gamma, str) else svc.gamma
        stored.kernel_, stored.break_ties_ = svc.kernel, svc.break_ties
        stored.gamma_, stored.degree_, stored.coef0_ = gamma, svc.degree, svc.coef0
        return stored

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each class's votes, plus under a third of a vote for its margins; (n,) for two."""
        return self._by_pairs(X, self._scores)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        by_scores = self.break_ties_ and len(self.classes_) > 2
        tallies = self._by_pairs(X, self._scores if by_scores else self._votes)
        return self.classes_[tallies.argmax(axis=1)]

    def _by_pairs(self, X: ArrayLike, tally: Callable[[Floats], Floats]) -> Floats:
        rows = finite_query_rows(self, X).astype(np.float64, copy=False)
        width = max(len(self.support_vectors_), len(self.classes_) ** 2)
        return _in_batches(lambda batch: tally(self._margins(batch)), rows, width)

    def _margins(self, rows: Floats) -> Floats:
        """(m, K, K), antisymmetric: by how much class i beats class j."""
        settings = {"gamma": self.gamma_, "degree": self.degree_, "coef0": self.coef0_}
        kernel = pairwise_kernels(
            rows, self.support_vectors_, self.kernel_, filter_params=True, **settings
        )
        n_classes, ends = len(self.classes_), np.cumsum(self.n_support_)
        sums = np.zeros((len(rows), n_classes, n_classes))
        # A class's vectors have a row of coefficients for each of the other classes, in order.
        for k, own in enumerate(map(slice, ends - self.n_support_, ends)):
            sums[:, k, np.arange(n_classes) != k] = kernel[:, own] @ self.dual_coef_[:, own].T
        upper = np.triu(sums + sums.mT)
        upper[:, *np.triu_indices(n_classes, 1)] += self.intercept_
        # For two classes, the public attributes have the opposite sign.
        return upper - upper.mT if n_classes > 2 else upper.mT - upper

    def _scores(self, margins: Floats) -> Floats:
        if len(self.classes_) == 2:
            return margins[:, 1, 0]
        totals = margins.sum(axis=2)
        return self._votes(margins, draws=np.triu) + totals / (3 * (np.abs(totals) + 1))

    def _votes(self, margins: Floats, draws: Callable[[Any], Any] = np.tril) -> Floats:
        """libsvm gives a draw to the later class, and scikit-learn's scores to the earlier."""
        return ((margins > 0) | draws(margins == 0)).sum(axis=2) - 1.0


class StoredForest(_StandIn):
    """The nodes of all trees in one set of arrays; a child always comes after its parent."""

    @classmethod
    def of(cls, forest: Any) -> Self:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        stored = cls()
        stored._copy(forest)
        sizes = [tree.node_count for tree in trees]
        stored.roots_ = np.cumsum(sizes) - sizes

        def joined(attribute: str) -> NDArray[Any]:
            return np.concatenate([getattr(tree, attribute) for tree in trees])

        children = np.column_stack([joined("children_left"), joined("children_right")])
        offsets = np.repeat(stored.roots_, sizes)[:, None]
        stored.children_ = np.where(children < 0, LEAF, children + offsets)
        stored.features_ = joined("feature").clip(0)
        stored.thresholds_ = joined("threshold")
        stored.gaps_go_left_ = joined("missing_go_to_left").astype(bool)
        stored.values_ = joined("value").reshape(len(children), -1)
        return stored

    def _mean_values(self, X: ArrayLike) -> Floats:
        # scikit-learn's trees compare in float32.
        rows = finite_query_rows(self, X, gaps=True).astype(np.float32)
        return _in_batches(self._descend, rows, len(self.roots_) * self.values_.shape[1])

    def _descend(self, rows: Floats) -> Floats:
        """Walk every row down every tree at once, a level at a time."""
        nodes = np.repeat(self.roots_, len(rows))
        starts = np.tile(np.arange(len(rows)) * rows.shape[1], len(self.roots_))
        cells, children = rows.ravel(), self.children_.ravel()
        walking, at = np.arange(len(nodes)), nodes.copy()
        while len(walking):
            values = cells[starts + self.features_[at]]
            right = values > self.thresholds_[at]
            gaps = np.flatnonzero(np.isnan(values))
            right[gaps] = ~self.gaps_go_left_[at[gaps]]
            nodes[walking] = at
            at = children[2 * at + right]
            inner = np.flatnonzero(at != LEAF)
            walking, starts, at = walking[inner], starts[inner], at[inner]
        return self.values_[nodes].reshape(len(self.roots_), len(rows), -1).mean(axis=0)


class StoredForestClassifier(ClassifierMixin, StoredForest):
    """A fitted `RandomForestClassifier`."""

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._mean_values(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class StoredForestRegressor(RegressorMixin, StoredForest):
    """A fitted `RandomForestRegressor`."""

    def predict(self, X: ArrayLike) -> Floats:
        means = self._mean_values(X)
        return means[:, 0] if means.shape[1] == 1 else means


def storable(step: Any) -> Any:
    """The stand-in for a fitted step that needs one, or else the step itself."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
    from sklearn.svm import SVC

    stand_ins: dict[type, Any] = {
        SVC: StoredSVC,
        RandomForestClassifier: StoredForestClassifier,
        RandomForestRegressor: StoredForestRegressor,
    }
    stand_in = stand_ins.get(type(step))
    return stand_in.of(step) if stand_in and hasattr(step, "n_features_in_") else step


def _in_batches(answer: Callable[[Floats], Floats], rows: Floats, width: int) -> Floats:
    batches = gen_batches(len(rows), max(_BATCH_CELLS // width, 1))
    return np.concatenate([answer(rows[batch]) for batch in batches])
