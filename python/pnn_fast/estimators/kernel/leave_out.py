"""Training rows scored as if they were new: their outputs, the loss, and its gradient."""

import numpy as np

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.functions.checks import Floats
from pnn_fast.functions.pnn import QUERIES_WORTH_ORDERING, class_weights_outside


class LeaveOut:
    """Queries against patterns, each query without the patterns of its own group.

    Leaving a row out thins its own class, and at wide widths an SVM could read the label from that
    dip. So what is left of each class is scaled up to its share of `priors`.
    """

    def __init__(
        self, patterns: Cases, queries: Cases, priors: Floats, kernel: str, threads: int
    ) -> None:
        queries.check_classes_fit(copies=8)
        self._patterns = patterns.filled()
        self._queries = queries
        self._groups = None if patterns.groups is None else queries.groups
        self._kernel = kernel
        self._threads = threads
        self._priors = priors / priors.sum()
        if patterns.groups is None or queries.groups is None:
            left = np.broadcast_to(patterns.class_weights(), (len(queries), len(priors)))
        else:
            left = class_weights_outside(
                queries.groups, patterns.groups, patterns.classes, patterns.weights, len(priors)
            )
        self._factors = np.divide(priors, left, out=np.zeros(left.shape), where=left > 0)
        # No width can help a row whose class has no pattern left, so it has no say.
        self._say = queries.weights * (left[np.arange(len(queries)), queries.classes] > 0)
        self._say /= priors.sum()
        self.weight: float = self._say.sum()
        """The share of the training weight that the loss stands for."""

    def proba(self, widths: Floats) -> Floats:
        """(m, K): the posteriors; the priors, for a query with no pattern left."""
        return self._posteriors(self._pack(widths))[0]

    def loss(self, widths: Floats) -> float:
        """The weighted sum of squared errors: for classes, the Brier score times `weight`."""
        return self._loss_and_slopes(self._pack(widths))[0]

    def loss_and_gradient(self, widths: Floats) -> tuple[float, Floats]:
        """`loss`, and its gradient in the logs of the widths."""
        patterns = self._pack(widths)
        loss, slopes = self._loss_and_slopes(patterns)
        per_query = patterns.width_gradient(self._queries.rows, slopes, self._threads, self._groups)
        return loss, per_query.sum(axis=0, where=self._say[:, None] > 0)

    def _pack(self, widths: Floats) -> PatternSet:
        skip = len(self._queries) >= QUERIES_WORTH_ORDERING
        return self._patterns.packed(widths, self._kernel, skip)

    def _loss_and_slopes(self, patterns: PatternSet) -> tuple[float, Floats]:
        """The loss, and its derivatives in what the engine put out for each query."""
        queries = self._queries
        if queries.values is not None:
            means = patterns.value_means(queries.rows, self._threads, self._groups)
            errors = np.where(self._say[:, None] > 0, means - queries.values, 0)
            slopes = 2 * self._say[:, None] * errors
        else:
            proba, stretch = self._posteriors(patterns)
            errors = proba.copy()
            errors[np.arange(len(queries)), queries.classes] -= 1
            centred = errors - np.vecdot(errors, proba)[:, None]
            slopes = 2 * self._say[:, None] * centred * stretch
        return float(self._say @ np.vecdot(errors, errors)), slopes

    def _posteriors(self, patterns: PatternSet) -> tuple[Floats, Floats]:
        """The posteriors, and their ratios to the engine's plain shares."""
        equal = np.ones(len(self._priors))
        shares = patterns.proba(self._queries.rows, equal, self._threads, self._groups)
        totals = np.vecdot(shares, self._factors)[:, None]
        voted = totals > 0
        stretch = self._factors / np.where(voted, totals, 1)
        return np.where(voted, shares * stretch, self._priors), stretch
