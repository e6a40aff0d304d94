import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from pnn_fast import BackpropClassifier
from pnn_fast.estimators.papers.backprop import error_and_slopes

X, y = scale(load_iris().data), load_iris().target
TARGETS = np.eye(3)[y]


def flat(layers):
    return np.concatenate([weights.ravel() for weights in layers])


def test_the_gradient_equals_a_numerical_one(rng):
    def layers(weights):
        return [weights[:30].reshape(5, 6), weights[30:].reshape(7, 3)]

    start = rng.normal(size=51)
    numerical = approx_fprime(start, lambda at: error_and_slopes(layers(at), X, TARGETS)[0])
    assert_allclose(flat(error_and_slopes(layers(start), X, TARGETS)[1]), numerical, atol=1e-7)


def test_the_exponential_signal_replaces_the_error():
    # With no weights every output is 1/2 and has slope 1/4, so the errors are 1/2, -1/2 and 0.
    layers = [np.zeros((2, 1)), np.zeros((2, 3))]
    _, slopes = error_and_slopes(layers, np.ones((1, 1)), np.array([[1, 0, 0.5]]), "exponential")
    sent = np.array([1 + np.exp(0.25), -1 - np.exp(0.25), 2])
    assert_allclose(slopes[1][-1], -sent / 4)


def test_momentum_adds_a_share_of_the_previous_step():
    fixed = BackpropClassifier(adaptive=False, learning_rate=0.1, momentum=0.5)
    first, second, third = (fixed.set_params(max_iter=n).fit(X, y).layers_ for n in (1, 2, 3))
    gradient = flat(error_and_slopes(second, X, TARGETS)[1])
    expected = -0.1 * gradient + 0.5 * (flat(second) - flat(first))
    assert_allclose(flat(third) - flat(second), expected, atol=1e-14)


def test_the_batch_rate_follows_the_error():
    model = BackpropClassifier().fit(X, y)
    change = model.loss_curve_[1:-1] / model.loss_curve_[:-2]
    expected = np.select([change < 1, change > 1.04], [1.05, 0.7], 1.0)
    assert set(expected) == {1.05, 0.7, 1.0}
    assert_allclose(model.learning_rates_[2:] / model.learning_rates_[1:-1], expected)


def test_the_online_rate_adds_the_previous_error():
    # On one row, the error that a step meets is the error after the pass before it.
    model = BackpropClassifier(mode="online", rate_per_error=2, max_iter=6, tol=0).fit(X[:1], y[:1])
    assert model.learning_rates_[0] == 0.2
    assert_allclose(model.learning_rates_[2:], 0.2 + 2 * model.loss_curve_[:-2])


def test_the_best_weights_are_kept():
    model = BackpropClassifier(rate_growth=1.2)
    curve = model.fit(X, y).loss_curve_
    assert curve.min() < curve[-1]
    assert error_and_slopes(model.layers_, X, TARGETS)[0] == curve.min()


@pytest.mark.parametrize(("mode", "passes"), [("batch", 200), ("online", 10)])
def test_both_modes_learn(mode, passes):
    assert BackpropClassifier(mode=mode, max_iter=passes).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    "bad", [{"error_signal": "exp"}, {"mode": "mini"}, {"momentum": 1}, {"learning_rate": np.nan}]
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        BackpropClassifier(**bad).fit(X, y)
