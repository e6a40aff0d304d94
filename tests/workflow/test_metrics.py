import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics

from pnn_fast.workflow.evaluation.intervals import SHARED_TRAINING, Sampling, share_of
from pnn_fast.workflow.evaluation.metrics import Answers, metrics_for

BALANCED = "balanced_accuracy"


def measured(metric, truth, predicted):
    sizes = np.bincount(truth).tolist() if truth.dtype.kind == "i" else []
    return metrics_for(truth, sizes, None).measure(metric, truth, Answers(predicted))


def values(truth, answers, sizes, positive=None):
    found = metrics_for(truth, sizes, positive)
    return {name: found.measure(name, truth, answers).value for name in found.names}


def guesses(rng, n_rows, n_classes):
    """True classes, and probabilities that say something of them and have ties."""
    truth = rng.integers(n_classes, size=n_rows)
    proba = softmax((np.eye(n_classes)[truth] + rng.normal(size=(n_rows, n_classes))).round(), 1)
    return truth, Answers(proba.argmax(axis=1), proba)


def apart(n_rows):
    return Sampling(np.arange(n_rows))


def right_at(rate, truth, rng):
    return np.where(rng.random(len(truth)) < rate, truth, 1 - truth)


@pytest.mark.parametrize("positive", [None, 1])
def test_metrics_of_several_classes_are_those_of_scikit_learn(rng, positive):
    truth, answers = guesses(rng, 120, 4)
    predicted, proba = answers.predicted.clip(1), answers.proba  # Class 0 is never predicted.
    labels = [0, 1, 2, 3] if positive is None else [positive]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average="macro", zero_division=0
    )
    assert values(truth, Answers(predicted, proba), [30] * 4, positive) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(truth, proba, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(truth, predicted),
            BALANCED: metrics.balanced_accuracy_score(truth, predicted),
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "average_precision": np.mean(
                [metrics.average_precision_score(truth == k, proba[:, k]) for k in labels]
            ),
            "brier": metrics.brier_score_loss(truth, proba),
            "log_loss": metrics.log_loss(truth, proba),
        }
    )


@pytest.mark.parametrize(("sizes", "positive", "ill"), [([9, 90], None, 0), ([9, 90], 1, 1)])
def test_a_clinics_metrics_are_for_the_positive_class_or_the_rarer(rng, sizes, positive, ill):
    truth, answers = guesses(rng, 80, 2)
    is_ill, called, chance = truth == ill, answers.predicted == ill, answers.proba[:, ill]
    expected = {
        "auc": metrics.roc_auc_score(is_ill, chance),
        "average_precision": metrics.average_precision_score(is_ill, chance),
        "brier": metrics.brier_score_loss(is_ill, chance),
        "sensitivity": metrics.recall_score(is_ill, called),
        "specificity": metrics.recall_score(~is_ill, ~called),
        "ppv": metrics.precision_score(is_ill, called),
        "npv": metrics.precision_score(~is_ill, ~called),
    }
    found = values(truth, answers, sizes, positive)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_class_that_says_yes_is_the_one_to_find_even_if_it_is_the_commoner():
    assert metrics_for(np.arange(20) % 2, [9, 90], None, [0, 1]).focus == 1


def test_number_metrics_are_those_of_scikit_learn_even_far_from_zero(rng):
    truth = 1e9 + rng.normal(size=50)
    predicted = truth + rng.normal(0, 0.5, size=50)
    assert values(truth, Answers(predicted), []) == pytest.approx(
        {
            "r2": metrics.r2_score(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "rmse": metrics.root_mean_squared_error(truth, predicted),
        }
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_rows_influence_is_what_counting_it_again_does(rng, n_classes):
    if n_classes:
        truth, answers = guesses(rng, 2000, n_classes)
    else:
        truth = rng.normal(size=2000)
        answers = Answers(truth + rng.normal(size=2000))
    found = metrics_for(truth, [1] * n_classes, None)
    for name in found.names:
        measure, moves = found.measure(name, truth, answers), []
        for row in range(8):
            rows = np.r_[np.arange(2000), row]
            again = Answers(answers.predicted[rows], answers.proba[rows] if n_classes else None)
            moves.append(found.measure(name, truth[rows], again).value - measure.value)
        assert measure.influence[:8] == pytest.approx(moves, abs=0.02 * max(map(abs, moves))), name


def test_a_share_of_independent_rows_has_wilsons_interval():
    found = share_of(np.arange(40) < 9, np.arange(40))
    expected = binomtest(9, 40).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4)


def test_a_perfect_score_is_not_certain_and_less_so_in_few_groups():
    truth = np.arange(60) % 2
    perfect = measured("accuracy", truth, truth)
    assert Sampling(np.arange(60) // 6).estimate(perfect).low < 0.8
    assert 0.9 < apart(60).estimate(perfect).low < 0.95


def test_copies_within_a_group_do_not_narrow_the_intervals(rng):
    truth = np.arange(40) % 2
    predicted, units = right_at(0.7, truth, rng), np.arange(40).repeat(10)
    once = apart(40).estimate(measured("accuracy", truth, predicted))
    copied = Sampling(units).estimate(measured("accuracy", truth[units], predicted[units]))
    for found in (copied, share_of((truth == predicted)[units], units)):
        assert (found.low, found.high) == pytest.approx((once.low, once.high), abs=0.02)


@pytest.mark.parametrize("metric", ["r2", "mae", "rmse"])
def test_intervals_cover_with_a_lognormal_target(rng, metric):
    def sample(n_rows):
        known, luck = rng.normal(size=(2, n_rows))
        return measured(metric, np.exp(0.8 * known + 0.6 * luck), np.exp(0.8 * known + 0.18))

    truth, sampling = sample(2_000_000).value, Sampling(np.arange(300), SHARED_TRAINING)
    estimates = [sampling.estimate(sample(300)) for _ in range(400)]
    assert np.mean([each.low <= truth <= each.high for each in estimates]) >= 0.9


def test_only_a_clear_lead_beats_another_scheme(rng):
    truth = np.arange(200) % 2
    best = right_at(0.9, truth, rng)
    close = np.where(np.arange(200) < 2, 1 - truth, best)
    best, close, poor = (
        measured(BALANCED, truth, p) for p in (best, close, right_at(0.6, truth, rng))
    )
    assert apart(200).beats(best, poor)
    assert not apart(200).beats(best, close)


@pytest.mark.parametrize("n_rare", [50, 6])
def test_the_luckiest_of_many_guessers_is_corrected_to_chance(rng, n_rare):
    truth, own, corrected = (np.arange(100) < n_rare).astype(int), [], []
    for _ in range(100):
        guessers = [measured(BALANCED, truth, rng.permutation(truth)) for _ in range(8)]
        best, *rivals = sorted(guessers, key=lambda measure: -measure.value)
        own.append(best.value)
        corrected.append(apart(100).picked(best, rivals).value)
    assert np.mean(own) > 0.55
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_a_winner_by_far_keeps_its_score(rng):
    truth = np.arange(200) % 2
    best, poor = (measured(BALANCED, truth, right_at(rate, truth, rng)) for rate in (0.95, 0.5))
    assert apart(200).picked(best, [poor]) == apart(200).estimate(best)


def test_the_correction_raises_an_error_that_was_picked_for_being_low(rng):
    truth = rng.normal(size=60)
    guessers = [measured("mae", truth, truth + rng.normal(size=60)) for _ in range(8)]
    best, *rivals = sorted(guessers, key=lambda measure: measure.value)
    assert apart(60).picked(best, rivals).value > best.value
