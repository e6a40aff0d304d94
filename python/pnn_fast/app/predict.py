"""The Predict tab: a file of new cases, scored as `pnn-fast predict` scores it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow.dataset
import streamlit as st

from pnn_fast import load_model
from pnn_fast.app import case, example, layout
from pnn_fast.app.display import download, mistakes_shown, progress_bar, say
from pnn_fast.app.session import key, remembered, upload_of
from pnn_fast.wording import counted, quoted
from pnn_fast.workflow import ReadOptions, TableModel, Upload, score_files
from pnn_fast.workflow.progress import Progress, silent
from pnn_fast.workflow.reporting import notices
from pnn_fast.workflow.scoring.any_estimator import names_its_columns, scorer_of
from pnn_fast.workflow.scoring.files import Summary
from pnn_fast.workflow.scoring.writing import MAX_SHEET_ROWS

_FILE, _ONE = "A file of new cases", "One case"
_PREVIEW_ROWS = 1000
_LEGEND = (
    "“unusual” runs from 0 (typical) to 1 (unlike any past case). "
    "A “p_” column is the probability of a class."
)


def show_saved(upload: Upload) -> None:
    """The whole page for a model file."""
    file = BytesIO(upload.data)
    file.name = upload.name
    model = remembered("model", upload, lambda: load_model(file))
    what = type(model).__name__
    if isinstance(model, TableModel):
        inputs = counted(model.n_features_in_, "input")
        what = f"{model.scheme}, which predicts {quoted(model.target_)} from {inputs}"
    say(f"{upload.name}: {what}.", style="verdict")
    show(model)


def show(model: Any) -> None:
    if not isinstance(model, TableModel):  # Saved from Python: it knows too little for a form.
        _show_file(model)
        return
    for tab, part in zip(st.tabs([_FILE, _ONE]), (_show_file, case.show), strict=True):
        with tab:
            part(model)


@dataclass(frozen=True)
class _Job:
    model: Any
    upload: Upload
    options: ReadOptions
    keep: list[str]

    def preview(self) -> tuple[Summary, pd.DataFrame]:
        with progress_bar() as progress, self._scored(".parquet", progress) as (summary, path):
            return summary, pyarrow.dataset.dataset(path).head(_PREVIEW_ROWS).to_pandas()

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
                read_options=self.options,
                progress=lambda rows, done: progress(f"Scored {rows:,} rows", done),
            )
            yield summary, path


def _show_file(model: Any) -> None:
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
    return _Job(model, upload, options, keep)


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
    formats = dict.fromkeys([*shares, "unusual"], st.column_config.NumberColumn(format="%.3f"))
    st.dataframe(shown, hide_index=True, column_config=formats, placeholder="")
    if len(rows) < summary.rows:
        say(f"The first {len(rows):,} rows. The downloads have them all.", style="aside")
    say(_LEGEND, *summary.notes, style="aside")
