"""A scheme fitted to a table: what `pnn-fast train` saves."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from pnn_fast.columns import CodedRows
from pnn_fast.columns.cells import is_frame
from pnn_fast.estimators.blind_spots import BlindSpots
from pnn_fast.estimators.calibration import tempered_proba
from pnn_fast.estimators.frame_encoder import FrameEncoder
from pnn_fast.estimators.intervals import check_coverage, interval
from pnn_fast.estimators.kept_cases import KeptCases, kept_cases
from pnn_fast.estimators.shapley import Explained, background_of
from pnn_fast.estimators.validation import all_or_nothing, training_targets
from pnn_fast.functions.checks import Codes, Floats, encoded
from pnn_fast.model_file import reveals
from pnn_fast.schemes import find_scheme, fit_scheme, make_scheme
from pnn_fast.wording import listed
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.decisions import Thresholds
from pnn_fast.workflow.reading import Schema, Table
from pnn_fast.workflow.scoring import fitting
from pnn_fast.workflow.scoring.column_profile import ColumnProfile
from pnn_fast.workflow.scoring.extent import Extent
from pnn_fast.workflow.scoring.inputs import Inputs, schema_of
from pnn_fast.workflow.scoring.monitor import Monitor
from pnn_fast.workflow.scoring.per_target import own_forecast
from pnn_fast.workflow.scoring.scorer import Estimates, Scorer, check_finite, width_of
from pnn_fast.workflow.scoring.uncertainty import COVERAGE, Forecast, Uncertainty

_MAX_PAST_CASES = 10_000


@dataclass(frozen=True)
class Scores:
    """The columns that `pnn-fast predict` writes, and a sentence on each suspect input column."""

    frame: pd.DataFrame
    warnings: list[str]


class TableModel(Explained, BaseEstimator):
    """A scheme fitted to a table, with what it takes to trust it on new cases.

    New cases are read as the rows of a file are. Columns are matched by name, in any order, and
    others are ignored. A missing column is an error, and an unseen category is a gap.

    Parameters
    ----------
    scheme : str or tuple of str, default="auto"
        One of `list_schemes()`. It settles whether the target is classes or numbers. Several
        numeric targets share the scheme, or each has its own in a tuple.
    params : dict, optional
    published : bool, default=False
        As for `make_scheme`.
    checks : bool, default=True
        Whether to learn what is usual, and what intervals, reasons and suggestions need.
        Cross-validation needs none of it.

    Attributes
    ----------
    estimator_ : estimator
        The fitted scheme, which takes coded rows.
    encoder_ : FrameEncoder
        Its `specs_` say how each column is read.
    classes_ : ndarray of shape (n_classes,)
        Absent for a numeric target.
    feature_names_in_ : ndarray of shape (n_features,)
    target_ : str
    targets_ : tuple of str
        All of them. `target_` is the first.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the contributions to typical cases.
    profile_ : ColumnProfile or None
        Each feature's `low`, `median` and `high` in training.
    temperature_ : float or None
        What turns a scheme's scores into probabilities, if it has none of its own.
    cut_offs_ : ndarray of shape (n_classes,) or None
        Set this after `fit`, and the prediction is the class whose probability times it is highest.
    thresholds_ : Thresholds or None
        Set this after `fit`, and each row gets a decision too.
    evidence_ : dict or None
        How it scored on held-out rows, as plain values. `train` sets it, and `inspect` shows it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = TableModel("pnn").fit(X, y)
    >>> model.predict(X[::50])
    array([0, 1, 2])
    >>> in_millimetres = X.assign(**{"petal width (cm)": X["petal width (cm)"] * 10})
    >>> print(*model.assess(in_millimetres).warnings)  # doctest: +ELLIPSIS
    Column "petal width (cm)" is far from its training values, 0.1 to 2.5, in ...
    """

    def __init__(
        self,
        scheme: str | tuple[str, ...] = "auto",
        *,
        params: Mapping[str, Any] | None = None,
        published: bool = False,
        checks: bool = True,
    ) -> None:
        self.scheme = scheme
        self.params = params
        self.published = published
        self.checks = checks

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        schema: Schema | None = None,
        held: Forecast | None = None,
    ) -> Self:
        """Fit the scheme to a pandas, Polars or Arrow table.

        Rows of one group are held out together in all tuning and calibration. `schema` is how the
        training file was read: it settles which columns are numbers, and helps to read new files.
        With several numeric targets, `y` has a column for each, and NaN where a row lacks one.
        `groups` may then have a column for each too.

        Intervals come from errors on held-out rows. `held` gives such predictions for the rows of
        X, with NaN for those that were not held out. Without it, copies of the scheme are fitted.
        """
        coded = fitting.coded_table(X, schema)
        self.encoder_ = FrameEncoder().fit(coded)
        self.feature_names_in_ = np.array([spec.name for spec in coded.specs], object)
        self.n_features_in_ = len(coded.specs)
        self.schema_ = schema or schema_of(coded.specs, *fitting.target_names(y))
        self.target_ = self.schema_.target
        each_groups = fitting.groups_by_target(groups, len(coded), len(self.targets_))
        self.cut_offs_: Floats | None = None
        self.thresholds_: Thresholds | None = None
        self.evidence_: dict[str, Any] | None = None
        self.temperature_: float | None = None
        self.monitor_: Monitor | None = None
        self.background_ = None
        self.extent_: Extent | None = None
        self.uncertainty_: Uncertainty | None = None
        self.past_: dict[str, NDArray[Any]] | None = None
        numbers: Floats = np.empty((len(coded), 0))
        if self._classifies():
            self._fit_classes(coded, y, each_groups[0])
        else:
            numbers = fitting.numbers_by_target(y, len(coded), self.targets_)
            self.estimator_ = fitting.fitted_to_numbers(self._made(), coded, numbers, each_groups)
        if self.checks:
            self._fit_checks(coded, numbers, each_groups[0], held)
        return self

    def _classifies(self) -> bool:
        return find_scheme(np.ravel(self.scheme)[0]).task == "classification"

    def _regresses(self) -> bool:
        return not self._classifies()

    @property
    def targets_(self) -> tuple[str, ...]:
        return self.schema_.targets

    @property
    def schemes_(self) -> tuple[str, ...]:
        """The scheme of each target."""
        shared = isinstance(self.scheme, str)
        return (str(self.scheme),) * len(self.targets_) if shared else tuple(self.scheme)

    @property
    def categories_(self) -> dict[str, list[str]]:
        """The categories of each feature that has them."""
        return {
            spec.name: list(spec.categories) for spec in self.encoder_.specs_ if spec.categories
        }

    @property
    def profile_(self) -> ColumnProfile | None:
        return self.monitor_.profile if self.monitor_ else None

    def target_evidence(self) -> list[dict[str, Any]]:
        """`evidence_` for each target. A record is empty if the model was never tested."""
        evidence = self.evidence_ or {}
        return list(evidence.get("targets") or [evidence] * len(self.targets_))

    def coded(self, X: Any) -> CodedRows:
        """New cases as `estimator_` takes them. A bad cell is an error."""
        return self.scorer().good_rows(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class or number, shape (n_samples,); or (n_samples, n_targets)."""
        predicted, _ = self.scorer().estimates(X)
        return self.classes_[predicted] if self._classifies() else predicted

    @available_if(_classifies)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, shape (n_samples, n_classes)."""
        return np.asarray(self.scorer().estimates(X)[1])

    @available_if(_regresses)
    def predict_interval(self, X: Any, coverage: float = COVERAGE) -> Floats:
        """Low and high, between which this share of outcomes should lie.

        The shape is (n_samples, 2), or (n_samples, n_targets, 2) for several targets.
        """
        if self.uncertainty_ is None:
            raise UserError("This model has no record of its errors. Train it again.")
        return self._bounds(coverage, self.coded(X), None)[1]

    def forecast(self, rows: CodedRows, distances: Floats | None = None) -> Forecast:
        """Predictions for coded rows, and the spreads that scale `uncertainty_.errors`."""
        with np.errstate(all="ignore"):
            own = own_forecast(self.estimator_, rows)
        check_finite(own.predicted)
        if self.uncertainty_ is None or self.monitor_ is None:
            return own
        distances = self.monitor_.distances(rows.values) if distances is None else distances
        remoteness = self.monitor_.remoteness(distances)
        return self.uncertainty_.calibrated(self._outputs, own, rows.values, remoteness)

    def assess(
        self, X: Any, *, flag: bool = False, coverage: float = COVERAGE, explain: int = 0
    ) -> Scores:
        """Predict, and check the inputs, as `score_files` does.

        With `flag`, a bad row gets its fault in the column `error`, and raises nothing.
        """
        scorer = self.scorer(coverage, explain)
        table, tally = scorer.score(X, flag=flag)
        frame = table.to_pandas()
        return Scores(
            frame.set_axis(X.index if isinstance(X, pd.DataFrame) else frame.index),
            scorer.warnings(tally),
        )

    def similar(self, X: Any, k: int = 5, among: Table | None = None) -> pd.DataFrame | None:
        """The `k` past cases nearest to the first row of `X`, with their targets.

        The index is each one's position in the training data, or in the table `among`. Only a
        scheme that holds training rows anyway has past cases: others need `among`, or give None.
        Where they are read back from its patterns, a cell that it clipped or averaged is empty.
        """
        if (past := self.past_cases(among)) is None or self.monitor_ is None:
            return None
        return self.nearest(self.scorer().inputs.coded(X).codes[0], past, k)

    def past_cases(self, among: Table | None = None) -> KeptCases | None:
        """The cases of `among` as coded rows, or else those that the model holds, if any."""
        if among is not None:
            rows = self.scorer().inputs.coded(among.features).codes
            return KeptCases(np.arange(len(rows)), rows, among.y)
        if self.past_:
            return KeptCases(**self.past_)
        cases = kept_cases(self.estimator_)
        if cases and self._classifies():  # The scheme may know the classes by number.
            return cases._replace(
                targets=self.classes_[self.estimator_.classes_.searchsorted(cases.targets)]
            )
        return cases

    def nearest(self, row: Floats, past: KeptCases, k: int) -> pd.DataFrame:
        """`similar` for a coded row."""
        assert self.monitor_
        nearest = self.monitor_.nearest(row, past.rows, k)
        cases = self.scorer().inputs.frame_of(past.rows[nearest])
        outcomes = past.targets[nearest].reshape(len(nearest), -1)
        for name, values in zip(self.targets_, outcomes.T, strict=True):
            cases[name] = values.tolist()
        return cases.set_axis(past.positions[nearest])

    def scorer(self, coverage: float = COVERAGE, explain: int = 0) -> Scorer:
        """The model as `score_files` and Dask use it."""
        if not hasattr(self, "estimator_"):
            check_is_fitted(self)
        check_coverage(coverage)
        scorer = Scorer(
            Inputs(self.schema_, self.encoder_.specs_),
            self._estimate,
            getattr(self, "classes_", None),
            width_of(self.estimator_),
            self.thresholds_,
            self.monitor_,
            targets=self.targets_,
            bounds=partial(self._bounds, coverage),
        )
        return scorer.explaining(self.contributions, explain)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.target_tags.required = True
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _made(self) -> list[BaseEstimator]:
        """An unfitted scheme for each target."""
        if len(self.schemes_) != len(self.targets_):
            raise ValueError(f"{len(self.schemes_)} schemes cannot serve {listed(self.targets_)}.")
        made = partial(make_scheme, published=self.published, columns=self.encoder_.specs_)
        return [made(name, **self.params or {}) for name in self.schemes_]

    def _fit_checks(
        self, coded: CodedRows, numbers: Floats, groups: Codes | None, held: Forecast | None
    ) -> None:
        self.monitor_ = monitor = Monitor.of(coded, groups)
        self.background_ = background_of(coded.values)
        self.extent_ = Extent.of(coded, numbers)
        if numbers.size:
            held = held or fitting.held_out_forecast(self._made(), coded, numbers, groups)
            own = np.flatnonzero(~np.isnan(held.predicted).all(axis=1))
            rows, units = coded.values[own], own if groups is None else groups[own]
            remoteness = monitor.remoteness(monitor.distances(rows))
            held = Forecast(held.predicted[own], held.spread[own])
            blind = BlindSpots.of(coded.values, self.background_)
            self.uncertainty_ = Uncertainty.of(rows, remoteness, numbers[own], held, units, blind)

    def _fit_classes(self, coded: CodedRows, y: Any, groups: Codes | None) -> None:
        scheme = self._made()[0]
        if is_frame(y) and np.shape(y)[1] == 1:
            y = nw.from_native(y, eager_only=True)[:, 0].to_native()
        labels = training_targets(self, y, len(coded))
        if labels.dtype == object and not isinstance(labels[0], str):  # such as the bands of `cut`
            labels = labels.astype(str)
        self.classes_, classes = encoded(labels, len(coded), "y")
        if labels.dtype.kind == "f" and (labels % 1).any():  # A scheme takes these for quantities.
            labels = classes
        self.estimator_ = fit_scheme(scheme, coded, labels, groups)
        if self.checks and self._holds_unreadable_rows():
            kept = np.sort(np.random.default_rng(0).permutation(len(coded))[:_MAX_PAST_CASES])
            targets = self.classes_[classes[kept]]
            self.past_ = KeptCases(kept, coded.values[kept], targets)._asdict()
        if not hasattr(scheme, "predict_proba"):
            self.temperature_ = fitting.held_out_temperature(scheme, coded, labels, groups)

    def _holds_unreadable_rows(self) -> bool:
        """Whether the scheme gives rows away, as an SVM does, yet has none to show as cases."""
        settings = self.estimator_.get_params().items()
        if any(key.endswith("max_patterns") and most for key, most in settings):
            return False
        return "rows" in reveals(self.estimator_) and kept_cases(self.estimator_) is None

    def _estimate(self, rows: CodedRows) -> Estimates:
        if not hasattr(self, "classes_"):
            return self.estimator_.predict(rows), None
        if self.temperature_ is None:
            proba = self.estimator_.predict_proba(rows)
        else:
            proba = tempered_proba(self.estimator_.decision_function(rows), self.temperature_)
        return (proba if self.cut_offs_ is None else proba * self.cut_offs_).argmax(axis=1), proba

    def _bounds(
        self, coverage: float, rows: CodedRows, distances: Floats | None
    ) -> tuple[Floats, Floats]:
        predicted, spread = self.forecast(rows, distances)
        ends = np.full((*predicted.shape, 2), np.nan)
        if self.uncertainty_:
            ends = interval(predicted, spread, self.uncertainty_.errors, coverage)
        if self.extent_:  # An outcome that never was negative gets no range below zero.
            floors = np.where((self.extent_.lowest >= 0) & (predicted >= 0), 0, -np.inf)
            ends[..., 0] = np.maximum(ends[..., 0], floors)
        return (predicted, ends) if len(self.targets_) > 1 else (predicted[:, 0], ends[:, 0])

    def _coded(self, X: Any) -> Floats:
        return (X if isinstance(X, CodedRows) else self.coded(X)).values

    def _outputs(self, coded: Floats) -> Floats:
        predicted, proba = self._estimate(CodedRows(coded, self.encoder_.specs_))
        return predicted if proba is None else proba
