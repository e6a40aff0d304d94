"""Results as one HTML page that needs no other file, no script and no network."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import sklearn
from matplotlib.figure import Figure

from pnn_fast import __version__
from pnn_fast.functions.progress import Progress, silent, within
from pnn_fast.schemes import list_schemes
from pnn_fast.workflow import plots
from pnn_fast.workflow.effects import drivers, explainable
from pnn_fast.workflow.evaluation.comparison import Choice, Comparison, narrowed
from pnn_fast.workflow.evaluation.importances import MAX_COLUMNS
from pnn_fast.workflow.evaluation.later_cases import Evaluation
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import YARDSTICK
from pnn_fast.workflow.reading import Source, Table, Upload
from pnn_fast.workflow.reading.formats.folders import members_of
from pnn_fast.workflow.reporting import (
    cautions,
    findings,
    gallery,
    notices,
    overview,
    tables,
    wording,
)
from pnn_fast.workflow.reporting.exports import drawn
from pnn_fast.workflow.reporting.wording import TITLES
from pnn_fast.workflow.scoring.table_model import TableModel
from pnn_fast.workflow.training import equipped, final_model

_SOFTWARE = f"pnn-fast {__version__}, scikit-learn {sklearn.__version__}, NumPy {np.__version__}"
_YARDSTICK = "scikit-learn's histogram boosting at its defaults, for comparison only"


def report(
    comparison: Comparison,
    command: str,
    *,
    name: Choice = None,
    model: TableModel | None = None,
    files: Sequence[Source] = (),
    progress: Progress = silent,
) -> str:
    """The HTML report of `compare` or `train`.

    Parameters
    ----------
    comparison : Comparison
    command : str
        What reproduces it, such as `command_line` gives.
    name : str, optional
        The scheme to show in detail: by default the model's, or else the best.
    model : TableModel, optional
        The model that was trained, if any.
    files : sequence of paths or uploads
        Files whose SHA-256 the report records.
    progress : callable, optional
    """
    names = comparison.chosen(name or (model.schemes_ if model else None))
    progress("Fitting the model for the report", 0.0)
    shown = model if model and model.schemes_ == names else final_model(comparison, names)
    shown, found = equipped(shown, comparison), []
    if explainable(shown):
        progress("Finding what drives it", 0.2)
        found = drivers(shown)
    sections = []
    for index, (part, own) in enumerate(zip(comparison.per_target, names, strict=True)):
        told = within(progress, 0.3 + index / len(names) / 2, 0.3 + (index + 1) / len(names) / 2)
        driven = partial(found.__getitem__, index) if found else None
        offered = gallery.offered(part, own, driven).items()
        sections.append((part, own, {title: draw(told) for title, draw in offered}))
    progress("Drawing the report", 0.8)
    return _page(
        "comparison.html",
        comparison.whole_table,
        command,
        files,
        chosen=narrowed(comparison, names),
        sections=sections,
        shown=shown,
        drivers=found,
        model=model,
        descriptions=list_schemes() | {YARDSTICK: _YARDSTICK},
        max_columns=MAX_COLUMNS,
    )


def sweep_report(curves: Sweep, command: str, *, files: Sequence[Source] = ()) -> str:
    """The HTML report of `sweep`. The other arguments are those of `report`."""
    metrics = [metric for metric in TITLES if metric in curves.curves]
    return _page("sweep.html", curves.table, command, files, sweep=curves, metrics=metrics)


def evaluation_report(evaluation: Evaluation, command: str, *, files: Sequence[Source] = ()) -> str:
    """The HTML report of `evaluate`. The other arguments are those of `report`."""
    return _page("evaluation.html", evaluation.whole_table, command, files, evaluation=evaluation)


def templates() -> jinja2.Environment:
    """The HTML templates, which escape every value. Their filter `image` embeds a figure."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["image"] = _image
    for module in (cautions, findings, notices, overview, plots, tables, wording):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    return environment


def _page(template: str, table: Table, command: str, files: Sequence[Source], **more: Any) -> str:
    return (
        templates()
        .get_template(template)
        .render(
            table=table,
            columns=pd.DataFrame(table.summary()["columns"]).rename(columns=str.title),
            command=command,
            digests=list(map(_digest, files)),
            made=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
            software=_SOFTWARE,
            **more,
        )
    )


def _image(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(drawn(figure, 'svg')).decode()}"


def _digest(file: Source) -> tuple[str, str]:
    if isinstance(file, Upload):
        return file.name, hashlib.sha256(file.data).hexdigest()
    digest = hashlib.sha256()
    for path in members_of(file) if Path(file).is_dir() else [file]:
        with open(path, "rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return Path(file).name, digest.hexdigest()
