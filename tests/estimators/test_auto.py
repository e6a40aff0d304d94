import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.metrics import brier_score_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from benches.rivals import small_folds
from benches.tables import read
from pnn_fast import AutoClassifier
from pnn_fast.estimators.auto import classifier, kernel_ridge
from pnn_fast.estimators.auto.blend import Blend
from pnn_fast.estimators.kernel.cases import Cases

WEIGHTS = "only the ratios of weights matter, and tuning leaves out a row with all its weight"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
}


def mixed(rng, n_rows):
    """The label is whether a number and a category agree."""
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=n_rows),
            "site": rng.choice(["east", "west", "north"], n_rows),
            "smoker": rng.random(n_rows) < 0.5,
            "noise": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "id": [f"case {i}" for i in range(n_rows)],
        }
    )
    return X, np.where((X["dose"] > 0) == (X["site"] == "east"), "yes", "no")


def kernel_of(blend, rows):
    along, across = rows / blend.widths, blend.stretched(rows) / blend.radii
    return (np.exp(-cdist(along, along, "cityblock")) + np.exp(-cdist(across, across))) / 2


@pytest.fixture
def problem(rng):
    rows, classes = rng.normal(size=(90, 3)), np.arange(90) % 3
    rows[:, 0] += classes
    groups = np.r_[np.arange(60) // 4, np.arange(60, 90)]
    cases = Cases(rows, rng.uniform(0.2, 2, 90), classes, 3, np.eye(3)[classes] - 1 / 3, groups)
    return cases, Blend.learned(cases, np.array([True, True, False]), 1)


@parametrize_with_checks([AutoClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_follows_the_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_held_out_scores_are_those_of_real_refits(problem):
    cases, blend = problem
    votes, ridge, held_out = kernel_ridge.solve_exactly(cases, blend, np.ones(90, bool), 1)
    kernel = kernel_of(blend, cases.rows)
    system = kernel + np.diag(ridge / cases.weights)
    assert_allclose(system @ votes, cases.values, atol=1e-9)
    for out in np.unique(cases.groups)[:, None] == cases.groups:
        refit = np.linalg.solve(system[~out][:, ~out], cases.values[~out])
        assert_allclose(held_out[out], kernel[out][:, ~out] @ refit, atol=1e-9)


def test_conjugate_gradients_solve_the_same_system(problem, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_LANDMARKS", 10)
    cases, blend = problem
    votes = kernel_ridge.solve_iteratively(replace(cases, groups=None), blend, 0.01, 1)
    residual = (kernel_of(blend, cases.rows) + np.diag(0.01 / cases.weights)) @ votes - cases.values
    assert np.linalg.norm(residual) < kernel_ridge._TOLERANCE * np.linalg.norm(cases.values)


def test_learns_from_a_raw_frame_of_either_library(rng):
    (X, y), (queries, truth) = mixed(rng, 300), mixed(rng, 500)
    model = AutoClassifier().fit(X, y)
    assert model.score(queries, truth) > 0.93
    in_polars = AutoClassifier().fit(pl.from_pandas(X), pl.Series(y))
    assert_allclose(in_polars.predict_proba(pl.from_pandas(queries)), model.predict_proba(queries))


def test_units_origins_names_and_row_order_change_nothing(rng):
    (X, y), (queries, _) = mixed(rng, 300), mixed(rng, 50)

    def changed(frame):
        return frame.assign(dose=frame["dose"] * 1e-6 + 1, site=frame["site"].str[::-1])

    expected = AutoClassifier().fit(X, y).predict_proba(queries)
    model = AutoClassifier().fit(changed(X)[::-1], y[::-1] == "no")
    assert_allclose(model.predict_proba(changed(queries))[:, ::-1], expected, atol=1e-5)


def test_a_gap_in_a_query_is_filled_from_similar_rows(rng):
    y = (np.arange(200) % 5 == 0).astype(int)
    X = rng.normal(size=(200, 2)) * [0.1, 0.2] + y[:, None]
    model = AutoClassifier().fit(X, y)
    assert_array_equal(model.predict([[np.nan, 1], [np.nan, 0], [np.nan, np.nan]]), [1, 0, 0])


def test_a_gap_that_tells_the_class_is_learned(rng):
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 4))
    X[y == 1, 0] = np.nan
    assert AutoClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


def test_rows_of_no_weight_have_no_say_and_heavy_rows_more(rng):
    X, y = rng.normal(size=(80, 2)), np.arange(80) % 2
    weighted = AutoClassifier().fit(X, y, sample_weight=5.0 * (np.arange(80) < 50))
    assert_allclose(
        weighted.predict_proba(X), AutoClassifier().fit(X[:50], y[:50]).predict_proba(X)
    )
    assert AutoClassifier().fit(X, y, sample_weight=1 + 9 * y).predict(X + 0.1).mean() > 0.9


def test_groups_keep_a_patient_from_vouching_for_herself(rng):
    patients = np.arange(240) // 6
    X = rng.normal(size=(40, 5))[patients] + rng.normal(scale=0.01, size=(240, 5))
    y, strangers = patients % 2, rng.normal(size=(300, 5))
    naive, honest = (AutoClassifier().fit(X, y, groups=groups) for groups in (None, patients))
    assert naive.predict_proba(strangers).max(axis=1).mean() > 0.75
    assert honest.predict_proba(strangers).max(axis=1).mean() < 0.6


@pytest.mark.parametrize(("n_columns", "copies"), [(5, 1), (5, 2), (500, 1)])
def test_random_labels_get_even_odds(n_columns, copies, rng):
    X, y = rng.normal(size=(600, n_columns)), np.arange(600) % 2
    model = AutoClassifier().fit(np.tile(X[:100], (copies, 1)), np.tile(y[:100], copies))
    assert brier_score_loss(y[100:], model.predict_proba(X[100:])[:, 1]) < 0.275


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0, 5, np.nan], [2, 5, np.nan], [9, 5, np.nan], [10, 5, np.nan]], [0, 0, 1, 1]),
        ([[0.0], [1.0], [2.0], [30.0]], [0, 0, 0, 1]),
        ([["a"], ["b"]], [0, 1]),
        ([[3.0]], ["only"]),
        ([[1.0], [1.0], [1.0]], [1, 1, 1]),
    ],
    ids=["constant and empty columns", "a class of one row", "two rows", "one row", "one class"],
)
def test_degenerate_tables_give_back_their_labels(X, y):
    model = AutoClassifier().fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_large_table_keeps_its_rare_class_and_beats_its_sample(rng, monkeypatch):
    monkeypatch.setattr(classifier, "TUNING_ROWS", 100)
    monkeypatch.setattr(classifier, "MAX_PATTERNS", 1500)
    X = rng.uniform(size=(7000, 2))
    y = np.where(X.max(axis=1) < 0.06, 2, (X * 4).astype(int).sum(axis=1) % 2)
    model = AutoClassifier().fit(X[:5000], y[:5000])
    assert len(model.patterns_) == 1500
    assert model.score(X[5000:], y[5000:]) > 0.9
    assert model.predict([[0.02, 0.02]]) == 2


def test_a_used_model_pickles_and_ignores_the_output_setting(rng):
    X, y = mixed(rng, 60)
    expected = AutoClassifier().fit(X, y).predict_proba(X)
    with config_context(transform_output="pandas"):
        model = AutoClassifier().fit(X, y)
        model.predict(X)
        assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "least"), [("glass", 0.75), ("soybean", 0.93)])
def test_accuracy_on_real_tables(name, least):
    folds = small_folds(read(name))
    assert np.mean([AutoClassifier().fit(X, y).score(*test) for X, y, *test in folds]) > least
