"""Each column of new rows against the training data, to catch a changed unit or a lost column."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.reading.text import quoted

_TAIL = 0.1
"""The share of training values on each side that lie outside the usual range."""

_FALSE_ALARM = 0.002
"""The chance, over all columns, that rows drawn like the training rows are said to have moved."""

_SAMPLE = 1024
"""This many rows of a batch are enough to see where most of its values lie."""


@dataclass(frozen=True)
class ColumnCounts:
    """For each column, how many values were of each kind. Counts of several batches add up."""

    gaps: NDArray[np.int64]
    far: NDArray[np.int64]
    sampled: NDArray[np.int64]
    below: NDArray[np.int64]
    above: NDArray[np.int64]

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True)
class ColumnProfile:
    """The training values of each column; every field is float64, of shape (n_features,).

    The quantiles are NaN for a column of categories, or one that had no values.
    """

    low: Floats
    usual_low: Floats
    median: Floats
    usual_high: Floats
    high: Floats
    present: Floats
    gap_share: Floats

    @classmethod
    def of(cls, coded: Floats, numeric: NDArray[np.bool_]) -> Self:
        """Measure the columns of `coded`, where NaN is a gap."""
        present = np.count_nonzero(~np.isnan(coded), axis=0).astype(np.float64)
        quantiles = np.full((5, coded.shape[1]), np.nan)
        for column in np.flatnonzero(numeric & (present > 0)):
            quantiles[:, column] = np.nanquantile(coded[:, column], [0, _TAIL, 0.5, 1 - _TAIL, 1])
        low, usual_low, median, usual_high, high = quantiles
        return cls(low, usual_low, median, usual_high, high, present, 1 - present / len(coded))

    def check(
        self, coded: Floats, gaps: NDArray[np.bool_]
    ) -> tuple[NDArray[np.bool_], ColumnCounts]:
        """Which rows hold a value far outside the training range, and the columns' counts."""
        lower, upper = self._fences()
        far = (coded < lower) | (coded > upper)
        step = -(-len(coded) // _SAMPLE) or 1
        sample = np.asfortranarray(coded[::step])
        kinds = gaps, far, ~gaps[::step], sample < self.usual_low, sample > self.usual_high
        return far.any(axis=1), ColumnCounts(*map(_count_by_column, kinds))

    def warnings(self, counts: ColumnCounts, n_rows: int, names: Sequence[str]) -> list[str]:
        """A sentence for each column that does not look as it did in training."""
        found = (self._finding(column, counts, n_rows) for column in range(len(names)))
        named = zip(map(quoted, names), found, strict=True)
        return [f"Column {name} {finding}" for name, finding in named if finding]

    def _fences(self) -> tuple[Floats, Floats]:
        """Half the range beyond either end, or less where a smaller unit would not get that far."""
        margin = self.high / 2 - self.low / 2
        lower, upper = self.low - margin, self.high + margin
        # Dividing a positive column by any factor leaves it above zero: go by its logarithm there.
        with np.errstate(all="ignore"):
            ratio = self.low / self.high
            lower = np.where(self.low > 0, np.maximum(lower, self.low * ratio**0.5), lower)
            upper = np.where(self.high < 0, np.minimum(upper, self.high / ratio**0.5), upper)
        return lower, upper

    def _finding(self, column: int, counts: ColumnCounts, n_rows: int) -> str | None:
        gaps, far, present = counts.gaps[column], counts.far[column], self.present[column]
        if gaps > (self.gap_share[column] + 0.5) * n_rows:
            return (
                f"is empty, or holds a category new to the model, in {gaps:,} of {n_rows:,} rows."
            )
        # One new value in present + 1 tops all the training values, with nothing amiss.
        if far > max(0.01, 2 / (present + 1)) * (n_rows - gaps):
            return (
                f"is far outside its training range, {self.low[column]:g} to "
                f"{self.high[column]:g}, in {far:,} of {n_rows:,} rows. Check its unit."
            )
        sampled = counts.sampled[column]
        for side, outside, bound in (
            ("below", counts.below[column], self.usual_low[column]),
            ("above", counts.above[column], self.usual_high[column]),
        ):
            chance = bdtrc(outside - 1, sampled, _TAIL) * 2 * len(self.low)
            if outside > sampled / 2 and chance < _FALSE_ALARM:
                return (
                    f"is {side} {bound:g} in {outside / sampled:.0%} of the rows, against at most "
                    f"{_TAIL:.0%} in training. Check its unit."
                )
        return None


def _count_by_column(marks: NDArray[np.bool_]) -> NDArray[np.int64]:
    # Ten times faster than with `axis=0`, which first converts every mark to an integer.
    return np.array([np.count_nonzero(column) for column in marks.T], np.int64)
