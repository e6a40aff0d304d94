from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy import sparse
from sklearn.datasets import load_breast_cancer

from pnn_fast import class_log_sums, pnn_loo_proba, pnn_proba
from tests import reference
from tests.problems import TOLERANCE, problems

RULES = st.sampled_from(["empirical", "uniform", "given"])


def call(function, problem, **options):
    arrays = (problem.queries, problem.patterns, problem.labels, problem.sigma)
    return function(*arrays, kernel=problem.kernel, sample_weight=problem.weights, **options)


def priors_for(rule, problem):
    """Given priors are uneven, and zero for one class if the first row's class is another."""
    if rule != "given":
        return rule
    classes = np.unique(problem.labels)
    priors = 7.0 ** -np.arange(len(classes))
    priors[-1] *= classes[-1] == problem.labels[0]
    return priors.tolist()


@given(problems(), RULES)
def test_probabilities_match_the_oracle(simd_level, problem, rule):
    priors = priors_for(rule, problem)
    found = call(pnn_proba, problem, priors=priors)
    assert found.dtype == problem.dtype
    assert_array_less(
        abs(found - problem.expected(reference.proba, priors=priors)) / problem.allowed(), 1
    )


@given(problems())
def test_log_sums_match_the_oracle_in_the_tails(simd_level, problem):
    expected, tolerance = problem.expected(reference.class_log_sums), TOLERANCE[problem.dtype]
    assert_allclose(call(class_log_sums, problem), expected, rtol=tolerance, atol=tolerance)


@given(problems(sizes=(2, 7, 33), gaps=False), RULES, st.booleans())
def test_leaving_out_equals_refitting(simd_level, problem, rule, grouped):
    n_rows = len(problem.labels)
    groups = np.arange(n_rows) % 5 if grouped else np.arange(n_rows)
    weights = np.ones(n_rows) if problem.weights is None else problem.weights.copy()
    weights[1], problem.labels[1] = 1.0, problem.labels[0]
    priors = priors_for(rule, problem)
    found = pnn_loo_proba(
        problem.patterns,
        problem.labels,
        problem.sigma,
        groups=groups.astype(str) if grouped else None,
        priors=priors,
        kernel=problem.kernel,
        sample_weight=weights,
    )
    assert found.dtype == problem.dtype
    for row in range(n_rows):
        without = weights * (groups != groups[row])
        refit = replace(problem, queries=problem.patterns[[row]], weights=without)
        error = abs(found[row] - refit.expected(reference.proba, priors=priors))
        assert_array_less(error / refit.allowed(), 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sigma", [1, 1e-8, 1e-100])
def test_tiny_sigma_follows_the_nearest_pattern(dtype, sigma):
    X, y = load_breast_cancer(return_X_y=True)
    queries, patterns = X[400:].astype(dtype), X[:400].astype(dtype)
    found = pnn_proba(queries, patterns, y[:400], sigma)
    nearest = ((queries[:, None] - patterns.astype(float)) ** 2).sum(axis=2).argmin(axis=1)
    assert_array_equal(found.argmax(axis=1), y[nearest])
    assert ((found >= 0) & (found <= 1)).all()
    assert_allclose(found.sum(axis=1), 1, rtol=1e-6)
    assert np.isfinite(class_log_sums(queries, patterns, y[:400], sigma)).all()


def test_classes_come_in_sorted_label_order():
    found = pnn_proba([[0.0]], [[0.0], [9.0], [5.0]], ["pear", "apple", "fig"], 1.0)
    assert found.argsort().tolist() == [[0, 1, 2]]


def test_sparse_input_scores_like_dense(rng):
    X, y = rng.normal(size=(30, 4)).clip(0), np.arange(30) % 3
    assert_array_equal(
        pnn_proba(sparse.csr_array(X), sparse.coo_matrix(X), y, 1), pnn_proba(X, X, y, 1)
    )


GOOD = {"queries": np.zeros((2, 3)), "patterns": np.eye(3), "labels": [0, 1, 1], "sigma": 1.0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"queries": np.zeros(3)}, r"queries must be 2-D.*\(3,\)"),
        ({"queries": np.zeros((0, 3))}, r"queries must be 2-D.*\(0, 3\)"),
        ({"queries": np.zeros((2, 4))}, "queries has 4 columns but patterns has 3"),
        ({"queries": [[0, 0, 0], [0, 0, np.inf]]}, "infinity in queries, in column 2 of row 1"),
        ({"queries": [["a", "b", "c"]]}, "queries must hold real numbers"),
        ({"queries": np.zeros((2, 3), complex)}, "queries must hold real numbers"),
        ({"queries": sparse.csr_array((10**6, 10**6))}, "queries is sparse.*limit"),
        ({"queries": np.full((1, 3), 1e200)}, "overflows float64"),
        ({"patterns": np.diag([1, np.nan, 1])}, "NaN in patterns, in column 1"),
        ({"labels": [0, 1]}, r"labels has shape \(2,\)"),
        ({"labels": [0, 1, np.nan]}, "labels has missing values"),
        ({"labels": ["a", None, "b"]}, "labels must be of one type"),
        ({"sigma": 0}, "sigma must be greater than zero, got 0"),
        ({"sigma": [1, -2, 1]}, "sigma must be greater than zero, got -2"),
        ({"sigma": np.nan}, "sigma must be greater than zero, got nan"),
        ({"sigma": [1, 2]}, "sigma has 2 values but the data has 3 columns"),
        ({"sigma": "auto"}, "sigma must hold real numbers"),
        ({"sigma": 1e-320}, "overflows float64"),
        ({"kernel": "cosine"}, 'kernel must be "gaussian".*cosine'),
        ({"kernel": None}, "kernel"),
        ({"priors": "equal"}, "priors must be.*equal"),
        ({"priors": [1, 1, 1]}, "there are 2 classes"),
        ({"priors": [0, 0]}, "priors must be above zero"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight must be finite and not negative, got -1"),
        ({"sample_weight": [0, 0, 0]}, "sample_weight is zero in every row"),
        ({"n_threads": 0}, "n_threads must be a positive integer"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pnn_proba(**GOOD | change)


def test_leaving_out_the_only_group_is_refused():
    with pytest.raises(ValueError, match="no patterns to vote"):
        pnn_loo_proba(np.eye(3), [0, 1, 1], 1.0, groups=[7, 7, 7])
