import numpy as np
import pytest
from numpy.testing import assert_allclose

from pnn_fast.estimators.intervals import error_quantile, interval, thinned
from pnn_fast.estimators.spread import Spread, held_out_spreads


@pytest.mark.parametrize(("n", "coverage"), [(12, 0.9), (50, 0.8), (5, 0.95)])
def test_few_errors_still_cover_on_average(n, coverage):
    draws = np.random.default_rng(0).standard_t(5, (n + 200, 1500))
    covered = (abs(draws[n:]) <= error_quantile(draws[:n], coverage)).mean()
    assert covered == pytest.approx(coverage, abs=0.015)


def test_each_target_has_its_own_reach_and_gaps_do_not_count():
    errors = np.column_stack([np.arange(1.0, 20), -np.arange(1.0, 20)])
    errors[9:, 1] = np.nan
    bounds = interval(np.array([[100.0, 0]]), np.array([[2.0, 1]]), errors, 0.9)
    assert_allclose(bounds, [[[64, 136], [-9, 9]]])


def test_thinning_keeps_the_quantiles():
    errors = np.random.default_rng(0).normal(size=(50_000, 1))
    assert_allclose(error_quantile(thinned(errors), 0.9), error_quantile(errors, 0.9), rtol=0.003)


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "0.9"])
def test_coverage_is_a_share(coverage):
    with pytest.raises(ValueError, match="between 0 and 1"):
        error_quantile(np.ones((5, 1)), coverage)


def covered_by_spread(scale_of, n=1000):
    """New rows, and whether each lies in the 90% interval that other rows calibrated."""
    rng = np.random.default_rng(0)
    guides, new = rng.random((n, 10)), rng.random((20_000, 10))
    guides[::7, 3] = new[::7, 3] = np.nan
    errors, later = (scale_of(rows) * rng.normal(size=len(rows)) for rows in (guides, new))
    scaled = errors / held_out_spreads(guides.T, errors, np.arange(n))
    return new, abs(later) <= error_quantile(scaled, 0.9) * Spread.of(guides.T, errors)(new.T)


@pytest.mark.parametrize(
    "noisy",
    [lambda rows: rows[:, 2] > 0.5, lambda rows: np.isnan(rows[:, 3])],
    ids=["half", "gaps"],
)
def test_each_part_is_covered_where_noise_differs_tenfold(noisy):
    new, covered = covered_by_spread(lambda rows: np.where(noisy(rows), 10, 1))
    assert 0.85 < covered[noisy(new)].mean() < 0.95
    assert 0.85 < covered[~noisy(new)].mean() < 0.95


def test_even_noise_with_one_mistyped_target_gets_an_even_spread():
    rng = np.random.default_rng(1)
    errors = np.append(rng.normal(size=299), 500)
    spread = Spread.of(rng.random((10, 300)), errors)
    assert spread.curves == []
    assert spread.level < 1.2
