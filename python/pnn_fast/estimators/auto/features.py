"""From coded columns to features, each of which is a position among a few bins.

A number's bins lie between its quantiles. An indicator, of a category or of a gap, has one bin.
A category with many levels also gives its target means, which are binned as a number is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.auto.level_means import MOST_AXES, Targets, level_means
from pnn_fast.functions.checks import Codes, Floats

GRID = 4096
"""Rounded to this many parts of a bin, a fit sees the same numbers in any unit."""

_TAIL_SHARE = 0.005
_TAIL_STEPS = np.array([0.5, 1, 2, 4])
"""Past the outer knots, a position grows as the tanh of the distance, in outer bins."""
_MOST_STRETCH = 4.0
"""A bin that reaches out to a wild value would otherwise flatten all the others."""
_TELLING_GAPS = 5
_INDICATOR_LENGTH = 1.2
"""In the standard deviations of a number."""
_FEW_LEVELS = 12


@dataclass(frozen=True)
class Feature:
    """A broken line from one coded column to a position, and what is known of its bins."""

    source: int
    knots: Floats
    heights: Floats
    fill: float
    """The position of a gap."""
    knows_gaps: bool
    """Whether training had enough gaps to learn what they mean."""
    masses: Floats
    """Each bin's share of the rows. An indicator has its length here."""
    stretches: Floats | None = None
    """The log of each bin's length per row, less a typical one's. None for an indicator."""
    shares_width: bool = False
    """Whether its width is learned together with that of the feature before it."""
    given: Floats | None = None
    """The training rows' positions, if they are not on the line."""


def features_of(
    coded: Floats, specs: Sequence[ColumnSpec], targets: Targets, n_bins: int, most_levels: int
) -> list[Feature]:
    """The features that vary among the training rows, or a constant one if none does."""
    features: list[Feature] = []
    for source, (spec, column) in enumerate(zip(specs, coded.T, strict=True)):
        if spec.kind == "category":
            gap = len(spec.categories)
            codes = np.nan_to_num(column, nan=gap).astype(np.intp)
            features += _of_category(source, codes, gap, targets, n_bins, most_levels)
        else:
            features += _of_number(source, column.astype(np.float64), n_bins)
    return features or [_gap_indicator(0, 0.0)]


def _of_number(source: int, column: Floats, n_bins: int) -> Iterator[Feature]:
    n_gaps = np.isnan(column).sum()
    flagged = min(_TELLING_GAPS, len(column) / 4) <= n_gaps < len(column)
    if number := _binned(source, column, n_bins):
        yield replace(number, knows_gaps=flagged)
    if flagged:
        yield _gap_indicator(source, 1.0)


def _gap_indicator(source: int, position: float) -> Feature:
    return Feature(source, np.zeros(1), np.zeros(1), position, True, np.array([_INDICATOR_LENGTH]))


def _of_category(
    source: int, codes: Codes, gap: int, targets: Targets, n_bins: int, most_levels: int
) -> Iterator[Feature]:
    """The code `gap` is the last, and is a level like any other."""
    seen, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    if len(seen) < 2:
        return
    common = seen[np.lexsort((firsts, -counts))][:most_levels]
    # Two levels share one feature, which must then span the distance of two indicators.
    common, length = (common[:1], 2.0) if len(seen) == 2 else (common, _INDICATOR_LENGTH)
    for level in common:
        knots, heights = np.arange(level - 1.0, level + 2), np.array([0.0, 1, 0])
        fill, masses, later = float(level == gap), np.array([length]), level != common[0]
        yield Feature(source, knots, heights, fill, gap in seen, masses, shares_width=later)
    # Among many classes, a few axes of means tell less than the indicators do.
    if len(seen) > (_FEW_LEVELS if targets.values.shape[1] <= MOST_AXES else most_levels):
        for means, held_out in level_means(codes, gap + 1, targets):
            if number := _binned(source, held_out, n_bins):
                heights, given = (
                    np.interp(x, number.knots, number.heights) for x in (means, held_out)
                )
                line = replace(number, knots=np.arange(gap + 1.0), heights=heights)
                yield replace(line, fill=heights[gap], given=_rounded(given))


def _binned(source: int, column: Floats, n_bins: int) -> Feature | None:
    """A number between its quantiles, with a bin for each tail. A gap takes the median."""
    # Within this, no difference of two knots overflows.
    ordered = np.sort(column[~np.isnan(column)]).clip(-1e300, 1e300)
    knots = _quantile_knots(ordered, n_bins)
    if len(knots) < 2:
        return None
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / 2
    masses, lengths = np.diff(ranks) / len(ordered), np.diff(knots)
    stretches = np.log(lengths) - np.log(masses)
    stretches = _rounded(stretches - np.median(stretches)).clip(-_MOST_STRETCH, _MOST_STRETCH)

    squashed = np.tanh(_TAIL_STEPS)
    heights = np.r_[1 - squashed[::-1], 1 + np.arange(len(knots)), len(knots) + squashed]
    low, high = knots[0] - lengths[0] * _TAIL_STEPS[::-1], knots[-1] + lengths[-1] * _TAIL_STEPS
    knots = np.r_[low, knots, high]
    median = float(_rounded(np.interp(ordered[len(ordered) // 2], knots, heights)))
    with_tails = np.r_[0, np.arange(len(masses)), -1]
    return Feature(source, knots, heights, median, True, masses[with_tails], stretches[with_tails])


def _quantile_knots(ordered: Floats, n_bins: int) -> Floats:
    # Values apart by rounding alone, like 0.3 and 0.1 + 0.2, are one.
    apart = np.diff(ordered, prepend=-np.inf) > 16 * np.spacing(np.abs(ordered)) + 1e-300
    distinct = ordered[apart]
    if len(distinct) <= n_bins + 1:
        return distinct
    # Not the extremes themselves, which may be slips.
    margin = max(1, round(_TAIL_SHARE * len(ordered)))
    knots = np.unique(_evenly_chosen(distinct[apart.cumsum() - 1][margin:-margin], n_bins + 1))
    if len(knots) <= n_bins // 2:
        return np.union1d(knots, _evenly_chosen(distinct[1:-1], n_bins // 2 + 1))
    return knots


def _evenly_chosen(ordered: Floats, count: int) -> Floats:
    return ordered[np.linspace(0, len(ordered) - 1, count).round().astype(np.intp)]


def _rounded(values: Floats) -> Floats:
    return np.rint(values * GRID) / GRID
