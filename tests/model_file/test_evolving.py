"""The code may change under a stored model, and the file says what it gives away."""

import pickle
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.svm import SVC

import pnn_fast as pf
from pnn_fast.estimators.column_scaler import ColumnScaler
from pnn_fast.estimators.papers.signals import MaxRangeSelector
from pnn_fast.model_file import ModelFileError, load_model, reveals, save_model
from pnn_fast.model_file.steps import STEPS
from pnn_fast.schemes import SCHEMES
from pnn_fast.workflow.scoring.table_model import TableModel
from tests.model_file.other_recipes import all_answers
from tests.model_file.released import FOLDER
from tests.model_file.tampering import parts, quickened, saved

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

Y = np.arange(45) % 3
X = np.random.default_rng(0).normal(size=(45, 4)) + Y[:, None]
QUANTITY = X.sum(axis=1)


@pytest.fixture(scope="module")
def fitted():
    models = {name: quickened(pf.make_scheme(name)) for name in SCHEMES}
    return {name: m.fit(X, Y if is_classifier(m) else QUANTITY) for name, m in models.items()}


def test_changing_the_recipes_constants_changes_no_stored_answer(fitted, tmp_path, rng):
    def store(name, model, queries):
        save_model(model, tmp_path / f"{name}.pnn")
        (tmp_path / f"{name}.queries").write_bytes(pickle.dumps(queries))

    queries = rng.normal(size=(40, 4)) * rng.choice([1, 20, np.nan], (40, 4), p=[0.7, 0.2, 0.1])
    for name, model in fitted.items():
        store(name, model, queries)
    table = (
        pd.DataFrame(X, columns=list("abcd")).mask(X > 3).assign(site=rng.choice(["p", "q"], 45))
    )
    later = pd.DataFrame(queries, columns=list("abcd")).assign(site=rng.choice(list("pqr"), 40))
    for scheme in ("auto", "extended-pnn-ito-svm", "svm-rbf"):
        store(f"table-{scheme}", TableModel(scheme).fit(table, Y), later)
    for path in (FOLDER / "command").glob("*.pnn"):
        shutil.copy(path, tmp_path / f"released-{path.name}")
        new = pd.read_csv(path.with_name("new.csv"))
        (tmp_path / f"released-{path.stem}.queries").write_bytes(pickle.dumps(new))

    command = [sys.executable, "-m", "tests.model_file.other_recipes", tmp_path]
    found, changed = pickle.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    assert any(statement.startswith("_LIMIT =") for statement in changed)
    for name, expected in all_answers(tmp_path).items():
        assert not isinstance(found[name], Exception), found[name]
        assert_allclose(found[name], expected, rtol=1e-9, atol=1e-9, err_msg=name)


def test_an_attribute_can_be_renamed_with_no_new_format(monkeypatch):
    original = MaxRangeSelector(2).fit(X)
    file, expected = saved(original), original.transform(X)

    step = replace(STEPS["max-range-selector"], renamed={"support_": "chosen_"})
    monkeypatch.setitem(STEPS, "max-range-selector", step)
    monkeypatch.setattr(MaxRangeSelector, "_get_support_mask", lambda self: self.chosen_)
    loaded = load_model(file)
    assert not hasattr(loaded, "support_")
    assert_array_equal(loaded.transform(X), expected)
    assert saved(loaded).getvalue() == file.getvalue()


def test_an_attribute_that_is_not_declared_is_not_lost_in_silence():
    model = pf.PNNClassifier().fit(X, Y)
    model.offset_ = 1.0
    with pytest.raises(ModelFileError, match="no place for its offset_"):
        saved(model)


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows.clip(-5, 5), lambda rows: np.nan_to_num(rows, nan=0.5)],
    ids=["far values", "gaps"],
)
def test_the_probes_notice_a_change_in_the_treatment_of(change, monkeypatch):
    file, transform = saved(ColumnScaler(keep_gaps=True).fit(X)), ColumnScaler.transform
    monkeypatch.setattr(ColumnScaler, "transform", lambda self, X: change(transform(self, X)))
    with pytest.raises(ModelFileError, match="does not give the saved answers"):
        load_model(file)


@pytest.mark.parametrize("name", SCHEMES)
def test_a_file_has_training_rows_or_targets_only_if_it_says_so(name, fitted):
    declared = reveals(fitted[name])
    arrays = [array for array in parts(saved(fitted[name]))[1].values() if array.dtype.kind == "f"]
    # Scaled or not, a column of the training data is in step with the original.
    columns = [column for a in arrays if a.shape[:1] == (45,) for column in a.reshape(45, -1).T]
    if any(abs(np.corrcoef(column, X[:, 0])[0, 1]) > 0.999 for column in columns if column.std()):
        assert "rows" in declared
    if sum(np.isin(QUANTITY, array).sum() for array in arrays) > 10:
        assert "targets" in declared
    kernel = any(part in name for part in ("pnn", "grnn", "hybrid", "auto", "svm", "ito-svc"))
    assert ("rows" in declared) == kernel
    assert reveals(load_model(saved(fitted[name]))) == declared


def test_a_regression_forest_reveals_its_targets_and_a_ridge_nothing(fitted):
    assert reveals(fitted["forest-regression"]) == {"targets"}
    assert reveals(fitted["ridge"]) == set()


def test_rows_are_found_in_a_wide_linear_svm_and_in_a_cascade(rng):
    wide = pf.make_scheme("ito-linear-svc").fit(rng.normal(size=(12, 200)), Y[:12])
    assert "rows" in reveals(wide)
    assert "rows" in reveals(pf.make_scheme("stepwise", estimator=SVC()).fit(X, Y))


@pytest.mark.parametrize("names", [None, list("abcd")])
def test_loading_in_several_threads_leaves_the_warning_filters(names):
    rows = pd.DataFrame(X, columns=names) if names else X
    contents = saved(pf.PNNClassifier(1.0).fit(rows, Y)).getvalue()
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(load_model, [BytesIO(contents) for _ in range(40)]))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before
