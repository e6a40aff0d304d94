"""A saved model on a later file."""

from io import BytesIO

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from benches.related_rows import cases, log
from pnn_fast import PNNClassifier, load_model, save_model
from pnn_fast.workflow import Plan, TableModel, Upload, UserError, evaluate, train
from pnn_fast.workflow.reporting import summaries
from tests.cases import table_of


def saved(frame, plan):
    save_model(train(table_of(frame), plan)[0], file := BytesIO())
    return load_model(BytesIO(file.getvalue()))


def later(model, frame, **options):
    file = Upload("later.csv", frame.to_csv(index=False).encode())
    return summaries.of_evaluation(evaluate(model, file, **options))


def with_lines(rng, n_rows, shares=(0.5, 0.5, 0)):
    frame = cases(rng, n_rows)
    frame.insert(0, "line", rng.choice(["north", "south", "east"], n_rows, p=shares))
    return frame


@pytest.fixture(scope="module")
def model():
    plan = Plan(("logit",), metric="f1", positive="ill", min_recall=0.9)
    return saved(with_lines(np.random.default_rng(1), 500), plan)


def test_the_figures_are_those_of_the_model_as_it_was_saved(model, rng, monkeypatch):
    monkeypatch.delattr(TableModel, "fit")
    new = with_lines(rng, 400)
    found, ill = later(model, new[new.columns[::-1]]), new["y"] == "ill"
    assert found["rows"] == 400
    assert found["auc"] == pytest.approx(roc_auc_score(ill, model.predict_proba(new)[:, 0]))
    assert found["sensitivity"] == pytest.approx(np.mean(model.predict(new[ill]) == "ill"))
    assert later(model, new, positive="well")["specificity"] == found["sensitivity"]
    assert (
        found["decisions"]["ill"]["Pass"] == (model.assess(new[ill]).frame.decision == "pass").sum()
    )
    assert found["warnings"] == []


def test_each_shifted_column_is_named_and_no_other(model, rng):
    new = with_lines(rng, 400, (0.85, 0.15, 0))
    new["c"] += 0.7
    new["d"] *= 2.5
    new.loc[::3, "e"] = np.nan
    named = {warning.split('"')[1] for warning in later(model, new)["warnings"]}
    assert named == {"line", "c", "d", "e"}


def test_a_new_category_and_a_new_class_are_named(model, rng):
    new = with_lines(rng, 200, (0.48, 0.48, 0.04))
    new.loc[:9, "y"] = "unsure"
    warnings = " ".join(later(model, new)["warnings"])
    assert '"east"' in warnings
    assert 'Only later.csv has "unsure"' in warnings


def test_a_file_of_one_class_or_one_row_is_scored(model, rng):
    new = with_lines(rng, 60)
    for part in (new[new["y"] == "well"], new[:1]):
        found = later(model, part)
        assert found["accuracy"] == pytest.approx(np.mean(model.predict(part) == part["y"]))
        assert found["intervals"]["auc"][0] < 0.1
        assert "AUC" not in found["verdict"]
        assert any("mean nothing" in warning for warning in found["warnings"])


def test_a_quantity_is_scored_and_a_log_has_a_wider_interval(rng):
    past, new = (
        part.assign(y=part["a"] + part["f"]).drop(columns="f") for part in log(rng, 600, 600)
    )
    model = saved(past, Plan(("ridge",)))
    found, shuffled = later(model, new), later(model, new.sample(frac=1, random_state=0))
    assert found["r2"] == pytest.approx(r2_score(new["y"], model.predict(new)))
    assert np.ptp(found["intervals"]["mae"]) > 2 * np.ptp(shuffled["intervals"]["mae"])


def test_what_cannot_be_evaluated_says_why(model, rng):
    new = with_lines(rng, 30)
    with pytest.raises(UserError, match='"y"'):
        later(model, new.drop(columns="y"))
    with pytest.raises(UserError, match="trained from a table"):
        later(PNNClassifier().fit(new[["a"]], new["y"]), new)
