"""A fitted `SVC`, as its support vectors and their coefficients."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import pairwise_kernels

from pnn_fast.estimators.validation import finite_query_rows
from pnn_fast.functions.checks import Floats, densified
from pnn_fast.model_file.errors import require
from pnn_fast.model_file.stand_ins.base import StandIn, batches

SVC_KERNELS = ("linear", "rbf", "poly", "sigmoid")


class StoredSVC(ClassifierMixin, StandIn):
    """A fitted `SVC`: one machine for each pair of classes, and a vote."""

    @classmethod
    def of(cls, svc: Any) -> Self:
        require(svc.kernel in SVC_KERNELS, f"an SVC's kernel must be one of {SVC_KERNELS}")
        require(
            svc.gamma != "scale" or svc.kernel == "linear",
            'an SVC keeps the value of gamma="scale" private: set gamma to "auto" or a number',
        )
        stored = cls()
        stored._take(svc, "classes_", "n_support_", "intercept_")
        stored.support_vectors_ = densified(svc.support_vectors_)
        stored.dual_coef_ = densified(svc.dual_coef_)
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
        return np.concatenate([tally(self._margins(batch)) for batch in batches(rows, width)])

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
