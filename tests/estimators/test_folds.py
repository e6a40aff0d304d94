import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate

from pnn_fast import CaseKFold
from pnn_fast.estimators.folds import twin_groups
from pnn_fast.estimators.held_out import folds_to_fit, held_out

Y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 3)) + Y[:, None]


def test_folds_are_stratified_and_keep_copies_together():
    rows, y = np.vstack([X, X]), np.tile(Y, 2)
    folds = CaseKFold(3).deal(rows, y).folds
    assert_array_equal(folds[:90], folds[90:])
    assert all(np.ptp(np.bincount(folds[y == k])) == 0 for k in range(3))
    assert_array_equal(twin_groups(rows), CaseKFold().deal(rows).groups)


def test_natural_repeats_and_independent_rows_stand_alone(rng):
    assert len(np.unique(twin_groups(rng.integers(0, 3, (90, 2)).astype(float)))) == 90
    assert CaseKFold().deal(np.vstack([X, X]), groups=range(180)).groups.max() == 179


def test_groups_stay_whole_and_those_with_a_rare_class_are_shared_out():
    groups, y = np.arange(90) // 3, np.zeros(90, int)
    y[[1, 14, 40, 62, 89]] = 1
    for seed in range(5):
        for train, test in CaseKFold(random_state=seed).split(X, y, groups):
            assert not np.isin(groups[test], groups[train]).any()
            assert y[test].sum() == 1


def test_folds_ignore_the_order_of_rows_units_and_names(rng):
    groups, order = rng.integers(0, 30, 90), rng.permutation(90)
    renamed = CaseKFold().deal(X[order] * 7 + 1, np.array(list("cab"))[Y[order]], -groups[order])
    assert_array_equal(renamed.folds, CaseKFold().deal(X, Y, groups).folds[order])


def test_frames_with_text_and_gaps_give_one_set_of_folds(rng):
    columns = {"site": list(rng.choice(["east", "west"], 90)), "load": np.where(Y, X[:, 0], np.nan)}
    expected = CaseKFold().deal(pd.DataFrame(columns | {"x": X[:, 1]}), Y).folds
    for table in (
        pl.DataFrame(columns | {"x": X[:, 1]}),
        pd.DataFrame(columns | {"x": X[:, 1]}).astype({"site": "category"}),
        pd.DataFrame(columns | {"x": X[:, 1]}).to_numpy(),
    ):
        assert_array_equal(CaseKFold().deal(table, Y).folds, expected)
    with_gap = pd.DataFrame({"site": ["east", None, "west", None], "load": [1, 2, 3, 2]})
    assert CaseKFold(2).get_n_splits(with_gap) == 2


def test_scikit_learn_takes_it_with_or_without_routing():
    model, groups = LogisticRegression(), np.arange(90) // 30
    assert cross_val_predict(model, X, Y, cv=CaseKFold()).shape == (90,)
    assert GridSearchCV(model, {}, cv=CaseKFold()).fit(X, Y, groups=groups).n_splits_ == 3
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_validate(model, X, Y, cv=CaseKFold(), params={"groups": groups})
    assert len(routed["test_score"]) == 3


@pytest.mark.parametrize("grouped", [False, True])
def test_folds_by_time_test_the_later_half_on_earlier_rows(grouped, rng):
    order = rng.permutation(90)
    days = np.datetime64("2020-01-01") + order // 3
    groups = (order + rng.integers(0, 6, 90)) // 4 if grouped else np.arange(90)
    folds = list(CaseKFold(time=days).split(X, Y, groups))
    assert len(folds) == 5
    assert (np.diff([days[test].min() for _, test in folds]).astype(int) < 0).all()
    for train, test in folds:
        assert days[train].max() < days[test].min()
        assert not np.isin(groups[test], groups[train]).any()
    assert 45 <= len(np.unique(np.concatenate([test for _, test in folds]))) <= 52


def test_the_first_instant_stays_for_training_however_many_rows_it_has():
    ((train, test),) = CaseKFold(time=np.arange(90) >= 80).split(X)
    assert (len(train), len(test)) == (80, 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CaseKFold(1), "n_splits must be"),
        (lambda: CaseKFold().get_n_splits(X, groups=np.ones(90)), "one case or group"),
        (lambda: CaseKFold(time=np.ones(90)).get_n_splits(X), "at the same time"),
        (lambda: CaseKFold(time=np.where(Y, 1, np.nan)).deal(X), "time has missing values"),
        (lambda: CaseKFold(time=[1, 2]).deal(X), "one per row"),
        (lambda: CaseKFold().deal(X[:, 0]), "X must be 2-D"),
    ],
)
def test_what_cannot_be_split_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_folds_are_fitted_until_enough_rows_are_held_out():
    assert len(folds_to_fit(CaseKFold().split(X), enough=37)) == 3


def test_a_class_is_never_missing_from_training():
    classes = np.r_[Y[:-1], 3]
    folds = folds_to_fit(CaseKFold().split(X, classes), classes)
    assert all(89 in train for train, _ in folds)
    record = held_out(lambda train, test: X[test], folds)
    assert_array_equal(record.answers, X[record.rows])
    assert_array_equal(record.in_order(), X[:-1])
