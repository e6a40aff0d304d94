"""Text with one row to a line: CSV and its cousins, and ARFF.

The file is cut into pieces at the ends of rows. Arrow parses a piece whose rows are all regular.
Any other piece goes to the csv module, which is slower but says where each row is.
"""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.dialects import (
    Dialect,
    arff_header,
    find_dialect,
    find_encoding,
)
from pnn_fast.workflow.reading.formats.pieces import EMPTY, batch_of_rows, with_whole_end
from pnn_fast.workflow.reading.formats.sources import Opened, blaming, name_of, open_bytes
from pnn_fast.workflow.reading.layout import Layout, find_layout, name_columns
from pnn_fast.workflow.reading.layout.sample import Row, Sample
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source

PIECE_BYTES = 4 << 20
_COMMON_GAPS = ["", "?", "NA", "N/A", "NULL", "null", "None", "#N/A"]


def open_text(source: Source, options: ReadOptions, schema: Schema | None) -> Opened:
    file = name_of(source)
    head, _ = next(_read(source))
    encoding = find_encoding(head, file, options.encoding)
    notes = []
    if not options.encoding and not encoding.startswith("utf"):
        notes.append(f"Read the text as {encoding} (--encoding if letters look wrong).")
    text = next(_decode(source, encoding))[0].decode(errors="ignore")

    if re.match(r'[\s\[]*\{\s*"', text):
        raise UserError(f"{file} is JSON. Save the table as CSV, Excel or Parquet.")
    if arff := arff_header(text, file):
        names, dialect, first_row = arff
        limits.COLUMNS.check(len(names), file)
        layout = Layout(file, dict.fromkeys(name_columns(names), "."), options.na, True, first_row)
    else:
        dialect, skip_rows = find_dialect(text, options)
        blocks = _cut(source, encoding, dialect, skip_rows + 1)
        rows = chain.from_iterable(block.rows(dialect, file) for block in blocks)
        sample = Sample(file, rows, replace(options, skip_rows=skip_rows), dialect.delimiter)
        layout, guesses = find_layout(sample, schema)
        if dialect.delimiter != "," and not options.delimiter and len(layout.columns) > 1:
            notes.append(f"Split the rows at {dialect.name} (--delimiter to change).")
        notes += guesses

    def pieces(layout: Layout) -> Iterator[TextPiece]:
        blocks = _cut(source, encoding, dialect, layout.first_row)
        for block, is_last in with_whole_end(blocks, lambda b: b.rows(dialect, file), _joined):
            yield TextPiece(layout, dialect, block, is_last)

    return Opened(layout, pieces, notes)


def _read(source: Source) -> Iterator[tuple[bytes, float]]:
    """The file's bytes, each lot with the share read so far. Only the last lot is short."""
    with blaming(name_of(source), EOFError, zlib.error), open_bytes(source) as raw:
        zipped = raw.read(2) == b"\x1f\x8b"
        size = raw.seek(0, io.SEEK_END)
        raw.seek(0)
        stream = gzip.GzipFile(fileobj=raw) if zipped else raw
        while len(data := stream.read(PIECE_BYTES)) == PIECE_BYTES:
            yield data, raw.tell() / max(size, raw.tell())
        yield data, 1.0


def _decode(source: Source, encoding: str) -> Iterator[tuple[bytes, float]]:
    """The same as UTF-8, with every line ended by a line feed."""
    letters = codecs.getincrementaldecoder(encoding)()
    decoder = io.IncrementalNewlineDecoder(letters, translate=True)
    ended = True
    for data, progress in _read(source):
        last = len(data) < PIECE_BYTES
        ready = encoding.startswith("utf-8") and decoder.getstate() == (b"", 0)
        try:
            if not (ready and data.isascii() and b"\r" not in data):
                data = decoder.decode(data, final=last).encode()
        except UnicodeError:
            raise UserError(
                f"{name_of(source)} is not all {encoding} text, nor a workbook or Parquet.\n"
                "Save it as one of those, or name its encoding, such as --encoding cp1252."
            ) from None
        ended = data.endswith(b"\n") if data else ended
        yield data + b"\n" if last and not ended else data, progress


@dataclass(frozen=True)
class _Block:
    """Whole rows of a file, as UTF-8."""

    data: bytes
    first_line: int
    n_lines: int
    progress: float

    def lines(self, dialect: Dialect, expected: int) -> tuple[np.ndarray, np.ndarray]:
        """The lines on which rows start, thought to be `expected` many, and the empty ones."""
        numbers = self.first_line + np.arange(self.n_lines)
        if expected == self.n_lines:
            return numbers, numbers[:0]
        feeds = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))
        ends = feeds if (found := dialect.row_ends(self.data)) is None else found
        starts = np.append(0, ends + 1)[:-1]
        numbers, filled = numbers[feeds.searchsorted(starts)], starts < ends
        return numbers[filled], numbers[~filled]

    def rows(self, dialect: Dialect, file: str) -> Iterator[Row]:
        reader = dialect.reader(self.data)
        line = self.first_line
        try:
            for cells in reader:
                yield line, cells
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise UserError(f"{file}, row {line} cannot be split into cells: {error}.") from None


def _joined(blocks: list[_Block]) -> _Block:
    data, n_lines = b"".join(b.data for b in blocks), sum(b.n_lines for b in blocks)
    return _Block(data, blocks[0].first_line, n_lines, 1.0)


def _cut(source: Source, encoding: str, dialect: Dialect, first_line: int) -> Iterator[_Block]:
    """The file from a line on, in blocks that never end inside a quoted cell."""
    line, rest = 1, b""
    for data, progress in _decode(source, encoding):
        data = rest + data
        if line < first_line:
            *skipped, data = data.split(b"\n", first_line - line)
            line += len(skipped)
        end = dialect.end_of_rows(data)
        data, rest = data[:end], data[end:]
        if data:
            n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield _Block(data, line, n_lines, progress)
            line += n_lines
        limits.ROW_BYTES.check(len(rest), f"{name_of(source)}, row {line}")
    if rest:
        raise UserError(f"{name_of(source)}, row {line}: a quote is opened and never closed.")


@dataclass(frozen=True)
class TextPiece:
    layout: Layout
    dialect: Dialect
    block: _Block
    has_foot: bool

    @property
    def size(self) -> tuple[int, int]:
        return self.block.n_lines, len(self.block.data)

    def batches(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        layout, block = self.layout, self.block
        columns = list(dict.fromkeys(columns or layout.columns))
        cells = self._parse_regular(columns, numbers)
        if cells:
            lines, empty = block.lines(self.dialect, len(cells))
            if len(cells) == len(lines) and (len(layout.columns) > 1 or not len(empty)):
                if self.dialect.spaced:
                    cells = pa.table([_unindented(column) for column in cells.columns], columns)
                yield Batch(layout, cells, lines, block.progress, skipped={EMPTY: empty.tolist()})
                return
        rows = block.rows(self.dialect, layout.file)
        yield batch_of_rows(layout, rows, columns, block.progress, self.has_foot)

    def _parse_regular(self, columns: list[str], numbers: Collection[str]) -> pa.Table | None:
        """The cells, if each row is of the right length and not blank."""
        data = self.dialect.for_arrow(self.block.data)
        if data is None:
            return None
        padding = [f"\n{index}" for index in range(self.layout.padding)]  # No column is so named.
        for converted in [numbers, ()] if numbers else [()]:
            with suppress(pa.ArrowInvalid):
                cells = self._parse(data, columns, padding, converted)
                if any(map(_has_infinity, cells.columns)):  # Its message quotes it as written.
                    continue
                padded = all(pc.all(_is_empty(cells[name])).as_py() for name in padding)
                cells = cells.select(columns)
                blank = _has_blank(cells) and self.dialect.may_have_blank_row(data)
                return cells if padded and not blank else None
        return None

    def _parse(
        self, data: bytes, columns: list[str], padding: list[str], numbers: Collection[str]
    ) -> pa.Table:
        marks = self.layout.decimals
        mark = marks[next(iter(numbers))] if numbers else "."
        types = dict.fromkeys(columns + padding, pa.string())
        types |= {name: pa.float64() for name in numbers if marks[name] == mark}
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=[*marks, *padding], block_size=len(data) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=self.dialect.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=columns + padding,
                null_values=[*_COMMON_GAPS, *self.layout.na],
                decimal_point=mark,
                check_utf8=False,
            ),
        )


def _unindented(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.ascii_ltrim(column, " ") if pa.types.is_string(column.type) else column


def _is_empty(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = pa.types.is_string(column.type)
    return pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null()


def _has_infinity(column: pa.ChunkedArray) -> bool:
    return pa.types.is_floating(column.type) and bool(np.isinf(column.to_numpy()).any())


def _has_blank(cells: pa.Table) -> bool:
    """Whether some row has nothing in any of these columns."""
    blank = True
    for column in cells.itercolumns():
        blank = pc.and_(blank, _is_empty(column))
        if not pc.any(blank).as_py():
            return False
    return True
