"""The specification, the constraints, the chances and the search, each without a model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal, norm

from pnn_fast.workflow import UserError
from pnn_fast.workflow.design.outlook import Outlook
from pnn_fast.workflow.design.search import best_recipes
from pnn_fast.workflow.design.space import Space, Total
from pnn_fast.workflow.design.specification import Specification

TARGETS = ["Yield", "grains >5 mm"]
INF = np.inf


def asking(*wants, maximise=None, minimise=None):
    return Specification.of_numbers(wants, TARGETS, maximise, minimise)


def space(low, high, whole=(), nominal=(), totals=()):
    marks = [np.isin(range(len(low)), each) for each in ((*whole, *nominal), nominal)]
    marks[0] = np.where(marks[0], 0, 3)
    sums = [Total(*total) for total in totals]
    return Space("abcdefgh", np.array(low, float), np.array(high, float), *marks, sums)


def test_wants_are_read_as_people_type_them():
    asked = asking("yield >= 1400", "grains >5 mm≤2,5", "Yield<1.6e3", minimise="YIELD")
    assert asked == Specification((1400, -INF), (1600, 2.5), None, 0, -1)
    assert Specification.of_classes(["income=<=50K"], "income", [">50K", "<=50K"]).label == 1


@pytest.mark.parametrize(
    ("wants", "message"),
    [
        (["Yeild>=3"], 'no outcome "Yeild". Did you mean "Yield"'),
        (["Yield=3"], 'Write it like "Yield>=10"'),
        (["Yield>=high"], '"high" is not a number'),
        (["Yield>=nan"], '"nan" is not a number'),
        (["Yield>=1,400"], "may be 1400 or 1.4"),
        (["Yield>=5", "Yield<=4"], "cannot be at least 5 and at most 4"),
        ([], "Say what you want"),
    ],
)
def test_a_want_that_cannot_be_read_is_named(wants, message):
    with pytest.raises(UserError, match=message):
        asking(*wants)


def test_chances_and_gains_agree_with_the_normal_law_and_keep_its_correlation():
    law = multivariate_normal(cov=[[1, -0.8], [-0.8, 1]], seed=0)
    outlook = Outlook.of(law.rvs(20_000))
    at = np.array([[10.0, 0]]), np.array([[2.0, 1]])
    chance = np.exp(outlook.log_worth(*at, asking("Yield>=10", "Yield<=13", "grains >5 mm>=0")))
    assert chance == pytest.approx(law.cdf([1.5, 9], lower_limit=[0, 0]), abs=0.01)
    gain = np.exp(outlook.log_worth(*at, asking(minimise="Yield"), 8))
    assert gain == pytest.approx(2 * (norm.pdf(1) - norm.sf(1)), rel=0.06)


def test_hopeless_recipes_are_still_ranked():
    outlook = Outlook.of(np.array([[1.0, np.nan], [-1, 1]]))
    at = np.array([[0.0, 0], [1, 0]]), np.ones((2, 2))
    assert np.diff(outlook.log_worth(*at, asking("Yield>=1e4"))) > 0
    assert np.diff(outlook.log_worth(*at, asking(maximise="Yield"), 1e4)) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([2], [1]), '"a" has no number from 2 to 1'),
        (([1.2], [1.8], [0]), '"a" has no whole number'),
        (([0, 0], [3, 4], (), (), [((0, 1), 8)]), '"a", "b" cannot add up to 8.* 0 to 7'),
        (([0, 0], [3, 4], (0, 1), (), [((0, 1), 2.5)]), 'kept whole, adds up "a", "b" to 2.5'),
        (([0] * 3, [9] * 3, (), (), [((0, 1), 5), ((0, 1, 2), 4)]), 'to 5; "a", "b", "c" to 4'),
    ],
)
def test_impossible_constraints_are_named(arguments, message):
    with pytest.raises(UserError, match=message):
        space(*arguments)


def test_the_search_finds_the_peak_and_then_other_recipes_within_every_constraint():
    totals = [((0, 1, 2, 3), 100), ((2, 3, 4), 60)]
    allowed = space([0, 0, 0, 5, 0, 0, 7], [80, 50, 50, 40, 30, 3, 7], [1, 4], [5], totals)
    peak = np.array([30.5, 20, 24.5, 25, 10.5, 2, 7])

    def merit(rows):
        return -(((rows - peak) / 10) ** 2).sum(axis=1) - (rows[:, 5] != 2)

    rows = best_recipes(merit, allowed, np.full((1, 7), np.nan), 4)
    assert_allclose(rows[0], peak, atol=1)
    assert_allclose(rows[:, :4].sum(axis=1), 100, rtol=1e-12)
    assert_allclose(rows[:, 2:5].sum(axis=1), 60, rtol=1e-12)
    assert ((rows >= allowed.low) & (rows <= allowed.high)).all()
    assert (rows[:, [1, 4, 5]] % 1 == 0).all()
    assert len(rows) == 4
    assert pdist(rows / allowed.high).min() > 0.2


def test_a_small_space_gives_each_of_its_recipes_once():
    rows = best_recipes(
        lambda rows: rows[:, 0], space([0, 1], [2, 1], (), [0]), np.empty((0, 2)), 5
    )
    assert rows.tolist() == [[2, 1], [1, 1], [0, 1]]
    fixed = space([4, 1], [4, 1], totals=[((0, 1), 5)])
    assert best_recipes(lambda rows: rows[:, 0], fixed, np.empty((0, 2)), 5).tolist() == [[4, 1]]
