"""What goes into a paper: the held-out predictions, and the plots as files."""

import io
import os
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from pnn_fast.atomic import replacing
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.decisions import DECISIONS
from pnn_fast.workflow.scoring.writing import format_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("pdf", "png")

_DRAWING = threading.Lock()
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, so that the browser's fonts can draw any script.
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
}


def held_out_predictions(comparison: Comparison, name: str | None = None) -> pd.DataFrame:
    """A scheme's answer for each held-out row, in the file's order; by default, the best one's.

    The columns are the `row` in the file, any IDs, the `fold` and `unit` (both from 1), the
    target, and then as `predict` writes them: `prediction`, `p_` and each class, and `decision`.
    With several targets, each has its own `fold_`, `unit_` and `prediction_` column.
    """
    if comparison.parts:
        return _side_by_side(comparison, name)
    held, trial, source = comparison.held, comparison.trial(name), comparison.held.source
    labels = np.array(held.classes, object)
    units = held.units if comparison.experiment.test else comparison.units.groups[held.rows]
    sizes = [len(fold.test) for fold in held.folds]
    ours = {"row": source.rows[held.rows], "fold": np.repeat(np.arange(len(sizes)) + 1, sizes)}
    ours |= {"unit": units + 1}
    answers = {"prediction": labels[trial.predicted] if held.classes else trial.predicted}
    if trial.proba is not None:
        answers |= {
            f"p_{label}": column for label, column in zip(labels, trial.proba.T, strict=True)
        }
    if (decisions := comparison.decisions(name)) is not None:
        answers["decision"] = np.array(DECISIONS)[decisions]
    theirs = {column: cells.array[held.rows] for column, cells in source.ids.items()}
    theirs[source.target] = source.y[held.rows]
    theirs = {f"{key} (file)" if key in ours | answers else key: v for key, v in theirs.items()}
    frame = pd.DataFrame(ours | theirs | answers).infer_objects()
    return frame.sort_values("row", ignore_index=True)


def _side_by_side(comparison: Comparison, name: str | None) -> pd.DataFrame:
    joined = pd.DataFrame()
    for part in comparison.parts:
        own = {key: f"{key}_{part.table.target}" for key in ("fold", "unit", "prediction")}
        frame = held_out_predictions(part, name).rename(columns=own).set_index("row")
        joined = joined.combine_first(frame.convert_dtypes())[
            list(dict.fromkeys([*joined, *frame]))
        ]
    return joined.sort_index().reset_index(names="row")


def check_places(predictions: str | None, figures: str | None) -> None:
    """Refuse, before any work, a table of no known format or a folder that cannot be made."""
    if predictions is not None:
        format_of(Path(predictions))
    if figures is not None:
        nearest = next(path for path in (Path(figures), *Path(figures).parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UserError(f"The figures cannot be written into {nearest}: choose a folder.")


def write_figures(comparison: Comparison, folder: Path) -> None:
    files = figure_files(comparison)
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(contents)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """As CSV, Parquet or a workbook, by the extension. No cell can run as a formula."""
    file_format = format_of(path)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    file_format.write(path, table.schema, [file_format.prepare(table)])


def table_file(frame: pd.DataFrame, name: str) -> bytes:
    """The contents that `write_table` gives a file of this name."""
    with TemporaryDirectory() as folder:
        write_table(frame, path := Path(folder, name))
        return path.read_bytes()


def zipped(files: dict[str, bytes]) -> bytes:
    with ZipFile(contents := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return contents.getvalue()


def figure_files(comparison: Comparison, name: str | None = None) -> dict[str, bytes]:
    """The plots of the held-out rows, each as a PDF and a 300 dpi PNG, by file name."""
    from pnn_fast.workflow import plots

    return {
        f"{stem}{f'-{number}' if comparison.parts else ''}.{suffix}": drawn(figure, suffix)
        for number, part in enumerate(comparison.per_target, 1)
        for stem, figure in plots.of_comparison(part, name).items()
        for suffix in FIGURE_FORMATS
    }


def drawn(figure: "Figure", suffix: str) -> bytes:
    """A figure as a file's contents.

    matplotlib takes these settings only from its one table for the whole process. `rc_context`
    would put back that whole table, so two threads in it could leave each other's settings there.
    """
    from matplotlib import rcParams

    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(suffix)
    with _DRAWING:
        before = {key: rcParams[key] for key in _SETTINGS}
        rcParams.update(_SETTINGS)
        try:
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=300, metadata=undated)
        finally:
            rcParams.update(before)
    return file.getvalue()
