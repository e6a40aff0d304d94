import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from pnn_fast import (
    BackpropClassifier,
    MaxRangeSelector,
    NetworkSearchClassifier,
    SGTMClassifier,
    SGTMRegressor,
    SignalDifferentiator,
    SignalIntegrator,
    StepwiseClassifier,
    ZeroCrossingTime,
)
from pnn_fast.estimators.column_scaler import ColumnScaler

ESTIMATORS = [
    BackpropClassifier(max_iter=60),
    ColumnScaler(),
    MaxRangeSelector(2),
    NetworkSearchClassifier(2, max_iter=10),
    SGTMClassifier(),
    SGTMRegressor(),
    SignalDifferentiator(),
    SignalIntegrator(),
    StepwiseClassifier(LogisticRegression(), cv=2),
    ZeroCrossingTime(),
]


def expected_failures(estimator):
    if isinstance(estimator, StepwiseClassifier):
        return {"check_classifiers_classes": "three text labels with no order are refused"}
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=True)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_the_container_changes_no_output(estimator, container, rng):
    X = rng.normal(size=(30, 4))
    y = (X[:, 0] > 0).astype(int)
    methods = ("transform", "decision_function", "predict_proba", "predict")
    method = next(name for name in methods if hasattr(estimator, name))
    expected = getattr(clone(estimator).fit(X, y), method)(X)
    found = getattr(clone(estimator).fit(container(X), y), method)(container(X))
    assert_allclose(found.toarray() if sparse.issparse(found) else found, expected, atol=1e-8)
