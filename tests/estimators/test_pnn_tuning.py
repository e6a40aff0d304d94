"""What the search for widths finds, and what must not move it."""

from dataclasses import astuple, replace

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score

from benches.tables import read, split
from pnn_fast import GRNNRegressor, PNNClassifier
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.estimators.kernel.leave_out import LeaveOut
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.functions.checks import KERNELS


@pytest.fixture
def table(rng):
    """Three overlapping classes, told apart by the first two columns of five."""
    y = rng.integers(0, 3, 150)
    X = rng.normal(size=(150, 5))
    X[:, :2] += 2 * np.eye(3)[y, :2]
    return X, y


@pytest.fixture
def patients(rng):
    """Six near copies of each of 40 patients, whose labels are noise."""
    groups = np.repeat(np.arange(40), 6)
    X = rng.normal(size=(40, 4))[groups] + 0.01 * rng.normal(size=(240, 4))
    return X, groups % 2, groups


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("regression", [False, True])
def test_the_gradient_is_that_of_the_loss(table, rng, kernel, regression):
    X, y = table
    X[rng.random(X.shape) < 0.1] = np.nan
    cases = Cases(X, rng.random(150), y, 3, groups=rng.integers(0, 9, 150))
    if regression:
        cases = replace(cases, classes=0 * y, n_classes=1, values=rng.normal(size=(150, 2)))
    left_out = LeaveOut(cases, cases, cases.class_weights(), kernel, threads=1)
    logs = 0.3 * rng.normal(size=5)
    expected = approx_fprime(logs, lambda logs: left_out.loss(np.exp(logs)))
    assert_allclose(left_out.loss_and_gradient(np.exp(logs))[1], expected, atol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
def test_noise_columns_get_the_widest_widths(rng, kernel):
    X = rng.normal(size=(200, 8))
    widths = PNNClassifier(kernel=kernel).fit(X, X[:, 0] * X[:, 1] > 0).sigma_
    assert widths[2:].min() > 2 * widths[:2].max()


@pytest.mark.parametrize("max_patterns", [None, 30])
def test_units_origins_row_order_and_class_names_change_nothing(table, rng, max_patterns):
    X, y = table
    queries = rng.normal(size=(50, 5))
    unit, origin = np.array([1e-9, 3, 1e9, 0.1, 1]), np.array([0, -40, 0, 1e3, 273.15])
    order = rng.permutation(150)
    model = PNNClassifier(max_patterns=max_patterns)
    expected = model.fit(X, y).predict_proba(queries)
    model.fit((X * unit + origin)[order], np.array(["z", "y", "x"])[y][order])
    assert_allclose(model.predict_proba(queries * unit + origin)[:, ::-1], expected, atol=1e-8)


def test_the_units_of_targets_change_no_width(table):
    X, _ = table
    targets = np.c_[np.sin(X[:, 0]), X[:, 1] ** 2]
    widths = GRNNRegressor().fit(X, targets).sigma_
    assert_allclose(GRNNRegressor().fit(X, targets * [1e8, 1e-8] + [5, 0]).sigma_, widths, 1e-6)


def test_the_unit_of_the_weights_changes_no_width(table, rng):
    weights = rng.random(150)
    widths = PNNClassifier().fit(*table, weights).sigma_
    assert_allclose(PNNClassifier().fit(*table, 1000 * weights).sigma_, widths, 1e-6)


def test_copying_every_row_changes_no_width(table):
    X, y = table
    twice = PNNClassifier().fit(np.r_[X, X], np.r_[y, y])
    assert_allclose(twice.sigma_, PNNClassifier().fit(X, y).sigma_, 1e-6)


def test_repeats_among_few_values_are_not_taken_for_copies(rng):
    X = rng.integers(0, 2, (200, 6)).astype(float)
    y = X.sum(axis=1) % 2
    assert_allclose(PNNClassifier().fit(X, y).predict_proba(X)[:, 1], y, atol=0.1)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_isotropic_is_the_best_single_width(table, unit):
    X, y = table[0] * unit, table[1]
    widths = PNNClassifier("isotropic").fit(X, y).sigma_
    cases = Cases(X, np.ones(150), y, 3, groups=np.arange(150))
    loss = LeaveOut(cases, cases, cases.class_weights(), "gaussian", threads=1).loss
    assert np.ptp(widths) == 0
    assert loss(widths) < min(loss(widths * 1.2), loss(widths / 1.2))


def test_constant_and_empty_columns_are_dropped(table):
    X, y = table
    model = PNNClassifier().fit(np.c_[X, np.full(150, 0.1), np.full(150, np.nan)], y)
    assert_array_equal(model.sigma_[5:], np.inf)
    expected = PNNClassifier().fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(np.c_[X, X[:, :2]]), expected, atol=1e-8)


@pytest.mark.parametrize("sigma", ["auto", "isotropic"])
def test_a_table_that_says_nothing_gives_the_priors(sigma):
    model = PNNClassifier(sigma).fit(np.ones((4, 2)), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[0, 5]]), [[0.25, 0.75]])


def test_classes_of_one_row_are_told_apart():
    assert_array_equal(PNNClassifier().fit(np.eye(3), [0, 1, 2]).predict(np.eye(3)), [0, 1, 2])


@pytest.mark.parametrize("sigma", ["auto", "isotropic"])
def test_groups_stop_near_copies_from_narrowing_the_widths(patients, rng, sigma):
    X, y, groups = patients
    strangers = rng.normal(size=(200, 4))
    fooled = PNNClassifier(sigma).fit(X, y).predict_proba(strangers)
    warned = PNNClassifier(sigma).fit(X, y, groups=groups).predict_proba(strangers)
    assert warned.max(axis=1).mean() < 0.7 < 0.85 < fooled.max(axis=1).mean()


def test_grid_search_passes_groups_on_only_with_metadata_routing(patients):
    X, y, groups = patients

    def widths(model):
        search = GridSearchCV(model, {"priors": ["uniform"]}, cv=GroupKFold(2))
        return search.fit(X, y, groups=groups).best_estimator_.sigma_

    assert_allclose(widths(PNNClassifier()), PNNClassifier().fit(X, y).sigma_)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = widths(PNNClassifier().set_fit_request(groups=True))
    assert_allclose(routed, PNNClassifier().fit(X, y, groups=groups).sigma_)


def test_outliers_and_rounding_do_not_set_a_scale():
    rows = np.c_[[1, 2, 3, 99999], [0.3, 0.1 + 0.2, 0.3, 0.3], [0, 0, 0, 4e200]]
    assert_allclose(ColumnScaling.of(rows).scale, [np.std([1, 2, 3]), np.inf, np.sqrt(3) * 1e200])


def test_the_unit_does_not_decide_whether_a_whole_number_is_an_outlier(rng):
    units = rng.uniform(0.1, 10, 50)
    scales = ColumnScaling.of(np.outer([1, 2, 3, 4, 13], units)).scale
    assert_allclose(scales, np.std([1, 2, 3, 4, 13]) * units)


def test_a_weight_counts_as_copies_in_every_column(rng):
    rows, copies = rng.standard_cauchy((40, 3000)).round(), rng.integers(0, 4, 40)
    rows[rng.random(rows.shape) < 0.2] = np.nan
    repeated = rows.repeat(copies, axis=0)
    weighted, plain = ColumnScaling.of(rows, 1.0 * copies), ColumnScaling.of(repeated)
    assert_allclose(astuple(weighted), astuple(plain), atol=1e-12)
    assert_array_equal(weighted.median, np.nanmedian(repeated, axis=0))


@pytest.mark.parametrize(("wild", "dtype"), [(99999, np.float32), (1e100, np.float64)])
def test_a_wild_cell_does_not_derail_the_search(rng, wild, dtype):
    X = rng.normal(size=(200, 8)).astype(dtype)
    y = X[:, 0] * X[:, 1] > 0
    X[0, 0] = wild
    widths = PNNClassifier().fit(X, y).sigma_
    assert widths[2:].min() > 2 * widths[:2].max()


def test_a_sampled_search_keeps_a_rare_class(rng):
    y = (np.arange(60_000) < 60).astype(int)
    X, queries = rng.normal(size=(2, 60_000, 2)) + np.outer(y, [6, 0])
    model = PNNClassifier().fit(X, y)
    assert balanced_accuracy_score(y[:1000], model.predict(queries[:1000])) > 0.95


@pytest.mark.real_data
def test_letters_are_read():
    X, y, X_test, y_test = split("letter")
    assert PNNClassifier().fit(X, y).score(X_test, y_test) >= 0.94


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "least"), [("reg_concrete", 0.84), ("reg_airfoil", 0.88), ("reg_energy", 0.99)]
)
def test_grnn_fits_real_tables(name, least):
    X = read(name)
    y = X.pop("target")
    folds = KFold(5, shuffle=True, random_state=0)
    assert cross_val_score(GRNNRegressor(), X, y, cv=folds).mean() >= least
