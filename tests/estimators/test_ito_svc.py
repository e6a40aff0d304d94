import pickle
import time
import tracemalloc
from fractions import Fraction
from threading import Event

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from pnn_fast import ItoSVC
from pnn_fast.estimators.ito_svc import train as train_svm
from pnn_fast.estimators.solver import expansion, one_vs_rest, ridge
from pnn_fast.estimators.solver.one_vs_rest import OneVsRest
from pnn_fast.estimators.solver.selection import make_folds
from pnn_fast.estimators.solver.workers import checkpoint, in_parallel
from pnn_fast.functions.ito import count_terms


def terms(X, degree=2):
    return PolynomialFeatures(degree).fit_transform(X)


def full_coef(model):
    return np.c_[model.intercept_, model.coef_]


def signs_of(y):
    signs = np.where(y == np.unique(y)[:, None], 1, -1)
    return signs[1:] if len(signs) == 2 else signs


def objectives(coef, X, y, costs, degree=2):
    slack = np.maximum(1 - signs_of(y) * (coef @ terms(X, degree).T), 0)
    return (coef**2).sum(axis=1) / 2 + (costs * slack**2).sum(axis=1)


def liblinear(X, y, degree=2, sample_weight=None, **params):
    model = LinearSVC(dual=False, tol=1e-10, max_iter=100_000, **params)
    return model.fit(terms(X, degree)[:, 1:], y, sample_weight)


def blobs(rng, n_rows, n_columns, n_classes, shift=1.0):
    y = np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, n_columns)) + shift * rng.normal(size=(n_classes, n_columns))[
        y
    ], y


@parametrize_with_checks([ItoSVC(), ItoSVC(C=1.0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.integers(4, 120),
    n_columns=st.integers(1, 9),
    n_classes=st.integers(2, 4),
    degree=st.integers(1, 3),
    C=st.sampled_from([1e-3, 0.1, 1.0, 10.0]),
    weighted=st.booleans(),
)
def test_the_optimum_is_liblinears(seed, n_rows, n_columns, n_classes, degree, C, weighted):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng, n_rows, n_columns, n_classes)
    weights = rng.uniform(0.1, 3, n_rows) if weighted else np.ones(n_rows)
    ours = ItoSVC(degree, C=C).fit(X, y, weights)
    theirs = liblinear(X, y, degree, weights, C=C)
    np.testing.assert_allclose(
        *(objectives(full_coef(model), X, y, C * weights, degree) for model in (ours, theirs)),
        rtol=1e-5,
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0, 1: 0.2}])
def test_class_weights_mean_what_they_do_in_linear_svc(rng, n_classes, class_weight):
    X, y = blobs(rng, 150, 3, n_classes)
    y[:60] = 0
    weights = rng.integers(0, 3, len(y))
    ours = ItoSVC(C=1, class_weight=class_weight, tol=1e-12).fit(X, y, weights)
    theirs = liblinear(X, y, sample_weight=weights, class_weight=class_weight)
    np.testing.assert_allclose(full_coef(ours), full_coef(theirs), atol=1e-5)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_shortcuts_equal_the_expansion(rng, degree):
    left, right, weights = rng.normal(size=(5, 3)), rng.normal(size=(4, 3)), rng.normal(size=(2, 5))
    a, b = terms(left, degree), terms(right, degree)
    np.testing.assert_allclose(expansion.inner_products(left, right, degree), a @ b.T)
    np.testing.assert_allclose(expansion.squared_norms(left, degree), (a**2).sum(axis=1))
    np.testing.assert_allclose(expansion.combination(weights, left, degree), weights @ a)


@pytest.mark.parametrize(
    ("shape", "degree", "by_support"),
    [
        ((200, 3), 1, False),
        ((200, 3), 3, False),
        ((30, 12), 2, False),
        ((8, 200), 2, True),
        ((9, 30), 3, True),
    ],
)
def test_scores_are_the_polynomial_in_either_form(rng, shape, degree, by_support):
    X, y = blobs(rng, *shape, 3)
    model = pickle.loads(pickle.dumps(ItoSVC(degree, C=1).fit(X, y)))
    assert (model.support_vectors_ is not None) == by_support
    queries = rng.normal(size=(7, shape[1]))
    expected = terms(queries, degree) @ full_coef(model).T
    np.testing.assert_allclose(model.decision_function(queries), expected, atol=1e-9)
    single = model.decision_function(queries.astype(np.float32))
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, expected, atol=1e-3)


def exact_ridge(features, targets):
    """The ridge fit at C=1 in rational arithmetic, by Gauss-Jordan elimination."""
    table = np.vectorize(Fraction)(np.c_[features, targets])
    system = table[:, :-1].T @ table
    for i in range(len(system)):
        system[i, i] += Fraction(1, 2)
    for i in range(len(system)):
        system[i] /= system[i, i]
        others = np.arange(len(system)) != i
        system[others] -= np.outer(system[others, i], system[i])
    return system[:, -1].astype(float)


@pytest.mark.parametrize("n_rows", [8, 60])
def test_columns_of_very_different_size_still_reach_the_optimum(rng, n_rows):
    X, y = blobs(rng, n_rows, 3, 2, shift=0.3)
    X = X * [1e4, 1, 0.1] + [1e5, 0, 0]
    (coef,) = full_coef(ItoSVC(C=1).fit(X, y))
    (signs,) = signs_of(y)
    inside = signs * (terms(X) @ coef) < 1 + 1e-9
    optimum = exact_ridge(terms(X)[inside], signs[inside].astype(float))
    np.testing.assert_allclose(terms(X) @ coef, terms(X) @ optimum, atol=1e-5)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_unscaled_real_data_converges(load):
    X, y = load(return_X_y=True)
    assert ItoSVC(C=1).fit(X, y).score(X, y) == 1


def test_copied_rows_with_opposite_labels_cancel(rng):
    X = np.repeat(rng.normal(size=(5, 20)), 2, axis=0)
    scores = ItoSVC(C=100).fit(X, np.arange(10) % 2).decision_function(X)
    np.testing.assert_allclose(scores, 0, atol=1e-8)


def test_threads_do_not_change_the_fit(rng):
    X, y = blobs(rng, 3000, 12, 3)
    one, two = (ItoSVC(n_threads=n).fit(X, y) for n in (1, 2))
    np.testing.assert_allclose(full_coef(one), full_coef(two), atol=1e-7)


@pytest.mark.parametrize("shape", [(40, 2000), (60_000, 20)])
def test_the_expansion_is_never_held(rng, shape):
    X, y = blobs(rng, *shape, 2)
    tracemalloc.start()
    ItoSVC(C=1).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) * count_terms(shape[1], 2) / 2


def test_auto_c_is_low_for_noise_and_high_for_a_clean_rule(rng):
    X = rng.normal(size=(300, 4))
    noise, rule = rng.integers(0, 2, 300), X[:, 0] * X[:, 1] > 0.2
    assert ItoSVC().fit(X, noise).C_ < 0.1 < ItoSVC().fit(X, rule).C_


def test_auto_c_ends_where_that_c_would(rng):
    X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    tuned = ItoSVC(tol=1e-12).fit(X, y)
    np.testing.assert_allclose(full_coef(tuned), full_coef(liblinear(X, y, C=tuned.C_)), atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 12), (90, 3)])
def test_held_out_scores_are_those_of_real_refits_without_the_group(rng, shape):
    X, y = blobs(rng, *shape, 3)
    groups = np.arange(len(y)) // 4
    held_out = train_svm(ItoSVC(C=1, tol=1e-12), X, y, None, groups, hold_out=True)
    folds = make_folds(X, y, groups, np.random.RandomState(0))
    assert not any(np.isin(groups[test], groups[train]).any() for train, test in folds)
    refits = [
        liblinear(X[train], y[train]).decision_function(terms(X[test])[:, 1:])
        for train, test in folds
    ]
    np.testing.assert_allclose(held_out.scores, np.vstack(refits), atol=1e-4)


def test_too_few_steps_warn(rng):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        ItoSVC(C=1, max_iter=1).fit(*blobs(rng, 200, 3, 2))


def test_a_fit_lost_to_rounding_warns(rng, monkeypatch):
    monkeypatch.setattr(one_vs_rest, "_MAX_QR_CELLS", 0)
    X, y = blobs(rng, 30, 10, 2)
    X[:, 0] *= 1e9
    with pytest.warns(ConvergenceWarning, match="Scale the columns"):
        ItoSVC(C=1).fit(X, y)


def test_a_fit_too_large_for_memory_is_refused(rng):
    with pytest.raises(ValueError, match=r"needs .* GB.*lower degree"):
        ItoSVC(degree=10).fit(*blobs(rng, 300_000, 12, 2))


@pytest.mark.parametrize(
    "params",
    [
        {"degree": 0},
        {"degree": 2.5},
        {"degree": 10**9},
        {"C": 0},
        {"C": np.nan},
        {"C": "best"},
        {"tol": -1},
        {"max_iter": 0},
        {"n_threads": 0},
        {"class_weight": {0: -1}},
        {"class_weight": "equal"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(rng, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        ItoSVC(**params).fit(*blobs(rng, 10, 2, 2))


def test_values_whose_powers_overflow_are_refused(rng):
    X, y = blobs(rng, 10, 2, 2)
    with pytest.raises(ValueError, match="scale the columns"):
        ItoSVC().fit(X * 1e200, y)


def test_a_large_system_is_factorised_in_steps_to_the_same_answer(rng, monkeypatch):
    X, y = blobs(rng, 400, 17, 3)
    expected = full_coef(ItoSVC(C=0.01, tol=1e-12).fit(X, y))
    monkeypatch.setattr(ridge, "_STEP_PRODUCTS", 1000)
    monkeypatch.setattr(ridge, "_LEAST_BLOCK", 50)
    np.testing.assert_allclose(full_coef(ItoSVC(C=0.01, tol=1e-12).fit(X, y)), expected, atol=1e-9)


@pytest.mark.parametrize("n_rows", [60, 300])
def test_badly_scaled_rows_are_factorised_in_steps_to_the_same_answer(n_rows, rng, monkeypatch):
    X, y = rng.normal(size=(n_rows, 12)) * np.logspace(0, 4, 12), np.arange(n_rows) % 2
    expected = ItoSVC(C=1, tol=1e-12).fit(X, y).decision_function(X)
    heights, folded = [], ridge._folded
    monkeypatch.setattr(ridge, "_folded", lambda r, x: heights.append(len(x)) or folded(r, x))
    monkeypatch.setattr(ridge, "_STEP_PRODUCTS", 1000)
    monkeypatch.setattr(ridge, "_LEAST_BLOCK", 20)
    found = ItoSVC(C=1, tol=1e-12).fit(X, y).decision_function(X)
    assert max(heights) == 10
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_workers_stop_at_a_checkpoint_once_the_caller_has_left():
    started, steps = Event(), []

    def job(number):
        if number == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        while len(steps) < 10_000:
            checkpoint()
            steps.append(time.sleep(0.001))

    with pytest.raises(KeyboardInterrupt):
        in_parallel(job, 2, workers=2)
    assert len(steps) < 10_000


def test_a_few_of_many_classes_choose_C_whatever_their_names(rng, monkeypatch):
    X, y = blobs(rng, 240, 3, 12)
    solved, solve = [], OneVsRest.solve
    monkeypatch.setattr(
        OneVsRest, "solve", lambda *given: solved.append(list(given[3][0])) or solve(*given)
    )
    ItoSVC().fit(X, y)
    *searches, final = solved
    assert (len(searches[0]), len(final)) == (5, 12)
    solved.clear()
    ItoSVC().fit(X, 11 - y)
    assert solved[0] == [11 - svm for svm in searches[0]]


def test_every_one_of_many_classes_has_held_out_scores(rng):
    X, y = blobs(rng, 900, 2, 8)
    held_out = train_svm(svm := ItoSVC(tol=1e-12), X, y, None, None, hold_out=True)
    (train, test), *_ = make_folds(X, y, None, np.random.RandomState(0))
    refit = liblinear(X[train], y[train], C=svm.C_).decision_function(terms(X[test])[:, 1:])
    np.testing.assert_allclose(held_out.scores[: len(test)], refit, atol=1e-3)
