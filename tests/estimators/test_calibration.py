import numpy as np
import pytest
from scipy.special import expit, softmax

from pnn_fast.estimators.calibration import fit_temperature, tempered_proba, top_class


@pytest.mark.parametrize("temperature", [1e-6, 0.5, 3e4])
def test_the_true_temperature_is_found_at_any_scale(rng, temperature):
    logits = 2 * rng.normal(size=(5000, 3))
    classes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * temperature, classes) == pytest.approx(temperature, rel=0.08)


def test_weights_decide_which_rows_count(rng):
    scores = rng.normal(size=4000)
    sharp = np.arange(4000) < 2000
    classes = (rng.random(4000) < expit(scores * np.where(sharp, 8, 1))).astype(int)
    assert fit_temperature(scores, classes, sharp * 1.0) == pytest.approx(0.25, rel=0.2)


def test_flawless_scores_on_few_rows_leave_some_doubt():
    scores = np.array([-1.0, 1.0] * 4)
    proba = tempered_proba(scores, fit_temperature(scores, top_class(scores)))
    np.testing.assert_allclose(proba.max(axis=1), 0.9, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_misleading_scores_keep_their_order_and_claim_nothing(rng, dtype):
    scores = rng.normal(size=(200, 3)).astype(dtype)
    proba = tempered_proba(scores, fit_temperature(scores, scores.argmin(axis=1)))
    assert proba.dtype == dtype
    np.testing.assert_array_equal(proba.argmax(axis=1), top_class(scores))
    np.testing.assert_allclose(proba, 1 / 3, atol=0.01)


def test_huge_scores_do_not_overflow(rng):
    scores = rng.normal(size=(20, 4)) * 10.0 ** rng.integers(-3, 200, (20, 1))
    np.testing.assert_allclose(tempered_proba(scores, 0.3), softmax(scores / 0.3, axis=1))


def test_a_lucky_few_rows_do_not_make_the_probabilities_a_step(rng):
    scores = rng.normal(size=(60, 40))
    classes = (rng.random(scores.shape) < expit(2 * scores)).astype(int)
    assert min(map(fit_temperature, scores, classes)) > 1 / 5  # The true temperature is 1.
