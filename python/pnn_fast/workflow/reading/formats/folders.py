"""The files in a folder, and the columns that its subfolders' names stand for."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

_NOT_DATA = (".", "_", "~$")
"""How the names of hidden files, Spark's markers and Excel's locks begin."""
_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Member(os.PathLike[str]):
    """A file that was found in a folder."""

    folder: Path
    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    @property
    def partition(self) -> dict[str, str | None]:
        """The cells that all its rows share, for lying under a name such as site=north."""
        pairs = (part.partition("=") for part in self.path.relative_to(self.folder).parts[:-1])
        return {unquote(k): None if v == _NULL else unquote(v) for k, equals, v in pairs if equals}


def members_of(folder: str | os.PathLike[str]) -> list[Member]:
    """Its files at any depth, with part.2 before part.10, as Dask and Spark mean them."""
    return [Member(Path(folder), path) for path in _files_in(Path(folder))]


def _files_in(folder: Path) -> list[Path]:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(_NOT_DATA)]
    entries.sort(key=natural_order)
    return [path for entry in entries for path in (_files_in(entry) if entry.is_dir() else [entry])]


def natural_order(path: str | Path) -> tuple[list[str | int], str]:
    runs = re.split(r"(\d+)", str(path))
    return [int(run) if run.isdecimal() else run for run in runs], str(path)
