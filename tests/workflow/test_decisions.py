import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from pnn_fast.workflow import Plan, train
from pnn_fast.workflow.evaluation.decisions import (
    DECISIONS,
    PASS,
    Thresholds,
    choose_thresholds,
)
from pnn_fast.workflow.reporting import wording
from tests.cases import parts, table_of


def bad_rows(count, rng):
    good = expit(rng.normal(1, 2, count))
    proba = np.column_stack([good, 1 - good])
    return proba, proba.argmax(axis=1), np.ones(count, int), np.arange(count)


def test_a_row_passes_only_above_the_threshold_and_fails_only_as_a_bad_class():
    proba = np.array([[0.9, 0.05, 0.05], [0.8, 0.1, 0.1], [0.4, 0.3, 0.3], [0.3, 0.1, 0.6]])
    decided = [DECISIONS[code] for code in Thresholds((0,), 0.8).decide(proba)]
    assert decided == ["pass", "review", "review", "fail"]


@pytest.mark.parametrize(("n_held", "limit"), [(8, 0.05), (19, 0.05), (30, 0.1), (200, 0.02)])
def test_new_bad_rows_escape_at_the_limit_or_a_little_below(rng, n_held, limit):
    new, *_ = bad_rows(5000, rng)
    chosen = [choose_thresholds(*bad_rows(n_held, rng), (0,), limit) for _ in range(300)]
    escapes = np.mean([np.mean(thresholds.decide(new) == PASS) for thresholds in chosen])
    assert limit * 0.8 < escapes < limit * 1.15


@pytest.mark.parametrize("n_held", [200, 3000])
def test_the_limit_holds_where_the_bad_rows_drift(n_held, rng):
    def log(n_rows):
        good = expit(lfilter([0.37], [1, -0.95], rng.normal(size=100 + n_rows))[100:])
        return np.column_stack([good, 1 - good])

    periods, bad, new = np.arange(n_held) * 6 // n_held, np.ones(n_held, int), log(20_000)
    logs = [log(n_held) for _ in range(300)]
    chosen = [choose_thresholds(p, p.argmax(axis=1), bad, periods, (0,), 0.05) for p in logs]
    assert 0.01 < np.mean([np.mean(each.decide(new) == PASS) for each in chosen]) < 0.05


def test_copies_do_not_loosen_the_threshold(rng):
    held = bad_rows(70, rng)
    copied = choose_thresholds(*(each.repeat(10, axis=0) for each in held), (0,), 0.05)
    assert copied == choose_thresholds(*held, (0,), 0.05)


def test_no_row_is_decided_by_a_threshold_that_it_set():
    _, result = train(table_of(parts(gap=1)), Plan(("logit",), pass_class="good", max_escape=0))
    assert (result.decisions()[result.held.truth == 1] == PASS).sum() == 1


def test_a_test_file_sets_neither_threshold_nor_cut_offs():
    table = table_of(parts(200, gap=2))
    plan = Plan(("logit",), metric="f1", positive="scrap", min_recall=0.9)
    tests = [table_of(parts(100, gap=gap, seed=1), table.schema) for gap in (4, 0.5)]
    alone, *tested = (train(table, plan, test=test)[0] for test in (None, *tests))
    for model in tested:
        assert model.thresholds_ == alone.thresholds_
        np.testing.assert_array_equal(model.cut_offs_, alone.cut_offs_)


@pytest.mark.parametrize(
    "goal", [{"positive": "scrap", "min_recall": 0.95}, {"pass_class": "good", "max_escape": 0.05}]
)
def test_a_trained_model_meets_its_goal_on_new_rows(goal):
    model, _ = train(table_of(parts(1500, gap=1.5)), Plan(("logit",), **goal))
    new = parts(4000, gap=1.5, seed=1)
    scrap = model.assess(new[new.grade == "scrap"]).frame
    assert (scrap.prediction == "good").mean() > 0.15
    assert (scrap.decision == "pass").mean() == pytest.approx(0.05, abs=0.02)


def test_a_goal_that_the_rows_cannot_assure_is_said_to_be_so():
    _, result = train(table_of(parts(40)), Plan(("logit",), pass_class="good", max_escape=0.01))
    assert "count as 20 independent cases. The goal needs 99," in wording.decision_costs(result)[-1]
