"""Rows on their way out of a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.numbers import OTHER_MARK, parse_numbers
from pnn_fast.workflow.reading.text import match_categories, quoted, to_text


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

    def not_numbers(self, indices: Sequence[int], column: str) -> list[str]:
        """Why `numbers` found each of these cells bad."""
        cells, mark = to_text(self.cells[column].take(indices)), self.layout.decimals[column]
        hint = f" when the decimal mark is {quoted(mark)} (see --decimal)"
        either_way = parse_numbers(cells, OTHER_MARK[mark])[1]
        return [
            f"{quoted(text)} is not a number{'' if hopeless else hint}"
            for text, hopeless in zip(cells.to_pylist(), either_way, strict=True)
        ]
