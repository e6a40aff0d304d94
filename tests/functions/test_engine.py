"""The reductions behind the estimators, on sets large enough for tiles to be skipped."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy.special import logsumexp

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.functions.checks import KERNELS
from tests import reference
from tests.problems import TOLERANCE, problems

ANY_SIZE = problems(sizes=(1, 7, 70, 1100, 2500))
few = settings(max_examples=12)


def packed(problem, **parts):
    classes, codes = np.unique(problem.labels, return_inverse=True)
    patterns, queries = (a.astype(problem.dtype) for a in (problem.patterns, problem.queries))
    parts |= {"classes": codes, "n_classes": len(classes), "weights": problem.weights}
    return PatternSet(patterns, problem.sigma, problem.kernel, **parts), queries, len(classes)


@few
@given(problems(sizes=(1100, 2500)), st.booleans())
def test_skipping_keeps_the_promised_accuracy(simd_level, problem, grouped):
    groups = np.arange(len(problem.labels)) % 3
    patterns, queries, n_classes = packed(problem, groups=groups)
    left_out = np.ones(len(queries), np.intp) if grouped else None
    if grouped:
        weights = 1.0 if problem.weights is None else problem.weights
        problem = replace(problem, weights=weights * (groups != 1))
    logs, tolerance = problem.expected(reference.class_log_sums), TOLERANCE[problem.dtype]
    close = {"rtol": tolerance, "atol": tolerance}
    assert_allclose(patterns.log_sums(queries, 2, left_out), logs, **close)
    assert_allclose(patterns.log_total(queries, 2, left_out)[:, 0], logsumexp(logs, 1), **close)

    expected, allowed, equal = (
        problem.expected(reference.proba),
        problem.allowed(),
        np.ones(n_classes),
    )
    assert_array_less(abs(patterns.proba(queries, equal, 2, left_out) - expected) / allowed, 1)
    found = np.exp(patterns.log_proba(queries, equal, 2, left_out))
    assert_array_less(abs(found - expected) / allowed, 1)


def test_a_favoured_class_is_not_skipped(rng):
    X = np.r_[rng.uniform(0, 100, (2000, 1)), [[110.0]]]
    classes = np.r_[np.zeros(2000, np.intp), 1]
    patterns = PatternSet(X, np.ones(1), classes=classes, n_classes=2)
    assert patterns.proba(np.array([[100.0]]), np.array([1e-60, 1]), 1)[0, 1] > 0.99


@few
@given(ANY_SIZE)
def test_value_means_match_the_oracle(simd_level, problem):
    values = np.sin(np.arange(2 * len(problem.labels))).reshape(-1, 2) / 2
    patterns, queries, _ = packed(problem, values=values)
    expected = np.transpose([problem.expected(reference.grnn, target) for target in values.T])
    assert_array_less(abs(patterns.value_means(queries, 2) - expected) / problem.allowed(), 1)


@pytest.mark.parametrize("n_targets", [4, 11, 200])
def test_each_of_many_targets_has_its_own_mean(simd_level, rng, n_targets):
    X, values = rng.normal(size=(1500, 3)), rng.normal(size=(1500, n_targets))
    means = PatternSet(X, np.ones(3), values=values).value_means(X[:9], 2)
    alone = [PatternSet(X, np.ones(3), values=v[:, None]).value_means(X[:9], 2) for v in values.T]
    assert_allclose(means, np.hstack(alone), rtol=0, atol=1e-13)


@few
@given(ANY_SIZE, st.integers(1, 9))
def test_the_heaviest_patterns_have_the_largest_terms(simd_level, problem, k):
    patterns, queries, n_classes = packed(problem)
    rows, shares = patterns.heaviest(queries, k, np.ones(n_classes), 2)
    logs = problem.expected(lambda q, p, _, *rest: reference.log_terms(q, p, *rest))
    logs = np.pad(logs, [(0, 0), (0, k)], constant_values=-np.inf)
    tolerance = 10 * TOLERANCE[problem.dtype]
    largest = -np.sort(-logs, axis=1)[:, :k]
    assert_allclose(np.take_along_axis(logs, rows, 1), largest, rtol=tolerance, atol=tolerance)
    expected = -np.sort(-np.pad(problem.expected(reference.shares), [(0, 0), (0, k)]))[:, :k]
    assert_array_less(abs(shares - expected) / problem.allowed(), 1)


@few
@given(ANY_SIZE)
def test_a_sweep_equals_separate_sums(simd_level, problem):
    patterns, queries, _ = packed(problem)
    multipliers, tolerance = np.array([0.1, 1, 30]), TOLERANCE[problem.dtype]
    separate = [replace(problem, sigma=problem.sigma * m) for m in multipliers]
    expected = np.hstack([each.expected(reference.class_log_sums) for each in separate])
    assert_allclose(patterns.sweep(queries, multipliers, 2), expected, tolerance, tolerance)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("regression", [False, True])
def test_the_width_gradient_equals_a_numerical_one(simd_level, rng, kernel, regression):
    X, groups, widths = rng.normal(size=(1300, 4)), np.arange(1300) // 2, np.r_[0.1, 0.3, np.inf, 2]
    X[2] = X[0]
    queries, slopes = X[:20].copy(), rng.normal(size=(20, 3))
    queries[5, 1] = np.nan
    parts = {"weights": rng.uniform(0, 3, 1300), "groups": groups}
    if regression:
        parts["values"] = rng.normal(size=(1300, 3))
    else:
        parts |= {"classes": rng.integers(0, 3, 1300), "n_classes": 3}

    def output(log_step):
        patterns = PatternSet(X, widths * np.exp(log_step), kernel, **parts)
        if regression:
            return (slopes * patterns.value_means(queries, 1, groups[:20])).sum(1)
        return (slopes * patterns.proba(queries, np.ones(3), 1, groups[:20])).sum(1)

    numerical = np.transpose([(output(step) - output(-step)) / 2e-4 for step in 1e-4 * np.eye(4)])
    found = PatternSet(X, widths, kernel, **parts).width_gradient(queries, slopes, 1, groups[:20])
    assert_allclose(found, numerical, atol=1e-5)


@pytest.mark.parametrize("n_queries", [1, 50, 700])
@pytest.mark.parametrize("sigma", [0.05, 5.0])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_threads_change_no_bit_and_the_batch_only_rounding(rng, n_queries, sigma, dtype):
    X, queries = rng.normal(size=(90_000, 3)), rng.normal(size=(n_queries, 3)).astype(dtype)
    patterns = PatternSet(X, np.full(3, sigma), classes=rng.integers(0, 3, len(X)), n_classes=3)
    alone = patterns.proba(queries, np.ones(3), 1)
    for threads in (2, 5):
        assert_array_equal(patterns.proba(queries, np.ones(3), threads), alone)
    last = patterns.proba(queries[-1:], np.ones(3), 2)
    assert_allclose(last, alone[-1:], rtol=0, atol=100 * np.finfo(dtype).eps)


@few
@given(ANY_SIZE, st.lists(st.sampled_from([0, 1e-9, 0.3, 1]), min_size=8, max_size=8))
def test_winners_are_those_of_the_probabilities(simd_level, problem, priors):
    patterns, queries, n_classes = packed(problem)
    for factors in (np.ones(n_classes), np.resize(priors, n_classes) + np.eye(n_classes)[-1] / 2):
        if problem.weights is not None and not problem.weights.all():
            factors += 1e-3
        expected = patterns.proba(queries, factors, 2).argmax(axis=1)
        assert_array_equal(patterns.winners(queries, factors, 2)[:, 0], expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("sigma", "origin"), [(0.02, 0), (0.3, 1e4), (30.0, 0)])
def test_winners_are_exact_on_either_side_of_a_boundary(rng, kernel, sigma, origin, dtype):
    # The classes mirror each other in the first column, so the boundary is known.
    half = rng.normal(size=(1500, 3))
    X = np.r_[half, half * [-1, 1, 1]] + origin
    classes = np.repeat([0, 1], len(half))
    patterns = PatternSet(X, np.full(3, sigma), kernel, classes=classes, n_classes=2)
    queries = rng.normal(size=(600, 3))
    queries[:, 0] *= sigma * 10.0 ** rng.uniform(-14, 0, len(queries))
    queries[::9, 2] = np.nan
    for rows in ((queries + origin).astype(dtype), (queries[:40] + origin).astype(dtype)):
        expected = patterns.proba(rows, np.ones(2), 2).argmax(axis=1)
        assert_array_equal(patterns.winners(rows, np.ones(2), 2)[:, 0], expected)


def test_many_distant_patterns_outvote_one_near_one():
    crowd = np.linspace(2.7, 2.71, 3000)
    X = np.r_[0, crowd, np.linspace(100, 900, 3000)][:, None]
    patterns = PatternSet(X, np.ones(1), classes=np.r_[0, [1] * 6000], n_classes=2)
    winners = patterns.winners(np.array([[-0.5], [0.0]]), np.ones(2), 1)
    assert winners[:, 0].tolist() == [0, 1]
