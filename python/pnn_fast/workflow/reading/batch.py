"""Rows on their way out of a file."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

import numpy as np
import pyarrow as pa

from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.numbers import OTHER_MARK, parse_numbers
from pnn_fast.workflow.reading.sample import Row, is_blank
from pnn_fast.workflow.reading.text import counted, match_categories, quoted, to_text

BATCH_CELLS = 700_000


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
    """

    layout: Layout
    cells: pa.Table
    rows: np.ndarray
    progress: float
    faults: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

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

    def batches(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Its rows that are not blank.

        `columns` are the ones to read, by default all. `numbers` are those among them whose
        text is not needed, which lets the parser convert them as it goes.
        """


def batches_of_rows(
    layout: Layout, rows: Iterable[Row], columns: Sequence[str] | None, progress: float
) -> Iterator[Batch]:
    """Rows of text as batches, without the blank ones."""
    width = len(layout.columns)
    filled = (row for row in rows if not is_blank(row[1]))
    while part := list(islice(filled, max(1, BATCH_CELLS // width))):
        faults = {}
        for index, (_, cells) in enumerate(part):
            if len(cells) != width:
                if len(cells) != width + layout.padding or not is_blank(cells[width:]):
                    faults[index] = f"it has {counted(len(cells), 'cell')} for {width} columns"
                cells[:] = cells[:width] + [""] * (width - len(cells))
        row_numbers, grid = zip(*part, strict=True)
        texts = dict(zip(layout.columns, zip(*grid, strict=True), strict=True))
        table = pa.table({c: pa.array(texts[c], pa.string()) for c in columns or layout.columns})
        yield Batch(layout, table, np.array(row_numbers), progress, faults)
