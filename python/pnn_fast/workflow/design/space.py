"""The recipes that may be suggested: a range for each input, and totals that inputs must reach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.wording import listed, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.scoring.extent import Total

Marks = NDArray[np.bool_]

_STEPS = np.array([5, 200])
"""Values are rounded as the past ones were, but to this many steps over a column's range."""
_SWEEPS = 20
_SLACK = 1e-9


@dataclass(frozen=True)
class Space:
    """Coded rows between `low` and `high`, in which a category is a whole number, its position.

    A column with no `decimals` takes only whole numbers. For others they guide the rounding.
    It cannot be made empty: constraints that nothing meets are an error that names them.
    """

    names: Sequence[str]
    low: Floats
    high: Floats
    decimals: Codes
    nominal: Marks
    totals: Sequence[Total] = ()

    def __post_init__(self) -> None:
        for column in np.flatnonzero(self._least > self._most).tolist():
            what = "whole number" if self.low[column] <= self.high[column] else "number"
            raise UserError(
                f"{quoted(self.names[column])} has no {what} from {self.low[column]:g} to "
                f"{self.high[column]:g}."
            )
        for total in self.totals:
            least, most = (ends[list(total.columns)].sum() for ends in (self._least, self._most))
            if not least - self._slack(total) <= total.value <= most + self._slack(total):
                raise UserError(
                    f"{self._named(total)} cannot add up to {total.value:g}: within their ranges "
                    f"they give {least:g} to {most:g}."
                )
        if self._nearest(self._least) is None:
            sums = "; ".join(f"{self._named(total)} to {total.value:g}" for total in self.totals)
            raise UserError(
                f"Nothing within the ranges, and with whole numbers kept whole, adds up {sums}."
            )

    @property
    def whole(self) -> Marks:
        return self.decimals == 0

    @property
    def free(self) -> Marks:
        """The columns that may vary."""
        return self._least < self._most

    def recipes(self, points: Floats) -> Floats:
        """Points of the unit cube over the free columns, as rows that all but keep the totals."""
        least, most = self._least, self._most
        rows = np.tile(least, (len(points), 1))
        rows[:, self.free] += points * self._widths[self.free] - self.whole[self.free] / 2
        rows = rows.clip(least, most)
        for _ in range(_SWEEPS):
            if not (self.excess(rows) > _SLACK).any():
                break
            for total in self.totals:
                rows = self._balanced(rows, total)
        return np.where(self.whole, rows.round(), rows)

    def points(self, rows: Floats) -> Floats:
        """Where rows lie in the unit cube. A gap is put in the middle."""
        places = (rows - self._least + self.whole / 2)[:, self.free] / self._widths[self.free]
        return np.nan_to_num(places, nan=0.5).clip(0, 1)

    def excess(self, rows: Floats) -> Floats:
        """How far each row is from keeping the totals, relative to the size of their parts."""
        misses = (
            abs(rows[:, total.columns].sum(axis=1) - total.value) * _SLACK / self._slack(total)
            for total in self.totals
        )
        return sum(misses, np.zeros(len(rows)))

    def distances(self, rows: Floats, row: Floats) -> Floats:
        """From 0 to 1: the root mean square of the differences, in the free columns' ranges."""
        apart = (rows - row)[:, self.free] / self._widths[self.free]
        return np.sqrt((np.where(self.nominal[self.free], apart != 0, apart) ** 2).mean(axis=1))

    def settled(self, row: Floats) -> Floats:
        """A row as someone would weigh it out: rounded, and keeping every constraint exactly."""
        rounded = row.copy()
        for column in np.flatnonzero(self.free & ~self.whole):
            digits = np.clip(
                self.decimals[column], *np.ceil(np.log10(_STEPS / self._widths[column]))
            )
            rounded[column] = round(float(row[column]), int(digits))
        nearest = self._nearest(rounded.clip(self._least, self._most))
        assert nearest is not None
        return nearest

    @property
    def _least(self) -> Floats:
        return np.where(self.whole, np.ceil(self.low), self.low)

    @property
    def _most(self) -> Floats:
        return np.where(self.whole, np.floor(self.high), self.high)

    @property
    def _widths(self) -> Floats:
        return self._most - self._least + self.whole

    def _balanced(self, rows: Floats, total: Total) -> Floats:
        """Share what is missing among the parts, each by the room that it has left that way."""
        parts, least, most = (a[..., total.columns] for a in (rows, self._least, self._most))
        missing = total.value - parts.sum(axis=1, keepdims=True)
        room = np.where(missing > 0, most - parts, parts - least)
        rows[:, total.columns] += missing * room / room.sum(axis=1, keepdims=True).clip(1e-300)
        return rows

    def _nearest(self, row: Floats) -> Floats | None:
        """`row` after the least change that keeps the totals, by an integer program."""
        if not self.totals:
            return row
        parts = sorted({column for total in self.totals for column in total.columns})
        sums = np.array([np.isin(parts, total.columns) for total in self.totals], float)
        missing = np.array([total.value for total in self.totals]) - sums @ row[parts]
        # The unknowns are each part's rise, and then each part's fall.
        widths = np.tile(self._widths[parts], 2)
        room = np.concatenate([(self._most - row)[parts], (row - self._least)[parts]])
        found = milp(
            widths.max() / np.where(widths > 0, widths, np.inf) if widths.any() else widths,
            constraints=LinearConstraint(np.hstack([sums, -sums]), missing, missing),
            integrality=np.tile(self.whole[parts], 2),
            bounds=Bounds(0, room),
        )
        if not found.success:
            return None
        moved = row.copy()
        moved[parts] += np.subtract(*found.x.reshape(2, -1))
        moved[parts] = [float(f"{value:.12g}") for value in moved[parts]]
        return np.where(self.whole, moved.round(), moved).clip(self._least, self._most)

    def _slack(self, total: Total) -> float:
        sizes = np.maximum(abs(self.low), abs(self.high))
        return _SLACK * (sizes[list(total.columns)].sum() or 1)

    def _named(self, total: Total) -> str:
        return listed([self.names[column] for column in total.columns], most=20)
