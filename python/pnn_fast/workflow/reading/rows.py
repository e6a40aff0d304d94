"""A whole table in memory, without the rows that are not cases."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.files import TableFile
from pnn_fast.workflow.reading.layout import unnamed
from pnn_fast.workflow.reading.text import fold, to_text

_SUMMARIES = {
    *("total", "totals", "grand total", "sum", "mean", "average", "avg", "median", "min", "max"),
    *("sd", "std", "stdev", "std dev", "count", "summe", "gesamt", "mittelwert"),
}
_FOOT = 10  # Totals and footnotes are among this many last rows.


def read_cases(file: TableFile) -> tuple[Batch, dict[str, list[int]]]:
    """All the cases as one batch, and the numbers of the other rows by what they are."""
    n_cells = n_bytes = 0
    for piece in file.pieces():  # Sizes are known without parsing, or holding more than a piece.
        n_rows, size = piece.size
        n_cells, n_bytes = n_cells + n_rows * len(file.columns), n_bytes + size
        limits.CELLS.check(n_cells, file.name)
        limits.BYTES.check(n_bytes, file.name)
    batches = [batch for batch in file.batches() if len(batch)]
    if not batches:
        raise UserError(f"{file.name} has no rows of data.")
    cells = pa.concat_tables(batch.cells for batch in batches)
    whole = Batch(batches[0].layout, cells, np.concatenate([b.rows for b in batches]), 1.0)

    others = {"a repeat of the header": _headers(whole), "a total or a footnote": _foot(whole)}
    is_case = np.ones(len(whole), bool)
    for indices in others.values():
        is_case[indices] = False
    start = 0
    for batch in batches:
        for index, fault in batch.faults.items():
            if is_case[start + index]:
                raise UserError(
                    f"{batch.where(index)}: {fault}.\nCorrect the row, or see --delimiter and "
                    "--skip-rows if the table was misread."
                )
        start += len(batch)
    if not is_case.any():
        raise UserError(f"{file.name} has no rows of data.")
    set_aside = {why: whole.rows[indices].tolist() for why, indices in others.items() if indices}
    return select(whole, is_case), set_aside


def select(batch: Batch, kept: np.ndarray) -> Batch:
    if kept.all():
        return batch
    return Batch(batch.layout, batch.cells.filter(kept), batch.rows[kept], batch.progress)


def _headers(batch: Batch) -> list[int]:
    """The rows that repeat the header, as where two files were joined."""
    names = [name for index, name in enumerate(batch.layout.columns) if name != unnamed(index)]
    indices = np.arange(len(batch) if names else 0)
    for name in names[:3]:
        if not pa.types.is_string(batch.cells[name].type):
            return []
        text = pc.utf8_trim(batch.cells[name].take(indices), " \N{ZERO WIDTH NO-BREAK SPACE}")
        indices = indices[pc.equal(text, name).fill_null(False).to_numpy()]
    return indices.tolist()


def _foot(batch: Batch) -> list[int]:
    """The last rows, as far up as each is a total or a lone remark."""
    start = max(1, len(batch) - _FOOT)
    columns = [to_text(column.slice(start)).to_pylist() for column in batch.cells.itercolumns()]
    indices = []
    for index in reversed(range(start, len(batch))):
        filled = [(i, c[index - start]) for i, c in enumerate(columns) if c[index - start].strip()]
        if not filled:
            break
        position, first = filled[0]
        is_remark = position == 0 and len(filled) == 1 < len(columns) and not first[0].isdigit()
        is_total = fold(first).rstrip(":") in _SUMMARIES
        if is_total:  # unless the word is one of the column's own values
            above = to_text(batch.cells.column(position).slice(0, start))
            is_total = pc.index(above, first).as_py() < 0
        if not (is_remark or is_total):
            break
        indices.append(index)
    return indices[::-1]
