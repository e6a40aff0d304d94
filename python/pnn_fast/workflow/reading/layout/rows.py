"""Telling cases from the other rows of a table."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnn_fast.columns import ColumnSpec, code_cells
from pnn_fast.columns.cells import cells_of
from pnn_fast.columns.spelling import NUMBER_GAPS, fold
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.pieces import END_ROWS, Piece
from pnn_fast.workflow.reading.formats.sources import TableFile, blaming
from pnn_fast.workflow.reading.layout import unnamed
from pnn_fast.workflow.reading.text import to_text

_ALSO_NAMES = {"min", "max", "sd", "std", "count"}  # One of these alone may well be a case.
_SUMMARIES = {
    *("total", "totals", "grand total", "sum", "mean", "average", "avg", "median"),
    *("stdev", "std dev", "summe", "gesamt", "mittelwert", *_ALSO_NAMES),
}
_HELD_BYTES = 200_000_000
_FOOT = 10  # Totals and footnotes are among this many last rows.


def read_cases(file: TableFile) -> Batch:
    """All the cases as one batch."""
    batches = [batch for piece in _within_limits(file) for batch in piece.batches() if len(batch)]
    if not batches:
        raise UserError(f"{file.name} has no rows of data.")
    faults: dict[int, str] = {}
    start = 0
    for batch in batches:
        faults |= {start + index: fault for index, fault in batch.faults.items()}
        start += len(batch)
    with blaming(file.name, pa.ArrowException):  # The files of a folder may differ in their types.
        cells = pa.concat_tables([batch.cells for batch in batches], promote_options="permissive")
    rows = np.concatenate([batch.rows for batch in batches])
    cases = Batch(batches[0].layout, cells, rows, 1.0, faults)
    cases = only_cases(cases, file.columns, has_foot=True)
    if cases.faults:
        index, fault = min(cases.faults.items())
        raise UserError(
            f"{cases.where(index)}: {fault}.\nCorrect the row, or see --delimiter and "
            "--skip-rows if the table was misread."
        )
    if not len(cases):
        raise UserError(f"{file.name} has no rows of data.")
    return cases


def _within_limits(file: TableFile) -> Iterable[Piece]:
    """The pieces, once all have been measured. A large file is read again rather than held."""
    pieces, n_cells, n_bytes = [], 0, 0
    for piece in file.pieces():
        limits.CELLS.check(n_cells := n_cells + len(piece) * len(file.columns), file.name)
        for size in piece.sizes():
            limits.BYTES.check(n_bytes := n_bytes + size, file.name)
        pieces += [piece] if n_bytes <= _HELD_BYTES else []
    return pieces if n_bytes <= _HELD_BYTES else file.pieces()


def only_cases(
    batch: Batch, columns: Sequence[str], *, has_foot: bool, known: Collection[str] | None = None
) -> Batch:
    """The batch with repeats of its header, and any totals and footnotes, among the `skipped`.

    A header is told by its `columns`. For new cases, `known` is the model's categories and
    classes, which are values whatever they look like.
    """
    others = {
        "a repeat of the header": _headers(batch, columns, known or ()),
        "a total or a footnote": _foot(batch, known) if has_foot else [],
    }
    skipped = {why: batch.rows[indices].tolist() for why, indices in others.items() if indices}
    if not skipped:
        return batch
    cases = np.delete(np.arange(len(batch)), [i for found in others.values() for i in found])
    return replace(batch.take(cases), skipped=batch.skipped | skipped)


def _headers(batch: Batch, columns: Sequence[str], known: Collection[str]) -> list[int]:
    """The rows that repeat the header, as where two files were joined."""
    nameless = set(map(unnamed, range(len(batch.layout.columns))))
    names = [name for name in columns if name not in nameless]
    # At least one name must be no value of its column: 0, 1, 2 may be a header or a case.
    words = (n for n in names if any(map(str.isalpha, n)) and n.lower() not in NUMBER_GAPS)
    word = next((name for name in words if name not in known), None)
    if word is None or not pa.types.is_string(batch.cells[word].type):
        return []
    text = pc.utf8_trim(batch.cells[word], " \N{ZERO WIDTH NO-BREAK SPACE}")
    indices = np.flatnonzero(pc.equal(text, word).fill_null(False).to_numpy())
    for name in names:
        if len(indices) and name.lower() not in NUMBER_GAPS:
            cells = cells_of(batch.cells[name].take(indices))
            indices = indices[code_cells(cells, ColumnSpec(name, "category", (name,))) == 0]
    return indices.tolist()


def _foot(batch: Batch, known: Collection[str] | None) -> list[int]:
    """The last rows, as far up as each is a total or a lone remark."""
    start = max(1, len(batch) - _FOOT)
    columns = [to_text(column[start:]).to_pylist() for column in batch.cells.itercolumns()]
    words = {}
    for index in reversed(range(start, len(batch))):
        filled = [(i, c[index - start]) for i, c in enumerate(columns) if c[index - start].strip()]
        if not filled:
            continue
        position, first = filled[0]
        word = fold(first).rstrip(":")
        is_remark = position == 0 and len(filled) == 1 < len(columns) and not first[0].isdigit()
        if not (is_remark or word in _SUMMARIES):
            break
        # Of new cases, only the last are sure to be in this batch.
        top = 0 if known is None else max(0, len(batch) - END_ROWS)
        above = to_text(batch.cells.column(position)[top:index])
        if first in (known or ()) or (not is_remark and pc.index(above, first).as_py() >= 0):
            break  # It is one of the column's own values.
        if known is not None and word not in _SUMMARIES:
            # A new case may have nothing but its ID, so a remark must be wordier than those.
            usual = np.median([len(cell.split()) for cell in above.to_pylist()])
            if len(first.split()) <= usual + 1:
                break
        words[index] = word
    return [] if len(words) == 1 and set(words.values()) <= _ALSO_NAMES else sorted(words)
