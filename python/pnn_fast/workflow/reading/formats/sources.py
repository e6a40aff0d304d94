"""What the readers of all formats share."""

import io
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from pnn_fast.columns import ColumnSpec
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.formats.pieces import Piece
from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.options import Source, Upload


@dataclass(frozen=True)
class TableFile:
    """A file whose layout is settled. It holds nothing open, and can be read more than once."""

    layout: Layout
    notes: list[str]  # what was guessed
    _cut: Callable[[Layout], Iterator[Piece]]  # It is given the layout with its final names.
    sheets: list[str] = field(default_factory=list)  # to choose from, in a workbook

    @property
    def name(self) -> str:
        return self.layout.file

    @property
    def columns(self) -> list[str]:
        return self.layout.columns

    @property
    def header(self) -> bool:
        return self.layout.header

    def pieces(self) -> Iterator[Piece]:
        """The file in order, in parts that can be pickled and read side by side."""
        return self._cut(self.layout)

    def batches(
        self, columns: Sequence[str] | None = None, specs: Collection[ColumnSpec] = ()
    ) -> Iterator[Batch]:
        """The batches of all its pieces: see `Piece.batches`."""
        for piece in self.pieces():
            yield from piece.batches(columns, specs)


def name_of(source: Source) -> str:
    name = source.name if isinstance(source, Upload) else os.fspath(source)
    return name if name.isprintable() else ascii(name)


def open_bytes(source: Source) -> BinaryIO:
    return io.BytesIO(source.data) if isinstance(source, Upload) else open(source, "rb")


@contextmanager
def blaming(file: str, *errors: type[BaseException], kind: str = "") -> Iterator[None]:
    """Report these errors of a library, and the system's, as faults of the file."""
    errors = (OSError, *errors)
    try:
        yield
    except UserError:
        raise
    except errors as error:
        cause = getattr(error, "strerror", None) or ascii(str(error)[:200].strip())[1:-1]
        raise UserError(f"{file} cannot be read{kind and ' as ' + kind}: {cause}") from error
