from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pnn_fast.estimators.shapley import background_of, importances, shapley_values


def bumpy(rows):
    """Every column acts with every other, but for the last, which does nothing."""
    used = rows[:, :-1]
    return np.tanh(used @ np.linspace(1, -0.5, used.shape[1])) + np.exp(-(used**2).mean(axis=1))


def by_definition(model, row, background):
    """The mean gain from changing each column, over every order of changing them."""
    d = len(row)
    subsets = (np.arange(2**d)[:, None] >> np.arange(d) & 1).astype(bool)
    worth = np.array([model(np.where(subset, row, background)).mean() for subset in subsets])
    orders = np.array(list(permutations(range(d))))
    gains = np.diff(worth[(1 << orders).cumsum(axis=1)], axis=1, prepend=worth[0])
    return np.bincount(orders.ravel(), gains.ravel()) / len(orders)


def table(n, d):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) + 0.7 * rng.normal(size=(n, 1))


@pytest.mark.parametrize("d", [2, 3, 5])
def test_few_columns_are_exact(d):
    rows = table(200, d)
    background = background_of(rows)
    exact = [by_definition(bumpy, row, background) for row in rows[:4]]
    assert_allclose(shapley_values(bumpy, rows[:4], background)[0], exact, atol=1e-12)


def test_eight_columns_are_close_to_exact_against_all_the_training_rows():
    rows = table(400, 8)
    exact = np.array([by_definition(bumpy, row, rows) for row in rows[:10]])
    values, _ = shapley_values(bumpy, rows[:10], background_of(rows))
    assert np.corrcoef(values.ravel(), exact.ravel())[0, 1] > 0.995


def test_effects_of_two_columns_are_exact_however_many_there_are():
    rows, pairs = table(100, 30), np.triu(table(30, 30), 1)
    background = background_of(rows)
    values, _ = shapley_values(lambda x: ((x @ pairs) * x).sum(axis=1), rows[:3], background)
    exact = [
        ((row - background) * ((row + background) @ (pairs + pairs.T)) / 2).mean(axis=0)
        for row in rows[:3]
    ]
    assert_allclose(values, exact, atol=1e-10)


@pytest.mark.parametrize("d", [1, 4, 12, 400])
def test_values_add_up_for_each_output_with_gaps(d):
    def model(rows):
        total = np.nansum(rows, axis=1)
        return np.column_stack([np.sin(total), total**2, np.isnan(rows).any(axis=1)])

    rows = table(50, d)
    rows[::3, 0] = np.nan
    values, base = shapley_values(model, rows[:4], background_of(rows))
    assert values.shape == (4, d, 3)
    assert_allclose(base + values.sum(axis=1), model(rows[:4]), atol=1e-8)


def test_an_idle_column_gets_nothing_and_a_row_is_explained_the_same_in_any_company():
    rows = table(200, 9)
    background = background_of(rows)
    values, _ = shapley_values(bumpy, rows, background)
    assert_allclose(values[:, -1], 0, atol=1e-14)
    assert_allclose(
        shapley_values(bumpy, rows[150:151], background)[0], values[150:151], atol=1e-14
    )
    assert shapley_values(bumpy, rows[:0], background)[0].shape == (0, 9)


def test_the_background_keeps_shares_and_correlations_but_no_row():
    rows = table(640, 6)
    rows[:, 0] = np.arange(640) % 4
    rows[:160, 1] = np.nan
    background = background_of(rows)
    assert_array_equal(np.bincount(background[:, 0].astype(int)), [16] * 4)
    assert np.isnan(background[:, 1]).mean() == 0.25
    assert_allclose(np.corrcoef(background[:, 2:].T), np.corrcoef(rows[:, 2:].T), atol=0.2)
    assert (background[:, None, 2:] == rows[:, 2:]).sum(axis=2).max() < 3


def test_each_output_has_an_equal_say_in_the_importances():
    assert_allclose(importances(np.array([[3000.0, 0, 0], [1000, 2, 0]])), [0.375, 0.625])
    assert_allclose(importances(np.zeros((4, 1))), 0.25)
