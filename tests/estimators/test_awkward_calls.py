"""Calls that go wrong, and arguments in forms that NumPy or scikit-learn would misread."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from pnn_fast import (
    AutoClassifier,
    BackpropClassifier,
    GRNNRegressor,
    ItoSVC,
    NetworkSearchClassifier,
    PNNClassifier,
    PNNSVMClassifier,
    PNNTransformer,
    SGTMClassifier,
    SGTMRegressor,
    StepwiseClassifier,
    pnn_proba,
    sigma_sweep,
)

y = np.arange(30) % 3
X = np.random.default_rng(0).normal(size=(30, 3)) + 3 * np.eye(3)[y]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
REVERSED = FRAME[["c", "b", "a"]]

each_predictor = pytest.mark.parametrize(
    "estimator",
    [
        AutoClassifier(),
        BackpropClassifier(max_iter=5),
        GRNNRegressor(1.0),
        ItoSVC(C=1),
        NetworkSearchClassifier(2, max_iter=5),
        PNNClassifier(1.0),
        PNNSVMClassifier(1.0, C=1),
        SGTMClassifier(),
        SGTMRegressor(),
        StepwiseClassifier(PNNClassifier(1.0)),
    ],
    ids=lambda each: type(each).__name__,
)


@each_predictor
def test_a_failed_refit_leaves_the_old_model_whole(estimator):
    model = clone(estimator).fit(FRAME, y)
    before = model.predict(FRAME)
    with pytest.raises(ValueError, match="y must have"):
        model.fit(REVERSED, y[:-1])
    assert_array_equal(model.predict(FRAME), before)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(REVERSED)


@each_predictor
def test_a_failed_first_fit_leaves_no_model(estimator):
    model = clone(estimator)
    with pytest.raises(ValueError, match="y must have"):
        model.fit(X, y[:-1])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_failed_cross_fitting_leaves_the_old_model_whole():
    model = PNNTransformer(1.0).fit(X, y)
    before = model.transform(X)
    with pytest.raises(ValueError, match="exactly once"):
        model.set_params(cv=[([0], [1])]).fit_transform(-X, y)
    assert_array_equal(model.transform(X), before)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(y + 2**60, dtype="Int64"),
        pd.Series(y > 0, dtype="boolean"),
        y.astype(object),
        (y > 0).astype(object),
        y.astype(str).astype("T"),
    ],
    ids=["Int64", "boolean", "object ints", "object bools", "StringDType"],
)
def test_labels_come_back_as_given(labels):
    predicted = PNNClassifier(0.01).fit(X, labels).predict(X)
    assert repr(predicted.tolist()) == repr(labels.tolist())


@pytest.mark.parametrize("odd", [np.nan, 1])
def test_a_gap_or_number_in_a_list_of_text_is_not_spelled_out(odd):
    listed = ["a", "b", odd] * 10
    with pytest.raises(ValueError, match=r"y must have .* one type"):
        PNNClassifier().fit(X, listed)
    with pytest.raises(TypeError, match="groups must be of one type"):
        PNNClassifier().fit(X, y, groups=listed)
    with pytest.raises(TypeError, match="labels must be of one type"):
        pnn_proba(X, X, listed, 1.0)


@pytest.mark.parametrize("dtype", [object, "Int64"])
def test_pandas_na_is_a_gap(dtype):
    with_na = FRAME.assign(a=pd.Series([pd.NA, *y[1:]], dtype=dtype))
    with_nan = FRAME.assign(a=[np.nan, *y[1:]])
    assert_allclose(pnn_proba(with_na, X, y, 1.0), pnn_proba(with_nan, X, y, 1.0))
    found, wanted = (PNNClassifier(1.0).fit(T, y).predict_proba(T) for T in (with_na, with_nan))
    assert_allclose(found, wanted)


def test_functions_refuse_frames_whose_columns_differ():
    with pytest.raises(ValueError, match="'c' in queries but 'a' in patterns"):
        pnn_proba(REVERSED, FRAME, y, 1.0)
    with pytest.raises(ValueError, match="'c' in X_test but 'a' in X"):
        sigma_sweep(FRAME, y, [1.0], X_test=REVERSED, y_test=y)
    with pytest.raises(ValueError, match="X_test has 2 columns but X has 3"):
        sigma_sweep(X, y, [1.0], X_test=X[:, :2], y_test=y)


def test_partial_fit_equals_fit_when_a_column_starts_late():
    rows = X + 100
    rows[:20, 0] = np.nan
    stream = PNNClassifier(1.0).partial_fit(rows[:20], y[:20], classes=[0, 1, 2])
    stream.partial_fit(rows[20:], y[20:])
    whole = PNNClassifier(1.0).fit(rows, y)
    assert_allclose(stream.predict_proba(X + 100), whole.predict_proba(X + 100))


def test_partial_fit_takes_up_a_new_sigma_at_once():
    stream = PNNClassifier(1.0).fit(X, y).set_params(sigma=5.0).partial_fit(X[:2], y[:2])
    assert_array_equal(stream.sigma_, [5.0] * 3)


def test_widths_are_found_while_only_one_group_has_a_vote():
    stream = PNNClassifier().partial_fit(X, y, classes=[0, 1, 2], groups=["first"] * 30)
    weighted = PNNClassifier().fit(X, y, np.arange(30) < 15, groups=np.arange(30) // 15)
    assert min(stream.score(X, y), weighted.score(X, y)) > 0.8


def test_classes_in_a_set_are_named_in_the_error():
    with pytest.raises(ValueError, match="classes must be a list"):
        PNNClassifier().partial_fit(X, y, classes={0, 1, 2})


@pytest.mark.parametrize("weight", [1e-320, 1e308])
def test_weights_at_the_ends_of_float64_work_or_are_named(weight):
    with pytest.raises(ValueError, match=r"sample_weight.* overflows"):
        PNNClassifier(priors="uniform").fit(X, y, np.full(30, weight))
    weighted = AutoClassifier().fit(X, y, np.full(30, weight))
    assert_allclose(weighted.predict_proba(X), AutoClassifier().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("estimator", [ItoSVC(C=1), PNNSVMClassifier(1.0, C=1, scale=False)])
def test_scores_that_overflow_pick_no_class(estimator):
    queries = np.array([[0, 0, 0], [3e38, 3e38, 0]], np.float32)
    with pytest.raises(ValueError, match="row 1 that its scores overflow float32"):
        clone(estimator).fit(X, y).predict(queries)


def test_the_svm_names_weights_that_are_too_large():
    with pytest.raises(ValueError, match=r"weights up to 1e\+200.*sample_weight"):
        ItoSVC(C=1).fit(X, y, np.full(30, 1e200))


@pytest.mark.parametrize("dtype", [np.float32, int, object])
@pytest.mark.parametrize("estimator", [AutoClassifier(), PNNClassifier(), PNNSVMClassifier()])
def test_a_masked_cell_is_a_gap(estimator, dtype):
    gaps = np.eye(30, 3, dtype=bool)
    masked = np.ma.array(np.where(gaps, -999, X.round()).astype(dtype), mask=gaps)
    plain = np.where(gaps, np.nan, X.round()).astype(np.float32 if dtype is np.float32 else float)
    found, wanted = (clone(estimator).fit(T, y).predict_proba(T) for T in (masked, plain))
    assert_allclose(found, wanted, strict=True)
    assert_allclose(pnn_proba(masked, X, y, 1.0), pnn_proba(plain, X, y, 1.0))


@pytest.mark.parametrize("argument", ["y", "sample_weight", "groups"])
@pytest.mark.parametrize("estimator", [PNNClassifier, GRNNRegressor])
def test_a_masked_value_is_refused_where_a_gap_is(estimator, argument):
    arguments = {"y": y, argument: np.ma.array(y, mask=np.arange(30) == 4)}
    with pytest.raises(ValueError, match=f"^{argument} "):
        estimator().fit(X, **arguments)


def test_a_missing_duration_is_not_read_as_a_target():
    with pytest.raises(ValueError, match="y must hold real numbers"):
        GRNNRegressor().fit(X, np.array([1, "NaT", 3], "m8[s]")[y])


@pytest.mark.parametrize("max_patterns", [None, 10])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_targets_may_reach_the_largest_float(dtype, max_patterns):
    rows, targets = X.astype(dtype), np.c_[y - 1, X[:, 0]].astype(dtype)
    units = np.array([np.finfo(dtype).max, 1], dtype)
    model = GRNNRegressor(max_patterns=max_patterns)
    expected = model.fit(rows, targets).predict(rows)
    assert_allclose(model.fit(rows, targets * units).predict(rows) / units, expected, atol=1e-4)


@pytest.mark.parametrize("weight", [1e-9, 1e12])
def test_auto_c_follows_the_unit_of_the_weights(weight):
    two = y == 0
    plain = PNNSVMClassifier().fit(X, two)
    for weighted in (
        PNNSVMClassifier().fit(X, two, np.full(30, weight)),
        PNNSVMClassifier(class_weight={False: weight, True: weight}).fit(X, two),
    ):
        assert_allclose(weighted.C_ * weight, plain.C_)
        assert_allclose(weighted.predict_proba(X), plain.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("estimator", [AutoClassifier(), PNNClassifier(), PNNSVMClassifier()])
def test_messages_name_the_estimator_that_was_called(estimator):
    name, model = type(estimator).__name__, clone(estimator).fit(X, y)
    for bad in (X[:, :2], X + np.inf):
        with pytest.raises(ValueError, match=name):
            model.predict(bad)
    with pytest.raises(ValueError, match=name):
        model.fit(X + np.inf, y)
    with pytest.warns(UserWarning, match=name):
        model.predict(FRAME)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("estimator", [AutoClassifier(), PNNClassifier()])
def test_a_quantity_taken_for_classes_is_refused_before_it_fills_memory(estimator, monkeypatch):
    monkeypatch.setattr("pnn_fast.functions.memory._limit", lambda: 5e8)
    prices = np.arange(4000)
    with pytest.raises(ValueError, match=r"4,000 classes needs .* AutoRegressor"):
        estimator.fit(prices[:, None], prices)


@pytest.mark.parametrize("estimator", [AutoClassifier(), PNNSVMClassifier()])
def test_a_class_from_a_single_batch_is_still_learned(estimator, rng):
    labels = np.arange(600) % 3
    rows = rng.normal(size=(600, 3)) + 3.5 * np.eye(3)[labels]
    batches = np.where(labels == 1, -1, np.arange(600) % 10)
    model = clone(estimator).fit(rows[:150], labels[:150], groups=batches[:150])
    errors = model.predict_proba(rows[150:]) - np.eye(3)[labels[150:]]
    assert np.mean(np.sum(errors**2, axis=1)) < 0.05
