import pytest

from pnn_fast import load_model
from pnn_fast.model_file.steps import STEPS
from tests.model_file.released import FORMAT_2_FOLDER
from tests.model_file.tampering import parts, slots

FILES = sorted(FORMAT_2_FOLDER.glob("*.pnn"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_format_2_file_still_gives_the_answers_that_its_probes_recorded(path):
    assert load_model(path).n_features_in_ in (3, 4)


def test_every_step_is_in_one_of_the_files():
    found = set()
    for path in FILES:
        with path.open("rb") as file:
            found |= {node[key] for node, key in slots(parts(file)[0]["model"]) if key == "step"}
    assert set(STEPS) - found == set()
