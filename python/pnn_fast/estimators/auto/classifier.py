"""A classifier with nothing to set: a PNN whose pattern weights are solved for."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state

from pnn_fast.columns import CodedRows
from pnn_fast.estimators.auto.blend import Blend, BlendedPatterns
from pnn_fast.estimators.auto.kernel_ridge import solve_exactly, solve_iteratively
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.calibration import fit_temperature, tempered_proba
from pnn_fast.estimators.category_encoder import Expansion, indicators
from pnn_fast.estimators.folds import deal_folds, in_one_group
from pnn_fast.estimators.frame_encoder import query_codes, training_codes
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.model import PatternModel, group_codes
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.estimators.validation import all_or_nothing, training_targets
from pnn_fast.functions.checks import Floats, as_weights, encoded
from pnn_fast.functions.memory import blocks
from pnn_fast.functions.threads import thread_count

TUNING_ROWS = 1500
"""The kernel, the ridge and the temperature are chosen on a sample of this size."""
MAX_PATTERNS = 20_000

_CATEGORY_HEIGHT = 1.2
"""The height of an indicator, in the standard deviations of a numeric column."""
_TELLING_GAPS = 0.05
"""A numeric column with this share of gaps gets an indicator of them."""
_RESAMPLED_SHARE = 1 / 3
# Within these many rows and columns, BLAS has too little to do to repay its threads.
_LONG, _WIDE = 1200, 200


class AutoClassifier(ClassifierMixin, PatternModel[BlendedPatterns]):
    """An accurate classifier for tables, with nothing to set or prepare.

    It takes pandas and Polars frames or arrays with numbers, text categories, booleans, dates
    and gaps; columns of IDs or free text are ignored. Each training row votes through a kernel,
    as in a PNN, but the votes' weights are solved for. The recipe may improve between releases.

    Parameters
    ----------
    n_threads : int, default=None
        None uses every core the process may, within `OMP_NUM_THREADS` and threadpoolctl limits.
    random_state : int, RandomState or None, default=0
        Seeds the samples drawn from a large table.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    encoder_ : FrameEncoder
        Its `kinds_` and `categories_` say how each column was read.
    patterns_ : ndarray of shape (n_patterns, n_encoded_features)
        The training rows, encoded and standardised; at most 20,000.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from pnn_fast import AutoClassifier
    >>> X = [[1.0, "matt"], [None, "matt"], [1.2, "matt"], [3.1, "gloss"], [2.9, None]]
    >>> model = AutoClassifier().fit(X, ["pass", "pass", "pass", "fail", "fail"])
    >>> model.predict([[0.9, "matt"], [3.0, "satin"]]).tolist()
    ['pass', 'fail']
    """

    def __init__(
        self, *, n_threads: int | None = None, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.n_threads = n_threads
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Read the columns, shape the kernel, and solve for the patterns' weights.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row's error counts. Only their ratios matter.
        groups : array-like of shape (n_samples,), default=None
            The patient or batch of each row. Tuning and calibration leave a group out whole.

        Returns
        -------
        self
        """
        threads = thread_count(self.n_threads)
        coded = training_codes(self, X)
        rows = coded.values
        expansion = Expansion(list(map(indicators, rows.T, coded.specs)))
        names, classes = encoded(training_targets(self, y, len(rows)), len(rows), "y")
        weights = as_weights(sample_weight, len(rows))
        weights /= weights.max()
        cases = Cases(rows, weights, classes, len(names), groups=group_codes(groups, len(rows)))
        cases = self._shuffled(cases[weights > 0]).head(MAX_PATTERNS)
        cases.check_classes_fit(copies=24)
        cases = replace(cases, rows=expansion.expanded(cases.rows))

        scaling, numeric = _column_scaling(cases, expansion)
        gaps = np.isnan(cases.rows)
        gappy = np.flatnonzero(numeric & (gaps.mean(axis=0) >= _TELLING_GAPS))
        numeric = np.pad(numeric, (0, len(gappy)))
        priors = cases.class_weights() / cases.weights.sum()
        cases = replace(
            cases,
            rows=_flagged(scaling.standardised(scaling.filled(cases.rows)), gaps[:, gappy]),
            values=(cases.classes[:, None] == np.arange(len(names))) - priors,
        )
        sample = _mean_weight_one(cases.head(TUNING_ROWS))
        assert sample.groups is not None
        # No ridge or temperature can help a row whose class is left out with it.
        judges = ~in_one_group(sample.classes, sample.groups, sample.weights)
        with blas_threads(threads if len(sample) > _LONG or len(numeric) > _WIDE else 1):
            blend = Blend.learned(sample, numeric, threads)
            votes, ridge, held_out = solve_exactly(sample, blend, judges, threads)
            if len(sample) < len(cases):
                votes = solve_iteratively(_mean_weight_one(cases), blend, ridge, threads)

        self.classes_ = names
        self.expansion_ = expansion
        self.scaling_ = scaling
        self.gappy_ = gappy
        self.blend_ = blend
        self.patterns_ = cases.rows
        self.votes_ = votes
        self.priors_ = priors
        say = sample.weights * judges * (len(names) > 1)
        self.temperature_ = fit_temperature(held_out + priors, sample.classes, say)
        self._packed = BlendedPatterns(blend, cases.rows, votes)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row, shape (n_samples,)."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, shape (n_samples, n_classes)."""
        rows = query_codes(self, X)
        if self._packed is None:
            self._packed = BlendedPatterns(self.blend_, self.patterns_, self.votes_)
        threads = thread_count(self.n_threads)
        proba = np.empty((len(rows), len(self.classes_)), rows.dtype)
        width = self.patterns_.shape[1]
        with blas_threads(threads if width > _WIDE else 1):
            for batch in blocks(len(rows), 2 * width, at_least=256):
                standard = self.scaling_.standardised(self.expansion_.expanded(rows[batch]))
                standard = _flagged(standard, np.isnan(standard[:, self.gappy_]))
                self._packed.fill_gaps(standard, threads)
                scores = self._packed.value_sums(standard, threads) + self.priors_
                proba[batch] = tempered_proba(scores, self.temperature_)
        return proba

    def proba_of_encoded(self, rows: Floats) -> Floats:
        """`predict_proba` of rows that have been through `encoder_` already."""
        return self.predict_proba(CodedRows(rows, self.encoder_.specs_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _shuffled(self, cases: Cases) -> Cases:
        """In random order, with the groups that tuning must leave out whole."""
        rng = check_random_state(self.random_state)
        deal = deal_folds(cases.rows, cases.classes, cases.groups, 1, rng)
        # A few twins are the source's habit, so new rows will have some too. Many are the mark of
        # resampling, and then no row may vouch for its copy.
        grouped = np.mean(np.bincount(deal.groups)[deal.groups] > 1)
        alone = cases.groups is None and grouped < _RESAMPLED_SHARE
        return replace(cases, groups=np.arange(len(cases)) if alone else deal.groups)[deal.shuffle]


def _column_scaling(cases: Cases, expansion: Expansion) -> tuple[ColumnScaling, NDArray[Any]]:
    """The scaling of the encoded columns, and which of them are numbers that vary.

    A rare category is not magnified as standardising would, and a gap takes each one's share.
    """
    scaling = ColumnScaling.of(cases.rows, cases.weights)
    sources = expansion.sources
    is_category = np.array([table is not None for table in expansion.tables])
    indicator = is_category[sources] & np.isfinite(scaling.scale)
    # Two categories share one column, which must then span the distance of two indicators.
    height = np.where(np.bincount(sources)[sources] == 1, 2.0, _CATEGORY_HEIGHT)
    scale = np.where(indicator, 1 / height, scaling.scale)
    fill = np.where(indicator, scaling.centre, scaling.median)
    return ColumnScaling(scaling.centre, scale, fill), np.isfinite(scale) & ~indicator


def _flagged(standard: Floats, gaps: NDArray[np.bool_]) -> Floats:
    return np.hstack([standard, _CATEGORY_HEIGHT * gaps]) if gaps.size else standard


def _mean_weight_one(cases: Cases) -> Cases:
    return replace(cases, weights=cases.weights / cases.weights.mean())
