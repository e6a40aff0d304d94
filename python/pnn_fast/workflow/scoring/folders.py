"""The files that a batch run reads."""

import glob
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from pnn_fast.wording import listed
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import SUFFIXES, Source, Upload
from pnn_fast.workflow.reading.formats.folders import members_of, natural_order


def find_sources(inputs: Source | Iterable[Source]) -> tuple[list[Source], list[str]]:
    """The inputs with each folder or wildcard as its tables, and a warning on any other files."""
    sources: list[Source] = []
    others: list[str] = []
    given = [inputs] if isinstance(inputs, str | os.PathLike | Upload) else inputs
    for source in chain.from_iterable(map(_expanded, given)):
        if isinstance(source, Upload) or not os.path.isdir(source):
            sources.append(source)
            continue
        files = members_of(source)
        tables = [file for file in files if file.path.suffix.lower() in SUFFIXES]
        if not tables:
            raise UserError(f"The folder {source} holds no table.")
        sources += tables
        others += [str(file) for file in files if file.path.suffix.lower() not in SUFFIXES]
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


def _expanded(source: Source) -> list[Source]:
    """The paths that a wildcard stands for. Windows leaves this to the program."""
    if isinstance(source, Upload) or os.path.exists(source) or not {*"*?"} & {*str(source)}:
        return [source]
    paths = glob.glob(str(source).replace("[", "[[]"))
    if not (paths := [path for path in paths if not Path(path).name.startswith("~$")]):
        raise UserError(f"No file matches {source}.")
    return [*sorted(paths, key=natural_order)]
