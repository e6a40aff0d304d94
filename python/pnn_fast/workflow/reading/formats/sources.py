"""What the readers of all formats share."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.formats.pieces import Piece
from pnn_fast.workflow.reading.layout import Layout
from pnn_fast.workflow.reading.options import Source, Upload


class Opened(NamedTuple):
    """What a format's reader finds in a file."""

    layout: Layout
    pieces: Callable[[Layout], Iterator[Piece]]  # given the layout with its final column names
    notes: list[str]
    sheets: tuple[str, ...] = ()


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
