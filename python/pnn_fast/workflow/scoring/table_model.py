"""A scheme fitted to a table: what `pnn-fast train` saves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from pnn_fast.estimators.calibration import fit_temperature, tempered_proba
from pnn_fast.estimators.folds import deal_folds
from pnn_fast.estimators.frames import FrameEncoder
from pnn_fast.functions.checks import Codes, Floats, encoded
from pnn_fast.model_file import reveals
from pnn_fast.schemes import find_scheme, fit_scheme, make_scheme
from pnn_fast.workflow.evaluation.decisions import Thresholds
from pnn_fast.workflow.reading import Schema, Table
from pnn_fast.workflow.scoring.column_checks import ColumnProfile
from pnn_fast.workflow.scoring.inputs import Inputs, schema_of
from pnn_fast.workflow.scoring.novelty import Novelty
from pnn_fast.workflow.scoring.scorer import Estimates, Scorer, width_of

MAX_PAST_CASES = 10_000
_CALIBRATION_FOLDS = 3
_CALIBRATION_ROWS = 1000
"""This many held-out rows settle a temperature, so further folds are not fitted."""


@dataclass(frozen=True)
class Scores:
    """The columns that `pnn-fast predict` writes, and a sentence on each suspect input column."""

    frame: pd.DataFrame
    warnings: list[str]


class TableModel(BaseEstimator):
    """A scheme behind the frame encoder, with what it takes to trust it on new cases.

    New cases are read as the rows of a file are. Columns are matched by name, in any order, and
    others are ignored. A missing column is an error, and an unseen category is a gap.

    Parameters
    ----------
    scheme : str, default="auto"
        One of `list_schemes()`. It settles whether the target is classes or numbers.
    params : dict, optional
    published : bool, default=False
        As for `make_scheme`.
    checks : bool, default=True
        Whether to learn what is usual, and to keep past cases. Cross-validation needs neither.

    Attributes
    ----------
    estimator_ : estimator
        The fitted scheme.
    classes_ : ndarray of shape (n_classes,)
        Absent for a numeric target.
    feature_names_in_ : ndarray of shape (n_features,)
    target_ : str
    profile_ : ColumnProfile or None
        Each feature's `low`, `median` and `high` in training.
    temperature_ : float or None
        What turns a scheme's scores into probabilities, if it has none of its own.
    thresholds_ : Thresholds or None
        Set this after `fit`, and each row gets a decision too.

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
        scheme: str = "auto",
        *,
        params: Mapping[str, Any] | None = None,
        published: bool = False,
        checks: bool = True,
    ) -> None:
        self.scheme = scheme
        self.params = params
        self.published = published
        self.checks = checks

    def fit(
        self,
        X: pd.DataFrame,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        schema: Schema | None = None,
    ) -> Self:
        """Fit the scheme to a frame of numbers and categories.

        Rows of one group are held out together in all tuning and calibration. `schema` is how the
        training file was read, which helps to read new files like it.
        """
        X = X.rename(columns=str)
        self.feature_names_in_ = np.array(X.columns, object)
        self.n_features_in_ = X.shape[1]
        self.target_ = schema.target if schema else str(getattr(y, "name", None) or "target")
        self.schema_ = schema or schema_of(list(X.columns), self.target_)
        y = np.asarray(y)
        groups = None if groups is None else encoded(groups, len(X), "groups")[1]
        self.thresholds_: Thresholds | None = None
        self.temperature_: float | None = None
        self._fit_scheme(X[list(self.schema_.features)], y, groups)
        self.profile_: ColumnProfile | None = None
        self.novelty_: Novelty | None = None
        self.past_: dict[str, NDArray[Any]] | None = None
        if self.checks:
            self._fit_checks(X, y, groups)
        return self

    def _classifies(self) -> bool:
        return find_scheme(self.scheme).task == "classification"

    @property
    def categories_(self) -> dict[str, list[str]]:
        """The categories of each feature that has them."""
        found = zip(self.schema_.features, self.encoder_.categories_, strict=True)
        return {name: list(filter(None, categories)) for name, categories in found if categories}

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class or number, shape (n_samples,)."""
        predicted, _ = self._estimates(X)
        return self.classes_[predicted] if self._classifies() else predicted

    @available_if(_classifies)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, shape (n_samples, n_classes)."""
        return np.asarray(self._estimates(X)[1])

    def assess(self, X: Any, *, flag: bool = False) -> Scores:
        """Predict, and check the inputs. With `flag`, a bad row gets a reason, not an error."""
        scorer = self.scorer()
        table, tally = scorer.score(scorer.inputs.batch_of(X), flag=flag)
        frame = table.to_pandas()
        return Scores(frame.set_axis(getattr(X, "index", frame.index)), scorer.warnings(tally))

    def similar(self, X: Any, k: int = 5, among: Table | None = None) -> pd.DataFrame | None:
        """The `k` past cases nearest to the first row of `X`, with their targets.

        The index is each one's position in the training data, or in the table `among`. Only a
        scheme that holds its training rows anyway keeps past cases: others need `among`, or give
        None.
        """
        inputs, past = self.scorer().inputs, self.past_
        if among is not None:
            rows = inputs.coded_frame(among.features)
            past = {"positions": np.arange(len(rows)), "rows": rows, "targets": among.y}
        if past is None or self.novelty_ is None:
            return None
        query = self.encoder_.expand(inputs.coded_frame(X))[0]
        nearest = self.novelty_.nearest(query, self.encoder_.expand(past["rows"]), k)
        cases = inputs.frame_of(past["rows"][nearest])
        cases[self.target_] = past["targets"][nearest]
        return cases.set_axis(past["positions"][nearest])

    def scorer(self) -> Scorer:
        """The model as `score_files` and Dask use it."""
        check_is_fitted(self)
        return Scorer(
            Inputs.of(self.schema_, self.encoder_),
            self._estimate,
            getattr(self, "classes_", None),
            width_of(self.estimator_, self.encoder_),
            self.thresholds_,
            self.profile_,
            self._unusualness if self.novelty_ else None,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.target_tags.required = True
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _fit_scheme(self, X: pd.DataFrame, y: NDArray[Any], groups: Codes | None) -> None:
        scheme = make_scheme(self.scheme, published=self.published, **(self.params or {}))
        if self.scheme == "auto":  # It weighs categories in its own way, so it encodes for itself.
            self.estimator_ = fit_scheme(scheme, X, y, groups)
            self.encoder_: FrameEncoder = self.estimator_.encoder_
        else:
            self.encoder_ = FrameEncoder().fit(X)
            rows = self.encoder_.transform(X)
            self.estimator_ = fit_scheme(scheme, rows, y, groups)
        if self._classifies():
            self.classes_ = self.estimator_.classes_
            if not hasattr(scheme, "predict_proba"):
                self.temperature_ = _held_out_temperature(scheme, rows, y, groups)

    def _fit_checks(self, X: pd.DataFrame, y: NDArray[Any], groups: Codes | None) -> None:
        inputs = Inputs.of(self.schema_, self.encoder_)
        coded = inputs.coded_frame(X)
        self.profile_ = ColumnProfile.of(coded, np.char.startswith(inputs.kinds, "number"))
        sample = np.random.default_rng(0).permutation(len(X))[:MAX_PAST_CASES]
        rows = self.encoder_.expand(coded[sample])
        self.novelty_ = Novelty.of(rows, None if groups is None else groups[sample])
        if "rows" in reveals(self.estimator_):
            sample.sort()
            self.past_ = {"positions": sample, "rows": coded[sample], "targets": y[sample]}

    def _estimates(self, X: Any) -> Estimates:
        scorer = self.scorer()
        return scorer.estimates(scorer.inputs.batch_of(X))

    def _estimate(self, coded: Floats) -> Estimates:
        rows = self.encoder_.expand(coded)
        if not self._classifies():
            return self.estimator_.predict(rows), None
        if self.scheme == "auto":
            proba = self.estimator_.proba_of_encoded(rows)
        elif self.temperature_ is None:
            proba = self.estimator_.predict_proba(rows)
        else:
            proba = tempered_proba(self.estimator_.decision_function(rows), self.temperature_)
        return proba.argmax(axis=1), proba

    def _unusualness(self, coded: Floats) -> Floats:
        assert self.novelty_
        return self.novelty_.rank(self.encoder_.expand(coded))


def _held_out_temperature(
    scheme: BaseEstimator, rows: Floats, y: NDArray[Any], groups: Codes | None
) -> float:
    """The temperature for a scheme's scores, from copies of it that did not see the rows."""
    classes = encoded(y, len(y), "y")[1]
    folds = deal_folds(rows, classes, groups, _CALIBRATION_FOLDS, np.random.RandomState(0)).folds
    scores: list[Floats] = []
    truth: list[Codes] = []
    for fold in range(_CALIBRATION_FOLDS):
        # A class with no row elsewhere stays in training, so that every copy knows all classes.
        held = (folds == fold) & np.isin(classes, classes[folds != fold])
        if held.any() and sum(map(len, truth)) < _CALIBRATION_ROWS:
            kept_groups = None if groups is None else groups[~held]
            copy = fit_scheme(clone(scheme), rows[~held], y[~held], kept_groups)
            scores.append(copy.decision_function(rows[held]))
            truth.append(classes[held])
    return fit_temperature(np.concatenate(scores), np.concatenate(truth)) if truth else 1.0
