"""Far values that matter are kept apart, and a stray one does no harm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score, r2_score

from pnn_fast import GRNNRegressor, PNNSVMClassifier, make_scheme
from pnn_fast.estimators.tails import Tails


def heats(rng, n_rows):
    """Room temperatures, with 15% from a furnace, beside columns of noise."""
    furnace = rng.random(n_rows) < 0.15
    heat = np.where(furnace, rng.uniform(500, 1500, n_rows), rng.normal(20, 3, n_rows))
    return np.c_[heat, rng.normal(size=(n_rows, 2))]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("scheme", ["extended-pnn-ito-svm", "svm-rbf"])
def test_far_values_that_matter_are_kept(scheme, sign, rng):
    X, queries = heats(rng, 600), heats(rng, 2000)
    predicted = make_scheme(scheme).fit(sign * X, X[:, 0] > 1000).predict(sign * queries)
    assert balanced_accuracy_score(queries[:, 0] > 1000, predicted) > 0.93


def test_two_far_settings_stay_apart_beside_a_code_for_a_gap(rng):
    X = rng.normal(20, 3, (400, 2))
    X[:30, 0], X[30:60, 0], X[60:70, 0] = 600, 1400, 99999
    model = PNNSVMClassifier().fit(X, X[:, 0] == 1400)
    assert model.predict([[600, 20], [1400, 20], [20, 20]]).tolist() == [False, True, False]


@pytest.mark.parametrize("far", [[1e5], [-1e5, 50, 900, 1e300], [99999] * 40])
def test_a_few_far_values_or_a_repeated_code_are_clipped(far, rng):
    standard = np.r_[rng.normal(size=200), far, np.nan][:, None]
    assert_array_equal(Tails.of(standard).drawn_in(standard), standard.clip(-6, 6))


def test_far_values_keep_their_order_within_a_short_stretch_and_can_be_read_back(rng):
    standard = np.sort(rng.standard_cauchy((3000, 2)), axis=0)
    tails = Tails.of(standard)
    drawn_in = tails.drawn_in(standard)
    assert (np.diff(drawn_in, axis=0) >= 0).all()
    assert 9 < np.abs(tails.drawn_in(standard * 1e6)).max() <= 10
    kept = ~np.isnan(restored := tails.let_out(drawn_in))
    assert kept.mean() > 0.99
    assert_allclose(restored[kept], standard[kept])


def test_the_engine_draws_far_values_in_as_the_fit_did(rng):
    X = rng.standard_cauchy((600, 3))
    X[:, 2] = rng.normal(size=600)
    model = PNNSVMClassifier().fit(X, X[:, 0] > X[:, 1])
    queries = np.r_[X, X * 30, X * 1e9]
    queries[::7, 1] = np.nan
    scaled = model.tails_.drawn_in(model.scaling_.standardised(queries, np.inf))
    expected = model.svm_.decision_function(model.pnn_.transform(scaled))
    assert len(model.tails_.knots) > 20
    assert_allclose(model.decision_function(queries), expected, atol=1e-7)


@pytest.mark.parametrize("sign", [1, -1])
def test_large_targets_count_in_tuning(sign, rng):
    wholesale, size, others = rng.random(2000) < 0.2, rng.random(2000), rng.normal(size=(2000, 5))
    X = np.c_[wholesale, size, others]
    y = sign * np.where(wholesale, 2000 + 8000 * size, 50 + 10 * others[:, 0])
    later = wholesale & (np.arange(2000) >= 700)
    assert r2_score(y[later], GRNNRegressor().fit(X[:700], y[:700]).predict(X[later])) > 0.9


def test_a_lone_far_target_does_not_decide_the_widths(rng):
    X = rng.normal(size=(400, 3))
    y = np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=400)
    clean = GRNNRegressor().fit(X, y).sigma_[0]
    y[5] = 99999
    assert GRNNRegressor().fit(X, y).sigma_[0] < 2 * clean
