"""Rows on their way out of a file."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import Protocol

import numpy as np
import pyarrow as pa

from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.numbers import OTHER_MARK, parse_numbers
from pnn_fast.workflow.reading.sample import Row, is_blank
from pnn_fast.workflow.reading.text import counted, match_categories, quoted, to_text

BATCH_CELLS = 700_000
EMPTY = "empty"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table.

    Attributes
    ----------
    cells : pyarrow.Table
        Text as the file has it, or a Parquet file's own types. A column that was asked for only
        as numbers may already be float64.
    rows : ndarray of shape (n,)
        The number of each row in the file.
    progress : float
        The share of the file that has been read, from 0 to 1.
    faults : dict
        What is wrong with each ragged row, by its index in the batch. Such a row keeps its place,
        and its cells may be in the wrong columns.
    skipped : dict
        The numbers of the rows among these that are left out, by the reason.
    """

    layout: Layout
    cells: pa.Table
    rows: np.ndarray
    progress: float
    faults: dict[int, str] = field(default_factory=dict)
    skipped: dict[str, list[int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: np.ndarray) -> "Batch":
        """Some of its rows, in order. Unlike a slice, they are pickled without the others."""
        if len(indices) == len(self):
            return self
        faulty = np.flatnonzero(np.isin(indices, list(self.faults))).tolist()
        faults = {place: self.faults[indices[place]] for place in faulty}
        return replace(self, cells=self.cells.take(indices), rows=self.rows[indices], faults=faults)

    def where(self, index: int, column: str | None = None) -> str:
        """The place of a row or a cell, for a message."""
        row = f"{self.layout.file}, row {self.rows[index]}"
        return row if column is None else f"{row}, column {quoted(column)}"

    def numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's values and its bad cells, as from `parse_numbers`."""
        return parse_numbers(self.cells[column], self.layout.decimals[column], self.layout.na)

    def codes(self, column: str, categories: Sequence[str]) -> np.ndarray:
        """Each cell's index in `categories`, as from `match_categories`."""
        return match_categories(self.cells[column], categories, self.layout.na)

    def not_a_number(self, index: int, column: str) -> str:
        """Why `numbers` found a cell bad."""
        cell, mark = to_text(self.cells[column].slice(index, 1)), self.layout.decimals[column]
        reason = f"{quoted(cell[0].as_py())} is not a number"
        if parse_numbers(cell, OTHER_MARK[mark])[1][0]:
            return reason
        return f"{reason} when the decimal mark is {quoted(mark)} (see --decimal)"


class Piece(Protocol):
    """A part of a file that any thread or process can read, knowing nothing of the others."""

    @property
    def size(self) -> tuple[int, int]:
        """Its rows, at most, and its bytes when unpacked."""

    @property
    def has_foot(self) -> bool:
        """Whether it ends a text or a sheet, where people write totals and footnotes."""

    def batches(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Its rows, less the blank ones, which are listed as `skipped`.

        `columns` are the ones to read, by default all. `numbers` are those among them whose
        text is not needed, which lets the parser convert them as it goes.
        """


def batches_of_rows(
    layout: Layout, rows: Iterable[Row], columns: Sequence[str] | None, progress: float
) -> Iterator[Batch]:
    """Rows of text as batches. A blank one is skipped, unless it is a gap in the only column."""
    width, rows = len(layout.columns), iter(rows)
    while part := list(islice(rows, max(1, BATCH_CELLS // width))):
        if width > 1:
            blank = {number for number, cells in part if is_blank(cells)}
        else:  # Empty lines at the very end are still no cases.
            last = takewhile(lambda row: progress == 1 and not row[1], reversed(part))
            blank = {number for number, _ in last}
        part = [(number, cells or [""]) for number, cells in part if number not in blank]
        faults = {}
        for index, (_, cells) in enumerate(part):
            if len(cells) != width:
                if len(cells) != width + layout.padding or not is_blank(cells[width:]):
                    faults[index] = f"it has {counted(len(cells), 'cell')} for {width} columns"
                cells[:] = cells[:width] + [""] * (width - len(cells))
        grid = list(zip(*(cells for _, cells in part), strict=True)) or [()] * width
        texts = dict(zip(layout.columns, grid, strict=True))
        table = pa.table({c: pa.array(texts[c], pa.string()) for c in columns or layout.columns})
        numbers = np.array([number for number, _ in part], int)
        yield Batch(layout, table, numbers, progress, faults, {EMPTY: sorted(blank)})
