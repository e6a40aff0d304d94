"""scikit-learn's SVC and forests as plain arrays, taken from their public attributes.

Their own classes predict from private state that changes between versions. These only predict.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import pairwise_kernels
from sklearn.utils import gen_batches

from pnn_fast.estimators.validation import finite_query_rows
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.threads import thread_count
from pnn_fast.model_file.errors import require

SVC_KERNELS = ("linear", "rbf", "poly", "sigmoid")
LEAF = -1

_BATCH_CELLS = 2**18
_WALKERS = 2**16
"""Pairs of a row and a tree that are walked together: with their nodes, they stay in the cache."""
_STRIDE = 4
"""Levels walked before those that have reached a leaf are set aside."""
_LARGEST = float(np.finfo(np.float32).max)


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
        return np.concatenate([tally(self._margins(batch)) for batch in _batches(rows, width)])

    def _margins(self, rows: Floats) -> Floats:
        """(m, K, K), antisymmetric: by how much class i beats class j."""
        settings = {"gamma": self.gamma_, "degree": self.degree_, "coef0": self.coef0_}
        vectors = self.support_vectors_
        if self.kernel_ == "rbf":
            # Its distances come from dot products, which cancel far from the origin.
            rows, vectors = rows - self._centre, vectors - self._centre
        kernel = pairwise_kernels(rows, vectors, self.kernel_, filter_params=True, **settings)
        n_classes, ends = len(self.classes_), np.cumsum(self.n_support_)
        sums = np.zeros((len(rows), n_classes, n_classes))
        # A class's vectors have a row of coefficients for each of the other classes, in order.
        for k, own in enumerate(map(slice, ends - self.n_support_, ends)):
            sums[:, k, np.arange(n_classes) != k] = kernel[:, own] @ self.dual_coef_[:, own].T
        upper = np.triu(sums + sums.mT)
        upper[:, *np.triu_indices(n_classes, 1)] += self.intercept_
        # For two classes, the public attributes have the opposite sign.
        return upper - upper.mT if n_classes > 2 else upper.mT - upper

    @cached_property
    def _centre(self) -> Floats:
        return np.median(self.support_vectors_, axis=0)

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
        rows = finite_query_rows(self, X, gaps=True)
        batches = _batches(rows, len(self.roots_))
        if len(batches) == 1:
            return self._mean_of_leaves(rows)
        with ThreadPoolExecutor(thread_count(None)) as pool:
            return np.vstack(list(pool.map(self._mean_of_leaves, batches)))

    def _mean_of_leaves(self, rows: Floats) -> Floats:
        # scikit-learn's trees compare in float32.
        cells = rows.clip(-_LARGEST, _LARGEST).astype(np.float32)
        # NaN is above no threshold, so it goes left. To send it right, a node reads the copy.
        cells = np.hstack([cells, np.where(np.isnan(cells), np.inf, cells)])
        n_trees = len(self.roots_)
        groups = gen_batches(n_trees, max(_WALKERS // len(rows), 1))
        leaves = np.vstack([self._leaves(cells, self.roots_[trees]) for trees in groups]).T.ravel()
        # This product adds the trees in order, as scikit-learn does, so ties fall the same way.
        reached = np.ones(len(leaves)), leaves, np.arange(0, len(leaves) + 1, n_trees)
        return csr_array(reached, shape=(len(rows), len(self.values_))) @ self.values_ / n_trees

    def _leaves(self, cells: Floats, roots: Codes) -> Codes:
        """(trees, m): walk every row down these trees at once, a level at a time."""
        columns, thresholds, onward = self._walk
        at = np.repeat(roots, len(cells))
        starts = np.tile(np.arange(0, cells.size, cells.shape[1]), len(roots))
        leaves, walking = np.empty_like(at), np.arange(len(at))
        while len(walking):
            for _ in range(_STRIDE):
                before = at
                right = cells.take(starts + columns.take(at)) > thresholds.take(at)
                at = onward.take(2 * at + right)
            leaves[walking] = at
            moved = np.flatnonzero(at != before)
            walking, starts, at = walking[moved], starts[moved], at[moved]
        return leaves.reshape(len(roots), -1)

    @cached_property
    def _walk(self) -> tuple[Codes, Floats, Codes]:
        """Each node's column, threshold, and two next nodes; a leaf leads to itself."""
        columns = np.where(self.gaps_go_left_, self.features_, self.features_ + self.n_features_in_)
        itself = np.arange(len(columns))[:, None]
        onward = np.where(self.children_ == LEAF, itself, self.children_)
        return columns, np.minimum(self.thresholds_, _LARGEST), onward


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


def _batches(rows: Floats, width: int) -> list[Floats]:
    return [rows[batch] for batch in gen_batches(len(rows), max(_BATCH_CELLS // width, 1))]
