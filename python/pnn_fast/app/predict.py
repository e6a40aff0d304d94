"""The Predict tab: a file of new cases, scored as `pnn-fast predict` scores it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow.parquet
import streamlit as st

from pnn_fast.app import case, example, layout
from pnn_fast.app.display import download, mistakes_shown, progress_bar, say
from pnn_fast.app.session import key, remembered, upload_of
from pnn_fast.functions.progress import Progress, silent
from pnn_fast.wording import counted
from pnn_fast.workflow import ReadOptions, Table, TableModel, Upload, score_files
from pnn_fast.workflow.reporting import notices, recipes
from pnn_fast.workflow.scoring.any_estimator import names_its_columns, scorer_of
from pnn_fast.workflow.scoring.files import Summary
from pnn_fast.workflow.scoring.writing import MAX_SHEET_ROWS

_N_REASONS = 3
_PREVIEW_ROWS = 1000
_LEGEND = (
    "“unusual” runs from 0 (typical) to 1 (unlike any past case). "
    "A “p_” column is the probability of a class. A number should lie between “low” and “high” "
    "nine times in ten."
)


def show(model: TableModel, table: Table | None) -> None:
    one, many = st.tabs(["One case", "A file of new cases"])
    with one:
        case.show(model, table)
    with many:
        show_file(model)


@dataclass(frozen=True)
class _Job:
    model: Any
    upload: Upload
    options: ReadOptions
    keep: list[str]
    explain: int

    def preview(self) -> tuple[Summary, pd.DataFrame]:
        with progress_bar() as progress, self._scored(".parquet", progress) as (summary, path):
            # Closed at once: Windows cannot remove a folder in which a file is open.
            with pyarrow.parquet.ParquetFile(path) as file:
                first = next(file.iter_batches(_PREVIEW_ROWS), file.schema_arrow.empty_table())
            return summary, first.to_pandas()

    def file(self, suffix: str) -> bytes:
        with self._scored(suffix, silent) as (_, path):
            return path.read_bytes()

    @contextmanager
    def _scored(self, suffix: str, progress: Progress) -> Iterator[tuple[Summary, Path]]:
        """The output lies in a private folder of its own, only for as long as it takes to read."""
        with TemporaryDirectory() as folder:
            path = Path(folder, f"predictions{suffix}")
            summary = score_files(
                self.model,
                self.upload,
                path,
                keep=self.keep,
                on_bad_row="flag",
                explain=self.explain,
                read_options=self.options,
                progress=lambda rows, done: progress(f"Scored {rows:,} rows", done),
            )
            yield summary, path


def show_file(model: Any) -> None:
    file = st.file_uploader("New cases, with the same columns as the past ones", key=key("new"))
    upload, (past, new) = upload_of(file), example.files()
    if not upload and st.session_state.upload is past and st.toggle("Use the example's new cases"):
        upload = new
    if upload:
        answer = st.container()
        with mistakes_shown(answer):
            job = _job(model, upload, file.file_id if file else "example")
            with answer:
                _show_scores(job)


def _job(model: Any, upload: Upload, name: str) -> _Job:
    scorer = scorer_of(model) if names_its_columns(model) else None
    schema, place = scorer.inputs.schema if scorer else None, st.container()
    file, options = layout.opened(upload, name, schema)
    outputs = scorer.empty().column_names if scorer else []
    columns = [column for column in file.columns if column not in outputs]
    spare = [column for column in columns if schema and column not in schema.features]
    keep = place.multiselect(
        "Columns to copy beside the predictions",
        columns,
        spare,
        key=key(f"keep-{name}-{hash((*columns, *spare))}"),
        placeholder="None",
        wrap=True,
    )
    why = getattr(model, "background_", None) is not None and place.checkbox(
        "Give the main reasons for each prediction, which takes longer", key=key("reasons")
    )
    return _Job(model, upload, options, keep, _N_REASONS if why else 0)


def _show_scores(job: _Job) -> None:
    summary, rows = remembered("predictions", job, job.preview)
    say(f"Scored {counted(summary.rows, 'row')} of {job.upload.name}.", style="lead")
    say(*notices.tallies(summary))
    say(*summary.warnings, style="caution")
    with st.container(horizontal=True):
        download("Predictions (CSV)", "predictions.csv", lambda: job.file(".csv"))
        if summary.rows <= MAX_SHEET_ROWS:
            download("Predictions (Excel)", "predictions.xlsx", lambda: job.file(".xlsx"))
    shares = [name for name in rows.columns[len(job.keep) :] if name.startswith("p_")]
    # With many classes, their probabilities would push the flags out of sight.
    shown = rows[[*rows.columns.drop(shares), *shares]].dropna(axis=1, how="all")
    shown = recipes.rounded(shown, getattr(job.model, "targets_", ()))
    formats = dict.fromkeys([*shares, "unusual"], st.column_config.NumberColumn(format="%.3f"))
    st.dataframe(shown, hide_index=True, column_config=formats, placeholder="")
    if len(rows) < summary.rows:
        say(f"The first {len(rows):,} rows. The downloads have them all.", style="aside")
    say(_LEGEND, *summary.notes, style="aside")
