"""Text with one row to a line: CSV and its cousins, and ARFF.

The file is cut into pieces at the ends of rows, and Arrow parses the pieces side by side. Its own
streaming reader would parse on one thread, could not say on which line a row is, and would let two
stray quotes swallow the rows between them. A piece with a ragged or blank row is split in Python.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pnn_fast.columns import ColumnSpec
from pnn_fast.columns.spelling import COMMON_GAPS
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.arff import Arff, arff_header
from pnn_fast.workflow.reading.formats.decoding import Chunk, chunks_of
from pnn_fast.workflow.reading.formats.dialects import DELIMITERS, Dialect, find_dialect
from pnn_fast.workflow.reading.formats.pieces import EMPTY, batch_of_rows, start_of_foot
from pnn_fast.workflow.reading.formats.sources import TableFile, name_of
from pnn_fast.workflow.reading.layout import Layout, find_layout, name_columns
from pnn_fast.workflow.reading.layout.sample import Row, Sample
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source

_BLANKS = '\n\t "\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}'


def open_text(source: Source, options: ReadOptions, schema: Schema | None) -> TableFile:
    file, skip_rows, n_numbers = name_of(source), options.skip_rows, 0.0
    past_encoding, past_delimiter = (schema.encoding, schema.delimiter) if schema else (None, None)
    with closing(chunks_of(source, options.encoding, past_encoding)) as chunks:
        head = next(chunks)
        text, notes = head.data.decode(), list[str]()
        if re.match(r'[\s\[]*\{\s*"', text):
            raise UserError(f"{file} is JSON. Save the table as CSV, Excel or Parquet.")
        if arff := arff_header(text, file):
            dialect: Dialect = Arff()
            limits.COLUMNS.check(len(arff[0]), file)
            decimals = dict.fromkeys(name_columns(arff[0]), ".")
            layout = Layout(file, decimals, options.na, True, arff[1], decimal=".")
        else:
            given = options.delimiter
            if for_excel := re.match(r'"?sep=(.)"?\n', text):
                skip_rows, given = max(skip_rows, 1), given or for_excel[1]
            lines = text.split("\n", skip_rows + 100)[skip_rows : skip_rows + 100]
            dialect = find_dialect(lines, given, past_delimiter)
            cut = _cut(chain([head], chunks), dialect, skip_rows, file)
            rows = chain.from_iterable(rows.split() for rows, _ in cut)
            sample = Sample(file, rows, replace(options, skip_rows=skip_rows), dialect.delimiter)
            layout, notes = find_layout(sample, schema)
            n_numbers = float(np.median(sample.is_number.sum(axis=1)))
            if dialect.delimiter != "," and not options.delimiter and len(layout.columns) > 1:
                name = DELIMITERS.get(dialect.delimiter, quoted(dialect.delimiter))
                notes.insert(0, f"Split the rows at {name} (--delimiter to change).")
    if not options.encoding and not (encoding := head.encoding).startswith("utf"):
        notes.insert(0, f"Read the text as {encoding} (--encoding if letters look wrong).")
    layout = replace(layout, encoding=head.encoding)

    def pieces(layout: Layout) -> Iterator[TextPiece]:
        chunks = chunks_of(source, layout.encoding, width=len(layout.columns))
        for rows, chunk in _cut(chunks, dialect, skip_rows, file):
            rows.check_quotes(layout, n_numbers)
            if len(data := rows[int(rows.lines[:-1].searchsorted(layout.first_row)) :]):
                yield TextPiece(layout, data, chunk.progress, chunk.is_last)

    return TableFile(layout, notes, pieces)


@dataclass(frozen=True)
class _Rows:
    """Whole rows of a file, as UTF-8."""

    data: bytes
    dialect: Dialect
    starts: np.ndarray  # of each row in `data`, and of the one that would come next
    lines: np.ndarray  # on which they start

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice) -> "_Rows":
        first, end, _ = rows.indices(len(self))
        starts, lines = self.starts[first : end + 1], self.lines[first : end + 1]
        return _Rows(self.data[starts[0] : starts[-1]], self.dialect, starts - starts[0], lines)

    def split(self) -> Iterator[Row]:
        for line, start, end in zip(self.lines, self.starts, self.starts[1:], strict=False):
            yield int(line), self.dialect.cells(self.data[start : end - 1].decode())

    def blanks(self) -> np.ndarray:
        """Whether each row has nothing but spaces, quotes and delimiters."""
        is_blank = np.isin(range(256), list(f"{_BLANKS}{self.dialect.delimiter}".encode()))
        text, starts, ends = np.frombuffer(self.data, np.uint8), self.starts[:-1], self.starts[1:]
        is_empty = ends - starts == 1
        samples = text.take([starts, starts + 1, ends - 2], mode="clip")
        if not (is_blank[samples].all(axis=0) & ~is_empty).any():
            return is_empty
        return np.logical_and.reduceat(is_blank[text[: ends[-1]]], starts)

    def check_quotes(self, layout: Layout, n_numbers: float) -> None:
        """Refuse a row of several lines that is really several rows."""
        width, delimiter = len(layout.columns), self.dialect.delimiter.encode()
        for index in np.flatnonzero(np.diff(self.lines) > 1).tolist():
            row = self.data[self.starts[index] : self.starts[index + 1] - 1]
            if self.dialect.spaced or row.count(delimiter) >= 2 * (width - 1):
                cells = self.dialect.cells(row.decode())
                held = (self.dialect.holds_a_row(cell, width, n_numbers) for cell in cells)
                if len(cells) > width + layout.padding or any(held):
                    raise UserError(
                        f"{layout.file}, row {self.lines[index]}: a quoted cell runs on to row "
                        f"{self.lines[index + 1] - 1}, over what look like other cases.\n"
                        "Remove the stray quotes. If it is one cell, save the table as xlsx."
                    )


def _cut(
    chunks: Iterable[Chunk], dialect: Dialect, skip_rows: int, file: str
) -> Iterator[tuple[_Rows, Chunk]]:
    """The rows of each chunk. The last few wait for the next, in case they are the table's foot."""
    line, rest = 1, b""
    for chunk in chunks:
        data = rest + chunk.data
        if chunk.is_last and data[-1:] not in b"\n":
            data += b"\n"
        if line <= skip_rows:
            *skipped, data = data.split(b"\n", skip_rows + 1 - line)
            line += len(skipped)
        feeds = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        ends = dialect.row_ends(data, feeds)
        rows = _Rows(data, dialect, np.append(0, feeds[ends] + 1), line + np.append(0, ends + 1))
        unfinished, place = len(data) - rows.starts[-1], f"{file}, row {rows.lines[-1]}"
        limits.ROW_BYTES.check(unfinished, place)
        if chunk.is_last and unfinished:
            raise UserError(f"{place}: a quote is opened and never closed.")
        rows = rows if chunk.is_last else rows[: start_of_foot(rows.blanks())]
        yield rows, chunk
        line, rest = int(rows.lines[-1]), data[rows.starts[-1] :]


@dataclass(frozen=True)
class TextPiece:
    layout: Layout
    rows: _Rows
    progress: float
    has_foot: bool

    def __len__(self) -> int:
        return len(self.rows)

    def sizes(self) -> Iterator[int]:
        yield len(self.rows.data)

    def batches(
        self, columns: Sequence[str] | None = None, specs: Collection[ColumnSpec] = ()
    ) -> Iterator[Batch]:
        layout, lines = self.layout, self.rows.lines[:-1]
        columns = list(dict.fromkeys(columns or layout.columns))
        # Arrow skips empty lines, though in a file of one column they are cases.
        skipped = (np.diff(self.rows.starts) == 1) & (len(layout.columns) > 1)
        data = self.rows.dialect.for_arrow(self.rows.data)
        if data and np.array_equal(self.rows.blanks(), skipped):
            # Numbers that Arrow converts as it goes are quickest. One odd cell needs the text.
            numbers = [s.name for s in specs if (s.kind, s.form) == ("number", "plain")]
            cells = self._parse(data, columns, numbers) if numbers else None
            cells = cells or self._parse(data, columns, [])
            if cells and len(cells) == len(lines) - skipped.sum():
                empty = {EMPTY: lines[skipped].tolist()}
                yield Batch(layout, cells, lines[~skipped], self.progress, skipped=empty)
                return
        yield batch_of_rows(layout, self.rows.split(), columns, self.progress, self.has_foot)

    def _parse(self, data: bytes, columns: list[str], numbers: list[str]) -> pa.Table | None:
        """The cells, if each row is of the right length and each of the `numbers` finite."""
        marks, dialect = self.layout.decimals, self.rows.dialect
        mark = marks[numbers[0]] if numbers else "."
        padding = [f"\n{index}" for index in range(self.layout.padding)]  # No column is so named.
        types = dict.fromkeys(columns + padding, pa.string())
        types |= {name: pa.float64() for name in numbers if marks[name] == mark}
        with suppress(pa.ArrowInvalid):
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=[*marks, *padding], block_size=len(data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=columns + padding,
                    null_values=[*COMMON_GAPS, *self.layout.na],
                    decimal_point=mark,
                    check_utf8=False,
                ),
            )
            if not any(_is_odd(cells[name], name in padding) for name in cells.column_names):
                indented = [n for n in columns if dialect.spaced and types[n] == pa.string()]
                trimmed = {name: pc.ascii_ltrim(cells[name], " ") for name in indented}
                return pa.table({name: cells[name] for name in columns} | trimmed)
        return None


def _is_odd(column: pa.ChunkedArray, is_padding: bool) -> bool:
    """Whether padding has a filled cell, or numbers an infinite one, which a message must quote."""
    if is_padding:
        return pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py()
    return pa.types.is_floating(column.type) and bool(np.isinf(column.to_numpy()).any())
