import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.category_encoder import CategoryEncoder
from pnn_fast.model_file import reveals
from pnn_fast.workflow import ReadOptions, TableModel, Upload, read_table

NAN = np.nan


def category(n_levels):
    return ColumnSpec("c", "category", tuple(f"{level:04}" for level in range(n_levels)))


def test_few_categories_become_indicators_and_two_become_one():
    specs = category(3), ColumnSpec("x"), category(2), ColumnSpec("id", "ignored")
    coded = np.array([[0, 7, 1, 0], [2, NAN, 0, 0], [1, 8, NAN, 0], [NAN, 9, 1, 0]])
    encoder = CategoryEncoder(specs, "regression").fit(coded, np.arange(4))
    rows = encoder.transform(coded)
    expected = [[1, 0, 0, 7, 1], [0, 0, 1, NAN, 0], [0, 1, 0, 8, NAN], [NAN, NAN, NAN, 9, 1]]
    assert_array_equal(rows, expected)
    assert_array_equal(encoder.expansion_.restored(rows)[:, :3], coded[:, :3])
    assert reveals(encoder) == set()


def test_gaps_are_a_category_where_training_had_several_and_so_is_one_that_it_lacked():
    coded = np.array([[0], [1], [NAN], [NAN], [NAN]])
    rows = CategoryEncoder([category(3)]).fit(coded).transform([[NAN], [2], [1]])
    assert_array_equal(rows, [[1, 0, 0], [1, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize("grouped", [False, True])
def test_no_row_sees_its_own_target_or_its_groups(grouped, rng):
    levels = np.arange(1200) // (4 if grouped else 1) % 600
    y = rng.integers(2, size=600)[levels] if grouped else rng.integers(2, size=1200)
    coded = np.c_[levels, rng.random(1200)]
    encoder = CategoryEncoder([category(600), ColumnSpec("x")], "classification")
    means = encoder.fit_transform(coded, y, levels if grouped else None)[:, 0]
    assert roc_auc_score(y, means) < 0.55
    assert roc_auc_score(y, encoder.transform(coded)[:, 0]) > 0.8
    assert reveals(encoder) == {"targets"}


@pytest.fixture
def recipes(rng):
    which = rng.integers(0, 150, 1500)
    X = pd.DataFrame({"recipe": [f"mix{k}" for k in which], "ph": rng.normal(size=1500)})
    return X, rng.choice(list("abc"), 150)[which]


@pytest.mark.parametrize(
    ("scheme", "published", "width"), [("pnn", False, 4), ("ito-svc", False, 4), ("pnn", True, 151)]
)
def test_none_of_many_categories_is_lost(scheme, published, width, recipes):
    X, y = recipes
    model = TableModel(scheme, published=published).fit(X[:1200], y[:1200])
    assert model.estimator_[1].n_features_in_ == width
    assert (model.predict(X[1200:]) == y[1200:]).mean() > 0.95


@pytest.mark.parametrize(("scheme", "width"), [("svm-rbf", 1), ("logit", 20)])
def test_a_linear_model_keeps_more_indicators_than_a_kernel(scheme, width, rng):
    X = pd.DataFrame({"lot": [f"L{k % 20}" for k in range(100)]})
    model = TableModel(scheme, checks=False).fit(X, rng.integers(2, size=100))
    assert model.estimator_[1].n_features_in_ == width


def test_numbers_named_as_categories_stay_so_in_the_model(rng):
    which = rng.integers(0, 60, 600)
    X = pd.DataFrame({"code": (rng.permutation(900)[:60] + 100.1)[which]})
    y = rng.choice(["p", "q"], 60)[which]
    file = Upload("past.csv", X.assign(y=y)[:500].to_csv(index=False).encode())
    table = read_table(file, ReadOptions(categorical=("code",)))
    model = TableModel("logit").fit(table.features, table.y, schema=table.schema)
    assert (model.predict(X[500:]) == y[500:]).mean() > 0.95
