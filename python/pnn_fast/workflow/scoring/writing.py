"""Arrow tables to one CSV, Parquet or xlsx file, in which text stays text."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import to_text

MAX_SHEET_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_ROW_GROUP = 1 << 17

_FORMULA = r"^\s*[=+\-@]"
# A sign before a number or a word can call nothing, and labels and IDs look so: -1, +ve, @ann.
_INERT = r"^\s*(?:[+\-@][\pL\pN_. \-]*|[+\-][\d.,]+(?:[eE][+\-]?\d+)?%?)$"


@dataclass(frozen=True)
class Block:
    """Some rows, made as ready for the file as they can be out of order."""

    schema: pa.Schema
    content: pa.Table | pa.Buffer
    escaped: int = 0


class Csv:
    """UTF-8 with commas. Text that a spreadsheet would run as a formula follows an apostrophe."""

    def prepare(self, table: pa.Table) -> Block:
        columns, escaped = zip(*map(_defused, table.columns), strict=True)
        text = _csv(pa.table(columns, table.column_names), header=False)
        return Block(table.schema, text, sum(escaped))

    def write(self, path: Path, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        names = _defused(pa.array(schema.names))[0].to_pylist()
        with path.open("wb") as file:
            file.write(_csv(pa.table([[]] * len(names), names), header=True))
            file.writelines(block.content for block in blocks)


class Parquet:
    """Row groups of a steady size, however the rows arrive."""

    def prepare(self, table: pa.Table) -> Block:
        return Block(table.schema, table)

    def write(self, path: Path, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        # Looking for repeats among IDs and probabilities would double the time to write.
        repeating = ["prediction", "decision", "missing", "unusual", "error"]
        with pa.parquet.ParquetWriter(path, schema, use_dictionary=repeating) as file:
            waiting: list[pa.Table] = []
            for block in blocks:
                waiting.append(_conformed(block.content, schema))
                if sum(map(len, waiting)) >= _ROW_GROUP:
                    file.write_table(pa.concat_tables(waiting))
                    waiting.clear()
            if waiting:
                file.write_table(pa.concat_tables(waiting))


class Xlsx:
    """One sheet. Whatever a number cell could not hold exactly is written as text."""

    def prepare(self, table: pa.Table) -> Block:
        return Block(table.schema, table)

    def write(self, path: Path, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        from xlsxwriter import Workbook
        from xlsxwriter.exceptions import FileCreateError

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
        with TemporaryDirectory() as scratch:
            book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
            sheet = book.add_worksheet("predictions")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(schema) - 1, 14)
            for row, cells in enumerate(chain([schema.names], rows)):
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell)
            try:
                book.close()
            except FileCreateError as error:
                raise OSError(*error.args[0].args) from None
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


def _defused(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array | pa.ChunkedArray, int]:
    """The column with an apostrophe before each formula, and how many there were."""
    if _is_number(column) or column.null_count == len(column):
        return column, 0
    text = column if pa.types.is_string(column.type) else to_text(column)
    formulas = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(formulas).as_py():
        return text, 0
    formulas = pc.and_not(formulas, pc.match_substring_regex(text, _INERT))
    quoted = pc.utf8_replace_slice(text, 0, 0, "'")
    return pc.if_else(formulas, quoted, text), pc.sum(formulas).as_py()


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Kept columns take the first file's types, where that loses nothing."""
    for position, (found, wanted) in enumerate(zip(table.schema, schema, strict=True)):
        if found.type == wanted.type:
            continue
        column = table.column(position)
        try:
            converted = column.cast(wanted.type)
            lossless = converted.cast(found.type).equals(column)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            lossless = False
        if not lossless:
            raise UserError(
                f'The kept column "{found.name}" is {wanted.type} in the first file but '
                f"{found.type} in a later one: write to .csv, or score them apart."
            )
        table = table.set_column(position, wanted, converted)
    return table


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
