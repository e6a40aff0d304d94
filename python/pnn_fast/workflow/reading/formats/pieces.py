"""Parts of a file that are read side by side. Where they are cut changes no result."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Protocol

import numpy as np
import pyarrow as pa

from pnn_fast.columns import ColumnSpec
from pnn_fast.wording import counted
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.layout.sample import Row, is_blank

BATCH_CELLS = 700_000
EMPTY = "empty"

END_ROWS = 50
"""The last piece has this many filled rows or more: any totals, and cases to compare them with."""
_MOST_BLANKS = 1 << 21
"""Twice the rows of a sheet. A longer run of blank rows is not held back in memory."""


class Piece(Protocol):
    """A part of a file that any thread or process can read, knowing nothing of the others."""

    @property
    def has_foot(self) -> bool:
        """Whether it ends a text or a sheet, where people write totals. It is then one batch."""

    def __len__(self) -> int:
        """Its rows, at most."""

    def sizes(self) -> Iterator[int]:
        """Amounts that add up to its bytes when unpacked. Each is found in little memory."""

    def batches(
        self, columns: Sequence[str] | None = None, specs: Collection[ColumnSpec] = ()
    ) -> Iterator[Batch]:
        """Its rows, less the blank ones that are no cases, which are listed as `skipped`.

        `columns` are the ones to read, by default all. Those with `specs` are wanted only for
        their codes, and may come in whichever type is quickest.
        """


def start_of_foot(blanks: np.ndarray) -> int:
    """How many of these rows are sure not to be in the last piece, if no more were to follow."""
    filled = np.flatnonzero(~blanks)
    return max(int(filled[-END_ROWS]) if len(filled) > END_ROWS else 0, len(blanks) - _MOST_BLANKS)


def batch_of_rows(
    layout: Layout, rows: Iterable[Row], columns: Sequence[str], progress: float, is_last: bool
) -> Batch:
    """Rows of text as a batch. One of the wrong length is cut or padded, and is a fault."""
    width, faults = len(layout.columns), {}
    cases, empty = _without_spacers(layout, rows, is_last)
    for index, (_, cells) in enumerate(cases):
        if len(cells) != width:
            if cells and (len(cells) != width + layout.padding or not is_blank(cells[width:])):
                faults[index] = f"it has {counted(len(cells), 'cell')} for {width} columns"
            cells[:] = cells[:width] + [""] * (width - len(cells))
    grid = list(zip(*(cells for _, cells in cases), strict=True)) or [()] * width
    texts = dict(zip(layout.columns, grid, strict=True))
    table = pa.table({name: pa.array(texts[name], pa.string()) for name in columns})
    numbers = np.array([number for number, _ in cases], int)
    return Batch(layout, table, numbers, progress, faults, {EMPTY: empty})


def _without_spacers(
    layout: Layout, rows: Iterable[Row], is_last: bool
) -> tuple[list[Row], list[int]]:
    """The cases, and the numbers of the blank rows that are none.

    Where a file has other columns, a case has at least an ID. Where it has only a model's inputs,
    a row of empty cells is a case, for only its place ties each prediction to its row.
    """
    width = len(layout.columns)
    full = width, width + layout.padding
    cases, empty = [], []
    for number, cells in rows:
        if not is_blank(cells) or (layout.only_inputs and max(len(cells), 1) in full):
            cases.append((number, cells))
        else:
            empty.append(number)
    # A spreadsheet pads a table with a run of empty cells, and an editor with empty lines.
    end = list(takewhile(lambda row: is_last and is_blank(row[1]), reversed(cases)))
    if len(end) == 1 or width == 1:
        end = list(takewhile(lambda row: not row[1], end))
    return cases[: len(cases) - len(end)], sorted(empty + [number for number, _ in end])
