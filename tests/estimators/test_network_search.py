import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.neural_network import MLPClassifier

from pnn_fast import NetworkSearchClassifier
from pnn_fast.estimators.papers.network_search import Network, validation_rows


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_stored_weights_predict_as_the_mlp_did(activation, n_classes, rng):
    X, y = rng.normal(size=(40, 3)), np.arange(40) % n_classes
    mlp = MLPClassifier((5,), activation, solver="lbfgs", max_iter=5, random_state=0).fit(X, y)
    stored = Network(activation, mlp.coefs_, mlp.intercepts_)
    assert_allclose(stored.proba(X), mlp.predict_proba(X), atol=1e-12)


def test_the_best_networks_are_kept_and_averaged():
    X, y = make_moons(400, noise=0.15, random_state=0)
    best, everyone = (NetworkSearchClassifier(12, n_best=n).fit(X[:200], y[:200]) for n in (3, 12))
    assert (np.diff(best.validation_losses_) > 0).all()
    members = [network.proba(X) for network in everyone.networks_]
    assert_allclose(best.predict_proba(X), np.mean(members[:3], axis=0))
    worst = (members[-1].argmax(axis=1) == y)[200:].mean()
    assert best.score(X[200:], y[200:]) > max(0.95, worst + 0.05)


def test_the_seed_decides_the_result_and_the_processes_do_not():
    X, y = make_moons(60, noise=0.2, random_state=0)
    alone, shared, reseeded = (
        NetworkSearchClassifier(4, max_iter=10, **options).fit(X, y).predict_proba(X)
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert_allclose(shared, alone, atol=1e-9)
    assert np.abs(reseeded - alone).max() > 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_every_class_of_two_rows_is_on_both_sides(seed):
    codes = np.repeat(np.arange(4), [50, 5, 2, 1])
    held = validation_rows(codes, np.arange(58), 0.2, np.random.RandomState(seed))
    assert_array_equal(np.bincount(codes[held], minlength=4), [10, 1, 1, 0])


def test_groups_are_held_out_whole(rng):
    groups = np.repeat(np.arange(40), 4)
    X = rng.normal(size=(40, 20))[groups] + 0.01 * rng.normal(size=(160, 20))
    y = rng.permutation(np.arange(40) % 2)[groups]
    search = NetworkSearchClassifier(3, max_iter=20)
    assert search.fit(X, y).validation_losses_[0] < 0.05
    assert search.fit(X, y, groups).validation_losses_[0] > 0.3
