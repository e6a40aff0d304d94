import errno
import html
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benches.tables import DATA
from pnn_fast import list_schemes, load_model, workflow
from pnn_fast.cli import main, terminal
from pnn_fast.cli.arguments import parser
from pnn_fast.workflow import Plan, ReadOptions
from tests.cases import parts

TRAIN = "train cases.csv --scheme logit -o model.pnn"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(terminal, "_LOG_SECONDS", 1e6)
    parts().to_csv("cases.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(line, *more, fails=False):
        """Standard output; or of a command that `fails`, standard error."""
        try:
            status = main([*shlex.split(line), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        out, errors = capsys.readouterr()
        assert bool(status) == fails, errors
        if fails:
            assert not out
            assert len(errors.splitlines()) <= 2
        return errors if fails else out

    return run


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_inspect_says_what_was_read_and_guessed(run):
    assert 'the last column, "grade"' in run("inspect cases.csv")
    found = json.loads(run("inspect cases.csv --json --drop noise"))
    assert (
        found.items()
        >= {
            "rows": 90,
            "target": "grade",
            "task": "classification",
            "features": ["width"],
            "ignored": ["noise"],
            "classes": {"good": 45, "scrap": 45},
        }.items()
    )


def test_inspect_describes_a_model_whatever_its_name(run):
    for _ in range(2):  # The second time it replaces a file of its own kind.
        run("train cases.csv --scheme logit --folds 2 -o saved")
    assert 'logit, which predicts "grade" ("good", "scrap") from 2 inputs' in run("inspect saved")
    columns = json.loads(run("inspect saved --json"))["columns"]
    assert [column["name"] for column in columns] == ["width", "noise"]


def test_a_folder_of_parquet_files_trains_and_says_how_it_scored(run):
    parts().assign(site=["north", "south", "west"] * 30).to_parquet("past", partition_cols="site")
    trained = json.loads(run("train past --scheme logit --json -o model.pnn --report r.html"))
    assert "SHA-256 of past" in Path("r.html").read_text("utf-8")
    assert trained["verdict"] in run("inspect model.pnn")
    assert "Wrote 90 rows" in run("predict model.pnn past -o out.csv --keep site")


def test_compare_gives_every_figure_of_every_scheme(run):
    found = json.loads(run("compare cases.csv --json --folds 2"))
    schemes = {scheme["name"]: scheme for scheme in found["schemes"]}
    ours = [scheme["auc"] for name, scheme in schemes.items() if name != "boosting"]
    assert schemes[found["best"]]["auc"] == pytest.approx(max(ours), abs=0.001)
    assert {"baseline", "boosting", "auto", "extended-pnn-ito-svm"} < schemes.keys()
    for scheme in schemes.values():
        assert scheme["fit_seconds"] >= 0
        for metric in ("auc", "accuracy", "f1", "average_precision", "sensitivity", "npv"):
            low, high = scheme["intervals"][metric]
            assert 0 <= low <= scheme[metric] <= high <= 1


def test_the_command_that_compare_offers_trains_the_best(run):
    offer = run("compare cases.csv --schemes logit --drop noise").splitlines()[-1]
    run(offer.strip().removeprefix("pnn-fast"))
    model = load_model("model.pnn")
    assert (model.scheme, list(model.feature_names_in_)) == ("logit", ["width"])


def test_predictions_and_figures_are_written_for_a_paper(run):
    cases = parts(labels=("=good", "scrap"))
    cases.assign(id=[f"S{row}x" for row in range(90)]).to_csv("cases.csv", index=False)
    line = "compare cases.csv --target grade --schemes logit --json --figures paper/plots"
    found = json.loads(run(line, "--save-predictions", "held.csv"))
    held = pd.read_csv("held.csv")
    assert ",".join(held) == "row,fold,unit,id,grade,prediction,p_=good,p_scrap"
    assert (held.id[89], held.row[89], held.grade[0]) == ("S89x", 91, "'=good")
    within_folds = [roc_auc_score(own.grade, own.p_scrap) for _, own in held.groupby("fold")]
    assert np.mean(within_folds) == pytest.approx(found["headline"]["value"])
    pooled = found["schemes"][0]["auc"]
    assert roc_auc_score(cases.grade, held.p_scrap) == pytest.approx(pooled)
    assert Path("paper/plots/roc.pdf").read_bytes().startswith(b"%PDF")
    assert Path("paper/plots/roc.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_tests_the_saved_model_on_a_later_file(run):
    run(TRAIN)
    new = parts(60, seed=1)
    new.assign(noise=new.noise + 2).to_csv("new.csv", index=False)
    assert 'Column "noise" has shifted' in run("evaluate model.pnn new.csv --report later.html")
    assert "nothing was fitted" in Path("later.html").read_text(encoding="utf-8")
    assert json.loads(run("evaluate model.pnn new.csv --json"))["rows"] == 60


def test_the_model_is_saved_before_the_report_is_drawn(run, monkeypatch):
    monkeypatch.setattr(workflow, "report", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    run(TRAIN, "--report", "report.html", fails=True)
    assert sorted(files()) == ["cases.csv", "model.pnn"]


def test_published_shows_training_and_test_figures_without_warnings(run):
    out = run("compare cases.csv --published --schemes linear-svc")
    assert len(re.findall(r"^linear-svc +\d", out, re.MULTILINE)) == 2


def test_predict_writes_what_the_loaded_model_says(run):
    run(TRAIN, "--set", "C=0.5", "--positive", "scrap", "--min-recall", "95%")
    new = parts(20, seed=1).assign(serial="007")[["noise", "serial", "width"]]
    new.to_csv("new.csv", index=False)
    assert "Wrote 20 rows" in run("predict model.pnn new.csv -o out.csv --keep serial,width")
    model, out = load_model("model.pnn"), pd.read_csv("out.csv", dtype=str)
    assert model.params == {"C": 0.5}
    assert ",".join(out) == "serial,width,prediction,p_good,p_scrap,decision,missing,unusual,error"
    assert list(out.prediction) == list(model.predict(new))
    assert set(out.serial) == {"007"}


def test_a_column_name_with_a_comma_is_one_name(run):
    parts().rename(columns={"noise": "mass, kg"}).to_csv("cases.csv", index=False)
    assert json.loads(run("inspect cases.csv --json --drop 'mass, kg'"))["ignored"] == ["mass, kg"]


def test_set_takes_a_list(run):
    run("train cases.csv --scheme stepwise --set order=scrap,good --set C=.5 -o model.pnn")
    assert load_model("model.pnn").params == {"order": ["scrap", "good"], "C": 0.5}


def test_sweep_takes_a_range_of_sigmas(run):
    found = json.loads(run("sweep cases.csv --json --sigmas 0.1:0.3:0.1 --report sweep.html"))
    assert found["sigma"] == [0.1, 0.2, 0.3] * 2
    assert found["best"][0]["balanced_accuracy"] == max(found["balanced_accuracy"])
    assert "--sigmas 0.1:0.3:0.1" in Path("sweep.html").read_text("utf-8")


def test_the_reports_command_gives_the_same_figures(run):
    parts(gap=1).to_csv("-it's $HOME.csv", index=False, header=False)
    options = "--scheme pnn --set sigma=.2 --no-header --na=-x --seed 7 --folds 3 --json"
    first = json.loads(run(f"train {options} -o m.pnn --report r.html", "./-it's $HOME.csv"))
    page = Path("r.html").read_text("utf-8")
    command = html.unescape(re.search("<pre>pnn-fast (.*)</pre>", page)[1])
    assert (
        json.loads(run(command.replace("--report r.html", "--json")))["verdict"] == first["verdict"]
    )


def test_every_choice_of_the_workflow_is_an_option():
    options = vars(parser().parse_args(["compare", "cases.csv"]))
    assert {field.name for field in (*fields(Plan), *fields(ReadOptions))} <= options.keys()


def test_schemes_lists_them_all(run):
    assert set(list_schemes()) <= set(run("schemes").split())


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("fertility_Diagnosis.txt", "", 100),
        ("breast-cancer-wisconsin.data", "", 699),
        ("hypothyroid.data.txt", "--scheme logit --target 1", 3163),
        ("parkinsons.data", "--target status", 195),
        ("ecoli.data", "", 336),
        ("column_3C_weka.arff", "", 310),
        ("synchronous_machine.csv", "--scheme ridge", 557),
        ("Concrete_Data.xlsx", "", 1030),
        ("Indian Liver Patient Dataset (ILPD).csv", "", 583),
        ("hcvdat0.csv", "--scheme logit", 615),
        ("low_alloy_steels.csv", "--scheme ridge", 915),
        ("MPEA_dataset.csv", "--scheme ridge --target 12", 1545),
        ("ai4i2020.csv", "--scheme logit --target Machine_failure", 10_000),
        ("AirQualityUCI.csv", "--scheme ridge --target 'CO(GT)'", 9357),
    ],
)
def test_a_file_as_published_trains_and_predicts(run, name, options, rows):
    run(f"train {options} --folds 2 -o model.pnn", DATA / "wild" / name)
    run("predict -o out.parquet model.pnn", DATA / "wild" / name)
    assert pd.read_parquet("out.parquet").prediction.count() == rows


@pytest.mark.real_data
def test_the_options_that_the_first_error_advises_are_enough(run):
    welds, train = DATA / "wild" / "welddb.data", "train --target 31 --scheme ridge -o model.pnn"
    advised = run(train, welds, fails=True).rpartition("pass:")[2]
    assert json.loads(run(f"{train} --json {advised}", welds))["rows"] == 780
    assert "Wrote 1,652 rows" in run("predict model.pnn -o out.csv", welds)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train empty.csv -o old.pnn", "empty.csv is empty"),
        ("train absent.csv -o old.pnn", "absent.csv"),
        ("train one.csv -o old.pnn", '"good"'),
        ("train cases.csv --target grde -o old.pnn", 'Did you mean "grade"'),
        ("train word.csv -o old.pnn", 'word.csv, row 9, column "width"'),
        ("train cases.csv --set sigma -o old.pnn", "PARAM=VALUE"),
        ("train cases.csv -o cases.csv", "would be lost"),
        ("train cases.csv -o old.pnn --report ./old.pnn", "the same file"),
        ("train cases.csv -o old.pnn --report absent/r.html", "absent/r.html: No such file"),
        ("train cases.csv -o one.csv", "one.csv is not a model, and would be lost"),
        ("train cases.csv -o notes", "notes is not a model, and would be lost"),
        ("train cases.csv -o new.xlsx", "A model is not a .xlsx file"),
        ("train cases.csv -o new.pnn --report one.csv", "one.csv is not a report"),
        ("compare cases.csv --report old.pnn", "old.pnn is not a report"),
        ("compare absent.csv --report new.pdf", "A report is not a .pdf file"),
        ("inspect old.pnn", "old.pnn cannot be loaded"),
        ("compare cases.csv --report .", "not a regular file"),
        ("compare cases.csv --test cases.cvs", "cases.cvs"),
        ("sweep cases.csv --sigmas 0:1:0", "FIRST:LAST:STEP"),
        ("compare cases.csv --save-predictions held.txt", "must end in .csv"),
        ("compare cases.csv --save-predictions cases.csv", "would be lost"),
        ("compare cases.csv --figures one.csv/plots", "choose a folder"),
        ("train cases.csv --scheme boosting -o old.pnn", "only a yardstick"),
        ("sweep cases.csv --metric auc", "A sweep has no auc"),
        ("sweep cases.csv --sigmas 0,1", "above zero"),
        ("predict old.pnn cases.csv -o one.csv", "old.pnn cannot be loaded"),
        ("predict absent.pnn cases.csv -o one.csv", "absent.pnn: No such file"),
        ("app --port 70000", "1 to 65535"),
    ],
)
def test_a_mistake_is_a_short_message_and_changes_no_file(run, line, message):
    Path("empty.csv").touch()
    Path("notes").write_text("a year's work")
    Path("old.pnn").write_text("an earlier model")
    parts(labels=["good"]).to_csv("one.csv", index=False)
    word = parts().astype(str)
    word.loc[7, "width"] = "broken"
    word.to_csv("word.csv", index=False)
    before = files()
    assert message in run(line, fails=True)
    assert files() == before


def test_a_full_disk_leaves_the_old_model(run, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("model.pnn").write_text("an earlier model")
    before = files()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in run(TRAIN, fails=True)
    assert files() == before


def test_being_terminated_leaves_nothing_half_written(run, monkeypatch):
    before = files()
    monkeypatch.setattr("pnn_fast.save_model", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert run(TRAIN, fails=True) == "Stopped.\n"
    assert files() == before


def test_progress_reaches_a_pipe_in_the_middle_of_a_long_step(monkeypatch):
    said = threading.Event()
    monkeypatch.setattr(terminal, "_LOG_SECONDS", 0.001)
    monkeypatch.setattr(terminal, "say", lambda line, **_: line == " 40% Fitting" and said.set())
    with terminal.progress() as progress:
        progress("Fitting", 0.4)
        assert said.wait(60)


def test_text_from_the_table_stays_text_in_the_terminal(run):
    cases = parts(labels=("[bold]:smile:", "\x1b[2Jx")).rename(columns={"noise": "\x1b]0;t\x07"})
    cases.to_csv("cases.csv", index=False)
    for line in ("inspect cases.csv", f"{TRAIN} --pass-class [bold]:smile: --max-escape 0.1"):
        out = run(line)
        assert "[bold]:smile:" in out
        assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(("missing", "extra"), [("pandas", "cli"), ("streamlit", "app")])
def test_without_an_extra_the_install_command_is_printed(run, monkeypatch, missing, extra):
    monkeypatch.setitem(sys.modules, missing, None)
    line = "app" if extra == "app" else "--help"
    assert re.search(rf"pnn-fast\[{extra}\].*\n.* pip install ", run(line, fails=True))


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pnn_fast", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--group-pattern" in done.stdout
    assert "argparse" in done.stderr
    assert not re.search("numpy|pandas|sklearn|rich", done.stderr)
