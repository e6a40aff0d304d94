"""What the PNN and the GRNN share: patterns and widths, fitted and handed to the engine."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.prototypes import compressed, nearest_rows
from pnn_fast.estimators.kernel.tuning_rows import TuningRows
from pnn_fast.estimators.kernel.widths import tune
from pnn_fast.estimators.scaling import ColumnScaling, column_medians
from pnn_fast.estimators.validation import naming_columns
from pnn_fast.functions.checks import KERNELS, Codes, Floats, as_widths, encoded
from pnn_fast.functions.threads import thread_count

Answer = TypeVar("Answer")
Packed = TypeVar("Packed")
Search = tuple[TuningRows, list[Floats]]
"""What a search for widths leaves for cross-fitting: its layout, and each fold's widths."""

_FAR = 1e4
"""Tuning clips at this many scales: a larger value would drown the gradient in rounding."""


class PatternModel(BaseEstimator, Generic[Packed]):
    """An estimator that keeps patterns. Their packed form is a cache, which no pickle holds."""

    _packed: Packed | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_packed"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class KernelModel(PatternModel[PatternSet]):
    """The base of the estimators in which the patterns vote under one kernel."""

    sigma: str | ArrayLike
    kernel: str
    max_patterns: int | None
    n_threads: int | None
    random_state: int | np.random.RandomState | None

    @property
    def pattern_set(self) -> PatternSet:
        """The fitted patterns in the engine's form, packed when first needed."""
        if self._packed is None:
            check_is_fitted(self)
            patterns = replace(self._patterns(), groups=None)
            self._packed = patterns.filled().packed(self.sigma_, self.kernel_)
        return self._packed

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "patterns_")

    def _ask(self, question: Callable[..., Answer], rows: Floats, *arguments: Any) -> Answer:
        """Call a method of `PatternSet` on the fitted patterns."""
        patterns = self.pattern_set
        with naming_columns(self, rows, gaps=True):
            return question(patterns, rows, *arguments, thread_count(self.n_threads))

    def _fit_patterns(self, cases: Cases, factors: Floats) -> Search | None:
        """Choose widths for `cases` under the class `factors`, and keep them as patterns."""
        self._check_parameters(cases)
        if isinstance(self.sigma, str):
            scaling = ColumnScaling.of(cases.rows, cases.weights)
            fill = scaling.median
            widths, search = self._tuned(cases, factors, scaling)
        else:
            fill = column_medians(cases.rows, cases.weights)
            widths, search = as_widths(self.sigma, cases.rows.shape[1]), None
        self._keep(replace(cases, fill=fill), widths)
        _ = self.pattern_set  # Packed now, so that what the engine refuses stops the fit.
        return search

    def _tuned(
        self, cases: Cases, factors: Floats, scaling: ColumnScaling
    ) -> tuple[Floats, Search | None]:
        per_column = self.sigma == "auto"
        if not per_column:
            scaling = replace(scaling, scale=_common_scale(scaling.scale))
        widths = scaling.scale.copy()
        varying = np.isfinite(widths)
        if not varying.any():
            return widths, None
        rows = scaling.standardised(cases.rows, _FAR).compress(varying, axis=1)
        fill = scaling.standardised(scaling.median, _FAR)[varying]
        tuning = self._tuning_rows(replace(cases, rows=rows, fill=fill), factors)
        in_scales, fold_widths = tune(tuning, per_column)
        widths[varying] *= in_scales
        return widths, (tuning, fold_widths)

    def _tuning_rows(self, cases: Cases, factors: Floats) -> TuningRows:
        return TuningRows(
            cases.weighed_by(factors),
            self.kernel,
            self.max_patterns,
            thread_count(self.n_threads),
            check_random_state(self.random_state),
        )

    def _keep(self, cases: Cases, widths: Floats) -> None:
        sources: Codes = np.arange(len(cases))
        if self.max_patterns is not None and len(cases) > self.max_patterns:
            prototypes = compressed(cases, widths, self.max_patterns)
            sources = nearest_rows(prototypes, cases, widths, thread_count(self.n_threads))
            groups = None if cases.groups is None else cases.groups[sources]
            cases = replace(prototypes, groups=groups)
        self.sigma_ = widths
        self.kernel_ = self.kernel
        self.fill_ = cases.fill
        self.patterns_ = cases.rows.copy()
        self.pattern_rows_ = sources
        self.pattern_weights_ = cases.weights
        self.pattern_classes_ = cases.classes
        self.n_classes_ = cases.n_classes
        self.pattern_values_ = cases.values
        self.pattern_groups_ = cases.groups
        self._packed = None

    def _patterns(self) -> Cases:
        return Cases(
            self.patterns_,
            self.pattern_weights_,
            self.pattern_classes_,
            self.n_classes_,
            self.pattern_values_,
            self.pattern_groups_,
            fill=self.fill_,
        )

    def _check_parameters(self, cases: Cases) -> None:
        if isinstance(self.sigma, str | None) and self.sigma not in ("auto", "isotropic"):
            raise ValueError(
                'sigma must be "auto", "isotropic", a number or one number per column, '
                f"got {self.sigma!r}."
            )
        if not isinstance(self.kernel, str) or self.kernel not in KERNELS:
            raise ValueError(f"kernel must be one of {KERNELS}, got {self.kernel!r}.")
        fewest = np.count_nonzero(cases.class_weights())
        limit = self.max_patterns
        if limit is not None and not (isinstance(limit, Integral) and limit >= fewest):
            raise ValueError(
                f"max_patterns must be None or an integer of at least {fewest}, so that every "
                f"class keeps a pattern, got {limit!r}."
            )
        thread_count(self.n_threads)


def group_codes(groups: ArrayLike | None, n_rows: int) -> Codes | None:
    """Each row's group as a number, so that no patient's or batch's name is kept."""
    if groups is None:
        return None
    names, codes = encoded(groups, n_rows, "groups")
    if len(names) == 1 < n_rows:
        raise ValueError(
            f"groups is {names.tolist()[0]!r} in every row: leaving that group out leaves nothing. "
            "Pass at least two groups, or none."
        )
    return codes


def _common_scale(scales: Floats) -> Floats:
    """The root mean square of the scales of the columns that vary, once for each column."""
    varying = scales[np.isfinite(scales)]
    common = np.hypot.reduce(varying) / np.sqrt(len(varying)) if len(varying) else 1.0
    return np.full(len(scales), common)
