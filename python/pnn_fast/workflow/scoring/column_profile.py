"""Each column of new rows against the training data, to catch a changed unit or a lost column.

A unit multiplies a value's size, whatever its sign, and leaves zero as it is. So beside each
column's range, the checks look at the sizes of its values that are not zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from pnn_fast.functions.checks import Floats
from pnn_fast.wording import counted

_TAIL = 0.1
"""The share of training sizes on each side that lie outside the usual ones."""

_FALSE_ALARM = 0.002
"""The chance, over all columns, that a count this high arises with nothing amiss."""

_ROUNDING = 1e-6
"""A column with one value keeps it when saved as float32, or with fewer digits."""

Marks = NDArray[np.bool_]
ColumnCounts = NDArray[np.int64]
"""(5, n_features): gaps, far values, values that are not zero, and small and large ones."""


@dataclass(frozen=True)
class ColumnProfile:
    """The training values of each column; every field is float64, of shape (n_features,).

    The quantiles are NaN for a column of categories, or where there was nothing to measure.
    """

    low: Floats
    median: Floats
    high: Floats
    least_size: Floats
    small_size: Floats
    large_size: Floats
    n_sizes: Floats
    gap_share: Floats

    @classmethod
    def of(cls, coded: Floats, numeric: Sequence[bool]) -> Self:
        """Measure the columns of `coded`, where NaN is a gap."""
        measures = [
            _measure(values[~np.isnan(values) & is_numeric])
            for values, is_numeric in zip(coded.T, numeric, strict=True)
        ]
        return cls(*np.array([*np.transpose(measures), np.isnan(coded).mean(axis=0)]))

    def check(self, coded: Floats, gaps: Marks) -> tuple[Marks, ColumnCounts]:
        """Which rows have no value, or one far outside the training range; and counts to add up."""
        lower, upper, least = self._fences()
        sizes = abs(coded)
        sized = sizes > 0
        far = (coded < lower) | (coded > upper) | (sized & (sizes < least))
        small = sized & (sizes < self.small_size * (1 - _ROUNDING))
        kinds = gaps, far, sized, small, sizes > self.large_size * (1 + _ROUNDING)
        # Column by column is ten times faster than `axis=0`, which makes integers of the marks.
        counts = [[np.count_nonzero(column) for column in marks.T] for marks in kinds]
        out_of_range = np.logical_or.reduce(far, axis=1) | np.logical_and.reduce(gaps, axis=1)
        return out_of_range, np.array(counts, np.int64)

    def untested(self, gaps: Marks) -> Marks:
        """The rows with a gap where training had none, of which no threshold knows anything."""
        return np.logical_or.reduce(gaps[:, self.gap_share == 0], axis=1)

    def finding(self, column: int, counts: Sequence[int], n_rows: int) -> str | None:
        """The end of a sentence on a column that does not look as it did in training."""
        gaps, far, sized, small, large = counts

        def beyond_chance(count: int, trials: int, chance: float) -> bool:
            return bdtrc(count - 1, trials, min(chance, 1)) * len(self.low) < _FALSE_ALARM

        rows, known = counted(n_rows, "row"), self.n_sizes[column] + 1
        if gaps > (self.gap_share[column] + 0.5) * n_rows:
            return f"is empty in {gaps:,} of {rows}."
        if far > (n_rows - gaps) / 4 or beyond_chance(far, n_rows - gaps, max(0.002, 1 / known)):
            return (
                f"is far from its training values, {self.low[column]:g} to "
                f"{self.high[column]:g}, in {far:,} of {rows}. Check its unit."
            )
        for side, count, bound in (
            ("smaller", small, self.small_size[column]),
            ("larger", large, self.large_size[column]),
        ):
            # The tail's true share is known only to within a couple of standard errors.
            if count > sized / 2 and beyond_chance(count, sized, _TAIL + 0.6 / np.sqrt(known)):
                return (
                    f"is {side} in size than {bound:g} in {count / sized:.0%} of its values, "
                    f"against at most {_TAIL:.0%} in training. Check its unit."
                )
        return None

    def _fences(self) -> tuple[Floats, Floats, Floats]:
        """Half the range beyond either end; and towards zero, half the range of the log sizes."""
        greatest = np.fmax(-self.low, self.high)
        margin = self.high / 2 - self.low / 2 + _ROUNDING * greatest
        least = self.least_size * np.sqrt(self.least_size / greatest) * (1 - _ROUNDING)
        lower = np.where(self.low > 0, least, self.low - margin)
        return lower, np.where(self.high < 0, -least, self.high + margin), least


def _measure(values: Floats) -> list[float]:
    sizes = abs(values[values != 0])
    return [*_quantiles(values, [0, 0.5, 1]), *_quantiles(sizes, [0, _TAIL, 1 - _TAIL]), len(sizes)]


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    return np.quantile(values, shares) if len(values) else np.full(len(shares), np.nan)
