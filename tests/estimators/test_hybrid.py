import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine, make_classification
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from benches.rivals import tiled_numpy_proba
from benches.tables import split
from pnn_fast import ItoSVC, PNNClassifier, PNNSVMClassifier


def table(n_rows=200, n_columns=6, seed=0):
    return make_classification(n_rows, n_columns, n_informative=4, n_classes=3, random_state=seed)


@parametrize_with_checks(
    [PNNSVMClassifier()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "copies and weights fold differently"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_published_settings_give_the_published_pipeline():
    X, y = table()
    X = MinMaxScaler().fit_transform(X)

    def extended(rows):
        return np.c_[rows, tiled_numpy_proba(rows, X[:120], y[:120], 0.12)]

    theirs = make_pipeline(PolynomialFeatures(include_bias=False), LinearSVC(tol=1e-10, dual=False))
    theirs.fit(extended(X[:120]), y[:120])
    ours = PNNSVMClassifier(0.12, C=1, cv="in-sample", scale=False).fit(X[:120], y[:120])
    np.testing.assert_allclose(
        ours.decision_function(X[120:]), theirs.decision_function(extended(X[120:])), atol=1e-3
    )


@pytest.mark.parametrize(
    ("shape", "degree"), [((90, 6), 1), ((90, 6), 2), ((90, 6), 3), ((15, 300), 2)]
)
@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-9), (np.float32, 1e-3)])
def test_one_pass_equals_the_steps(rng, shape, degree, dtype, atol):
    X, y = table(*shape)
    X[rng.random(X.shape) < 0.05] = np.nan
    settings = {"sigma": np.sqrt(shape[1]), "kernel": "laplacian", "priors": [1, 2, 3]}
    model = PNNSVMClassifier(degree=degree, C=1, **settings).fit(X, y)
    assert (model.svm_.support_vectors_ is not None) == (shape[1] == 300)
    queries = (X + rng.normal(size=X.shape)).astype(dtype)
    queries[0, 0], queries[1] = 1e9, np.nan

    patterns, scaled = (model.scaling_.standardised(rows) for rows in (X, queries))
    pnn = PNNClassifier(**settings).fit(patterns, y)
    filled = np.where(np.isnan(scaled), np.nanmedian(patterns, axis=0), scaled)
    terms = PolynomialFeatures(degree, include_bias=False).fit_transform(
        np.c_[filled, pnn.predict_proba(scaled)]
    )
    scores = model.decision_function(queries)
    np.testing.assert_allclose(
        scores, terms @ model.svm_.coef_.T + model.svm_.intercept_, atol=atol
    )
    proba, log_density = model.proba_and_log_density(queries)
    np.testing.assert_array_equal(proba, model.predict_proba(queries))
    np.testing.assert_allclose(log_density, pnn.score_samples(scaled), atol=atol, rtol=atol)
    assert scores.dtype == proba.dtype == log_density.dtype == dtype


@pytest.mark.parametrize("shape", [(90, 6), (15, 300)])
def test_the_svm_trains_on_inputs_of_unit_length(shape):
    X, y = table(*shape)
    model = PNNSVMClassifier(2.0, C=1, cv="in-sample").fit(X, y)
    scaled = model.scaling_.standardised(X)
    inputs = np.c_[
        scaled / np.sqrt(shape[1]), PNNClassifier(2.0).fit(scaled, y).predict_proba(scaled)
    ]
    expected = ItoSVC(C=1).fit(inputs, y).decision_function(inputs)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_predict_is_the_most_probable_class(rng, n_classes):
    X, y = table()
    model = PNNSVMClassifier().fit(X, y % n_classes)
    queries = 3 * rng.normal(size=(500, 6))
    proba = model.predict_proba(queries)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(queries), proba.argmax(axis=1))


@pytest.mark.parametrize("coarse", [False, True])
def test_units_origins_and_class_names_change_nothing(rng, coarse):
    X, y = table(300)
    X = np.sign(X) if coarse else X
    moved, names = X * 10.0 ** rng.integers(-3, 4, 6) + 100, np.array(["c", "a", "b"])
    plain = PNNSVMClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])
    other = PNNSVMClassifier().fit(moved[:200], names[y[:200]]).predict_proba(moved[200:])
    np.testing.assert_allclose(other[:, [2, 0, 1]], plain, atol=1e-4)


def test_noise_labels_give_no_confidence(rng):
    X, y = rng.normal(size=(700, 20)), rng.integers(0, 2, 700)
    proba = PNNSVMClassifier().fit(X[:200], y[:200]).predict_proba(X[200:])
    assert brier_score_loss(y[200:], proba[:, 1]) < 0.265


def test_groups_keep_a_patients_rows_from_vouching_for_each_other(rng):
    patients = np.repeat(np.arange(140), 5)
    X = rng.normal(size=(140, 8))[patients] + 0.05 * rng.normal(size=(700, 8))
    y = rng.integers(0, 2, 140)[patients]

    def confidence(groups):
        model = PNNSVMClassifier().fit(X[:300], y[:300], groups=groups)
        return model.predict_proba(X[300:]).max(axis=1).mean()

    assert confidence(patients[:300]) < 0.65 < 0.8 < confidence(None)


def test_rows_of_no_weight_change_nothing(rng):
    X, y = table()
    counted = np.arange(200) < 150
    spoiled = np.where(counted[:, None], X, 50 * X)
    weighted = PNNSVMClassifier().fit(spoiled, y, sample_weight=counted)
    plain = PNNSVMClassifier().fit(X[counted], y[counted])
    np.testing.assert_allclose(weighted.predict_proba(X), plain.predict_proba(X), atol=1e-4)


def test_balanced_class_weights_find_more_of_a_rare_class():
    X, y = make_classification(1500, 6, weights=[0.93], class_sep=0.5, random_state=0)
    plain, balanced = (
        PNNSVMClassifier(class_weight=weight).fit(X[:500], y[:500]).predict(X[500:])[y[500:] == 1]
        for weight in (None, "balanced")
    )
    assert balanced.mean() > plain.mean() + 0.15


def test_max_patterns_limits_the_pnn():
    X, y = load_wine(return_X_y=True)
    model = PNNSVMClassifier(max_patterns=12).fit(X[::2], y[::2])
    assert len(model.pnn_.patterns_) <= 12
    assert model.score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_tiny_tables_with_empty_and_constant_columns_fit(y):
    X = np.c_[y, np.full(len(y), np.nan), np.ones(len(y))] + np.arange(len(y))[:, None] * [
        0.01,
        0,
        0,
    ]
    model = PNNSVMClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    assert np.isfinite(model.predict_proba([[0.5, 3, 1e9]])).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [ItoSVC(), PNNSVMClassifier()], ids=str)
def test_frames_and_text_labels_work_and_infinity_is_named(estimator, frame):
    X, y = table(90)
    labels, columns = np.array(["a", "b", "c"])[y], dict(zip("uvwxyz", X.T, strict=True))
    with config_context(transform_output="pandas"):
        model = pickle.loads(pickle.dumps(clone(estimator).fit(frame(columns), labels)))
        predicted = model.predict(frame(columns))
    np.testing.assert_array_equal(predicted, clone(estimator).fit(X, labels).predict(X))
    with pytest.raises(ValueError, match="infinity in column 'w'"):
        model.predict(frame(columns | {"w": np.full(90, np.inf)}))


@pytest.mark.parametrize("estimator", [ItoSVC(), PNNSVMClassifier()], ids=str)
def test_scikit_learns_wrappers_take_it(estimator):
    X, y = table(90)
    pipeline = make_pipeline(MinMaxScaler(), CalibratedClassifierCV(estimator, cv=2))
    assert pipeline.fit(X, y).score(X, y) > 0.6
    with config_context(enable_metadata_routing=True):
        routed = clone(estimator).set_fit_request(groups=True)
        search = GridSearchCV(routed, {"degree": [1, 2]}, cv=GroupKFold(2), n_jobs=2)
        search.fit(X, y, groups=np.arange(90) // 3)
    direct = clone(search.best_estimator_).fit(X, y, groups=np.arange(90) // 3)
    np.testing.assert_allclose(search.decision_function(X), direct.decision_function(X))


@pytest.mark.parametrize(
    "params", [{"scale": "yes"}, {"degree": 0}, {"C": -1}, {"sigma": 0}], ids=str
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        PNNSVMClassifier(**params).fit(*table(30))


def test_a_fit_too_large_for_memory_is_refused_before_the_pnn_is_tuned(monkeypatch):
    monkeypatch.delattr("pnn_fast.PNNTransformer.fit_transform")
    with pytest.raises(ValueError, match="lower degree"):
        PNNSVMClassifier(degree=10).fit(*table(300_000))


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "bound"), [("pendigits", 0.985), ("satimage", 0.88)])
def test_defaults_are_accurate_on_real_tables(name, bound):
    X, y, X_test, y_test = split(name)
    assert PNNSVMClassifier().fit(X, y).score(X_test, y_test) >= bound
