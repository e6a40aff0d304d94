"""The files that a batch run reads."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pnn_fast.wording import listed
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import SUFFIXES, Source, Upload

_NOT_DATA = (".", "_", "~$")
"""How the names of hidden files, Spark's markers and Excel's locks begin."""


def find_sources(inputs: Source | Iterable[Source]) -> tuple[list[Source], list[str]]:
    """The inputs with each folder replaced by its tables, and a warning on what else it held."""
    sources: list[Source] = []
    others: list[str] = []
    for source in [inputs] if isinstance(inputs, str | os.PathLike | Upload) else inputs:
        if isinstance(source, Upload) or not os.path.isdir(source):
            sources.append(source)
            continue
        files = _files_in(Path(source))
        tables = [path for path in files if path.suffix.lower() in SUFFIXES]
        if not tables:
            raise UserError(f"The folder {source} holds no table.")
        sources += tables
        others += [str(path) for path in files if path.suffix.lower() not in SUFFIXES]
    if not sources:
        raise UserError("There is no file to score.")
    return sources, [f"Skipped {listed(others)}: not named as tables are."] if others else []


def size_of(source: Source) -> int:
    return len(source.data) if isinstance(source, Upload) else os.path.getsize(source)


def check_not_replaced(output: Path, sources: Iterable[object]) -> None:
    """Refuse an output that would take the place of one of these files."""
    paths = (source for source in sources if isinstance(source, str | os.PathLike))
    if output.exists() and any(os.path.exists(path) and output.samefile(path) for path in paths):
        raise UserError(f"{output} is also an input, and would be lost. Write somewhere else.")


def _files_in(folder: Path) -> list[Path]:
    """Its files at any depth, with part.2 before part.10, as Dask and Spark mean them."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith(_NOT_DATA))
    ordered = sorted(entries, key=lambda entry: (_natural(entry.name), entry.name))
    return [path for entry in ordered for path in (_files_in(entry) if entry.is_dir() else [entry])]


def _natural(name: str) -> list[str | int]:
    return [int(run) if run.isdecimal() else run for run in re.split(r"(\d+)", name)]
