"""Arrow cells as text, and the column that a user means by a name."""

import json
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnn_fast.columns.spelling import match_spellings
from pnn_fast.wording import listed, quoted, suggestion
from pnn_fast.workflow.errors import UserError

_TEXT_TYPES = pa.string(), pa.large_string(), pa.string_view()


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in _TEXT_TYPES


def is_plain(kind: pa.DataType) -> bool:
    """Whether it is numbers, text, booleans or times, and not bytes, lists or the like."""
    types = pa.types
    return is_text(kind) or types.is_primitive(kind) or types.is_decimal(kind) or kind == pa.null()


def to_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells of any type as text. Text stays as it is, and a null becomes empty."""
    if isinstance(cells, pa.ChunkedArray) and cells.num_chunks == 1:
        cells = cells.chunk(0)  # Combining would copy it.
    if not is_plain(cells.type):
        return pa.array(map(_spelled, cells.to_pylist()), pa.string())
    if pa.types.is_floating(cells.type):  # Arrow would write a long ID as 1.2e+15.
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 1e18))
        digits = pc.if_else(whole, wide, None).cast(pa.int64()).cast(pa.string())
        cells = pc.coalesce(digits, cells.cast(pa.string()))
    elif pa.types.is_boolean(cells.type):  # as a workbook gives them, and pandas writes them
        cells = pc.if_else(cells, "True", "False")
    text = cells if cells.type == pa.string() else cells.cast(pa.string())
    text = text.fill_null("") if text.null_count else text
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _spelled(value: object) -> str:
    """Bytes in hexadecimal, and lists and records as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelled)
    return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)


def holding(text: pa.Array, pattern: str) -> np.ndarray:
    """Whether a regular expression is found in each text."""
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def may_hold(text: pa.Array, marks: str) -> bool:
    """False if no text has any of these ASCII marks. It is far quicker than a search of each."""
    written = bytes(text.buffers()[2] or b"")
    return any(mark in written for mark in marks.encode())


def find_column(wanted: str | int, names: Sequence[str], what: str = "column") -> str:
    """The one of `names` that a user means by a name, or by a position from 1."""
    wanted = str(wanted)
    (index,) = match_spellings([wanted], names)
    if index >= 0:
        return names[index]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise UserError(f"There is no {what} {quoted(wanted)}. {suggestion(wanted, names)}")


def rows_named(rows: Sequence[int]) -> str:
    return f"row{'' if len(rows) == 1 else 's'} {listed(rows)}"
