import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from pnn_fast import MaxRangeSelector, SignalDifferentiator, SignalIntegrator, ZeroCrossingTime


def test_the_selector_matches_an_example_worked_by_hand():
    X = pd.DataFrame(
        [
            [0, 9, 1, 5, 0, 100, np.nan, 1],
            [2, 8, -3, 7, 2, 101, np.nan, np.nan],
            [1, 9, 0, 6, 1, 100, np.nan, 2],
        ],
        columns=list("abcdefgh"),
    )
    selector = MaxRangeSelector(3).fit(X)
    assert_array_equal(selector.ranges_, [2, 1, 4, 2, 2, 1, 0, 1])
    assert selector.get_feature_names_out().tolist() == ["c", "d", "h"]
    assert_array_equal(selector.transform(X), X[["c", "d", "h"]])


def test_a_velocity_gives_its_displacement_and_acceleration():
    time = np.arange(200) * 0.01
    velocity = np.sin(time)[None]
    assert_allclose(SignalIntegrator(0.01).fit_transform(velocity)[0], 1 - np.cos(time), atol=2e-5)
    assert_allclose(SignalDifferentiator(0.01).fit_transform(velocity)[0], np.cos(time), atol=5e-3)


@pytest.mark.parametrize(
    ("trace", "after", "instant"),
    [
        ([-3, 1, -1, 1], 0, 0.75),
        ([-3, 1, -1, 1], 0.5, 2.5),
        ([0, 2, -1, 1], 0, 2.5),
        ([-1, 0, 0, 5], 0, 2),
        ([1, 0, 1, 1], 0, 4),
        ([-1, 0, -1, -1], 0, 4),
    ],
)
def test_the_crossing_is_the_first_change_from_negative_to_positive(trace, after, instant):
    assert ZeroCrossingTime(0.5, after=after).fit_transform([trace]) == instant * 0.5


def test_a_crossing_does_not_span_two_rows():
    times = ZeroCrossingTime().fit_transform([[1, -1, -1], [1, 1, -1], [0, 1, 1], [-1, 0, 1]])
    assert times.ravel().tolist() == [3, 3, 3, 1]


def test_a_shallow_tree_on_the_crossing_tells_grades_apart(rng):
    grades = np.arange(80) % 4
    turn = 0.38 + 0.03 * grades + rng.uniform(0, 0.02, 80)
    acceleration = np.sin(2 * np.pi * np.arange(95) * 0.01 / turn[:, None])
    rule = make_pipeline(ZeroCrossingTime(0.01), DecisionTreeClassifier(max_leaf_nodes=4))
    assert rule.fit(acceleration[:60], grades[:60]).score(acceleration[60:], grades[60:]) == 1


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (SignalIntegrator(0), "dt"),
        (MaxRangeSelector(0), "segment_length"),
        (ZeroCrossingTime(after=np.nan), "after"),
    ],
)
def test_a_bad_parameter_is_named(step, name):
    with pytest.raises(ValueError, match=name):
        step.fit([[0, 1]])
