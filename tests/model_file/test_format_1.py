import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pnn_fast import load_model
from pnn_fast.cli import main
from tests.model_file.released import FOLDER, answers
from tests.model_file.tampering import saved

EXPECTED = json.loads((FOLDER / "answers.json").read_text("utf-8"))
COMMAND = FOLDER / "command"
TRAINED = sorted({path.stem for path in COMMAND.glob("*.pnn")} - {"estimator"})


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_file_still_gives_its_answers_and_can_be_saved_again(name):
    model = load_model(FOLDER / f"{name}.pnn")
    for each in (model, load_model(saved(model))):
        assert_allclose(answers(name, each), EXPECTED[name], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", TRAINED)
def test_the_command_writes_every_column_as_it_did(name, tmp_path):
    output = tmp_path / "scored.csv"
    main(["predict", str(COMMAND / f"{name}.pnn"), str(COMMAND / "new.csv"), "-o", str(output)])
    expected = pd.read_csv(COMMAND / f"{name}.csv")
    found = pd.read_csv(output)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-5)


def test_an_estimator_of_raw_tables_gives_its_probabilities():
    proba = load_model(COMMAND / "estimator.pnn").predict_proba(pd.read_csv(COMMAND / "new.csv"))
    assert_allclose(proba, pd.read_csv(COMMAND / "estimator.csv"), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["estimator", "auto", "svm-rbf", "prototypes"])
def test_a_format_1_file_reads_text_as_it_did_and_keeps_its_past_cases(name):
    """The new cases hold detection limits, a percentage and a category in another case."""
    expected = json.loads((FOLDER / "text/answers.json").read_text("utf-8"))[name]
    model, new = load_model(FOLDER / f"text/{name}.pnn"), pd.read_csv(FOLDER / "text/new.csv")
    for each in (model, load_model(saved(model))):
        assert_allclose(each.predict_proba(new), expected["proba"], rtol=0, atol=1e-5)
        for row, positions in enumerate(expected.get("similar", ())):
            assert each.similar(new[row:]).index.tolist() == positions


def test_the_command_reads_text_for_a_format_1_estimator_as_it_did(tmp_path):
    text, output = FOLDER / "text", tmp_path / "scored.csv"
    main(["predict", str(text / "estimator.pnn"), str(text / "new.csv"), "-o", str(output)])
    found, expected = map(pd.read_csv, (output, text / "estimator.csv"))
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-5)
