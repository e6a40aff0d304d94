"""A fitted random forest, as arrays of nodes."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import gen_batches

from pnn_fast.estimators.validation import finite_query_rows
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.threads import thread_count
from pnn_fast.model_file.stand_ins.base import StandIn, batches

LEAF = -1

_WALKERS = 2**16
"""Pairs of a row and a tree that are walked together: with their nodes, they stay in the cache."""
_STRIDE = 4
"""Levels walked before those that have reached a leaf are set aside."""
_LARGEST = float(np.finfo(np.float32).max)


class StoredForest(StandIn):
    """The nodes of all trees in one set of arrays; a child always comes after its parent."""

    @classmethod
    def of(cls, forest: Any) -> Self:
        trees = [estimator.tree_ for estimator in forest.estimators_]
        stored = cls()
        stored._take(forest, "classes_")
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
        runs = batches(rows, len(self.roots_))
        if len(runs) == 1:
            return self._mean_of_leaves(rows)
        with ThreadPoolExecutor(thread_count(None)) as pool:
            return np.vstack(list(pool.map(self._mean_of_leaves, runs)))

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
