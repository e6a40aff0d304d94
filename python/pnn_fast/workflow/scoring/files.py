"""Score files of any size into one output file."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from pnn_fast.atomic import replacing
from pnn_fast.wording import counted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import (
    ReadOptions,
    Source,
    TableFile,
    find_column,
    open_table,
)
from pnn_fast.workflow.scoring.any_estimator import loaded, names_its_columns, scorer_of
from pnn_fast.workflow.scoring.folders import check_not_replaced, find_sources, size_of
from pnn_fast.workflow.scoring.job import Job, Part, Result
from pnn_fast.workflow.scoring.parallel import Runner, Threads
from pnn_fast.workflow.scoring.scorer import Scorer, Tally
from pnn_fast.workflow.scoring.uncertainty import COVERAGE
from pnn_fast.workflow.scoring.writing import Block, Parquet, format_of


@dataclass(frozen=True)
class Summary:
    """What a run did.

    Attributes
    ----------
    rows : int
        The rows written, bad ones included.
    bad_rows, unusual_rows, rows_with_gaps : int
    counts : dict
        How many rows got each class; empty for a numeric target.
    decisions : dict
        How many got each decision; empty for a model without thresholds.
    warnings : list of str
        What the user should look into, such as a column that seems to have changed its unit.
    notes : list of str
        What was guessed about the files' layout, and how many rows were skipped as no cases.
    seconds : float
    """

    rows: int
    bad_rows: int
    unusual_rows: int
    rows_with_gaps: int
    counts: dict[Any, int]
    decisions: dict[str, int]
    warnings: list[str]
    notes: list[str]
    seconds: float


def score_files(
    model: Any,
    inputs: Source | Iterable[Source],
    output: str | os.PathLike[str],
    *,
    keep: str | Sequence[str] = (),
    on_bad_row: Literal["stop", "flag"] = "stop",
    coverage: float = COVERAGE,
    explain: int = 0,
    read_options: ReadOptions | None = None,
    progress: Callable[[int, float], object] | None = None,
    runner: Runner | None = None,
) -> Summary:
    """Write one row of predictions for each row of the inputs, in order, in bounded memory.

    The output appears whole or not at all.

    Parameters
    ----------
    model : TableModel, fitted estimator, or path of a model file
    inputs : path, or list of paths
        Tables in any format that `pnn-fast` reads, or folders of them. A path may hold * and ?.
    output : path
        Its extension picks the format: .csv, .parquet or .xlsx.
    keep : str or list of str, optional
        Columns to copy to the output as they are, by name or by position from 1.
    on_bad_row : {"stop", "flag"}, default="stop"
        Whether a bad row is an error, or is written with its reason and no prediction.
    coverage : float, default=0.9
        For a number, the share of outcomes that should lie between `low` and `high`.
    explain : int, default=0
        How many reasons to give for each prediction, such as "carbon=0.42 (+31)".
    read_options : ReadOptions, optional
        Overrides for the encoding, delimiter and the like.
    progress : callable, optional
        Called in this thread with the rows done so far and their share of the input, 0 to 1.
    runner : optional
        Where the work is done. By default, on this process's threads; see `pnn_fast.dask`.

    Returns
    -------
    Summary

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> from pnn_fast import PNNClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> with TemporaryDirectory() as folder:
    ...     X[::50].to_csv(f"{folder}/new.csv", index=False)
    ...     model = PNNClassifier().fit(X, y)
    ...     score_files(model, f"{folder}/new.csv", f"{folder}/scored.parquet").counts
    {0: 1, 1: 1, 2: 1}
    """
    start = time.perf_counter()
    if on_bad_row not in ("stop", "flag"):
        raise UserError(f'on_bad_row is "stop" or "flag", not {on_bad_row!r}.')
    output, runner = Path(output), runner or Threads()
    file_format = format_of(output)
    sources, warnings = find_sources(inputs)
    check_not_replaced(output, [*sources, model])
    keep = [keep] if isinstance(keep, str) else keep
    scorer = _scorer(model, sources[0], read_options, keep, coverage=coverage, explain=explain)
    # All are opened first, so that a column missing from the last file stops the run at once.
    files = [open_table(source, read_options, scorer.inputs.schema) for source in sources]
    job = Job(scorer, _kept(keep, files[0]), on_bad_row == "flag", file_format)
    schema = job.schema(_kept_types(job, files))
    # With reasons a piece would keep one core for minutes, unheard of, so each batch is a part.
    max_rows = 0 if explain else runner.max_cells // len(schema)
    parts = _parts(files, list(map(size_of, sources)), job, max_rows)
    tally, escaped = Tally(), 0
    skipped: dict[str, tuple[int, str]] = {}

    def blocks(results: Iterable[list[Result]]) -> Iterator[Block]:
        nonlocal tally, escaped
        for result in chain.from_iterable(results):
            yield result.block
            tally, escaped = tally + result.tally, escaped + result.block.escaped
            for why, (count, place) in result.skipped.items():
                before, first = skipped.get(why, (0, place))
                skipped[why] = before + count, first
            if progress:
                progress(tally.rows, result.progress)

    with replacing(output) as draft, closing(runner.map(job, parts)) as results:
        file_format.write(draft, schema, blocks(results))

    notes = list(dict.fromkeys(note for file in files for note in file.notes))
    for why, (count, place) in skipped.items():
        notes.append(f"Skipped {counted(count, 'row')} ({why}), starting at {place}.")
    warnings += scorer.warnings(tally)
    if escaped:
        warnings.append(
            f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run as "
            "a formula. Parquet and xlsx keep such text as it is."
        )
    return Summary(
        rows=tally.rows,
        bad_rows=tally.bad_rows,
        unusual_rows=tally.unusual_rows,
        rows_with_gaps=tally.rows_with_gaps,
        counts=dict(tally.predictions),
        decisions=dict(tally.decisions),
        warnings=warnings,
        notes=notes,
        seconds=time.perf_counter() - start,
    )


def _scorer(
    model: Any, first: Source, options: ReadOptions | None, keep: Sequence[str], **extras: Any
) -> Scorer:
    model = loaded(model)
    if names_its_columns(model):
        return scorer_of(model, **extras)
    file = open_table(first, options)
    return scorer_of(model, file.columns, _kept(keep, file), header=file.header, **extras)


def _kept(keep: Sequence[str], file: TableFile) -> list[str]:
    try:
        return list(dict.fromkeys(find_column(name, file.columns) for name in keep))
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from None


def _kept_types(job: Job, files: list[TableFile]) -> list[pa.DataType]:
    """For Parquet, the type that each kept column has where it first holds a value."""
    types, settled = [pa.string()] * len(job.kept), set[int]()
    for file in files if job.kept and isinstance(job.file_format, Parquet) else ():
        for batch in file.batches(kept := _kept(job.kept, file)):
            for position, cells in enumerate(batch.cells.select(kept).columns):
                if position not in settled:
                    types[position] = cells.type
                    settled |= {position} if cells.null_count < len(cells) else set()
            if len(settled) == len(kept):
                return types
    return types


def _parts(files: list[TableFile], sizes: list[int], job: Job, max_rows: int) -> Iterator[Part]:
    kept_by_file = [_kept(job.kept, file) for file in files]
    bounds = np.cumsum([0, *sizes]) / sum(sizes)
    for file, kept, span in zip(files, kept_by_file, pairwise(bounds), strict=True):
        for piece in file.pieces():
            # A part's output is held whole, so a long piece is read here and handed out in batches.
            for rows in [piece] if len(piece) <= max_rows else job.read(piece, kept):
                yield Part(rows, kept, span)
