"""Parquet files, whose columns bring their own names and types."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from json import JSONDecodeError

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.pieces import BATCH_CELLS
from pnn_fast.workflow.reading.formats.sources import Opened, blaming, name_of
from pnn_fast.workflow.reading.layout import Layout, name_columns
from pnn_fast.workflow.reading.layout.sample import SAMPLE_ROWS, Sample
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source, Upload
from pnn_fast.workflow.reading.text import is_plain, is_text, to_text

_PIECE_ROWS = 50_000  # Small row groups are joined up to this.


@contextmanager
def _open(source: Source) -> Iterator[pq.ParquetFile]:
    damage = pa.ArrowException, UnicodeError, JSONDecodeError  # The last is from pandas' metadata.
    with blaming(name_of(source), *damage, kind="Parquet"):
        raw = pa.BufferReader(source.data) if isinstance(source, Upload) else pa.OSFile(str(source))
        with raw:  # With these buffers a huge row group is not loaded whole.
            yield pq.ParquetFile(raw, pre_buffer=False, buffer_size=1 << 18)


def _usable(cells: pa.Array) -> pa.Array:
    """Few of Arrow's functions take views."""
    viewed = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
    return cells.cast(viewed[cells.type]) if cells.type in list(viewed) else cells


def _in_order(schema: pa.Schema) -> list[pa.Field]:
    """pandas stores a named index last, where it would be taken for the target."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return sorted(schema, key=lambda field: field.name not in index or field.name.startswith("__"))


def open_parquet(source: Source, options: ReadOptions, schema: Schema | None) -> Opened:
    file = name_of(source)
    with _open(source) as parquet:
        fields = _in_order(parquet.schema_arrow)
        limits.COLUMNS.check(len(fields), file)
        stored = [field.name for field in fields]
        if not stored or len(set(stored)) < len(stored):
            raise UserError(f"{file} needs columns, each with its own name.")
        for field in fields:
            if schema and field.name in schema.features and not is_plain(field.type):
                raise UserError(f"{file}, column {quoted(field.name)} is neither numbers nor text.")
        names = dict(zip(stored, name_columns(stored), strict=True))
        decimals = dict.fromkeys(names.values(), ".")
        if texts := [field.name for field in fields if is_text(field.type)]:
            head = next(parquet.iter_batches(SAMPLE_ROWS, columns=texts, use_threads=False), None)
            cells = [to_text(head[name]).to_pylist() for name in texts] if head else []
            rows = enumerate(map(list, zip(*cells, strict=True)), 1)
            sample = Sample(file, rows, replace(options, skip_rows=0))
            if sample.rows:
                decimals |= sample.decimals(0, [names[name] for name in texts])
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        sizes = [(group.num_rows, group.total_byte_size) for group in groups]

    def pieces(layout: Layout) -> Iterator[ParquetPiece]:
        stored_as = dict(zip(layout.columns, stored, strict=True))
        total = sum(n_rows for n_rows, _ in sizes)
        first = done = n_rows = n_bytes = 0
        for end, size in enumerate(sizes, 1):
            n_rows, n_bytes = n_rows + size[0], n_bytes + size[1]
            if n_rows >= _PIECE_ROWS or end == len(sizes):
                span = range(first, end)
                yield ParquetPiece(layout, source, stored_as, span, (n_rows, n_bytes), done, total)
                first, done, n_rows, n_bytes = end, done + n_rows, 0, 0

    return Opened(Layout(file, decimals, options.na, header=True), pieces, [])


@dataclass(frozen=True)
class ParquetPiece:
    layout: Layout
    source: Source
    stored_as: dict[str, str]
    row_groups: range
    size: tuple[int, int]
    rows_before: int
    rows_in_file: int
    has_foot = False

    def batches(
        self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()
    ) -> Iterator[Batch]:
        stored = {name: self.stored_as[name] for name in columns or self.layout.columns}
        done = self.rows_before
        with _open(self.source) as parquet:
            for part in parquet.iter_batches(
                max(256, BATCH_CELLS // len(stored)),
                list(self.row_groups),
                list(stored.values()),
                use_threads=False,
            ):
                part.validate(full=True)  # Nothing else checks that its text is UTF-8.
                cells = pa.table({name: _usable(part[field]) for name, field in stored.items()})
                rows = np.arange(done + 1, done + len(cells) + 1)
                done += len(cells)
                yield Batch(self.layout, cells, rows, done / max(done, self.rows_in_file))
