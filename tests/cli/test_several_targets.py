"""One run for several outcomes, from training to suggestions, as a user types it."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from pnn_fast import load_model
from pnn_fast.cli import main, terminal

OUTCOMES = "--target strength --target cost"


def heats(n, seed):
    """Each heat was measured three times, and the cost is not always known."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 3)).round(2), columns=["carbon", "nickel", "time"])
    X["strength"] = 500 + 400 * X.carbon + rng.normal(0, 20, n)
    X["cost"] = (10 * X.nickel + rng.normal(0, 0.5, n)).where(np.arange(n) % 5 > 0)
    return X.loc[X.index.repeat(3)].reset_index(names="heat id").round(2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("several"))
        patch.setattr(terminal, "_LOG_SECONDS", 1e6)
        heats(100, 0).to_csv("past.csv", index=False)
        heats(400, 1).to_csv("later.csv", index=False)
        outputs = "-o m.pnn --report r.html --save-predictions held.csv"
        assert main(f"train past.csv {OUTCOMES} --scheme ridge {outputs}".split()) == 0
        yield


@pytest.fixture
def run(folder, capsys):
    def run(line, status=0):
        capsys.readouterr()
        assert main(shlex.split(line)) == status
        return "".join(capsys.readouterr())

    return run


def test_no_outcome_is_an_input_and_one_report_covers_both(run):
    assert list(load_model("m.pnn").feature_names_in_) == ["carbon", "nickel", "time"]
    with open("r.html", encoding="utf-8") as file:
        first_page, _, rest = file.read().partition("</section>")
    for words in ("strength", "cost", "Usually off by", "inside their range", "What drives it"):
        assert words in first_page
    assert rest.count('alt="Effect of each input"') == 2
    assert "Sigma" not in rest
    held = pd.read_csv("held.csv")
    assert held[["prediction_strength", "prediction_cost"]].count().tolist() == [300, 240]
    assert '"strength", "cost"' in run("inspect m.pnn")


def test_each_outcome_is_judged_by_itself_and_its_ranges_hold_on_later_heats(run):
    found = json.loads(run(f"compare past.csv {OUTCOMES} --schemes ridge --json"))["targets"]
    assert found["strength"]["schemes"][0]["mae"] == pytest.approx(16, rel=0.2)
    assert found["cost"]["schemes"][0]["mae"] == pytest.approx(0.4, rel=0.2)
    later = json.loads(run("evaluate m.pnn later.csv --json --report e.html"))["targets"]
    assert [each["rows"] for each in later.values()] == [1200, 960]
    assert all(0.83 < each["coverage"] < 0.96 for each in later.values())
    assert "one outcome at a time" in run(f"sweep past.csv {OUTCOMES}", status=1)


def test_predict_takes_a_coverage_and_gives_reasons(run):
    run("predict m.pnn past.csv -o wide.csv")
    run("predict m.pnn past.csv -o narrow.csv --coverage 50% --explain 2")
    wide, narrow = pd.read_csv("wide.csv"), pd.read_csv("narrow.csv")
    assert (narrow.high_cost < wide.high_cost).all()
    assert narrow.reason_1_strength.str.startswith("carbon=").mean() > 0.9
    assert "between 0 and 1" in run("predict m.pnn past.csv -o x.csv --coverage 90", status=1)


def test_suggest_writes_recipes_best_first(run):
    wants = '--want "strength>=800" --want "cost<=4"'
    said = run(f"suggest m.pnn {wants} --fix time=0.5 --sum carbon,nickel=1.1 --count 3 -o s.csv")
    recipes = pd.read_csv("s.csv")
    assert list(recipes)[:4] == ["carbon", "nickel", "time", "prediction_strength"]
    assert np.allclose(recipes.carbon + recipes.nickel, 1.1)
    assert recipes.time.tolist() == [0.5] * 3
    assert recipes.chance.is_monotonic_decreasing
    assert recipes.chance[0] > 0.95
    assert "Predicted strength" in said
    run("suggest m.pnn --maximise strength --candidates later.csv -o c.xlsx")
    assert (pd.read_excel("c.xlsx", engine="openpyxl").carbon > 0.95).all()
    error = run(f"suggest m.pnn {wants} --sum carbon,nickel=3 -o no.csv", status=1)
    assert '"carbon", "nickel" cannot add up to 3' in error


def test_a_test_file_that_lacks_an_outcome_is_named(run):
    heats(9, 2).assign(cost=None).to_csv("costless.csv", index=False)
    said = run(f"compare past.csv {OUTCOMES} --schemes ridge --test costless.csv", status=1)
    assert 'costless.csv has no value for "cost"' in said
