"""Parts of a file that are read side by side. Where they are cut changes no result."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa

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

T = TypeVar("T")


class Piece(Protocol):
    """A part of a file that any thread or process can read, knowing nothing of the others."""

    @property
    def size(self) -> tuple[int, int]:
        """Its rows, at most, and its bytes when unpacked."""

    @property
    def has_foot(self) -> bool:
        """Whether it ends a text or a sheet, where people write totals. It is then one batch."""

    def batches(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Its rows, less the blank ones that are no cases, which are listed as `skipped`.

        `columns` are the ones to read, by default all. `numbers` are those among them whose
        text is not needed, which lets the parser convert them as it goes.
        """


def with_whole_end(
    parts: Iterable[T], rows_of: Callable[[T], Iterable[Row]], join: Callable[[list[T]], T]
) -> Iterator[tuple[T, bool]]:
    """Each part and whether it is the last, to which as many are joined as `END_ROWS` takes."""
    held: list[T] = []
    later: list[T] = []
    n_filled = n_rows = 0
    for part in parts:
        later.append(part)
        for _, cells in rows_of(part):
            n_filled, n_rows = n_filled + (not is_blank(cells)), n_rows + 1
            if n_filled == END_ROWS or n_rows == _MOST_BLANKS:
                yield from ((each, False) for each in held)
                held, later, n_filled, n_rows = later, [], 0, 0
                break
    if held or later:
        yield join(held + later), True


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
