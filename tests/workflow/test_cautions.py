"""What only the user can judge is named beside the headline, and little else is."""

import numpy as np
import pandas as pd
import pytest

from benches.related_rows import cases
from benches.tables import DATA
from pnn_fast.workflow import Plan, ReadOptions, compare, read_table, report, train, verdict
from pnn_fast.workflow.evaluation.cut_offs import choose_cut_offs
from pnn_fast.workflow.evaluation.metrics import metrics_for
from pnn_fast.workflow.evaluation.suspects import GapCode, gap_codes, slips
from pnn_fast.workflow.reporting import cautions, summaries
from pnn_fast.workflow.reporting.options import for_app
from tests.cases import parts, table_of

LOGIT, RIDGE = Plan(("logit",)), Plan(("ridge",))


def said(result):
    return " ".join(cautions.of_comparison(result))


def rare_defects(rng, n):
    inputs, defect = rng.normal(size=(n, 4)).round(3), rng.random(n) < 0.04
    inputs[defect, 0] += 1.8
    return pd.DataFrame(inputs, columns=list("abcd")).assign(y=np.where(defect, "defect", "ok"))


@pytest.mark.parametrize("leak", ["scrapped", "reason", "accession"])
def test_a_column_that_gives_the_answer_away_is_named_with_the_score_without_it(rng, leak):
    frame = cases(rng, 300, signal=0).sort_values("y")
    ill = frame["y"] == "ill"
    leaks = {
        "scrapped": np.where(ill, "yes", "no"),
        "reason": np.where(ill, rng.choice(["flu", "cold"], 300), ""),
        "accession": 20000 + np.cumsum(rng.integers(1, 9, 300)),
    }
    frame.insert(0, leak, leaks[leak])
    result = compare(table_of(frame, feature=(leak,)), LOGIT)
    assert result.giveaway.columns == (leak,)
    assert result.giveaway.without.low < 0.5 < 0.95 < result.headline.value
    assert f'"{leak}" all but gives the answer away' in said(result)
    assert "--" not in for_app(said(result))


def test_flags_that_give_it_away_between_them_are_named(rng):
    flags = pd.DataFrame(1 * (rng.random((1500, 4)) < 0.04), columns=["wear", "heat", "load", "x"])
    frame = flags.join(cases(rng, 1500)).assign(y=flags.iloc[:, :3].max(axis=1))
    assert compare(table_of(frame), LOGIT).giveaway.columns == ("wear", "heat", "load")


def test_the_parts_of_a_total_are_named(rng):
    frame = cases(rng, 200)
    frame["y"] = frame["b"] + frame["e"]
    assert compare(table_of(frame), RIDGE).giveaway.columns == ("b", "e")


def test_a_good_predictor_is_no_giveaway():
    assert said(compare(table_of(parts(300)), LOGIT)) == ""


@pytest.mark.parametrize(("code", "every"), [(-200, 5), (-1, 20), (9999, 300), (999.9, 10)])
def test_a_code_for_a_gap_is_named_until_it_is_declared(rng, code, every):
    level = rng.uniform(1, 9, 300).round(2)
    frame = pd.DataFrame({"heat": rng.uniform(5, 30, 300).round(1), "level": level})
    frame.loc[::every, "level"] = frame.loc[every // 2 :: every, "heat"] = code
    assert gap_codes(table_of(frame)) == [GapCode(code, ("level", "heat"))]
    assert gap_codes(table_of(frame, na=(str(code),))) == []


def test_ordinary_negatives_and_nines_are_no_codes(rng):
    columns = {"scale": (-1, 20), "percent": (60, 100), "frost": (-15, 30), "grade": (1, 10)}
    frame = pd.DataFrame({name: rng.integers(*ends, 400) for name, ends in columns.items()})
    assert gap_codes(table_of(frame)) == []


@pytest.mark.parametrize("typed", [5520, 55])
def test_a_mistyped_target_is_named_with_its_row_but_not_kept_in_the_model(rng, typed):
    frame = cases(rng, 400)
    frame["y"] = (500 + 50 * frame["a"] + 30 * rng.normal(size=400)).round()
    frame.loc[50, "y"] = typed
    model, result = train(table_of(frame), RIDGE)
    assert f'Row 52 has {typed} for "y"' in said(result)
    assert "Row 52" not in str(model.evidence_)


@pytest.mark.parametrize("draw", ["lognormal", "normal", "exponential", "standard_cauchy"])
def test_a_long_tail_is_seldom_taken_for_a_slip(rng, draw):
    frame = cases(rng, 200)
    tables = (table_of(frame.assign(y=getattr(rng, draw)(size=200))) for _ in range(25))
    assert sum(bool(slips(table)) for table in tables) <= 1


def test_a_stray_label_is_named_and_does_not_sway_the_verdict():
    frame = parts(200, gap=2)
    clean = compare(table_of(frame), LOGIT)
    frame.loc[0, "grade"] = "scarp"
    result = compare(table_of(frame), LOGIT)
    assert 'too few cases of "scarp"' in said(result)
    assert 'row 2. Is it a slip for "scrap"?' in said(result)
    for metric in ("auc", "balanced_accuracy", "f1", "log_loss"):
        ours, theirs = (each.scores["logit"][metric].value for each in (result, clean))
        assert ours == pytest.approx(theirs, abs=0.03)


def test_a_missed_rare_class_is_said_with_the_option_that_finds_it(rng):
    table, new = table_of(rare_defects(rng, 1500)), rare_defects(rng, 10_000)
    plain, result = train(table, LOGIT)
    assert 'misses most cases of "defect"' in verdict(result)
    assert "--metric balanced_accuracy" in verdict(result)
    tuned, result = train(table, Plan(("logit",), metric="balanced_accuracy"))
    found = (tuned.predict(new) == new["y"]).groupby(new["y"]).mean().mean()
    assert found > 0.78
    assert result.headline.low < found < result.headline.high
    np.testing.assert_array_equal(tuned.predict_proba(new), plain.predict_proba(new))


def test_cut_offs_hold_where_most_probabilities_lie_just_under_the_best_one(rng):
    chance = np.where(rng.random(4000) < 0.8, 0.028, 0.035 + rng.exponential(0.06, 4000))
    truth, proba = 1 * (rng.random(4000) < chance), np.c_[1 - chance, chance]
    metrics = metrics_for(truth, np.bincount(truth).tolist(), None)
    common, rare = choose_cut_offs(proba, truth, metrics, "balanced_accuracy")
    assert 0.028 < common / (common + rare) < 0.052


def test_cut_offs_raise_the_f1_of_a_rare_class(rng):
    table = table_of(rare_defects(rng, 3000))
    plain, tuned = (
        compare(table, Plan(("logit",), metric=metric, positive="defect")).scores["logit"]["f1"]
        for metric in ("auc", "f1")
    )
    assert tuned.value > plain.value + 0.05


def test_probabilities_that_are_off_are_said_to_be(rng):
    table = table_of(rare_defects(rng, 800))
    true, off = (compare(table, Plan((name,), {"sigma": 0.1})) for name in ("pnn", "pnn-classical"))
    assert "probabilities are off" not in verdict(true)
    assert "probabilities are off" in verdict(off)


def test_no_report_or_model_quotes_an_id(rng):
    frame = cases(rng, 120, 4, 0.3)
    frame.insert(0, "patient", [f"Secret{row // 4}" for row in range(120)])
    frame.insert(0, "ward", [f"Secret ward {row // 4}" for row in range(120)])
    frame.insert(0, "who", [f"Secret{row}x" for row in range(120)])
    model, result = train(table_of(frame), LOGIT)
    for text in (report(result, "command"), summaries.of_comparison(result), model.evidence_):
        assert "Secret" not in str(text)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "target", "words"),
    [
        ("ai4i2020.csv", "Machine_failure", '"TWF", "HDF", "PWF", "OSF" all but give'),
        ("AirQualityUCI.csv", "CO(GT)", '-200 in "CO(GT)"'),
        ("low_alloy_steels.csv", "Tensile Strength (MPa)", "Row 628 has 6661"),
    ],
)
def test_the_faults_of_published_files_are_named(name, target, words):
    table = read_table(DATA / "wild" / name, ReadOptions(target=target))
    assert words in said(compare(table, LOGIT if table.classes else RIDGE))
