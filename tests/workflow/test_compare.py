import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score

from pnn_fast import make_scheme
from pnn_fast.functions.threads import thread_count
from pnn_fast.workflow import (
    Plan,
    ReadOptions,
    TableModel,
    Upload,
    UserError,
    compare,
    final_model,
    importance,
    sweep,
    verdict,
)
from pnn_fast.workflow.evaluation import holdout
from pnn_fast.workflow.evaluation.comparison import rescored
from pnn_fast.workflow.evaluation.samples import sampled
from pnn_fast.workflow.evaluation.trials import Experiment
from pnn_fast.workflow.evaluation.yardstick import Boosting
from pnn_fast.workflow.reporting import cautions, tables
from tests.cases import parts, table_of

LOGIT = Plan(("logit",))


def apart(cases):
    return cases.assign(width=cases.width + 20 * (cases.grade == "scrap"))


def patients(rng):
    """Six near copies of each of 30 patients, whose labels have nothing to do with them."""
    who = np.arange(30).repeat(6)
    cases = pd.DataFrame(rng.normal(size=(30, 4))[who] + rng.normal(0, 0.02, (180, 4)))
    return cases.add_prefix("x").assign(patient=[f"P{n}" for n in who], ill=who % 2)


def test_each_row_is_predicted_once_by_a_model_that_never_saw_it():
    cases = parts(gap=1)
    result = compare(table_of(cases), LOGIT)
    X, y, held = cases[["width", "noise"]].to_numpy(), cases.grade.to_numpy(), result.held
    expected = np.empty(len(y))
    for _, rows in held.folds:
        others = np.setdiff1d(np.arange(len(y)), rows)
        expected[rows] = make_scheme("logit").fit(X[others], y[others]).predict_proba(X[rows])[:, 1]
    assert sorted(held.rows) == list(range(len(y)))
    assert result.scores["logit"]["auc"].value == pytest.approx(roc_auc_score(y, expected))


@pytest.mark.parametrize(("n_cases", "copies"), [(60, 1), (60, 3), (200, 1)])
def test_with_few_cases_the_headline_is_the_auc_within_folds(n_cases, copies, rng):
    cases = pd.DataFrame(rng.normal(size=(n_cases, 4))).add_prefix("x")
    cases["ill"] = rng.permutation(np.arange(n_cases) % 2)
    result = compare(table_of(cases.loc[cases.index.repeat(copies)]), LOGIT)
    truth, proba = result.held.truth, result.trial().proba[:, 1]
    pooled = roc_auc_score(truth, proba)
    within = np.mean(list(map(roc_auc_score, np.split(truth, 5), np.split(proba, 5))))
    assert pooled != pytest.approx(within)
    assert result.headline.value == pytest.approx(within if n_cases < 200 else pooled)
    assert result.headline.low <= result.scores["logit"]["auc"].low


def test_the_best_comes_first_and_the_baseline_last(rng):
    cases = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"])
    cases["sign"] = np.where(cases.a * cases.b > 0, "same", "opposite")
    result = compare(table_of(cases), Plan(("logit", "pnn")))
    assert list(result.scores) == ["pnn", "logit", "boosting", "baseline"]
    assert not {"logit", "baseline"} & set(result.ties)
    assert verdict(result).startswith("Use pnn")


def test_boosting_is_shown_and_said_to_be_ahead_but_never_chosen(rng):
    cases = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    cases["sign"] = np.where(cases.a * cases.b > 0, "same", "opposite")
    result = compare(table_of(cases), Plan(("logit", "linear-svc"), folds=2))
    assert result.scores["boosting"]["auc"].value > 0.9
    assert result.best != "boosting"
    assert "boosting is clearly ahead" in verdict(result)
    with pytest.raises(UserError, match="cannot be saved"):
        final_model(result, "boosting")


def test_boosting_takes_no_cores_from_other_threads_nor_from_later_calls(monkeypatch):
    def cores_elsewhere():
        with ThreadPoolExecutor(1) as other:
            return other.submit(thread_count, None).result()

    here, elsewhere, meanwhile = thread_count(None), cores_elsewhere(), []
    monkeypatch.setattr(
        HistGradientBoostingRegressor, "fit", lambda *_: meanwhile.append(cores_elsewhere())
    )
    cases = parts()
    Boosting(classifies=False).fit(cases[["noise"]], cases.width.to_numpy())
    assert (meanwhile, thread_count(None)) == ([elsewhere], here)


def test_schemes_with_the_same_auc_are_ranked_by_their_probabilities():
    plan = Plan(("pnn-classical", "pnn"), {"sigma": 1.0}, folds=2)
    result = compare(table_of(parts(200, ("good",) * 9 + ("scrap",), gap=0).pipe(apart)), plan)
    assert result.scores["pnn"]["auc"].value == result.scores["pnn-classical"]["auc"].value
    assert result.best == "pnn"


def test_no_folds_model_is_kept():
    before = sum(isinstance(each, TableModel) for each in gc.get_objects())
    result = compare(table_of(parts()), LOGIT)
    gc.collect()
    assert result.best == "logit"
    assert sum(isinstance(each, TableModel) for each in gc.get_objects()) <= before


def test_rescoring_gives_what_comparing_afresh_would():
    table, plan = table_of(parts(gap=1)), Plan(("logit", "pnn"), metric="recall", positive="good")
    again, afresh = rescored(compare(table, Plan(plan.schemes)), plan), compare(table, plan)
    assert (again.scores, again.headline) == (afresh.scores, afresh.headline)
    assert tables.on_training_rows(again).equals(tables.on_training_rows(afresh))


def test_noise_is_not_called_better_than_the_baseline():
    result = compare(table_of(parts(gap=0)), Plan(("logit", "pnn", "pnn-classical")))
    assert verdict(result).startswith("No scheme is clearly better than guessing")
    assert result.headline.value - result.auc_lost < result.scores[result.best]["auc"].value


def test_a_rare_class_in_mixed_groups_is_shared_among_the_folds():
    cases = parts(100).assign(lot=np.arange(100) // 5, grade="good")
    cases.loc[[4, 29, 54, 79, 99], "grade"] = "scrap"
    held = Experiment.of(table_of(cases, group="lot"), Plan()).held
    assert [(cases.grade[test] == "scrap").sum() for _, test in held.folds] == [1] * 5


def test_copied_rows_do_not_vouch_for_each_other():
    cases = parts(60, gap=0)
    result = compare(table_of(pd.concat([cases, cases])), Plan(("pnn",), {"sigma": 0.001}))
    assert result.headline.value < 0.7


def test_a_class_of_one_row_is_an_error_of_the_model_not_of_the_run():
    cases = parts()
    cases.loc[0, "grade"] = "alien"
    result = compare(table_of(cases), LOGIT)
    assert tables.by_class(result.held, result.trial().predicted).Recall[0].startswith("0.0%")
    assert '"alien"' in cautions.of_comparison(result)[0]


def test_a_test_file_is_scored_by_name_and_its_new_classes_count_as_errors():
    table = table_of(parts(gap=9))
    new = parts(30, ("good", "scrap", "rework"), gap=9, seed=1)[["grade", "noise", "width"]]
    result = compare(table, LOGIT, test=table_of(new, table.schema, "new.csv"))
    assert result.scores["logit"]["accuracy"].value == pytest.approx(2 / 3)
    assert cautions.of_comparison(result)[-1].startswith('Only new.csv has "rework"')


def test_test_rows_that_were_trained_on_are_pointed_out():
    table = table_of(parts())
    result = compare(table, LOGIT, test=table_of(parts().head(20), table.schema))
    assert "has 20 rows whose values are also in" in cautions.of_comparison(result)[0]


def test_patients_in_both_files_are_pointed_out_and_resampled_whole(rng):
    cases = patients(rng)
    options = ReadOptions(group_pattern=r"\d+")
    table = table_of(cases[:120:2], group_pattern=options.group_pattern)
    test = table.read_test(Upload("new.csv", cases[61::2].to_csv().encode()), options)
    result = compare(table, LOGIT, test=test)
    assert result.held.units.max() + 1 == 20
    assert "new.csv has 30 rows whose group is also in" in cautions.of_comparison(result)[0]


def test_a_test_file_may_be_one_group(rng):
    cases = patients(rng).assign(ill=rng.normal(size=180))
    table = table_of(cases[6:], group="patient")
    test = table.read_test(Upload("new.csv", cases[:6].to_csv().encode()))
    headline = compare(table, Plan(("ridge",), metric="mae"), test=test).headline
    assert headline.low < headline.high


def test_the_published_protocol_is_one_split_at_the_papers_sigma():
    result = compare(table_of(parts(480, list("abcd"))), Plan(("pnn",), published=True))
    model = final_model(result)
    assert result.held.protocol == "one split into 384 training and 96 test rows"
    assert model.estimator_[-1].sigma == 0.12


def test_a_large_table_is_scored_on_as_few_folds_as_suffice(monkeypatch):
    monkeypatch.setattr(holdout, "ENOUGH_ROWS", 30)
    held = Experiment.of(table_of(parts(100)), Plan()).held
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
    assert (result.best, "ridge" in result.ties) == ("grnn", False)
    assert result.scores["baseline"]["r2"].value == pytest.approx(0, abs=1e-12)
    assert importance(result).index[0] == "width"
    assert sweep(table, sigmas=[0.1, 10]).peaks.sigma.item() == 0.1


def test_progress_only_goes_forward():
    done = []
    compare(table_of(parts()), Plan(("logit", "pnn")), progress=lambda _, share: done.append(share))
    assert done == sorted(done)
    assert len(set(done)) == 15


def test_importance_finds_the_columns_that_matter():
    cases = parts(200, gap=0)
    cases.insert(0, "line", cases.grade.map({"good": "north", "scrap": "south"}))
    losses = importance(compare(table_of(cases), LOGIT))["mean"]
    assert losses.to_dict() == pytest.approx({"line": 0.5, "width": 0, "noise": 0}, abs=0.05)


def test_the_sweep_leaves_groups_out_whole(rng):
    cases = patients(rng)
    assert sweep(table_of(cases, independent=True), sigmas=[0.05]).curves.accuracy.min() == 1
    assert sweep(table_of(cases), sigmas=[0.05]).curves.accuracy.max() < 0.75


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"schemes": ("pnm",)}, 'Did you mean "pnn"'),
        ({"schemes": ("ridge",)}, "is for regression"),
        ({"schemes": ("pnn",), "params": {"sigam": 1}}, 'Did you mean "sigma"'),
        ({"schemes": ("pnn",), "params": {"sigma": -1}}, "greater than zero"),
        ({"metric": "acuracy"}, 'Did you mean "accuracy"'),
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
