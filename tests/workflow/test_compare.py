import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from benches.tables import DATA
from pnn_fast import make_scheme
from pnn_fast.workflow import (
    Plan,
    ReadOptions,
    TableModel,
    Upload,
    UserError,
    compare,
    importance,
    read_table,
    sweep,
    verdict,
)
from pnn_fast.workflow.evaluation import holdout
from pnn_fast.workflow.evaluation.comparison import rescored
from pnn_fast.workflow.evaluation.holdout import hold_out, sampled
from pnn_fast.workflow.reporting import wording
from tests.cases import parts, table_of

LOGIT = Plan(("logit",))


def patients(rng):
    """Six near copies of each of 30 patients, whose labels have nothing to do with them."""
    who = np.arange(30).repeat(6)
    cases = pd.DataFrame(rng.normal(size=(30, 4))[who] + rng.normal(0, 0.02, (180, 4)))
    return cases.add_prefix("x").assign(patient=[f"P{n}" for n in who], ill=who % 2)


def test_each_row_is_predicted_once_by_a_model_that_never_saw_it():
    cases = parts(gap=1)
    result = compare(table_of(cases), LOGIT)
    X, y, held = cases[["width", "noise"]].to_numpy(), cases.grade.to_numpy(), result.held
    expected = np.empty(len(y), object)
    for _, share in held.folds:
        rows = held.rows[share]
        others = np.setdiff1d(np.arange(len(y)), rows)
        expected[rows] = make_scheme("logit").fit(X[others], y[others]).predict(X[rows])
    assert sorted(held.rows) == list(range(len(y)))
    assert result.headline.value == pytest.approx(balanced_accuracy_score(y, expected))


def test_the_best_comes_first_and_the_baseline_last(rng):
    cases = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"])
    cases["sign"] = np.where(cases.a * cases.b > 0, "same", "opposite")
    result = compare(table_of(cases), Plan(("logit", "pnn")))
    assert list(result.scores) == ["pnn", "logit", "baseline"]
    assert result.ties == []
    assert verdict(result).startswith("Use pnn")


def test_rescoring_gives_what_comparing_afresh_would():
    table, plan = table_of(parts(gap=1)), Plan(("logit", "pnn"), metric="recall", positive="good")
    again, afresh = rescored(compare(table, Plan(plan.schemes)), plan), compare(table, plan)
    assert (again.scores, again.headline) == (afresh.scores, afresh.headline)
    assert wording.training_table(again).equals(wording.training_table(afresh))


def test_noise_is_not_called_better_than_the_baseline():
    result = compare(table_of(parts(gap=0)), Plan(("logit", "pnn", "pnn-classical")))
    assert verdict(result).startswith("No scheme is clearly better than always answering")
    assert result.headline.value < result.scores[result.best][result.metric].value


def test_groups_stay_together_in_folds_and_tuning(rng, monkeypatch):
    cases, plan = patients(rng), Plan(("pnn",))
    leaky = compare(table_of(cases, id=("patient",)), plan)
    assert leaky.headline.value > 0.95
    assert "--group patient" in wording.cautions(leaky)[0]

    told, fit = [], TableModel.fit
    monkeypatch.setattr(TableModel, "fit", lambda *args: told.append(args[3]) or fit(*args))
    honest = compare(table_of(cases, group="patient"), plan)
    assert "baseline" in honest.ties
    assert [len(set(groups)) for groups in told] == [24] * 5


def test_a_rare_class_in_mixed_groups_is_shared_among_the_folds():
    cases = parts(100).assign(lot=np.arange(100) // 5, grade="good")
    cases.loc[[4, 29, 54, 79, 99], "grade"] = "scrap"
    held = hold_out(table_of(cases, group="lot"), Plan())
    assert [held.truth[share].sum() for _, share in held.folds] == [1] * 5


def test_copied_rows_do_not_vouch_for_each_other():
    cases = parts(60, gap=0)
    result = compare(table_of(pd.concat([cases, cases])), Plan(("pnn",), {"sigma": 0.001}))
    assert result.headline.value < 0.7


@pytest.mark.real_data
def test_recordings_of_one_person_flatter_until_they_are_grouped():
    def accuracy(**grouping):
        table = read_table(DATA / "wild/parkinsons.data", ReadOptions(target="status", **grouping))
        return compare(table, Plan(("pnn",), metric="accuracy")).headline.value

    assert accuracy() > 0.88
    assert accuracy(group_pattern=r"S\d+") < 0.82


def test_a_class_of_one_row_is_an_error_of_the_model_not_of_the_run():
    cases = parts()
    cases.loc[0, "grade"] = "alien"
    result = compare(table_of(cases), LOGIT)
    assert wording.class_table(result).Recall[0].startswith("0.0%")
    assert '"alien"' in wording.cautions(result)[0]


def test_a_test_file_is_scored_by_name_and_its_new_classes_count_as_errors():
    table = table_of(parts(gap=9))
    new = parts(30, ("good", "scrap", "rework"), gap=9, seed=1)[["grade", "noise", "width"]]
    result = compare(table, LOGIT, test=table_of(new, table.schema, "new.csv"))
    assert result.scores["logit"]["accuracy"].value == pytest.approx(2 / 3)
    assert wording.cautions(result) == ['Only new.csv has "rework": those rows count as errors.']


def test_test_rows_that_were_trained_on_are_pointed_out():
    table = table_of(parts())
    result = compare(table, LOGIT, test=table_of(parts().head(20), table.schema))
    assert "has 20 rows whose values are also in" in wording.cautions(result)[0]


def test_patients_in_both_files_are_pointed_out_and_resampled_whole(rng):
    cases = patients(rng)
    options = ReadOptions(group_pattern=r"\d+")
    table = table_of(cases[:120:2], group_pattern=options.group_pattern)
    test = table.read_test(Upload("new.csv", cases[61::2].to_csv().encode()), options)
    result = compare(table, LOGIT, test=test)
    assert result.held.units.max() + 1 == 20
    assert "new.csv has 30 rows whose group is also in" in wording.cautions(result)[0]


def test_a_test_file_may_be_one_group(rng):
    cases = patients(rng).assign(ill=rng.normal(size=180))
    table = table_of(cases[6:], group="patient")
    test = table.read_test(Upload("new.csv", cases[:6].to_csv().encode()))
    headline = compare(table, Plan(("ridge",), metric="mae"), test=test).headline
    assert headline.low < headline.high


def test_the_published_protocol_is_one_split_at_the_papers_sigma():
    result = compare(table_of(parts(480, list("abcd"))), Plan(("pnn",), published=True))
    (model,) = result.trial().models
    assert result.held.protocol == "one split into 384 training and 96 test rows"
    assert model.estimator_[-1].sigma == 0.12


def test_a_large_table_is_scored_on_as_few_folds_as_suffice(monkeypatch):
    monkeypatch.setattr(holdout, "ENOUGH_ROWS", 30)
    held = hold_out(table_of(parts(100)), Plan())
    assert (len(held.rows), [len(training) for training, _ in held.folds]) == (40, [80, 80])


def test_a_sample_keeps_the_rarest_class(rng):
    truth = (np.arange(1000) == 500).astype(int)
    assert np.bincount(truth[sampled(truth, 10, rng)]).tolist() == [9, 1]


def test_a_scheme_that_cannot_be_fitted_is_skipped_with_its_reason():
    result = compare(table_of(parts(labels=("low", "mid", "top"))), Plan(("stepwise", "logit")))
    assert result.best == "logit"
    assert "order" in result.skipped["stepwise"]


def test_a_numeric_target_is_ranked_by_the_chosen_metric():
    cases = parts().drop(columns="grade")
    table = table_of(cases.assign(strength=np.sin(cases.width)))
    result = compare(table, Plan(("ridge", "grnn"), metric="MAE"))
    assert (result.best, result.ties) == ("grnn", [])
    assert result.scores["baseline"]["r2"].value == pytest.approx(0, abs=1e-12)
    assert importance(result).index[0] == "width"
    assert sweep(table, sigmas=[0.1, 10]).peaks.sigma.item() == 0.1


def test_progress_only_goes_forward():
    done = []
    compare(table_of(parts()), Plan(("logit", "pnn")), progress=lambda _, share: done.append(share))
    assert done == pytest.approx(np.arange(10) / 10)


def test_importance_finds_the_columns_that_matter():
    cases = parts(200, gap=0)
    cases.insert(0, "line", cases.grade.map({"good": "north", "scrap": "south"}))
    losses = importance(compare(table_of(cases), LOGIT))["mean"]
    assert losses.to_dict() == pytest.approx({"line": 0.5, "width": 0, "noise": 0}, abs=0.05)


def test_the_sweep_leaves_groups_out_whole(rng):
    cases = patients(rng)
    assert sweep(table_of(cases, id=("patient",)), sigmas=[0.05]).curves.accuracy.min() == 1
    assert sweep(table_of(cases, group="patient"), sigmas=[0.05]).curves.accuracy.max() < 0.75


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"schemes": ("pnm",)}, "Did you mean 'pnn'"),
        ({"schemes": ("ridge",)}, "is for regression"),
        ({"schemes": ("pnn",), "params": {"sigam": 1}}, "Did you mean 'sigma'"),
        ({"schemes": ("pnn",), "params": {"sigma": -1}}, "greater than zero"),
        ({"metric": "acuracy"}, "Did you mean accuracy"),
        ({"positive": "scarp"}, 'Did you mean "scrap"'),
        ({"pass_class": "god", "max_escape": 0.1}, 'Did you mean "good"'),
        ({"min_recall": 0.9}, "needs --positive"),
        ({"pass_class": "good"}, "give both"),
        ({"positive": "scrap", "min_recall": 95}, "from 0 to 1"),
        ({"folds": 1}, "2 or more"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(choices, message):
    with pytest.raises(UserError, match=message):
        compare(table_of(parts()), Plan(**choices))


def test_groups_that_are_the_classes_are_refused():
    cases = parts()
    cases.insert(0, "lot", cases.grade + " lot")
    with pytest.raises(UserError, match="too few groups"):
        compare(table_of(cases, group="lot"), LOGIT)
