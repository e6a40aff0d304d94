"""The probabilistic neural network."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.density import log_densities
from pnn_fast.estimators.kernel.model import KernelModel, Search, group_codes
from pnn_fast.estimators.scaling import column_medians
from pnn_fast.estimators.validation import all_or_nothing, query_rows, training_data
from pnn_fast.functions.checks import (
    Codes,
    Floats,
    as_count,
    as_weights,
    as_widths,
    class_factors,
    encoded,
)


class BasePNN(KernelModel):
    """A kernel model of classes: what `PNNClassifier` and `PNNTransformer` share."""

    priors: str | ArrayLike

    def _labelled(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[Cases, NDArray[Any]]:
        rows, labels = training_data(self, X, y, gaps=True, labels=True)
        names, classes = encoded(labels, len(rows), "y")
        weights = as_weights(sample_weight, len(rows))
        cases = Cases(rows, weights, classes, len(names), groups=group_codes(groups, len(rows)))
        return cases, names

    def _fit_classes(self, cases: Cases, names: NDArray[Any]) -> Search | None:
        factors = class_factors(self.priors, cases.class_weights())
        search = self._fit_patterns(cases, factors)
        self.classes_ = names
        self.class_factors_ = factors
        return search

    def _proba(self, rows: Floats) -> Floats:
        return self._ask(PatternSet.proba, rows, self.class_factors_)


class PNNClassifier(ClassifierMixin, BasePNN):
    """A probabilistic neural network: every training row votes for its class, by nearness.

    The probability of class k is proportional to its prior times the mean, over its rows, of
    exp(-d^2 / sigma^2). NaN in a query leaves that column out of its distances; NaN in a training
    row is filled with the column's median.

    Parameters
    ----------
    sigma : {"auto", "isotropic"}, float or array-like of shape (n_features,), default="auto"
        The kernel's width, in the units of X. "auto" tunes one per column, so the columns need no
        scaling; "isotropic" tunes one for all columns as given. Infinity drops a column.
    kernel : {"gaussian", "exponential", "laplacian"}, default="gaussian"
        exp(-d^2), exp(-d), or exp(-d) with the Manhattan distance; d is measured in widths.
    priors : {"empirical", "uniform"} or array-like of shape (n_classes,), default="empirical"
        The classes' shares in training (the modified PNN), equal shares (the classical PNN), or
        your own, in the order of `classes_`.
    max_patterns : int, default=None
        Compress the training rows to at most this many weighted prototypes, to score faster.
    n_threads : int, default=None
        None uses every core the process may, within `OMP_NUM_THREADS` and threadpoolctl limits.
    random_state : int, RandomState or None, default=0
        Seeds the folds and samples on which widths are tuned.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    sigma_ : ndarray of shape (n_features,)
        The widths in use.
    patterns_ : ndarray of shape (n_patterns, n_features)
        The training rows, or their prototypes.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from pnn_fast import PNNClassifier
    >>> model = PNNClassifier(sigma=1.0).fit([[0.0], [1.0], [3.0]], ["low", "low", "high"])
    >>> model.predict([[0.5], [2.8]]).tolist()
    ['low', 'high']
    >>> model.predict_proba([[2.0]]).round(3)
    array([[0.488, 0.512]])
    """

    def __init__(
        self,
        sigma: str | ArrayLike = "auto",
        *,
        kernel: str = "gaussian",
        priors: str | ArrayLike = "empirical",
        max_patterns: int | None = None,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sigma = sigma
        self.kernel = kernel
        self.priors = priors
        self.max_patterns = max_patterns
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
        """Keep the rows as patterns, and tune the widths unless they are given.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row's vote.
        groups : array-like of shape (n_samples,), default=None
            The patient or batch of each row. Tuning leaves a group out whole.

        Returns
        -------
        self
        """
        cases, names = self._labelled(X, y, sample_weight, groups)
        self._fit_classes(cases, names)
        self.n_samples_seen_ = self.n_samples_tuned_ = len(cases)
        self.group_names_: list[Any] = []
        return self

    @all_or_nothing
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Add rows to the patterns, and tune again each time their number has doubled.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array-like of shape (n_classes,), default=None
            Every label that will ever come. Needed in the first call.
        groups : array-like of shape (n_samples,), default=None
            As for `fit`; give it in every call or in none. Unlike `fit`, this keeps the names, to
            know a group when it comes again.

        Returns
        -------
        self
        """
        first = not self.__sklearn_is_fitted__()
        rows, labels = training_data(self, X, y, gaps=True, reset=first)
        names = _stream_classes(classes, None if first else self.classes_)
        group_names = [] if first else self.group_names_.copy()
        cases = Cases(
            rows,
            as_weights(sample_weight, len(rows)),
            _positions(labels, names),
            len(names),
            groups=None if groups is None else _stream_groups(groups, len(rows), group_names),
        )
        seen, tuned = (0, 0) if first else (self.n_samples_seen_, self.n_samples_tuned_)
        sources = seen + np.arange(len(rows))
        seen += len(rows)
        if not first:
            if (groups is None) != (self.pattern_groups_ is None):
                raise ValueError("groups must be passed in every call, or in none.")
            cases = self._patterns() + cases
            sources = np.concatenate([self.pattern_rows_, sources])
        if seen >= 2 * tuned:
            self._fit_classes(cases, names)
            self.n_samples_tuned_ = seen
        else:
            factors = class_factors(self.priors, cases.class_weights())
            self._check_parameters(cases)
            if np.isnan(cases.rows).any():
                cases = replace(cases, fill=column_medians(cases.rows, cases.weights))
            widths = self.sigma_ if isinstance(self.sigma, str) else self.sigma
            self._keep(cases, as_widths(widths, rows.shape[1]))
            self.class_factors_ = factors
        self.pattern_rows_ = sources[self.pattern_rows_]
        self.n_samples_seen_ = seen
        self.group_names_ = group_names
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row, shape (n_samples,)."""
        winners = self._ask(PatternSet.winners, query_rows(self, X), self.class_factors_)
        return self.classes_[winners[:, 0]]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class, shape (n_samples, n_classes).

        It is zero only for a class with no prior or no rows, and otherwise at least the smallest
        normal float, so that its log is finite.
        """
        proba = self._proba(query_rows(self, X))
        np.maximum(proba, np.finfo(proba.dtype).tiny, out=proba)
        if not self.class_factors_.all():
            proba[:, self.class_factors_ == 0] = 0
        return proba

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The log of `predict_proba`, exact even where that is too small for a float."""
        logs = self._ask(PatternSet.log_proba, query_rows(self, X), self.class_factors_)
        logs[logs > -np.finfo(logs.dtype).epsneg] = 0  # There, `predict_proba` rounds to one.
        return logs

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density of the training data at each row, shape (n_samples,).

        Low means unlike anything seen. The density is over the columns that the row has and the
        model uses, so compare only rows with the same gaps.
        """
        rows = query_rows(self, X)
        return log_densities(self, rows, self._ask(PatternSet.log_total, rows)[:, 0])

    def explain(self, X: ArrayLike, k: int = 5) -> tuple[Codes, Floats]:
        """The training rows that weigh most in each row's probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        k : int, default=5
            How many to name; a model with fewer patterns names them all.

        Returns
        -------
        indices : ndarray of shape (n_samples, k)
            Positions in the training data, heaviest first; -1 once no row with a vote is left.
            A prototype is named by its nearest training row.
        shares : ndarray of shape (n_samples, k)
            Each one's share of the whole vote.
        """
        k = as_count(k, "k")
        rows = query_rows(self, X)
        k = min(k, len(self.patterns_))
        found, shares = self._ask(PatternSet.heaviest, rows, k, self.class_factors_)
        return np.append(self.pattern_rows_, -1)[found], shares


def _stream_classes(given: ArrayLike | None, known: NDArray[Any] | None) -> NDArray[Any]:
    if given is None:
        if known is None:
            raise ValueError("classes must be passed in the first call to partial_fit.")
        return known
    if np.ndim(given) != 1:
        raise ValueError(f"classes must be a list or 1-D array of labels, got {given!r}.")
    names, _ = encoded(given, np.size(given), "classes")
    if known is not None and not np.array_equal(names, known):
        raise ValueError(f"classes is {names.tolist()} but was {known.tolist()} before.")
    return names


def _positions(labels: NDArray[Any], names: NDArray[Any]) -> Codes:
    position = {name: k for k, name in enumerate(names.tolist())}
    found, codes = encoded(labels, len(labels), "y")
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(f"y has labels {unknown} that are not in classes, {names.tolist()}.")
    return np.array([position[label] for label in found.tolist()])[codes]


def _stream_groups(groups: ArrayLike, n_rows: int, known: list[Any]) -> Codes:
    """Negative codes, apart from those of `fit`'s nameless groups; new names join `known`."""
    found, codes = encoded(groups, n_rows, "groups")
    position = {name: k for k, name in enumerate(known)}
    for name in found.tolist():
        if name not in position:
            position[name] = len(known)
            known.append(name)
    return np.array([-1 - position[name] for name in found.tolist()])[codes]
