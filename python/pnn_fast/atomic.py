"""Writing a file so that it appears whole or not at all, and destroys none of another kind."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_IN_USE = "It is read-only, or open in a program such as Excel. Close it, or write somewhere else"

_drafts: set[Path] = set()


class FileKind(NamedTuple):
    """A kind of file that this package writes."""

    name: str
    suffixes: tuple[str, ...]
    start: re.Pattern[bytes]
    misleading: re.Pattern[str]  # extensions that promise something else

    def includes(self, path: str | os.PathLike[str]) -> bool:
        """Whether a file is of this kind, by its name or by its first bytes."""
        if Path(path).suffix.lower() in self.suffixes:
            return True
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return bool(self.start.match(file.read(256)))


MODEL = FileKind(
    "model",
    (".pnn",),
    re.compile(rb"PK\x03\x04.{26}manifest\.json", re.S),
    re.compile(r"\.(csv|tsv|xls[xmb]?|ods|parquet|arff|html?|pdf)"),
)
REPORT = FileKind(
    "report",
    (".html", ".htm"),
    re.compile(rb"\s*<!doctype html", re.I),
    re.compile(r"\.(?!html?$)[a-z]\w*"),
)


@contextmanager
def replacing(path: str | os.PathLike[str], kind: FileKind | None = None) -> Iterator[Path]:
    """Yield a new, empty file beside `path`, which takes its place if the block succeeds.

    Whatever would keep it from doing so is found before the block runs. On any failure it is
    removed, and `path` is untouched. It has the same extension, since some writers choose their
    format by it. A link is followed, and a replaced file's permissions are kept.
    """
    target, name = Path(os.path.realpath(path)), os.fspath(path)
    if target.exists() and not target.is_file():
        raise OSError(f"{name} is not a regular file, so it cannot be replaced")
    if target.exists():
        with _named_if_in_use(name):
            target.open("r+b").close()
    if kind:
        _check_kind(Path(path), kind)
    draft = target.with_name(f".partial-{secrets.token_hex(8)}{Path(path).suffix}")
    try:
        _drafts.add(draft)
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        with _named_if_in_use(name):
            draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            raise OSError(error.errno, error.strerror, name) from error
        raise
    finally:
        if draft.exists():
            draft.unlink()
        _drafts.discard(draft)


def discard_drafts() -> None:
    """Remove every unfinished file, for a process that must end without unwinding."""
    for draft in _drafts.copy():
        with suppress(OSError):
            draft.unlink()


def _check_kind(path: Path, kind: FileKind) -> None:
    advice = f"Choose a name that ends in {kind.suffixes[0]}."
    if path.exists() and path.stat().st_size and not kind.includes(path):
        raise FileExistsError(f"{path} is not a {kind.name}, and would be lost. {advice}")
    if kind.misleading.fullmatch(path.suffix.lower()):
        raise ValueError(f"A {kind.name} is not a {path.suffix} file. {advice}")


@contextmanager
def _named_if_in_use(name: str) -> Iterator[None]:
    """All that Windows says of a file that another program holds is "Access is denied"."""
    try:
        yield
    except PermissionError as error:
        raise PermissionError(errno.EACCES, _IN_USE, name) from error
