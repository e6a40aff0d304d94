"""PNN outputs as features, cross-fitted for the training rows."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags

from pnn_fast.estimators.folds import CaseKFold, Fold
from pnn_fast.estimators.held_out import held_out, tested
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.leave_out import LeaveOut
from pnn_fast.estimators.kernel.model import Search
from pnn_fast.estimators.kernel.pnn import BasePNN
from pnn_fast.estimators.validation import all_or_nothing, query_rows
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.threads import thread_count


class PNNTransformer(OneToOneFeatureMixin, TransformerMixin, BasePNN):
    """The PNN's class probabilities as features, alone or after the inputs.

    A training row that is among the patterns votes for its own label. So `fit_transform` scores
    each row without it, and differs from `fit` followed by `transform`.

    Parameters
    ----------
    sigma, kernel, priors, max_patterns, n_threads, random_state
        As for `PNNClassifier`.
    passthrough : bool, default=False
        Put the inputs before the probabilities, with gaps filled by the training medians.
    cv : {"auto", "loo", "in-sample"}, int, splitter or iterable of splits, default="auto"
        How `fit_transform` scores a training row.

        - "auto": without its group or its copies, at widths learned without its fold.
        - "loo": without the row or its group, at `sigma_`, with the priors held fixed.
        - A number of folds, or splits that test each row once: by a PNN fitted on the rest.
        - "in-sample": as `transform` does, which gives its label away.

    Attributes
    ----------
    classes_, sigma_, patterns_, n_features_in_, feature_names_in_
        As for `PNNClassifier`.

    Examples
    --------
    >>> from pnn_fast import PNNTransformer
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], ["a", "a", "b", "b"]
    >>> features = PNNTransformer(sigma=1.0, passthrough=True)
    >>> features.fit_transform(X, y).round(2)[:2]
    array([[0.  , 0.98, 0.02],
           [1.  , 0.66, 0.34]])
    >>> features.get_feature_names_out().tolist()
    ['x0', 'pnn_a', 'pnn_b']
    """

    def __init__(
        self,
        sigma: str | ArrayLike = "auto",
        *,
        passthrough: bool = False,
        cv: Any = "auto",
        kernel: str = "gaussian",
        priors: str | ArrayLike = "empirical",
        max_patterns: int | None = None,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sigma = sigma
        self.passthrough = passthrough
        self.cv = cv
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
        """Fit the PNN; the arguments are those of `PNNClassifier.fit`."""
        self._check_own_parameters()
        self._fit_classes(*self._labelled(X, y, sample_weight, groups))
        return self

    @all_or_nothing
    def fit_transform(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Floats:
        """`fit`, and score the training rows as `cv` says; shaped as for `transform`."""
        self._check_own_parameters()
        cases, names = self._labelled(X, y, sample_weight, groups)
        search = self._fit_classes(cases, names)
        cases = replace(cases, fill=self.fill_)
        if not isinstance(self.cv, str):
            proba = self._by_refitting(cases, self._folds(cases, groups))
        elif self.cv == "auto":
            proba = self._by_fold_widths(cases, search)
        elif self.cv == "loo":
            proba = self._by_leaving_out(cases)
        else:
            proba = self._proba(cases.rows)
        return self._features(cases.rows, proba.astype(cases.rows.dtype, copy=False))

    def transform(self, X: ArrayLike) -> Floats:
        """Shape (n_samples, n_classes), or (n_samples, n_features + n_classes) with the inputs."""
        rows = query_rows(self, X)
        return self._features(rows, self._proba(rows))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The inputs' names if they pass through, then `pnn_<class>` for each class."""
        inputs = super().get_feature_names_out(input_features)
        outputs = [f"pnn_{name}" for name in self.classes_]
        return np.array([*inputs, *outputs] if self.passthrough else outputs, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _features(self, rows: Floats, proba: Floats) -> Floats:
        if not self.passthrough:
            return proba
        features = np.hstack([rows, proba])
        np.copyto(features[:, : rows.shape[1]], self.fill_, where=np.isnan(rows))
        return features

    def _by_fold_widths(self, cases: Cases, search: Search | None) -> Floats:
        if search is None:
            tuning = self._tuning_rows(cases, self.class_factors_)
            search = tuning, [self.sigma_ for _ in tuning.folds]
        tuning, fold_widths = search
        proba = np.empty((len(cases), cases.n_classes))
        for fold, widths in enumerate(fold_widths):
            test = tuning.leave_out(tuning.patterns_for(fold, widths), tuning.everyone.inside(fold))
            proba[tuning.everyone.folds == fold] = test.proba(widths)
        return proba

    def _by_leaving_out(self, cases: Cases) -> Floats:
        cases = cases.weighed_by(self.class_factors_)
        if cases.groups is None:
            cases = replace(cases, groups=np.arange(len(cases)))
        threads = thread_count(self.n_threads)
        test = LeaveOut(cases, cases, cases.class_weights(), self.kernel, threads)
        return test.proba(self.sigma_)

    def _by_refitting(self, cases: Cases, folds: list[Fold]) -> Floats:
        def proba(train: Codes, test: Codes) -> Floats:
            model = copy(self)
            model._fit_classes(cases[train], self.classes_)
            return model._proba(cases.rows[test])

        return held_out(proba, folds).in_order()

    def _folds(self, cases: Cases, groups: ArrayLike | None) -> list[Fold]:
        everyone = np.arange(len(cases))
        if isinstance(self.cv, Integral):
            splitter = CaseKFold(int(self.cv), random_state=self.random_state)
            folds = list(splitter.deal(cases.rows, cases.classes, cases.groups).splits())
        else:
            given = check_cv(self.cv).split(cases.rows, self.classes_[cases.classes], groups)
            folds = [Fold(everyone[train], everyone[test]) for train, test in given]
            if not np.array_equal(np.sort(tested(folds)), everyone):
                raise ValueError(f"cv must test every row exactly once, which {self.cv} does not.")
        if not folds or not all(cases.weights[train].any() for train, _ in folds):
            raise ValueError("cv leaves a fold with no rows to train on: pass more rows.")
        units = everyone if cases.groups is None else cases.groups
        for train, test in folds:
            if np.isin(units[test], units[train]).any():
                raise ValueError(
                    "cv trains on a row or group that it also tests: "
                    "pass a number of folds, or a splitter such as GroupKFold."
                )
        return folds

    def _check_own_parameters(self) -> None:
        if not isinstance(self.passthrough, bool | np.bool_):
            raise ValueError(f"passthrough must be True or False, got {self.passthrough!r}.")
        if isinstance(self.cv, str):
            valid = self.cv in ("auto", "loo", "in-sample")
        elif isinstance(self.cv, Integral):
            valid = int(self.cv) >= 2
        else:
            valid = hasattr(self.cv, "split") or isinstance(self.cv, Iterable)
        if not valid:
            raise ValueError(
                'cv must be "auto", "loo", "in-sample", two or more folds, or a splitter, '
                f"got {self.cv!r}."
            )
