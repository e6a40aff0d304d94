"""No training row may score itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict

from pnn_fast import PNNClassifier, PNNTransformer


@pytest.fixture
def table(rng):
    y = rng.permutation(np.repeat([0, 1, 2], [20, 12, 8]))
    return rng.normal(size=(40, 3)) + y[:, None], y


def auc_on_noise(model, rng, copies=1, jitter=0.0, grouped=False):
    """How well the outputs rank labels that are pure noise, as a mean over ten tables."""
    groups = np.tile(np.arange(100), copies)
    scores = []
    for _ in range(10):
        X = rng.normal(size=(100, 30))[groups] + jitter * rng.normal(size=(len(groups), 30))
        outputs = model.fit_transform(X, groups % 2, groups=groups if grouped else None)
        scores.append(roc_auc_score(groups % 2, outputs[:, 1]))
    return np.mean(scores)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"sigma": 1.0}, {"sigma": 1e3}, {"max_patterns": 20}, {"sigma": 3.0, "cv": 3}],
    ids=str,
)
def test_outputs_say_nothing_about_noise_labels(parameters, rng):
    assert auc_on_noise(PNNTransformer(**parameters), rng) == pytest.approx(0.5, abs=0.08)


def test_in_sample_outputs_give_the_label_away(rng):
    assert auc_on_noise(PNNTransformer(1.0, cv="in-sample"), rng) == 1


@pytest.mark.parametrize("cv", ["auto", 3])
def test_copies_do_not_score_each_other(cv, rng):
    assert auc_on_noise(PNNTransformer(2.0, cv=cv), rng, copies=2) < 0.6


@pytest.mark.parametrize("cv", ["auto", "loo", 3, GroupKFold(3)], ids=str)
def test_rows_of_a_group_do_not_score_each_other(cv, rng):
    model = PNNTransformer(2.0, cv=cv)
    assert auc_on_noise(model, rng, copies=2, jitter=0.1, grouped=True) < 0.6


@pytest.mark.parametrize("cv", ["auto", "loo"])
@pytest.mark.parametrize("priors", ["empirical", "uniform", [0.0, 0.3, 0.7]])
@pytest.mark.parametrize("grouped", [False, True])
def test_leaving_out_is_refitting_with_the_priors_fixed(table, rng, cv, priors, grouped):
    X, y = table
    weights = rng.random(40) + 0.1
    units = rng.integers(0, 8, 40) if grouped else np.arange(40)
    model = PNNTransformer(1.5, cv=cv, priors=priors)
    outputs = model.fit_transform(X, y, weights, units if grouped else None)
    refit = PNNClassifier(1.5, priors=np.bincount(y, weights) if priors == "empirical" else priors)
    for unit in np.unique(units):
        rest = units != unit
        refit.fit(X[rest], y[rest], weights[rest])
        assert_allclose(outputs[~rest], refit.predict_proba(X[~rest]), atol=1e-9)


@pytest.mark.parametrize("sigma", [1.0, "auto"])
def test_a_splitter_gives_what_refitting_gives(table, sigma):
    expected = cross_val_predict(PNNClassifier(sigma), *table, cv=KFold(4), method="predict_proba")
    assert_allclose(PNNTransformer(sigma, cv=KFold(4)).fit_transform(*table), expected, atol=1e-9)


@pytest.mark.parametrize("cv", ["auto", "loo", "in-sample", 3, KFold(3)], ids=str)
def test_cv_leaves_the_fitted_model_alone(table, cv):
    model = PNNTransformer(cv=cv)
    model.fit_transform(*table)
    assert_allclose(model.transform(table[0]), PNNClassifier().fit(*table).predict_proba(table[0]))


@pytest.mark.parametrize("cv", ["auto", "loo", 3])
def test_lone_and_weightless_rows_get_probabilities(table, cv):
    X, y = table
    y[0] = 3
    outputs = PNNTransformer(cv=cv).fit_transform(X, y, sample_weight=np.arange(40) != 1)
    assert_allclose(outputs.sum(axis=1), 1)
    assert outputs[0, 3] == 0


def test_inputs_pass_through_with_gaps_filled(table):
    X, y = table
    X[0, 1] = np.nan
    model = PNNTransformer(passthrough=True).set_output(transform="pandas")
    features = model.fit_transform(X, np.array(["a", "b", "c"])[y])
    assert list(features) == ["x0", "x1", "x2", "pnn_a", "pnn_b", "pnn_c"]
    assert_array_equal(features.iloc[:, :3], np.nan_to_num(X, nan=np.nanmedian(X[:, 1])))


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        ("LOO", None, "cv must be .* got 'LOO'"),
        (1, None, "two or more folds"),
        (None, None, "got None"),
        (ShuffleSplit(random_state=0), None, "every row exactly once"),
        ([(np.arange(40), np.arange(40))], None, "also tests"),
        (list(KFold(2).split(range(40))), np.arange(40) % 5, "GroupKFold"),
    ],
)
def test_a_cv_that_cannot_cross_fit_is_refused(table, cv, groups, message):
    with pytest.raises(ValueError, match=message):
        PNNTransformer(1.0, cv=cv).fit_transform(*table, groups=groups)
