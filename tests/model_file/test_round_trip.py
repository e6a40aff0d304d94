import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC

import pnn_fast as pf
from pnn_fast.model_file import ModelFileError, load_model, probes, save_model
from pnn_fast.model_file.steps import STEPS, step_class
from pnn_fast.schemes import SCHEMES
from pnn_fast.workflow.evaluation.decisions import Thresholds
from pnn_fast.workflow.scoring.table_model import TableModel
from tests.model_file.tampering import quickened, saved

# Short training is enough here, and some published settings stop early by design.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

METHODS = ("predict", "predict_proba", "decision_function", "transform", "score_samples")
ESTIMATORS = [
    kind
    for kind in (getattr(pf, name) for name in pf.__all__)
    if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]


def sample(seed, n_classes=3, n_rows=45):
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(seed).normal(size=(n_rows, 4)) + y[:, None], y


def table(seed):
    X, y = sample(seed)
    frame = pd.DataFrame(X, columns=["a", "b", "c", "d"]).mask(X > 3)
    sites = np.random.default_rng(seed).choice(["east", "west", "північ"], len(y))
    return frame.assign(site=sites, id=[f"secret-{i}" for i in range(len(y))]), y


def answers(model, X):
    return {name: np.asarray(getattr(model, name)(X)) for name in METHODS if hasattr(model, name)}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, answer in expected.items():
        assert found[name].dtype == answer.dtype
        if answer.dtype.kind == "f":
            assert_allclose(found[name], answer, rtol=1e-10, atol=1e-10)
        else:
            assert_array_equal(found[name], answer)


def assert_survives(model, X):
    loaded = load_model(saved(model))
    assert_same(answers(loaded, X), answers(model, X))
    return loaded


def test_every_scheme_answers_the_same_in_a_new_process(tmp_path):
    (X, y), (queries, _) = sample(0), sample(1)
    queries[::5, 1] = np.nan
    expected = {}
    for name, scheme in SCHEMES.items():
        for published in {False, scheme.has_published}:
            model = quickened(pf.make_scheme(name, published=published))
            model.fit(X, y if is_classifier(model) else X.sum(axis=1))
            save_model(model, tmp_path / f"{name}-{published}.pnn")
            expected[f"{name}-{published}"] = answers(model, queries)
    code = f"""
import pathlib, pickle, sys
import pnn_fast
queries = pickle.load(sys.stdin.buffer)
models = {{path.stem: pnn_fast.load_model(path) for path in pathlib.Path().glob("*.pnn")}}
pickle.dump({{
    name: {{m: getattr(model, m)(queries) for m in {METHODS} if hasattr(model, m)}}
    for name, model in models.items()
}}, sys.stdout.buffer)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps(queries), cwd=tmp_path
    )
    found = pickle.loads(output)
    for name in expected:
        assert_same(found[name], expected[name])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_estimator_survives_without_being_fitted_again(kind, dtype, monkeypatch):
    (X, y), (queries, _) = sample(0), sample(1)
    model = quickened(kind(LogisticRegression()) if kind is pf.StepwiseClassifier else kind())
    X, queries = (pd.DataFrame(rows, columns=list("abcd"), dtype=dtype) for rows in (X, queries))
    model.fit(X, y)
    for name in STEPS:
        monkeypatch.setattr(step_class(name), "fit", lambda *_: pytest.fail("fit"), raising=False)
    loaded = assert_survives(model, queries)
    assert type(loaded) is kind
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize("scheme", ["auto", "extended-pnn-ito-svm", "svm-rbf", "grnn"])
def test_a_table_model_keeps_its_checks_and_none_of_the_ids(scheme):
    (X, y), (queries, _) = table(0), table(1)
    model = TableModel(scheme).fit(X, y if scheme == "grnn" else np.array(list("ABC"), object)[y])
    model.thresholds_ = None if scheme == "grnn" else Thresholds((0,), 0.7)
    loaded = assert_survives(model, queries)
    pd.testing.assert_frame_equal(loaded.assess(queries).frame, model.assess(queries).frame)
    pd.testing.assert_frame_equal(loaded.similar(queries), model.similar(queries))
    contents = saved(model).getvalue()
    assert not any("secret".encode(code) in contents for code in ("utf-8", "utf-32-le"))


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid"])
def test_a_stored_svc_agrees_with_libsvm_even_where_votes_tie(kernel, break_ties, n_classes, rng):
    X, y = sample(0, n_classes)
    svc = SVC(kernel=kernel, gamma=0.3, coef0=0.5, break_ties=break_ties)
    assert_survives(svc.fit(X / 2, rng.permutation(y)), rng.normal(size=(500, 4)))


def test_a_stored_svc_agrees_far_from_the_origin():
    X, y = sample(0)
    assert_survives(SVC(gamma=0.3).fit(X + 1e8, y), sample(1)[0] + 1e8)


def test_a_stored_forest_breaks_ties_as_the_original(rng):
    X = rng.integers(0, 3, (60, 2))
    model = RandomForestClassifier(random_state=0).fit(X, rng.integers(0, 3, len(X)))
    assert_array_equal(load_model(saved(model)).predict_proba(X), model.predict_proba(X))


def test_a_stored_forest_tells_a_gap_from_the_largest_value():
    X, y = np.array([[0.0], [1.0], [np.nan], [np.nan]]), [0, 0, 1, 1]
    loaded = load_model(saved(RandomForestClassifier(1, bootstrap=False).fit(X, y)))
    assert loaded.predict([[1e300], [np.nan], [-1e300]]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_a_stored_forest_agrees_on_gaps_and_at_its_thresholds(kind, rng):
    X, queries = rng.integers(0, 5, (200, 4)) / 5, rng.integers(0, 10, (9000, 4)) / 10
    X[::7, 0] = queries[::3, :2] = np.nan
    model = kind(30, random_state=0).fit(X, rng.integers(0, 3, len(X)))
    loaded = assert_survives(model, queries)
    assert_survives(loaded, queries[:5])
    with pytest.raises(TypeError, match="only predicts"):
        loaded.fit(X, X[:, 1])


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, RobustScaler])
def test_a_users_pipeline_can_be_loaded_and_fitted_again(scaler):
    X, y = sample(0)
    model = make_pipeline(scaler(), "passthrough", pf.PNNClassifier()).fit(X, y)
    assert_same(answers(clone(assert_survives(model, X)).fit(X, y), X), answers(model, X))


@pytest.mark.parametrize("labels", [[False, True], ["é", "b"], [2.0, 7.0], np.uint8([1, 9])])
def test_labels_keep_their_type(labels):
    X, y = sample(0, 2)
    assert_survives(pf.PNNClassifier(np.array([1, 2, np.inf, 1])).fit(X, np.take(labels, y)), X)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_probes_follow_the_units_of_the_data(unit):
    X, y = sample(0)
    for model in (pf.PNNClassifier(), pf.PNNSVMClassifier(), pf.AutoClassifier()):
        assert_survives(model.fit(X * unit, y), X * unit)


def test_a_loaded_pnn_explains_and_goes_on_learning():
    (X, y), (more, _) = sample(0), sample(1)
    model = pf.PNNClassifier().partial_fit(X, y, classes=[0, 1, 2], groups=np.arange(45) // 3)
    loaded = load_model(saved(model))
    for each in (model, loaded):
        each.partial_fit(more, y, groups=np.arange(45) // 2)
    assert_array_equal(loaded.explain(X), model.explain(X))


def test_a_splitter_is_replaced_by_a_note_that_a_new_fit_quotes():
    X, y = sample(0)
    loaded = assert_survives(pf.PNNTransformer(cv=KFold(3)).fit(X, y), X)
    with pytest.raises(ValueError, match="KFold, not saved"):
        loaded.fit_transform(X, y)


def test_one_model_always_gives_the_same_bytes():
    model = pf.PNNSVMClassifier().fit(*sample(0))
    assert saved(load_model(saved(model))).getvalue() == saved(model).getvalue()


class Subclass(pf.PNNClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), "KNeighborsClassifier"),
        (Subclass(), "Subclass"),
        (SVC(), "set gamma"),
        (SVC(gamma=1, decision_function_shape="ovo"), "decision_function does not give"),
    ],
)
def test_what_cannot_be_stored_is_named_and_the_old_file_stays(model, reason, tmp_path):
    path = tmp_path / "model.pnn"
    path.write_text("old")
    with pytest.raises(ModelFileError, match=reason):
        save_model(model.fit(*sample(0)), path)
    assert path.read_text() == "old"


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.pnn"
    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(OSError, match="No space"):
        save_model(pf.PNNClassifier().fit(*sample(0)), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="not fitted"):
        saved(pf.PNNClassifier())


@pytest.mark.parametrize("model", [pf.AutoClassifier(), TableModel("svm-rbf")])
def test_the_probes_of_a_model_of_tables_lie_around_its_numbers(model):
    X, y = table(0)
    numbers = probes.record(model.fit(X.assign(a=X["a"] + 2000), y))["numbers"][:, 0]
    assert abs(np.nanmedian(numbers) - 2000) < 3 < np.nanmax(numbers) - 2003
    assert np.isnan(numbers).any()
