import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LinearRegression

from pnn_fast import SGTMClassifier, SGTMRegressor


def deflated_by_the_book(X, y, steps):
    E, f = X - X.mean(axis=0), y - y.mean()
    for _ in range(steps):
        b = E[(E**2).sum(axis=1).argmax()]
        k = E @ b / (b @ b)
        E, f = E - np.outer(k, E.T @ k / (k @ k)), f - k * (f @ k) / (k @ k)
    return y - f


def least_squares(X, y):
    return np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(axis=0))[0]


@pytest.mark.parametrize("shape", [(60, 12), (15, 40)])
@pytest.mark.parametrize("spread", [0, 6])
@pytest.mark.parametrize("steps", [1, 2, 5, 11])
def test_each_step_is_the_textbook_deflation(shape, spread, steps, rng):
    X, y = rng.normal(size=shape) * np.logspace(0, spread, shape[1]), rng.normal(size=shape[0])
    model = SGTMRegressor(steps).fit(X, y)
    assert model.n_components_ == steps
    assert_allclose(model.predict(X), deflated_by_the_book(X, y, steps), atol=1e-8)


@pytest.mark.parametrize("shape", [(80, 10), (10, 30)])
def test_full_rank_is_least_squares(shape, rng):
    X, y = rng.normal(size=shape) + 100, rng.normal(size=(shape[0], 3))
    model, expected = SGTMRegressor(None).fit(X, y), LinearRegression().fit(X, y)
    assert_allclose(model.coef_, expected.coef_, atol=1e-10)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-8)


def test_full_rank_is_least_squares_on_columns_of_very_different_sizes():
    X, y = load_breast_cancer(return_X_y=True)
    assert_allclose(SGTMRegressor(None).fit(X, y).coef_, least_squares(X, y), rtol=1e-7)


def test_full_rank_is_least_squares_on_nearly_dependent_columns(rng):
    left, right = (np.linalg.qr(rng.normal(size=(rows, 20)))[0] for rows in (100, 20))
    X, y = left * np.logspace(0, -10, 20) @ right, rng.normal(size=100)
    expected = (X - X.mean(axis=0)) @ least_squares(X, y) + y.mean()
    assert_allclose(SGTMRegressor(None).fit(X, y).predict(X), expected, atol=1e-3)


def test_a_table_whose_longest_rows_keep_changing_takes_the_same_steps(rng):
    X, y = rng.normal(size=(900, 100)) * np.logspace(0, 2, 100), rng.normal(size=900)
    assert_allclose(
        SGTMRegressor(80).fit(X, y).predict(X), deflated_by_the_book(X, y, 80), atol=1e-8
    )


@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1e200, 1), (1e-200, 1), (1, 1e200), (1e-200, 1e-200)]
)
def test_the_units_change_no_step(x_unit, y_unit, rng):
    X = rng.normal(size=(40, 20)) * np.r_[5, np.ones(19)]
    y = X[:, 0] + rng.normal(size=40)
    plain, scaled = SGTMRegressor().fit(X, y), SGTMRegressor().fit(X * x_unit, y * y_unit)
    assert_allclose(scaled.predict(X * x_unit) / y_unit, plain.predict(X))


def test_constant_and_dependent_columns_take_no_step(rng):
    base, y = rng.normal(size=(50, 4)), rng.normal(size=50)
    X = np.c_[base, base @ rng.normal(size=(4, 3)), np.full(50, 1e9 + 0.1)]
    model = SGTMRegressor(100).fit(X, y)
    assert model.n_components_ == 4
    assert_allclose(model.coef_, np.r_[least_squares(X[:, :-1], y), 0], atol=1e-10)


def test_inputs_that_never_vary_give_the_mean():
    model = SGTMRegressor().fit(np.ones((6, 2)), np.arange(6))
    assert model.predict([[3, 4]]) == 2.5


def test_the_classifier_regresses_on_one_hot_labels():
    X, y = load_wine(return_X_y=True)
    expected = LinearRegression().fit(X, np.eye(3)[y]).predict(X)
    names = np.array(["a", "b", "c"])
    model = SGTMClassifier(None).fit(X, names[y])
    assert_allclose(model.decision_function(X), expected, atol=1e-9)
    assert_array_equal(model.predict(X), names[expected.argmax(axis=1)])


def test_auto_stops_before_it_fits_noise(rng):
    X = rng.normal(size=(560, 50)) * np.r_[5, 5, 5, np.ones(47)]
    y = X[:, :3].sum(axis=1) + 5 * rng.normal(size=560)
    auto, full = (SGTMRegressor(steps).fit(X[:60], y[:60]) for steps in ("auto", None))
    assert auto.n_components_ < 25
    assert auto.score(X[60:], y[60:]) > full.score(X[60:], y[60:]) + 0.3


def test_auto_reaches_a_faint_column_that_matters(rng):
    X = rng.normal(size=(400, 150)) * np.r_[1e-3, np.ones(149)]
    assert SGTMRegressor().fit(X, X[:, 0]).score(X, X[:, 0]) > 0.999


def test_groups_keep_near_copies_from_rewarding_memory(rng):
    groups = np.repeat(np.arange(30), 5)
    X = rng.normal(size=(30, 40))[groups] + 0.01 * rng.normal(size=(150, 40))
    y = rng.normal(size=30)[groups]
    assert SGTMRegressor().fit(X, y).n_components_ >= 28
    assert SGTMRegressor().fit(X, y, groups).n_components_ < 15


@pytest.mark.parametrize("steps", [0, 1.5, "all"])
def test_a_bad_number_of_steps_is_named(steps):
    with pytest.raises(ValueError, match="n_components must be"):
        SGTMRegressor(steps).fit([[0], [1]], [0, 1])
