import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from pnn_fast.workflow.evaluation.metrics import (
    Bootstrap,
    ClassScorer,
    NumberScorer,
    plain_scores,
    share_of,
)

BALANCED = "balanced_accuracy"


def resampled(truth, units=None, **predictions):
    units = np.arange(len(truth)) if units is None else units
    return Bootstrap(ClassScorer(truth.max() + 1), truth, predictions, units)


def right_at(rate, truth, rng):
    return np.where(rng.random(len(truth)) < rate, truth, 1 - truth)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("positive", [None, 1])
def test_class_metrics_are_those_of_scikit_learn(rng, positive):
    # Class 0 is never predicted, 3 is never true, and 4 is neither.
    truth, predicted = rng.integers(3, size=80), rng.integers(1, 4, size=80)
    labels = None if positive is None else [positive]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average="macro", zero_division=0
    )
    assert plain_scores(ClassScorer(5, positive), truth, predicted) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            BALANCED: metrics.balanced_accuracy_score(truth, predicted),
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }
    )


def test_number_metrics_are_those_of_scikit_learn_even_far_from_zero(rng):
    truth = 1e9 + rng.normal(size=50)
    predicted = truth + rng.normal(0, 0.5, size=50)
    assert plain_scores(NumberScorer(), truth, predicted) == pytest.approx(
        {
            "r2": metrics.r2_score(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
        }
    )


def test_a_share_of_independent_rows_has_wilsons_interval():
    found = share_of(np.arange(40) < 9, np.arange(40))
    expected = binomtest(9, 40).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


def test_a_perfect_score_is_not_certain():
    truth = np.arange(30) % 2
    assert resampled(truth, a=truth).estimates("a")["accuracy"].low < 0.9


def test_copies_within_a_group_do_not_narrow_the_intervals(rng):
    truth = np.arange(40) % 2
    predicted, units = right_at(0.7, truth, rng), np.arange(40).repeat(10)
    once = resampled(truth, a=predicted).estimates("a")["accuracy"]
    copied = resampled(truth[units], units, a=predicted[units]).estimates("a")["accuracy"]
    for found in (copied, share_of((truth == predicted)[units], units)):
        assert (found.low, found.high) == pytest.approx((once.low, once.high), abs=0.04)


def test_only_a_clear_lead_beats_another_scheme(rng):
    truth = np.arange(200) % 2
    best = right_at(0.9, truth, rng)
    close = np.where(np.arange(200) < 2, 1 - truth, best)
    found = resampled(truth, best=best, close=close, poor=right_at(0.6, truth, rng))
    assert found.beats("best", "poor", BALANCED)
    assert not found.beats("best", "close", BALANCED)


@pytest.mark.parametrize("n_rare", [50, 4])
def test_the_luckiest_of_many_guessers_is_corrected_to_chance(rng, n_rare):
    truth, own, corrected = (np.arange(100) < n_rare).astype(int), [], []
    for _ in range(30):
        guesses = {str(index): rng.permutation(truth) for index in range(8)}
        found = resampled(truth, **guesses)
        scores = {name: found.estimates(name)[BALANCED].value for name in guesses}
        best = max(scores, key=scores.get)
        own.append(scores[best])
        corrected.append(found.corrected(best, list(guesses), BALANCED).value)
    assert np.mean(own) > 0.55
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_a_winner_by_far_keeps_its_score(rng):
    truth = np.arange(200) % 2
    found = resampled(truth, a=right_at(0.95, truth, rng), b=right_at(0.5, truth, rng))
    assert found.corrected("a", ["a", "b"], BALANCED) == found.estimates("a")[BALANCED]


def test_the_correction_raises_an_error_that_was_picked_for_being_low(rng):
    truth = rng.normal(size=60)
    guesses = {str(index): truth + rng.normal(size=60) for index in range(8)}
    found = Bootstrap(NumberScorer(), truth, guesses, np.arange(60))
    best = min(guesses, key=lambda name: found.estimates(name)["mae"].value)
    assert found.corrected(best, list(guesses), "mae").value > found.estimates(best)["mae"].value
