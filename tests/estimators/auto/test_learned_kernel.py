"""The parts of the default models, each held to the oracle, to a refit or to a numerical slope."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pnn_fast import AutoClassifier, AutoRegressor
from pnn_fast._pnn_fast import CurveSet, loss_gradients
from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.auto import experts, recipes
from pnn_fast.estimators.auto.bins import Bins
from pnn_fast.estimators.auto.cells import cut_into_cells
from pnn_fast.estimators.auto.curves import Curves
from pnn_fast.estimators.auto.features import features_of
from pnn_fast.estimators.auto.geometry import Geometry
from pnn_fast.estimators.auto.level_means import Targets, level_means
from pnn_fast.estimators.auto.parameters import Parameters, Slopes
from pnn_fast.estimators.auto.training import Training
from pnn_fast.estimators.auto.trend import fit_trend
from tests import reference

RECIPES = [*recipes.FOR_NUMBERS, *recipes.FOR_CLASSES]
each_recipe = pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.loss)
SPECS = [*map(ColumnSpec, "abc"), ColumnSpec("d", "category", tuple("xyz"))]


def problem(recipe, rng, n_rows=53):
    """Weighted rows with ties, gaps and groups, and parameters away from their start."""
    coded = np.c_[rng.lognormal(size=(n_rows, 2)), rng.integers(0, [5, 3], (n_rows, 2))]
    coded[::7, 1] = np.nan
    values = np.sin(coded[:, :1]) + 0.3 * rng.normal(size=(n_rows, 1))
    if recipe.loss == "log":
        values = np.eye(3)[np.digitize(values[:, 0], [0.4, 0.8])] - 1 / 3
    groups = np.unique(
        np.maximum(np.arange(n_rows), rng.integers(0, 6, n_rows) * 4), return_inverse=True
    )[1]
    targets = Targets(values, rng.uniform(0.3, 2, n_rows), groups)
    features = features_of(coded, SPECS, targets, 4, 100)
    training = Training(Curves.of(features, n_rows).training_positions(coded, 1), *targets)
    parameters = Parameters(recipe, Bins.of(features, training.positions), training)
    return training, parameters, parameters.start + 0.2 * rng.normal(size=len(parameters.start))


def slopes(setting, training, loss, single=False):
    step = setting.geometry.kernel(), setting.ridge, setting.sharpness, np.arange(len(training))
    return Slopes(*loss_gradients([step], training, loss, single, 1)[0])


def oracle_system(setting, training):
    rows = [reference.warped(row, setting.geometry) for row in training.positions.tolist()]
    kernel = np.array(
        [[reference.learned_kernel(a, b, setting.geometry) for b in rows] for a in rows]
    )
    return kernel, kernel + 1 + np.diag(setting.ridge / training.weights)


def refitted_scores(system, training):
    scores = np.empty_like(training.values)
    for out in np.unique(training.groups)[:, None] == training.groups:
        votes = np.linalg.solve(system[~out][:, ~out], training.values[~out])
        scores[out] = system[out][:, ~out] @ votes
    return scores


@each_recipe
def test_each_loss_is_its_formula(recipe, simd_level, rng):
    training, parameters, vector = problem(recipe, rng)
    setting, values, n_rows = parameters.setting(vector), training.values, len(training)
    system = oracle_system(setting, training)[1]
    scores = refitted_scores(system, training)
    if recipe.loss == "likelihood":
        fit = (values * np.linalg.solve(system, values)).mean()
        expected = (np.linalg.slogdet(system)[1] + n_rows * np.log(fit)) / 2
    elif recipe.loss == "squared":
        expected = n_rows / 2 * np.log(np.mean(training.weights * (values - scores)[:, 0] ** 2))
    else:
        odds = np.exp(setting.sharpness * (scores + 1 / 3))
        expected = -training.weights @ np.log(odds[values > 0] / odds.sum(axis=1))
    assert slopes(setting, training, recipe.loss).loss == pytest.approx(expected, rel=1e-7)


@each_recipe
def test_the_gradient_is_the_numerical_one(recipe, simd_level, rng):
    training, parameters, vector = problem(recipe, rng)

    def loss(vector):
        return slopes(parameters.setting(vector), training, recipe.loss).loss

    numerical = [
        (loss(vector + step) - loss(vector - step)) / 2e-6 for step in 1e-6 * np.eye(len(vector))
    ]
    setting = parameters.setting(vector)
    for single, tolerance in ((False, 1e-4), (True, 1e-2)):
        found = slopes(setting, training, recipe.loss, single)
        assert_allclose(
            parameters.gradient(vector, setting, found), numerical, tolerance, tolerance
        )


@each_recipe
def test_left_out_scores_are_those_of_real_refits(recipe, simd_level, rng):
    training, parameters, vector = problem(recipe, rng)
    setting = parameters.setting(vector)
    kernel, system = oracle_system(setting, training)
    solved, left_out = experts.solve_experts(setting, training, len(training))
    assert_allclose(system @ solved.votes, training.values, atol=1e-4)
    assert_allclose(left_out.scores, refitted_scores(system, training), atol=1e-4)
    others = training.groups[:, None] != training.groups
    assert_allclose(left_out.likeness, kernel.max(axis=1, where=others, initial=0), rtol=1e-5)


def test_each_expert_is_an_exact_solve_on_rows_around_its_cell(rng, monkeypatch):
    monkeypatch.setattr(experts, "_CELL_ROWS", 20)
    monkeypatch.setattr(experts, "_EXPERTS_AT_ONCE", 3)
    training, parameters, vector = problem(recipes.FOR_CLASSES[0], rng, 130)
    setting = parameters.setting(vector)
    kernel, system = oracle_system(setting, training)
    solved, left_out = experts.solve_experts(setting, training, 45, threads=2)
    cells = cut_into_cells(setting.geometry, training.positions, 20, 1).rows
    assert_array_equal(np.sort(np.concatenate(cells)), np.arange(130))
    for own, patterns in zip(cells, solved.patterns, strict=True):
        assert_array_equal(patterns[-len(own) :], own)
        likeness = kernel[own].max(axis=0)
        assert np.delete(likeness, patterns).max() <= likeness[patterns].min() + 1e-5
        part = Training(*(array[patterns] for array in astuple(training)[:4]))
        refits = refitted_scores(system[np.ix_(patterns, patterns)], part)
        assert_allclose(left_out.scores[own], refits[-len(own) :], atol=1e-4)


@each_recipe
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-9)])
def test_scores_are_the_oracles(recipe, dtype, tolerance, simd_level, rng, monkeypatch):
    monkeypatch.setattr(experts, "_CELL_ROWS", 20)
    training, parameters, vector = problem(recipe, rng, 70)
    solved, _ = experts.solve_experts(parameters.setting(vector), training, 37)
    solved = replace(solved, votes=solved.votes.astype(dtype))
    queries = rng.permuted(training.positions, axis=0)[:40]
    found = solved.packed(training.positions).score(queries, 2)[:, :-1]
    expected = [reference.expert_scores(q, training.positions, solved) for q in queries.tolist()]
    assert_allclose(found, expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("n_rows", [300, 2100])
def test_a_fitted_model_is_within_its_promise_of_the_oracle(n_rows, noise, rng):
    X = rng.normal(size=(n_rows, 3))
    y = np.sin(X[:, 0]) * X[:, 1] + noise * rng.normal(size=n_rows)
    for model in (AutoRegressor().fit(X, y), AutoClassifier().fit(X, y > 0)):
        queries, errors = rng.permuted(model.patterns_, axis=0)[:4], 0
        for member in model.networks_[0].members:
            expected = [
                reference.expert_scores(q, model.patterns_, member) for q in queries.tolist()
            ]
            found = experts.PackedExperts(member, model.patterns_).score(queries, 2)
            errors += abs(found[:, :-1] - expected)
        assert errors.max() < 1e-4


def test_a_query_far_from_the_patterns_keeps_the_promise_too(simd_level, rng):
    positions, queries = rng.uniform(0, 0.01, (300, 1)), np.geomspace(0.01, 1, 30)[:, None]
    geometry = Geometry(np.array([[0.0, 4]]), ("matern",), np.full(1, 100.0), np.ones((1, 1)), None)
    no_tree, everyone = (np.empty((0, 1)), np.empty(0)), np.arange(300, dtype=np.uint32)[None]
    member = experts.Experts(geometry, *no_tree, everyone, np.float32(rng.normal(0, 5, (300, 1))))
    expected = [reference.expert_scores(q, positions, member) for q in queries.tolist()]
    found = experts.PackedExperts(member, positions).score(queries, 1)
    in_float32 = member.packed(positions).score(queries, 1)
    assert abs(found[:, :-1] - expected).max() < 1e-4 < abs(in_float32[:, :-1] - expected).max()
    assert_allclose(found[:, -1], in_float32[:, -1], rtol=1e-5)


def test_a_smooth_kernel_keeps_the_digits_of_near_rows_in_float32(simd_level):
    positions = np.r_[0, np.geomspace(1e-4, 1, 200)][:, None]
    geometry = Geometry(np.array([[0.0, 4]]), ("matern",), np.ones(1), np.ones((1, 1)), None)
    no_tree, first = (np.empty((0, 1)), np.empty(0)), np.zeros((1, 1), np.uint32)
    expert = experts.Experts(geometry, *no_tree, first, np.ones((1, 1), np.float32))
    falls = 1 - expert.packed(positions).score(positions, 1)[:, -1]
    expected = [1 - reference.learned_kernel([4 * x], [0], geometry) for x in positions[:, 0]]
    assert_allclose(falls, expected, rtol=1e-6, atol=1e-15)


@pytest.mark.parametrize(
    ("jitter", "shared_values", "grouped", "expected"),
    [(0, True, True, 4), (0, False, True, 1), (100, True, True, 1), (0, True, False, 1)],
)
def test_only_rows_that_repeat_a_case_count_as_one(jitter, shared_values, grouped, expected, rng):
    groups = np.arange(800) // 4
    positions = rng.normal(size=(800, 3))[groups] + jitter * rng.normal(size=(800, 3))
    values = rng.normal(size=(800, 1))[groups if shared_values else slice(None)]
    training = Training(positions, values, np.ones(800), groups, grouped)
    assert training.repeats == pytest.approx(expected, abs=0.05)


def test_curves_are_broken_lines_with_a_place_for_gaps(rng):
    knots, heights, cells = (
        np.array([-1.0, 0, 2, 5]),
        np.array([3.0, 1, 2, 7]),
        3 * rng.normal(size=50),
    )
    curves = CurveSet(np.array([1, 1]), np.array([3, 1]), knots, heights, np.array([np.nan, 9]))
    expected = [[reference.broken_line(cell, knots[:3], heights[:3]), 7] for cell in cells]
    assert_allclose(curves.apply(np.c_[-cells, cells], 1), expected)
    assert_array_equal(curves.apply(np.array([[0, np.nan]]), 1), [[np.nan, 9]])
    with pytest.raises(ValueError, match="ascending"):
        CurveSet(np.array([0]), np.array([4]), heights, knots, np.zeros(1))


def test_no_row_has_its_own_group_in_its_level_mean(rng):
    codes, groups, values = rng.integers(0, 20, 600), np.arange(600) // 3, rng.normal(size=(600, 1))
    values[:, 0] += 5 * np.sin(codes)

    def held_out(values):
        return next(level_means(codes, 20, Targets(values, np.ones(600), groups)))[1]

    changed = values + (groups == 7)[:, None]
    moved = abs(held_out(changed) - held_out(values))
    assert moved[groups == 7].max() < 1e-3 < moved.max()


def test_the_trend_finds_a_polynomial(rng):
    rows = rng.normal(size=(20_000, 3)) * [1, 2, 0.7] + 0.5
    values = np.c_[1 + rows[:, 0] * rows[:, 2], rows[:, 1] ** 2 - rows[:, 0]]
    trend = fit_trend(rows, values, np.ones(len(rows)))
    assert_allclose(trend.packed(3).evaluate(rows[:50], 1), values[:50], atol=0.1)
