import json

import pytest
from numpy.testing import assert_allclose

from pnn_fast import load_model
from tests.model_file.format_1 import FOLDER, answers

EXPECTED = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_file_still_gives_its_answers(name):
    model = load_model(FOLDER / f"{name}.pnn")
    assert_allclose(answers(name, model), EXPECTED[name], rtol=0, atol=1e-8)
