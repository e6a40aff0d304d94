"""The kernel estimators against the oracle, scikit-learn's contract, and bad input."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pnn_fast import GRNNRegressor, PNNClassifier, PNNTransformer
from pnn_fast.estimators.validation import query_rows
from pnn_fast.functions.checks import KERNELS
from tests import reference
from tests.problems import TOLERANCE, problems

ESTIMATORS = [PNNClassifier, PNNTransformer, GRNNRegressor]
PRIORS = st.sampled_from(["empirical", "uniform"])


@pytest.fixture
def table(rng):
    y = np.arange(60) % 3
    return rng.normal(size=(60, 3)) + 5 * np.eye(3)[y], y


def fitted(estimator, problem, targets=None, **parameters):
    model = estimator(problem.sigma, kernel=problem.kernel, **parameters)
    return model.fit(
        problem.patterns, problem.labels if targets is None else targets, problem.weights
    )


def answer(model, X):
    return model.transform(X) if isinstance(model, PNNTransformer) else model.predict(X)


def assert_within(actual, expected, allowed):
    assert (np.abs(actual - expected) <= allowed).all()


@parametrize_with_checks([estimator() for estimator in ESTIMATORS])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@given(problems(), PRIORS)
def test_probabilities_match_the_oracle(problem, priors):
    expected = problem.expected(reference.proba, priors=priors)
    model = fitted(PNNClassifier, problem, priors=priors)
    proba = model.predict_proba(problem.queries)
    assert proba.dtype == problem.dtype
    assert_array_equal(model.predict(problem.queries), model.classes_[proba.argmax(axis=1)])
    for outputs in (
        proba,
        np.exp(model.predict_log_proba(problem.queries)),
        fitted(PNNTransformer, problem, priors=priors).transform(problem.queries),
    ):
        assert_within(outputs, expected, problem.allowed())


@given(problems(), PRIORS, st.integers(1, 9))
def test_explain_names_the_oracles_heaviest_rows(problem, priors, k):
    expected = problem.expected(reference.shares, priors=priors)
    rows, shares = fitted(PNNClassifier, problem, priors=priors).explain(problem.queries, k)
    assert_within(shares, -np.sort(-expected)[:, :k], problem.allowed())
    own = np.where(rows < 0, 0, np.take_along_axis(expected, rows, axis=1))
    assert_within(shares, own, problem.allowed())


@given(problems())
def test_grnn_matches_the_oracle(problem):
    targets = np.sin(np.arange(2 * len(problem.labels))).reshape(-1, 2)
    expected = np.column_stack([problem.expected(reference.grnn, column) for column in targets.T])
    several = fitted(GRNNRegressor, problem, targets).predict(problem.queries)
    one = fitted(GRNNRegressor, problem, targets[:, 0]).predict(problem.queries)
    assert one.shape == (len(expected),)
    assert_within(np.c_[several, one], expected[:, [0, 1, 0]], 2 * problem.allowed())


@given(problems())
def test_densities_match_the_oracle(problem):
    weight = len(problem.labels) if problem.weights is None else problem.weights.sum()
    expected = problem.expected(reference.class_log_sums, 0 * problem.labels)[:, 0] - np.log(weight)
    for row, query in enumerate(problem.queries):
        widths = problem.sigma[np.isfinite(problem.sigma) & ~np.isnan(query)]
        d = len(widths)
        ball = math.pi ** (d / 2) / math.gamma(d / 2 + 1)
        volume = {
            "gaussian": math.pi ** (d / 2),
            "exponential": math.factorial(d) * ball,
            "laplacian": 2**d,
        }[problem.kernel]
        expected[row] -= np.log(volume) + np.log(widths).sum()
    densities = fitted(PNNClassifier, problem).score_samples(problem.queries)
    assert densities.dtype == problem.dtype
    assert_allclose(densities, expected, TOLERANCE[problem.dtype], TOLERANCE[problem.dtype])


@pytest.mark.parametrize("kernel", KERNELS)
def test_densities_integrate_to_one_over_the_columns_in_use(rng, kernel):
    model = PNNClassifier([0.7, 1.3, np.inf], kernel=kernel)
    model.fit(rng.normal(size=(5, 3)), [0, 1, 1, 0, 1], sample_weight=rng.random(5))
    axis, step = np.linspace(-16, 16, 321, retstep=True)
    plane = np.stack(np.meshgrid(axis, axis, [0.0]), axis=-1).reshape(-1, 3)
    line = np.c_[np.full(321, np.nan), axis, axis]
    assert np.exp(model.score_samples(plane)).sum() * step**2 == pytest.approx(1, abs=0.005)
    assert np.exp(model.score_samples(line)).sum() * step == pytest.approx(1, abs=0.005)


def test_log_probabilities_stay_finite_where_probabilities_vanish():
    model = PNNClassifier(1e-3).fit([[0.0], [1.0]], [0, 1])
    assert_allclose(model.predict_log_proba([[0.0]]), [[0, -1e6]])
    assert np.isfinite(np.log(model.predict_proba([[0.0]]))).all()


def test_a_class_of_no_prior_is_impossible():
    model = PNNClassifier(1.0, priors=[0, 1]).fit([[0.0], [1.0]], [0, 1])
    assert_array_equal(model.predict_proba([[0.0]]), [[0, 1]])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_training_gaps_are_filled_with_the_median(estimator, table, rng):
    X, y = table
    holed = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    filled = np.where(np.isnan(holed), np.nanmedian(holed, axis=0), holed)
    expected = answer(estimator(1.0).fit(filled, y), X)
    assert_array_equal(answer(estimator(1.0).fit(holed, y), X), expected)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_frames_sparse_input_and_text_labels_give_what_arrays_do(container, table):
    X, y = table
    model = PNNClassifier().fit(container(X), np.array(["a", "b", "c"], dtype=object)[y])
    assert_allclose(model.predict_proba(container(X)), PNNClassifier().fit(X, y).predict_proba(X))
    assert model.predict(container(X))[:3].tolist() == ["a", "b", "c"]


def test_they_work_inside_meta_estimators(table):
    pipeline = make_pipeline(PNNTransformer(passthrough=True), LogisticRegression())
    search = GridSearchCV(PNNClassifier(), {"sigma": [1.0, "auto"]}, cv=2, n_jobs=2)
    for model in (pipeline, search, CalibratedClassifierCV(PNNClassifier(), cv=2)):
        assert model.fit(*table).score(*table) > 0.95


def test_a_pickle_predicts_as_was_fitted_whatever_was_set_since(table):
    model = PNNClassifier(3.0).fit(*table)
    expected = model.predict_proba(table[0])
    model.set_params(sigma=1.0, kernel="laplacian", priors=[1, 2, 3])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(table[0]), expected)


def test_arrays_reach_the_core_uncopied(table):
    queries = np.asfortranarray(table[0], dtype=np.float32)
    assert query_rows(PNNClassifier(1.0).fit(*table), queries) is queries


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"sigma": 0}, {}, "sigma must be greater than zero, got 0"),
        ({"sigma": "best"}, {}, "sigma must be .* got 'best'"),
        ({"sigma": [1, 2]}, {}, "sigma has 2 values"),
        ({"kernel": "rbf"}, {}, "kernel must be .* got 'rbf'"),
        ({"max_patterns": 0}, {}, "max_patterns must be .* got 0"),
        ({"max_patterns": 9.5}, {}, "max_patterns must be .* got 9.5"),
        ({"n_threads": 0}, {}, "n_threads must be"),
        ({}, {"sample_weight": -np.ones(60)}, "sample_weight must be .* got -1"),
        ({}, {"groups": [1, 2]}, r"groups has shape \(2,\)"),
        ({}, {"groups": ["a"] * 60}, "groups is 'a' in every row"),
    ],
)
def test_bad_arguments_are_named(estimator, table, parameters, arguments, message):
    model = estimator(**parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(*table, **arguments)
    with pytest.raises(NotFittedError):
        answer(model, table[0])


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_bad_columns_are_named(estimator, frame):
    good = {"age": [1, None, 3], "dose": [1.0, 2.0, 3.0]}
    model = estimator().fit(frame(good), [0, 1, 1])
    for dose, message in [
        ([1.0, np.inf, 3.0], "infinity in column 'dose', row 1"),
        (["low", "low", "high"], "Column 'dose' of X is not numeric"),
    ]:
        bad = frame(good | {"dose": dose})
        with pytest.raises(ValueError, match=message):
            estimator().fit(bad, [0, 1, 1])
        with pytest.raises(ValueError, match=message):
            answer(model, bad)
    with pytest.raises(ValueError, match="same order"):
        answer(model, frame(good)[["dose", "age"]])


def test_missing_labels_and_a_bad_k_are_named(table):
    with pytest.raises(ValueError, match="y must have one class label per row"):
        PNNClassifier().fit(np.eye(3), ["a", None, "b"])
    with pytest.raises(ValueError, match="k must be a positive integer, got 0"):
        PNNClassifier(1.0).fit(*table).explain(table[0], k=0)
