"""A text file of any encoding, plain or gzipped, as UTF-8 with a line feed after each line."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Generator
from contextlib import suppress
from typing import Any, NamedTuple

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.formats.sources import blaming, name_of, open_bytes
from pnn_fast.workflow.reading.options import Source

CHUNK_LETTERS = 2 << 20
_HEAD_BYTES = 4 << 20
# What Windows and spreadsheets write. A longer list only adds wrong guesses.
_ENCODINGS = [
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 932, 949)),
]


class Chunk(NamedTuple):
    data: bytes
    encoding: str  # that the file has
    progress: float
    is_last: bool


def chunks_of(
    source: Source, encoding: str | None, in_training: str | None = None, width: int = 1
) -> Generator[Chunk, None, None]:
    """The text in order. If no encoding is given, it is guessed from the first bytes."""
    with blaming(name_of(source), EOFError, zlib.error), open_bytes(source) as raw:
        zipped, size = raw.read(2) == b"\x1f\x8b", raw.seek(0, io.SEEK_END)
        raw.seek(0)
        stream: Any = gzip.GzipFile(fileobj=raw) if zipped else raw
        if not encoding:
            stream = io.BufferedReader(stream, _HEAD_BYTES)
            encoding = _guess(stream.peek(), in_training)
        try:
            encoding = codecs.lookup(encoding).name
            letters = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
        except (LookupError, ValueError):
            raise UserError(f"There is no encoding {quoted(encoding)}. Try cp1252.") from None
        # Small chunks stay in the cache, but each costs some calls for every column.
        n_letters = CHUNK_LETTERS * min(1 + width // 32, 4)
        try:
            with letters:
                while len(text := letters.read(n_letters)) == n_letters:
                    yield Chunk(text.encode(), encoding, raw.tell() / max(size, raw.tell()), False)
                yield Chunk(text.encode(), encoding, 1.0, True)
        except UnicodeError:
            raise UserError(
                f"{name_of(source)} is not all {encoding} text, nor a workbook or Parquet.\n"
                "Save it as one of those, or name its encoding, such as --encoding cp1252."
            ) from None


def _guess(head: bytes, in_training: str | None) -> str:
    if b"\0" not in head:  # UTF-16 has nulls.
        with suppress(UnicodeError):
            codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < _HEAD_BYTES)
            return "utf-8"
        if in_training and not in_training.startswith("utf"):
            return in_training
        # Digits would drown the few words that tell one code page from another.
        head = b" ".join(word for word in re.split(rb"[\n\r,; ]", head) if not word.isascii())
    import chardet

    guess = chardet.detect(head, prefer_superset=True, include_encodings=_ENCODINGS)
    return guess["encoding"] or "utf-8"
