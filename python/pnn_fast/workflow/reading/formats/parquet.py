"""Parquet files, and folders of them, whose columns bring their own names and types."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from json import JSONDecodeError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pnn_fast.columns import ColumnSpec
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.folders import Member, members_of
from pnn_fast.workflow.reading.formats.pieces import BATCH_CELLS
from pnn_fast.workflow.reading.formats.sources import TableFile, blaming, name_of
from pnn_fast.workflow.reading.layout import Layout, name_columns
from pnn_fast.workflow.reading.layout.sample import SAMPLE_ROWS, Sample
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source, Upload
from pnn_fast.workflow.reading.text import is_plain, is_text, to_text

_PIECE_ROWS = 50_000  # Small row groups are joined up to this.
_LONG = 1000  # bytes to a cell
_FEW_ROWS = 64  # are read at once where nothing bounds the length of their text


@contextmanager
def _open(source: Source, as_codes: Collection[str] = ()) -> Iterator[pq.ParquetFile]:
    """The file. Text that is read `as_codes` is a dictionary, in which repeats take no room."""
    damage = pa.ArrowException, UnicodeError, JSONDecodeError  # The last is from pandas' metadata.
    with blaming(name_of(source), *damage, kind="Parquet"):
        raw = pa.BufferReader(source.data) if isinstance(source, Upload) else pa.OSFile(str(source))
        with raw:  # With these buffers a huge row group is not loaded whole.
            yield pq.ParquetFile(
                raw, pre_buffer=False, buffer_size=1 << 18, read_dictionary=list(as_codes)
            )


@dataclass(frozen=True)
class _File:
    source: Source
    types: dict[str, pa.DataType]  # of every column, in order
    implied: dict[str, range | str | None]  # columns that only its folder or its metadata hold
    group_rows: list[int]
    coded: set[str]  # the text that some row group stores with a dictionary
    prefixed: set[str]  # the text that some row group stores as changes to the cell before
    short: list[str]  # the text that is safe to sample before the file has been measured

    @classmethod
    def of(cls, source: Source) -> "_File":
        with _open(source) as parquet:
            stored, metadata = parquet.schema_arrow, parquet.metadata
            limits.COLUMNS.check(len(stored), name_of(source))
            index = (stored.pandas_metadata or {}).get("index_columns", [])
            texts = [i for i, c in enumerate(parquet.schema) if c.physical_type == "BYTE_ARRAY"]
        if not stored.names or len(set(stored.names)) < len(stored):
            raise UserError(f"{name_of(source)} needs columns, each with its own name.")
        implied: dict[str, range | str | None] = {}
        for level in (each for each in index if isinstance(each, dict) and each["name"]):
            labels = range(level["start"], level["stop"], level["step"])
            implied |= {str(level["name"]): labels} if len(labels) == metadata.num_rows else {}
        implied |= source.partition if isinstance(source, Member) else {}
        implied = {name: cells for name, cells in implied.items() if name not in stored.names}
        types = {name: _implied_cells(cells, 0, 0).type for name, cells in implied.items()}
        # pandas stores a named index last, where it would be taken for the target.
        for field in sorted(stored, key=lambda f: f.name not in index or f.name.startswith("__")):
            types[field.name] = field.type
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        chunks = [group.column(position) for group in groups for position in texts]
        prefixed = {c.path_in_schema for c in chunks if "DELTA" in " ".join(c.encodings)}
        coded = {c.path_in_schema for c in chunks if c.has_dictionary_page} - prefixed
        sizes = ((c.path_in_schema, c.total_uncompressed_size / (c.num_values + 1)) for c in chunks)
        long = {path for path, size in sizes if size > _LONG}
        short = [field.name for field in stored if is_text(field.type) and field.name not in long]
        rows = [group.num_rows for group in groups]
        return cls(source, types, implied, rows, coded, prefixed, short)

    def first_texts(self) -> dict[str, list[str]]:
        """The first cells of each column of text that may hold numbers."""
        if not self.short:
            return {}
        with _open(self.source, self.coded) as parquet:
            rows = _FEW_ROWS if self.prefixed else SAMPLE_ROWS
            head = next(parquet.iter_batches(rows, columns=self.short, use_threads=False), None)
            return {name: _shortened(head[name]) for name in self.short} if head else {}


def open_parquet(source: Source, options: ReadOptions, schema: Schema | None) -> TableFile:
    name = name_of(source)
    sources: Sequence[Source] = [source]
    if not isinstance(source, Upload) and os.path.isdir(source):
        sources = members_of(source)
    if not sources:
        raise UserError(f"{name} cannot be read: the folder is empty.")
    first, *others = files = list(map(_File.of, sources))
    if odd := next((file for file in others if file.types.keys() != first.types.keys()), None):
        raise UserError(f"{name_of(odd.source)} has other columns than {name_of(first.source)}.")
    for column in schema.features if schema else ():
        if not is_plain(first.types.get(column, pa.null())):
            raise UserError(f"{name}, column {quoted(column)} is neither numbers nor text.")
    names = dict(zip(first.types, name_columns(first.types), strict=True))
    texts = first.first_texts()
    rows = enumerate(map(list, zip(*texts.values(), strict=True)), 1)
    sample = Sample(name, rows, replace(options, skip_rows=0))
    marks, decimal = sample.decimals(0, [names[column] for column in texts], schema)
    decimals = dict.fromkeys(names.values(), ".") | marks

    def pieces(layout: Layout) -> Iterator[ParquetPiece]:
        stored_as = dict(zip(layout.columns, first.types, strict=True))
        total, before = sum(sum(file.group_rows) for file in files), 0
        for file in files:
            start, ends = 0, np.cumsum([0, *file.group_rows]).tolist()
            for end in range(1, len(ends)):
                if ends[end] - ends[start] >= _PIECE_ROWS or end == len(ends) - 1:
                    rows = range(ends[start], ends[end])
                    yield ParquetPiece(
                        layout, file, stored_as, range(start, end), rows, before, total
                    )
                    start = end
            before += ends[-1]

    return TableFile(Layout(name, decimals, options.na, header=True, decimal=decimal), [], pieces)


@dataclass(frozen=True)
class ParquetPiece:
    layout: Layout
    file: _File
    stored_as: dict[str, str]
    row_groups: range
    rows: range  # within the file
    rows_before: int  # in the folder's earlier files
    rows_in_all: int
    has_foot = False

    def __len__(self) -> int:
        return len(self.rows)

    def sizes(self) -> Iterator[int]:
        """The metadata gives sizes as encoded, so text that repeats has to be measured."""
        file, packed = self.file, self.file.coded | self.file.prefixed
        with _open(file.source, file.coded) as parquet:
            for group in map(parquet.metadata.row_group, self.row_groups):
                for position, column in enumerate(parquet.schema):
                    chunk = group.column(position)
                    yield max(
                        chunk.total_uncompressed_size, chunk.num_values * (column.length or 8)
                    )
            for path in packed:
                step = _FEW_ROWS if path in file.prefixed else len(self) + 1
                for group in self.row_groups:
                    for part in parquet.iter_batches(step, [group], [path], use_threads=False):
                        yield sum(map(_unpacked_bytes, part.columns))

    def batches(
        self, columns: Sequence[str] | None = None, specs: Collection[ColumnSpec] = ()
    ) -> Iterator[Batch]:
        wanted = {name: self.stored_as[name] for name in columns or self.layout.columns}
        implied, done = self.file.implied, self.rows.start
        stored = [column for column in wanted.values() if column not in implied]
        categories = {wanted[spec.name] for spec in specs if spec.kind == "category"}
        with _open(self.file.source, self.file.coded & categories) as parquet:
            # More rows would leave the cache, and fewer would give a large model's cells too few.
            step = max(256, BATCH_CELLS // max(len(wanted), 10))
            for part in parquet.iter_batches(step, list(self.row_groups), stored, False):
                part.validate(full=True)  # Nothing else checks that its text is UTF-8.
                cells = {
                    name: _implied_cells(implied[column], done, len(part))
                    if column in implied
                    else _usable(part[column])
                    for name, column in wanted.items()
                }
                rows = np.arange(len(part)) + (self.rows_before + done + 1)
                done += len(part)
                progress = (self.rows_before + done) / max(self.rows_in_all, 1)
                yield Batch(self.layout, pa.table(cells), rows, min(progress, 1.0))


def _implied_cells(cells: range | str | None, start: int, count: int) -> pa.Array:
    if isinstance(cells, range):
        return pa.array(cells.start + cells.step * np.arange(start, start + count))
    return pa.repeat(pa.scalar(cells, pa.string()), count)


def _usable(cells: pa.Array) -> pa.Array:
    """Few of Arrow's functions take views."""
    viewed = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
    return cells.cast(viewed[cells.type]) if cells.type in list(viewed) else cells


def _shortened(text: pa.Array) -> list[str]:
    coded = _usable(text).dictionary_encode()
    return to_text(pc.utf8_slice_codeunits(coded.dictionary, 0, 40).take(coded.indices)).to_pylist()


def _unpacked_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_unpacked_bytes, cells.flatten()))
    return _unpacked_bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes
