"""Workbooks from Excel and LibreOffice, which are read whole."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
import python_calamine as calamine

from pnn_fast.columns import ColumnSpec
from pnn_fast.columns.spelling import fold
from pnn_fast.wording import listed, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.pieces import BATCH_CELLS, batch_of_rows, start_of_foot
from pnn_fast.workflow.reading.formats.sources import TableFile, blaming, name_of, open_bytes
from pnn_fast.workflow.reading.layout import Layout, find_layout
from pnn_fast.workflow.reading.layout.sample import Sample
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source
from pnn_fast.workflow.reading.text import find_column

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)(\d{1,12})["'][^<>]*(?<!/)>""")


def open_workbook(source: Source, options: ReadOptions, schema: Schema | None) -> TableFile:
    file = name_of(source)
    errors = (calamine.CalamineError, *_ZIP_ERRORS)
    with blaming(file, *errors, kind="a workbook"), open_bytes(source) as raw:
        if raw.read(2) == b"PK":
            _check_size(raw, file)
        raw.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(raw)
        tabs = [tab for tab in book.sheets_metadata if tab.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [tab.name for tab in tabs]
        wanted = [tab.name for tab in tabs if tab.visible == calamine.SheetVisibleEnum.Visible]
        if options.sheet is not None:
            wanted = [find_column(options.sheet, names, "sheet")]
        sheets = [sheet for sheet in map(partial(_load, book), wanted) if sheet.height]
        if not sheets:
            raise UserError(f"{file} is empty{'' if options.sheet is None else ' in that sheet'}.")
        try:
            sheet = _choose(sheets, schema)
            limits.SHEET_CELLS.check(sheet.height * sheet.width, file)
            rows = _rows(sheet)
        except OverflowError:
            raise UserError(
                f"{file} has a cell formatted as a date or a duration, with a number too large "
                "for one.\nFormat that column as plain numbers, or save the sheet as CSV."
            ) from None

    texts = ((number, list(map(_text, cells))) for number, cells in rows)
    layout, notes = find_layout(Sample(file, texts, options), schema)
    if others := [other.name for other in sheets if other is not sheet]:
        notes.insert(0, f"Read the sheet {quoted(sheet.name)}, not {listed(others)} (--sheet).")

    def pieces(layout: Layout) -> Iterator[SheetPiece]:
        data = [(number, cells) for number, cells in rows if number >= layout.first_row]
        foot = start_of_foot(np.array([not any(map(_is_filled, cells)) for _, cells in data], bool))
        starts = range(0, foot + 1, max(1, BATCH_CELLS // len(layout.columns)))
        for start, end in pairwise([*starts, len(data)] if data else []):
            yield SheetPiece(layout, data[start:end], end / len(data), end == len(data))

    return TableFile(layout, notes, pieces, names)


def _load(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _check_size(raw: BinaryIO, file: str) -> None:
    """Refuse what would not fit: calamine allocates the whole rectangle around a sheet's cells."""
    with zipfile.ZipFile(raw) as archive:
        limits.WORKBOOK_BYTES.check(sum(part.file_size for part in archive.infolist()), file)
        for part in archive.infolist():
            height = width = 0
            with archive.open(part) as stream:
                tail = b""
                for data in iter(partial(stream.read, 1 << 20), b""):
                    if places := _FILLED_CELL.findall(tail + data):
                        letters, digits = map(set, zip(*places, strict=True))
                        height = max(height, *map(int, digits))
                        width = max(width, *map(_position, letters))
                    limits.SHEET_CELLS.check(height * width, file)
                    tail = data[-200:]


def _position(letters: bytes) -> int:
    """1 for column A, 27 for AA."""
    position = 0
    for letter in letters[:8]:
        position = 26 * position + letter - ord("A") + 1
    return position


def _choose(sheets: list[calamine.CalamineSheet], schema: Schema | None) -> calamine.CalamineSheet:
    """The first sheet that names a model's columns, or else is not dwarfed by another."""
    if schema and len(sheets) > 1:
        for sheet in sheets:
            rows = ({fold(_text(cell)) for cell in row} for row in sheet.to_python(nrows=20))
            if any(row.issuperset(map(fold, schema.features)) for row in rows):
                return sheet
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest)


def _rows(sheet: calamine.CalamineSheet) -> list[tuple[int, list[Any]]]:
    top, left = sheet.start or (0, 0)
    rows = sheet.to_python()
    # A cell that is merged downwards belongs to each row that it spans.
    with suppress(calamine.MergedCellsNotLoaded, calamine.MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
                for cells in rows[first - top : last - top + 1]:
                    cells[column - left] = rows[first - top][column - left]
    return list(enumerate(rows, top + 1))


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _text(cell: object, decimal: str = ".") -> str:
    """A cell as text. A real number takes the decimal mark of any text numbers in its column."""
    if not isinstance(cell, float):
        return str(cell)
    is_whole = cell.is_integer() and abs(cell) < 1e18
    return str(int(cell)) if is_whole else repr(cell).replace(".", decimal)


@dataclass(frozen=True)
class SheetPiece:
    layout: Layout
    rows: list[tuple[int, list[Any]]]
    progress: float
    has_foot: bool

    def __len__(self) -> int:
        return len(self.rows)

    def sizes(self) -> Iterator[int]:
        yield sum(len(cell) for _, cells in self.rows for cell in cells if isinstance(cell, str))

    def batches(
        self, columns: Sequence[str] | None = None, specs: Collection[ColumnSpec] = ()
    ) -> Iterator[Batch]:
        marks = list(self.layout.decimals.values())
        rows = ((number, list(map(_text, cells, marks))) for number, cells in self.rows)
        columns = columns or self.layout.columns
        yield batch_of_rows(self.layout, rows, columns, self.progress, self.has_foot)
