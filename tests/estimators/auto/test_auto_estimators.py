"""What users rely on in `AutoClassifier` and `AutoRegressor`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from benches.suites import small_folds
from benches.tables import read
from pnn_fast import AutoClassifier, AutoRegressor
from pnn_fast.functions.progress import listening

WEIGHTS = "only the ratios of weights matter, and learning leaves out a row with all its weight"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
}
both = pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])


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


def fitted(kind, X, labels, **settings):
    return kind(**settings).fit(X, labels if kind is AutoClassifier else 1.0 * (labels == "yes"))


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


@parametrize_with_checks(
    [AutoClassifier(), AutoRegressor()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_follows_the_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_learns_from_a_raw_frame_of_either_library(rng):
    (X, y), (queries, truth) = mixed(rng, 300), mixed(rng, 500)
    model = AutoClassifier().fit(X, y)
    assert model.score(queries, truth) > 0.93
    in_polars = AutoClassifier().fit(pl.from_pandas(X), pl.Series(y))
    assert_allclose(in_polars.predict_proba(pl.from_pandas(queries)), model.predict_proba(queries))


@pytest.mark.parametrize("n_rows", [300, 2400])
def test_units_origins_names_and_row_order_change_nothing(n_rows, rng):
    (X, y), (queries, _) = mixed(rng, n_rows), mixed(rng, 50)

    def changed(frame):
        return frame.assign(dose=frame["dose"] * 1e-6 + 1, site=frame["site"].str[::-1])

    expected = AutoClassifier().fit(X, y).predict_proba(queries)
    model = AutoClassifier().fit(changed(X)[::-1], y[::-1] == "no")
    assert_allclose(model.predict_proba(changed(queries))[:, ::-1], expected, atol=1e-5)


def test_the_order_of_columns_and_the_targets_unit_change_next_to_nothing(rng):
    X = rng.normal(size=(250, 4))
    y = X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=250)
    expected = AutoRegressor().fit(X[:200], y[:200]).predict(X[200:])
    model = AutoRegressor().fit(X[:200, ::-1], 1e200 * (y[:200] + 7))
    assert_allclose(model.predict(X[200:, ::-1]) / 1e200 - 7, expected, atol=1e-3)


@both
@pytest.mark.parametrize("n_rows", [100, 2100])
def test_neither_threads_nor_the_other_queries_change_a_digit(kind, n_rows, rng):
    X, y = mixed(rng, n_rows)
    one, two = (fitted(kind, X, y, n_threads=count) for count in (1, 2))
    assert_array_equal(answers(one, X), answers(two, X))
    assert_array_equal(answers(two, X)[17:18], answers(two, X[17:18]))


def test_a_gap_in_a_query_is_filled_from_similar_rows(rng):
    y = (np.arange(200) % 5 == 0).astype(int)
    X = rng.normal(size=(200, 2)) * [0.1, 0.2] + y[:, None]
    model = AutoClassifier().fit(X, y)
    assert_array_equal(model.predict([[np.nan, 1], [np.nan, 0], [np.nan, np.nan]]), [1, 0, 0])


def test_a_new_gap_in_the_column_that_decides_leaves_the_class_in_doubt(rng):
    X = rng.random((1300, 3))
    model, queries = AutoClassifier().fit(X[:300], X[:300, 0] > 0.35), X[300:]
    blind = model.predict_proba(queries * [np.nan, 1, 1])
    assert blind.max(axis=1).mean() < 0.8
    assert blind[:, 1].mean() == pytest.approx(0.65, abs=0.1)
    assert_array_equal(model.predict_proba(queries[7:8] * [np.nan, 1, 1]), blind[7:8])
    assert model.score(queries * [1, np.nan, 1], queries[:, 0] > 0.35) > 0.97


def far_values(rng, n):
    heat = np.where(rng.random(n) < 0.15, rng.uniform(500, 1500, n), rng.normal(20, 3, n))
    return np.c_[heat, rng.normal(size=(n, 4))], heat > 1000


def long_tail(rng, n):
    amount = rng.lognormal(3, 1.5, n)
    return np.c_[amount, rng.normal(size=(n, 4))], amount > np.quantile(amount, 0.98)


def tick_or_nothing(rng, n):
    cracked = rng.random(n) < 0.4
    return np.c_[rng.normal(size=n), np.where(cracked, 1, np.nan)], cracked


def rare_gap(rng, n):
    X, failed = rng.normal(size=(n, 6)), np.arange(n) % 25 == 0
    X[failed, 0] = np.nan
    return X, failed


def a_pair_among_forty(rng, n):
    X = rng.normal(size=(n, 40))
    return X, X[:, 0] * X[:, 1] > 0


def many_levels_and_classes(rng, n):
    levels = rng.integers(0, 150, n)
    X = pd.DataFrame({"recipe": pd.Categorical(levels), "ph": rng.normal(size=n)})
    return X, rng.integers(0, 8, 150)[levels]


@pytest.mark.parametrize(
    ("make", "least"),
    [
        (far_values, 0.93),
        (long_tail, 0.85),
        (tick_or_nothing, 0.98),
        (rare_gap, 0.95),
        (a_pair_among_forty, 0.9),
        (many_levels_and_classes, 0.95),
    ],
)
def test_it_learns_what_a_forest_learns(make, least, rng):
    X, y = make(rng, 5200)
    predicted = AutoClassifier().fit(X[:1200], y[:1200]).predict(X[1200:])
    assert balanced_accuracy_score(y[1200:], predicted) > least


@pytest.mark.parametrize("n_rows", [40, 400])
def test_a_lone_wild_cell_does_no_harm(n_rows, rng):
    X = rng.normal(size=(n_rows + 200, 2))
    y = X[:, 0] + X[:, 1] ** 2
    X[0, 0] = 99999
    assert AutoRegressor().fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:]) > 0.7


def test_rows_of_no_weight_have_no_say_and_heavy_rows_more(rng):
    X, y = rng.normal(size=(80, 2)), np.arange(80) % 2
    weighted = AutoClassifier().fit(X, y, sample_weight=5.0 * (np.arange(80) < 50))
    assert_allclose(
        weighted.predict_proba(X), AutoClassifier().fit(X[:50], y[:50]).predict_proba(X)
    )
    assert AutoClassifier().fit(X, y, sample_weight=1 + 9 * y).predict(X + 0.1).mean() > 0.9
    assert AutoRegressor().fit(X, y, sample_weight=1 + 9 * y).predict(X + 0.1).mean() > 0.8


@pytest.mark.parametrize(("n_patients", "naive_sureness"), [(40, 0.75), (400, 0.6)])
def test_groups_keep_a_patient_from_vouching_for_herself(n_patients, naive_sureness, rng):
    patients = np.arange(6 * n_patients) // 6
    X = rng.normal(size=(n_patients, 5))[patients] + rng.normal(0, 0.01, (len(patients), 5))
    y, strangers = patients % 2, rng.normal(size=(300, 5))
    naive, honest = (AutoClassifier().fit(X, y, groups=groups) for groups in (None, patients))
    assert naive.predict_proba(strangers).max(axis=1).mean() > naive_sureness
    assert honest.predict_proba(strangers).max(axis=1).mean() < 0.6


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "copies"),
    [(100, 5, 1), (100, 5, 2), (100, 5, 3), (800, 5, 3), (100, 500, 1)],
)
def test_random_labels_get_even_odds(n_rows, n_columns, copies, rng):
    X, y = rng.normal(size=(n_rows + 500, n_columns)), np.arange(n_rows + 500) % 2
    model = AutoClassifier().fit(np.tile(X[500:], (copies, 1)), np.tile(y[500:], copies))
    assert brier_score_loss(y[:500], model.predict_proba(X[:500])[:, 1]) < 0.275


def test_copies_do_not_make_a_regressor_sure_of_noise(rng):
    X, y = rng.normal(size=(700, 5)), rng.normal(size=700)
    model = AutoRegressor().fit(np.tile(X[:150], (3, 1)), np.tile(y[:150], 3))
    low, high = model.predict_interval(X[150:]).T
    assert model.score(X[150:], y[150:]) > -0.15
    assert np.mean((low < y[150:]) & (y[150:] < high)) > 0.84


DEGENERATE = {
    "constant and empty columns": (
        [[1.0, 5, np.nan], [2, 5, np.nan], [9, 5, np.nan], [10, 5, np.nan]],
        [0, 0, 1, 1],
    ),
    "a class of one row": ([[0.0], [1.0], [2.0], [30.0]], [0, 0, 0, 1]),
    "two rows": ([["a"], ["b"]], [0, 1]),
    "one row": ([[3.0]], [4]),
    "all copies": ([[1.0], [1.0], [1.0]], [1, 1, 1]),
    "the ends of float64": ([[-1.7e308], [0.0], [5e-324], [1.7e308]], [0, 1, 1, 1]),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_tables_give_back_their_labels(name):
    X, y = DEGENERATE[name]
    model = AutoClassifier().fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    regressor = AutoRegressor().fit(X, y)
    assert abs(regressor.predict(X) - y).mean() <= np.std(y)
    assert np.isfinite(regressor.predict_interval(X)).all()


@pytest.mark.parametrize("n_rows", [30, 2500])
def test_a_constant_target_and_constant_inputs_give_the_mean(n_rows, rng):
    X, y = rng.normal(size=(n_rows, 2)), rng.normal(size=n_rows)
    assert_array_equal(AutoRegressor().fit(X, np.full(n_rows, 0.1)).predict_interval(X), 0.1)
    assert_allclose(AutoRegressor().fit(0 * X, y).predict(X), y.mean(), atol=0.15)


def test_a_thousand_classes_are_told_apart(rng):
    centres = rng.normal(size=(1000, 8))
    X = np.tile(centres, (2, 1)) + rng.normal(0, 0.05, (2000, 8))
    y = np.arange(2000) % 1000
    assert AutoClassifier().fit(X, y).score(centres, y[:1000]) > 0.95


def test_a_query_far_outside_the_data_gets_a_bounded_answer(rng):
    X = rng.normal(size=(200, 2))
    model = AutoRegressor().fit(X, y := X[:, 0] ** 2 + X[:, 1])
    far, farther = model.predict([[1e6, -1e6], [1e300, -1e300]])
    assert far == farther
    assert abs(far) < 3 * np.ptp(y)


def test_a_large_table_uses_every_row_and_keeps_its_rare_class(rng):
    X = rng.uniform(size=(7000, 2))
    y = np.where(X.max(axis=1) < 0.06, 2, (X * 4).astype(int).sum(axis=1) % 2)
    told = []
    with listening(lambda step, done: told.append(done)):
        model = AutoClassifier().fit(X[:5000], y[:5000])
    assert len(np.unique(model.networks_[0].members[0].patterns)) == 5000
    assert model.score(X[5000:], y[5000:]) > 0.95
    assert model.predict([[0.02, 0.02]]) == 2
    assert told == sorted(told)
    assert 0 == told[0] < told[-1] < 1


def test_the_effects_of_pairs_of_categories_are_found_across_a_table(rng):
    codes = rng.integers(0, 4, (8000, 10))
    y = sum(rng.normal(size=(4, 4))[codes[:, a], codes[:, a + 1]] for a in range(9)) > 0
    X = pd.DataFrame(codes).astype("category")
    model = AutoClassifier().fit(X[:6000], y[:6000])
    assert model.networks_[0].trend is not None
    assert model.score(X[6000:], y[6000:]) > 0.9


def test_each_of_several_targets_learns_from_the_rows_that_have_it(rng):
    X = rng.normal(size=(400, 3))
    truth = np.c_[X[:, 0] ** 2, 1000 * X[:, 1]]
    y = np.where(np.arange(400)[:, None] % 3 == [0, 1], np.nan, truth)
    model = AutoRegressor().fit(X[:200], y[:200])
    assert r2_score(truth[200:], model.predict(X[200:]), multioutput="raw_values").min() > 0.95
    assert model.predict_interval(X).shape == (400, 2, 2)
    assert_array_equal(model.explain(X[1:3], 1)[0], [[1], [2]])
    with pytest.raises(ValueError, match="Column 1 of y has no number"):
        AutoRegressor().fit(X, y * [1, np.nan])
    with pytest.raises(ValueError, match="no value in row 0, 3"):
        AutoRegressor().fit(X, y[:, 0])


@pytest.mark.parametrize("n_rows", [600, 5000])
def test_intervals_follow_the_noise(n_rows, rng):
    X = rng.uniform(-1, 1, (n_rows + 4000, 3))
    y = np.sin(3 * X[:, 0]) + np.where(X[:, 1] > 0, 1, 0.1) * rng.normal(size=len(X))
    model = AutoRegressor().fit(X[4000:], y[4000:])
    low, high = model.predict_interval(X[:4000]).T
    covered = (low < y[:4000]) & (y[:4000] < high)
    for half in (X[:4000, 1] > 0, X[:4000, 1] < 0):
        assert 0.85 < covered[half].mean() < 0.95


def test_intervals_widen_where_the_rows_are_few(rng):
    X = np.r_[rng.uniform(-3, -1, (100, 1)), rng.uniform(1, 3, (100, 1))]
    model = AutoRegressor().fit(X, np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=200))
    among, between = np.ptp(model.predict_interval([[2.0], [0.0]]), axis=1)
    assert between > 1.5 * among


@both
def test_explain_names_the_rows_that_are_alike_in_what_matters(kind, rng):
    X, y = mixed(rng, 200)
    rows, shares = fitted(kind, X, y).explain(X[:30], k=4)
    assert_array_equal(rows[:, 0], np.arange(30))
    assert (np.diff(shares) <= 0).all()
    assert (shares.sum(axis=1) <= 1 + 1e-9).all()
    assert (y[rows] == y[:30, None]).mean() > 0.9


@both
def test_a_used_model_pickles_and_ignores_the_output_setting(kind, rng):
    X, y = mixed(rng, 60)
    expected = answers(fitted(kind, X, y), X)
    with config_context(transform_output="pandas"):
        model = fitted(kind, X, y)
        model.predict(X)
        assert_array_equal(answers(pickle.loads(pickle.dumps(model)), X), expected)


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "least"), [("glass", 0.75), ("soybean", 0.93)])
def test_accuracy_on_real_tables(name, least):
    folds = small_folds(read(name))
    assert np.mean([AutoClassifier().fit(X, y).score(*test) for X, y, *test in folds]) > least


@pytest.mark.parametrize("n_rows", [30, 200, 2100])
def test_a_target_without_noise_is_followed_closely(n_rows):
    x = np.arange(float(n_rows))
    assert_allclose(AutoRegressor().fit(x[:, None], x).predict(x[:, None]), x, atol=0.02 * n_rows)
