"""Arrow tables to one CSV, Parquet or xlsx file, in which text stays text."""

import codecs
import io
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.text import may_hold, to_text

MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_ROW_GROUP = 1 << 17
_MOVED_BYTES = 1 << 22

_FORMULA = r"^\s*[=+\-@]"
# A sign before a number or a word can call nothing, and labels and IDs look so: -1, +ve, @ann.
_INERT = r"^\s*(?:[+\-@][\pL\pN_. \-]*|[+\-][\d.,]+(?:[eE][+\-]?\d+)?%?)$"


@dataclass(frozen=True)
class Block:
    """Some rows, made as ready for the file as they can be out of order."""

    content: pa.Table | pa.Buffer
    escaped: int = 0


class Csv:
    """UTF-8 with commas. Text that a spreadsheet would run as a formula follows an apostrophe.

    Excel reads UTF-8 only after a byte order mark. Some programs take that for a part of the first
    name, so a file gets one only if it has a letter beyond ASCII.
    """

    def prepare(self, table: pa.Table) -> Block:
        columns, escaped = zip(*map(_defused, table.columns), strict=True)
        text = _csv(pa.table(columns, table.column_names), header=False)
        return Block(text, sum(escaped))

    def write(self, path: Path, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        names = _defused(pa.chunked_array([schema.names]))[0].to_pylist()
        header = Block(_csv(pa.table([[]] * len(names), names), header=True))
        with path.open("w+b") as file:
            is_ascii = True
            for text in (block.content for block in chain([header], blocks)):
                if is_ascii and np.frombuffer(text, np.uint8).max(initial=0) > 127:
                    is_ascii = False
                    _prepend(file, codecs.BOM_UTF8)
                file.write(text)


class Parquet:
    """Row groups of a steady size, however the rows arrive."""

    def prepare(self, table: pa.Table) -> Block:
        return Block(table)

    def write(self, path: Path, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        # Looking for repeats among IDs and probabilities would double the time to write.
        repeating = ["prediction", "decision", "missing", "unusual", "error"]
        repeating += [field.name for field in schema if pa.types.is_dictionary(field.type)]
        schema = pa.schema(map(_widened, schema))
        with pa.parquet.ParquetWriter(path, schema, use_dictionary=repeating) as file:
            waiting: list[pa.Table] = []
            for block in blocks:
                columns = list(map(_conformed, block.content.columns, schema))
                waiting.append(pa.table(columns, schema=schema))
                if sum(map(len, waiting)) >= _ROW_GROUP:
                    file.write_table(pa.concat_tables(waiting))
                    waiting.clear()
            if waiting:
                file.write_table(pa.concat_tables(waiting))


class Xlsx:
    """One sheet. Whatever a number cell could not hold exactly is written as text."""

    def prepare(self, table: pa.Table) -> Block:
        return Block(table)

    def write(self, path: Path, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        from xlsxwriter import Workbook
        from xlsxwriter.exceptions import FileCreateError

        if len(schema) > MAX_SHEET_COLUMNS:
            raise UserError(
                f"A sheet holds {MAX_SHEET_COLUMNS:,} columns and the output has {len(schema):,}: "
                "write to .csv or .parquet."
            )
        # Gathered first: cells are slow to write, and too many rows should be refused before that.
        tables: list[pa.Table] = []
        for block in blocks:
            tables.append(block.content)
            if sum(map(len, tables)) > MAX_SHEET_ROWS:
                raise UserError(
                    f"A sheet holds {MAX_SHEET_ROWS:,} rows and there are more: "
                    "write to .csv or .parquet."
                )
        rows = (row for table in tables for row in zip(*map(_cells, table.columns), strict=True))
        packed = io.BytesIO()
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
            sheet = book.add_worksheet("predictions")
            try:
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(schema) - 1, 14)
                for row, cells in enumerate(chain([schema.names], rows)):
                    for column, cell in enumerate(cells):
                        _write_cell(sheet, row, column, cell)
                book.close()
            except FileCreateError as error:
                raise OSError(*error.args[0].args) from None
            finally:  # After a failure its scratch files are open, and Windows cannot remove them.
                for scratch_file in sheet.fh, sheet.row_data_fh:
                    with suppress(OSError):
                        scratch_file.close()
        path.write_bytes(packed.getbuffer())


Format = Csv | Parquet | Xlsx
FORMATS: dict[str, Format] = {".csv": Csv(), ".parquet": Parquet(), ".xlsx": Xlsx()}


def format_of(path: Path) -> Format:
    """The format that a file's extension asks for."""
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"The output {path} must end in .csv, .parquet or .xlsx.")
    return FORMATS[path.suffix.lower()]


def _csv(table: pa.Table, *, header: bool) -> pa.Buffer:
    text = pa.BufferOutputStream()
    pa.csv.write_csv(table, text, pa.csv.WriteOptions(include_header=header, batch_size=16_384))
    return text.getvalue()


def _defused(column: pa.ChunkedArray) -> tuple[pa.Array | pa.ChunkedArray, int]:
    """The column with an apostrophe before each formula, and how many there were."""
    if _is_number(column) or column.null_count == len(column):
        return column, 0
    text = column.combine_chunks() if pa.types.is_string(column.type) else to_text(column)
    if not may_hold(text, "=+-@"):
        return text, 0
    if not pc.any(formulas := pc.match_substring_regex(text, _FORMULA)).as_py():
        return text, 0
    formulas = pc.and_not(formulas, pc.match_substring_regex(text, _INERT))
    inert = pc.utf8_replace_slice(text, 0, 0, "'")
    return pc.if_else(formulas, inert, text), pc.sum(formulas).as_py()


def _prepend(file: BinaryIO, start: bytes) -> None:
    """Put bytes before all that a file holds, and go back to its end."""
    for offset in reversed(range(0, file.tell(), _MOVED_BYTES)):
        file.seek(offset)
        moved = file.read(_MOVED_BYTES)
        file.seek(offset + len(start))
        file.write(moved)
    file.seek(0)
    file.write(start)
    file.seek(0, io.SEEK_END)


def _widened(field: pa.Field) -> pa.Field:
    """One file's categories may fit in eight bits, where those of all the files do not."""
    if not pa.types.is_dictionary(kind := field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))


def _conformed(cells: pa.ChunkedArray, wanted: pa.Field) -> pa.ChunkedArray:
    """A kept column in the type that an earlier file gave it, where that loses nothing."""
    if cells.type == wanted.type:
        return cells
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), wanted.type)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        converted = cells.cast(wanted.type)
        plain = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if converted.cast(plain).equals(cells.cast(plain)):
            return converted
    raise UserError(
        f"The kept column {quoted(wanted.name)} is {wanted.type} in the first file but "
        f"{cells.type} in a later one: write to .csv, or score them apart."
    )


def _cells(column: pa.ChunkedArray) -> list[Any]:
    return (column if _is_number(column) else to_text(column)).to_pylist()


def _write_cell(sheet: Any, row: int, column: int, cell: str | float | None) -> None:
    if cell in (None, "") or cell != cell:
        return
    # Excel keeps 15 digits, and has no infinity.
    if not isinstance(cell, str) and abs(cell) < (1e15 if isinstance(cell, int) else math.inf):
        sheet.write_number(row, column, cell)
    elif len(text := str(cell)) > MAX_CELL_CHARACTERS:
        raise UserError(
            f"Row {row + 1} of the output has a text of {len(text):,} characters, and a cell "
            f"holds {MAX_CELL_CHARACTERS:,}: write to .csv or .parquet."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it out as XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _is_number(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))
