"""A scheme fitted to a table: what `pnn-fast train` saves."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from pnn_fast.estimators.calibration import fit_temperature, tempered_proba
from pnn_fast.estimators.folds import deal_folds
from pnn_fast.estimators.frames import FrameEncoder
from pnn_fast.functions.checks import Floats, encoded
from pnn_fast.schemes import find_scheme, fit_scheme, make_scheme
from pnn_fast.workflow.decisions import Thresholds
from pnn_fast.workflow.reading.options import Schema

_CALIBRATION_FOLDS = 3
_CALIBRATION_ROWS = 1000
"""This many held-out rows settle a temperature, so further folds are not fitted."""


class TableModel(BaseEstimator):
    """A scheme behind the frame encoder, with what is needed to use it on new cases."""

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
        """Fit the scheme; `schema` is how the training file was read, if there was one."""
        X = X.rename(columns=str)
        self.feature_names_in_ = np.array(X.columns, object)
        self.n_features_in_ = X.shape[1]
        self.target_ = schema.target if schema else str(getattr(y, "name", None) or "target")
        self.schema_ = schema
        self.thresholds_: Thresholds | None = None
        self.temperature_: float | None = None
        y = np.asarray(y)
        scheme = make_scheme(self.scheme, published=self.published, **(self.params or {}))
        if self.scheme == "auto":
            self.estimator_ = fit_scheme(scheme, X, y, groups)
            self.encoder_ = self.estimator_.encoder_
        else:
            self.encoder_ = FrameEncoder().fit(X)
            rows = self.encoder_.transform(X)
            self.estimator_ = fit_scheme(scheme, rows, y, groups)
        if self._classifies():
            self.classes_ = self.estimator_.classes_
            if not hasattr(self.estimator_, "predict_proba"):
                self.temperature_ = _held_out_temperature(scheme, rows, y, groups)
        return self

    def _classifies(self) -> bool:
        return find_scheme(self.scheme).task == "classification"

    def predict(self, X: pd.DataFrame) -> NDArray[Any]:
        if self._classifies():
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self.estimator_.predict(self._rows(X))

    @available_if(_classifies)
    def predict_proba(self, X: pd.DataFrame) -> Floats:
        rows = self._rows(X)
        if self.scheme == "auto":
            return self.estimator_.proba_of_encoded(rows)
        if self.temperature_ is None:
            return self.estimator_.predict_proba(rows)
        return tempered_proba(self.estimator_.decision_function(rows), self.temperature_)

    def _rows(self, X: pd.DataFrame) -> Floats:
        check_is_fitted(self)
        return self.encoder_.transform(X.rename(columns=str)[self.feature_names_in_])


def _held_out_temperature(
    scheme: BaseEstimator, rows: Floats, y: NDArray[Any], groups: ArrayLike | None
) -> float:
    """The temperature for a scheme's scores, from copies of it that did not see the rows."""
    classes = encoded(y, len(y), "y")[1]
    units = np.arange(len(y)) if groups is None else encoded(groups, len(y), "groups")[1]
    order = np.random.default_rng(0).permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[order] = deal_folds(classes[order], units[order], _CALIBRATION_FOLDS)
    scores, truth = [], []
    for fold in range(_CALIBRATION_FOLDS):
        # A class with no row elsewhere stays in training, so that every copy knows all classes.
        held = (folds == fold) & np.isin(classes, classes[folds != fold])
        if held.any() and sum(map(len, truth)) < _CALIBRATION_ROWS:
            kept_groups = None if groups is None else units[~held]
            copy = fit_scheme(clone(scheme), rows[~held], y[~held], kept_groups)
            scores.append(copy.decision_function(rows[held]))
            truth.append(classes[held])
    return fit_temperature(np.concatenate(scores), np.concatenate(truth)) if truth else 1.0
