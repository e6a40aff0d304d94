"""Workbooks from Excel and LibreOffice, which are read whole."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import python_calamine as calamine

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch, batch_of_rows
from pnn_fast.workflow.reading.layout import Layout, Row, Sample, find_layout
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source
from pnn_fast.workflow.reading.sources import Opened, blaming, name_of, open_bytes
from pnn_fast.workflow.reading.text import find_column, fold, listed, quoted

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)(\d{1,12})["'][^<>]*(?<!/)>""")


def open_workbook(source: Source, options: ReadOptions, schema: Schema | None) -> Opened:
    file = name_of(source)
    errors = (calamine.CalamineError, *_ZIP_ERRORS)
    with blaming(file, *errors, kind="a workbook"), open_bytes(source) as raw:
        if zipfile.is_zipfile(raw):
            _check_size(raw, file)
        raw.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(raw)
        names = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        notes = []
        if options.sheet is not None:
            name = find_column(options.sheet, names, "sheet")
        else:
            shown = calamine.SheetVisibleEnum.Visible
            hidden = {s.name for s in book.sheets_metadata if s.visible != shown}
            sheets = [load(name) for name in names if name not in hidden]
            sheets = [sheet for sheet in sheets if sheet.height]
            if not sheets:
                raise UserError(f"{file} is empty.")
            name = _choose(sheets, schema).name
            if others := [sheet.name for sheet in sheets if sheet.name != name]:
                notes.append(f"Read the sheet {quoted(name)}, not {listed(others)} (--sheet).")
        try:
            sheet = load(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:
            sheet, merged = load(name), []
        limits.SHEET_CELLS.check(sheet.height * sheet.width, file)
        rows = _rows(sheet, merged)

    layout, guesses = find_layout(Sample(file, rows, options), schema, firm=True)

    def pieces(layout: Layout) -> Iterator[SheetPiece]:
        width = len(layout.columns)
        data = [(number, cells[:width]) for number, cells in rows if number >= layout.first_row]
        step = max(1, 500_000 // width)
        for start in range(0, len(data), step):
            yield SheetPiece(layout, data[start : start + step], min(1, (start + step) / len(data)))

    return Opened(layout, pieces, notes + guesses, tuple(names))


def _check_size(raw: BinaryIO, file: str) -> None:
    """Refuse what would not fit: calamine allocates the whole rectangle around a sheet's cells."""
    with zipfile.ZipFile(raw) as archive:
        limits.WORKBOOK_BYTES.check(sum(part.file_size for part in archive.infolist()), file)
        for part in archive.infolist():
            height = width = 0
            with archive.open(part) as stream:
                tail = b""
                for data in iter(partial(stream.read, 1 << 20), b""):
                    for letters, digits in _FILLED_CELL.findall(tail + data):
                        height, width = max(height, int(digits)), max(width, _position(letters))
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


def _rows(
    sheet: calamine.CalamineSheet, merged: list[tuple[tuple[int, int], tuple[int, int]]]
) -> list[Row]:
    top, left = sheet.start or (0, 0)
    rows = [list(map(_text, cells)) for cells in sheet.to_python()]
    # A cell that is merged downwards belongs to each row that it spans.
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for cells in rows[first - top : last - top + 1]:
                cells[column - left] = rows[first - top][column - left]
    return list(enumerate(rows, top + 1))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return str(cell)


@dataclass(frozen=True)
class SheetPiece:
    layout: Layout
    rows: list[Row]
    progress: float

    @property
    def size(self) -> tuple[int, int]:
        return len(self.rows), sum(sum(map(len, cells)) for _, cells in self.rows)

    def batches(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        return batch_of_rows(self.layout, self.rows, columns, self.progress)
