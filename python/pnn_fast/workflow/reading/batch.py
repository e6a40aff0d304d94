"""Rows on their way out of a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from pnn_fast.columns import Cells, ColumnSpec, Notation, code_cells
from pnn_fast.wording import quoted
from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.numbers import OTHER_MARK
from pnn_fast.workflow.reading.text import to_text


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

    def column(self, name: str) -> Cells:
        return self._frame.get_column(name)

    @cached_property
    def _frame(self) -> nw.DataFrame[pa.Table]:
        """Wrapped once: for a wide table, wrapping each column takes longer than parsing it."""
        return nw.from_native(self.cells, eager_only=True)

    def notation(self, column: str) -> Notation:
        return Notation(self.layout.decimals[column], self.layout.na)

    def codes(self, spec: ColumnSpec) -> np.ndarray:
        """`code_cells` for the column that `spec` names."""
        cells = self.cells[spec.name]
        is_ready = spec.is_number and pa.types.is_floating(cells.type)
        return code_cells(
            cells.to_numpy() if is_ready else self.column(spec.name), spec, self.notation(spec.name)
        )

    def why_bad(self, indices: Sequence[int], spec: ColumnSpec) -> list[str]:
        """Why `codes` found each of these cells bad."""
        mark = self.layout.decimals[spec.name]
        other = Notation(OTHER_MARK[mark])
        hint = f" when the decimal mark is {quoted(mark)} (see --decimal)"
        return [
            spec.refusal(text) + (hint if np.isfinite(other.number(text)) else "")
            for text in to_text(self.cells[spec.name].take(indices)).to_pylist()
        ]
