"""The patterns that a model keeps: added to by `partial_fit`, compressed by `max_patterns`."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import balanced_accuracy_score

from benches.tables import split
from pnn_fast import GRNNRegressor, PNNClassifier
from pnn_fast.estimators.kernel.cases import class_quotas


@pytest.fixture
def table(rng):
    y = rng.permutation(np.repeat([0, 1, 2], [300, 97, 3]))
    return rng.normal(size=(400, 3)) + 4 * np.eye(3)[y], y


def streamed(model, X, y, ends, **per_row):
    for batch in np.split(np.arange(len(y)), ends):
        extras = {name: values[batch] for name, values in per_row.items()}
        model.partial_fit(X[batch], y[batch], classes=np.unique(y), **extras)
    return model


@pytest.mark.parametrize("priors", ["empirical", "uniform"])
def test_batches_add_up_to_one_fit(table, rng, priors):
    X, y = table
    weights = rng.random(400)
    whole = PNNClassifier(1.0, priors=priors).fit(X, y, weights)
    parts = streamed(PNNClassifier(1.0, priors=priors), X, y, [1, 300], sample_weight=weights)
    assert_allclose(parts.predict_proba(X), whole.predict_proba(X), atol=1e-12)
    assert_array_equal(parts.explain(X)[0], whole.explain(X)[0])


def test_widths_are_tuned_again_when_the_rows_have_doubled(table):
    X, y = table
    model = PNNClassifier().fit(X[:200], y[:200])
    before = model.sigma_
    assert_array_equal(model.partial_fit(X[200:399], y[200:399]).sigma_, before)
    assert_allclose(model.partial_fit(X[399:], y[399:]).sigma_, PNNClassifier().fit(X, y).sigma_)


def test_a_group_is_known_again_in_a_later_batch(table):
    groups = np.array([f"patient {i % 50}" for i in range(400)])
    model = streamed(PNNClassifier(), *table, [200], groups=groups)
    assert_allclose(model.sigma_, PNNClassifier().fit(*table, groups=groups).sigma_)


def test_fit_keeps_no_group_names(table):
    groups = np.array([f"patient {i % 50}" for i in range(400)], dtype=object)
    assert b"patient" not in pickle.dumps(PNNClassifier().fit(*table, groups=groups))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"y": [7]}, r"labels \[7\] that are not in classes"),
        ({"y": [0], "classes": [0, 1]}, r"classes is \[0, 1\] but was \[0, 1, 2\]"),
        ({"y": [0], "groups": ["a"]}, "in every call"),
        ({"y": [0], "sample_weight": [-1]}, "sample_weight"),
    ],
)
def test_a_refused_batch_changes_nothing(table, batch, message):
    model = PNNClassifier(1.0).fit(*table)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit([[0.0, 0.0, 0.0]], **batch)
    assert pickle.dumps(model) == before


def test_the_first_batch_must_name_the_classes(table):
    with pytest.raises(ValueError, match="classes must be passed"):
        PNNClassifier().partial_fit(*table)


def test_a_model_owns_its_patterns(table):
    X, targets = table[0], table[0][:, 0].copy()
    model, queries = GRNNRegressor(1.0).fit(X, targets), X.copy()
    expected = model.predict(queries)
    X[:] = targets[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(queries), expected)


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=9), st.integers(9, 3000))
def test_quotas_use_every_place_and_leave_out_no_class(counts, total):
    quotas = class_quotas(np.array(counts), total)
    assert (np.minimum(counts, 1) <= quotas).all()
    assert (quotas <= counts).all()
    assert min(total, sum(counts)) - len(counts) < quotas.sum() <= total


def test_prototypes_keep_each_class_its_weight_and_mean(table, rng):
    X, y = table
    weights = rng.random(400) * (np.arange(400) % 7 > 0)
    model = PNNClassifier(max_patterns=25).fit(X, y, weights)
    assert len(model.patterns_) == 25
    for k in range(3):
        kept = model.pattern_weights_ * (model.pattern_classes_ == k)
        assert_allclose(kept.sum(), weights[y == k].sum())
        assert_allclose(kept @ model.patterns_, (weights * (y == k)) @ X)


def test_explain_names_a_prototypes_nearest_row(table):
    X, y = table
    model = PNNClassifier(1e-3, max_patterns=25).fit(X, y)
    distances = cdist(model.patterns_, X)
    distances[model.pattern_classes_[:, None] != y] = np.inf
    named = model.explain(model.patterns_, k=1)[0][:, 0]
    assert_allclose(distances[np.arange(25), named], distances.min(axis=1))


def test_few_distinct_rows_compress_without_loss(table):
    X, y = np.sign(table[0]) * 0.1, table[1]
    model = PNNClassifier(0.2, max_patterns=100).fit(X, y)
    assert len(model.patterns_) <= 24
    assert_allclose(model.predict_proba(X), PNNClassifier(0.2).fit(X, y).predict_proba(X))


def test_a_stream_stays_within_max_patterns(table):
    X, y = table
    model = streamed(PNNClassifier(max_patterns=30), X, y, range(50, 400, 50))
    assert len(model.patterns_) <= 30
    assert_allclose(model.pattern_weights_.sum(), 400)
    assert_array_equal(y[model.pattern_rows_], model.pattern_classes_)
    assert model.score(X, y) > 0.97


def test_grnn_compresses_too(rng):
    X, queries = rng.uniform(-3, 3, (2, 2000, 2))
    model = GRNNRegressor(max_patterns=50).fit(X, np.sin(X[:, 0]))
    assert len(model.patterns_) == 50
    assert model.score(queries, np.sin(queries[:, 0])) > 0.99


@pytest.mark.real_data
def test_prototypes_lose_at_most_a_point_on_magic():
    X, y, X_test, y_test = split("magic")
    whole, compressed = (
        balanced_accuracy_score(y_test, PNNClassifier(max_patterns=n).fit(X, y).predict(X_test))
        for n in (None, 2000)
    )
    assert compressed >= whole - 0.01
