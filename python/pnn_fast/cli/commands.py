"""One function for each command: read the arguments, call the workflow, print the result."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

import pnn_fast
from pnn_fast import workflow
from pnn_fast.atomic import MODEL, REPORT, FileKind, replacing
from pnn_fast.cli import results, terminal
from pnn_fast.wording import counted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import ReadOptions, Source, Table, Upload, find_column, open_table
from pnn_fast.workflow.scoring.folders import check_not_replaced, find_sources

_COLUMN_LISTS = ("id", "drop", "feature", "categorical")


def inspect(args: Namespace) -> None:
    if MODEL.includes(args.file):
        results.show_model(args.file, pnn_fast.load_model(args.file), as_json=args.json)
    else:
        results.show_table(workflow.read_table(args.file, _read_options(args)), as_json=args.json)


def compare(args: Namespace) -> None:
    plan, options = _plan(args), _read_options(args)
    with _drafts(args, (args.report, REPORT)) as (page,), terminal.progress() as progress:
        table, test = _tables(args, options)
        comparison = workflow.compare(table, plan, test=test, progress=progress)
        if page:
            command = _command(args, options, plan)
            html = workflow.report(comparison, command, files=_inputs(args), progress=progress)
            page.write_text(html, encoding="utf-8")
    results.show_comparison(comparison, [args.report], as_json=args.json)
    if not args.json and "baseline" not in comparison.ties:
        chosen = replace(plan, schemes=(comparison.best,))
        command = workflow.command_line("train", args.file, options, chosen, "-o", "model.pnn")
        terminal.say("", f"To fit {comparison.best} to all rows and save it:", f"  {command}")


def train(args: Namespace) -> None:
    plan, options = _plan(args), _read_options(args)
    outputs = (args.output, MODEL), (args.report, REPORT)
    with _drafts(args, *outputs) as (file, page), terminal.progress() as progress:
        table, test = _tables(args, options)
        model, comparison = workflow.train(table, plan, test=test, progress=progress)
        assert file
        pnn_fast.save_model(model, saved := BytesIO())
        file.write_bytes(saved.getbuffer())
        if page:
            command = _command(args, options, comparison.plan, "-o", args.output)
            files = [*_inputs(args), Upload(Path(args.output).name, saved.getvalue())]
            html = workflow.report(comparison, command, model=model, files=files, progress=progress)
            page.write_text(html, encoding="utf-8")
    results.show_comparison(comparison, [args.output, args.report], as_json=args.json, model=model)


def sweep(args: Namespace) -> None:
    plan, options = _plan(args), _read_options(args)
    with _drafts(args, (args.report, REPORT)) as (page,), terminal.progress() as progress:
        table, test = _tables(args, options)
        sigmas = args.sigmas.values if args.sigmas else None
        curves = workflow.sweep(table, plan, sigmas=sigmas, test=test, progress=progress)
        if page:
            listed = ["--sigmas", args.sigmas.text] if args.sigmas else []
            command = _command(args, options, plan, *listed)
            html = workflow.sweep_report(curves, command, files=_inputs(args))
            page.write_text(html, encoding="utf-8")
    results.show_sweep(curves, [args.report], as_json=args.json)


def predict(args: Namespace) -> None:
    options = ReadOptions(**_given(args, ReadOptions))
    with terminal.progress() as progress:
        job: dict[str, Any] = {
            "keep": _columns(args.keep, find_sources(args.files)[0][0], options),
            "on_bad_row": args.on_bad_row,
            "read_options": options,
            "progress": lambda rows, done: progress(f"Scored {counted(rows, 'row')}", done),
        }
        score_files: Any = workflow.score_files
        if args.workers is not None or args.scheduler is not None:
            from pnn_fast.dask import score_files

            job |= {"workers": args.workers, "scheduler": args.scheduler}
        summary = score_files(args.model, args.files, args.output, **job)
    results.show_scored(summary, args.output)


def schemes(args: Namespace) -> None:
    listed = pd.DataFrame(pnn_fast.list_schemes().items(), columns=["Scheme", "What it is"])
    terminal.show(listed, figures=False)


def app(args: Namespace) -> None:
    from pnn_fast.app import launch

    launch(args.host, args.port)


def _given(args: Namespace, choices: type) -> dict[str, Any]:
    """The options that were given, of those named after the fields of a dataclass."""
    values = {field.name: getattr(args, field.name, None) for field in fields(choices)}
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def _plan(args: Namespace) -> workflow.Plan:
    given = _given(args, workflow.Plan)
    plan = workflow.Plan(**{**given, "params": dict(given.get("params", ()))})
    if plan.published:  # Paper B stops its solver after ten iterations.
        warnings.filterwarnings("ignore", "Liblinear failed to converge")
    return plan


def _read_options(args: Namespace) -> ReadOptions:
    options = ReadOptions(**_given(args, ReadOptions))
    lists: dict[str, Any] = {
        name: _columns(getattr(options, name), args.file, options) for name in _COLUMN_LISTS
    }
    return replace(options, **lists)


def _columns(lists: Sequence[str], file: Source, options: ReadOptions) -> tuple[str, ...]:
    """The names in lists such as "a,b". A column whose own name has a comma is not split."""

    def names(text: str) -> list[str]:
        if "," in text:
            with suppress(UserError):
                return [find_column(text, open_table(file, options).columns)]
        return [name.strip() for name in text.split(",") if name.strip()]

    return tuple(name for text in lists for name in names(text))


def _tables(args: Namespace, options: ReadOptions) -> tuple[Table, Table | None]:
    table = workflow.read_table(args.file, options)
    return table, table.read_test(args.test, options) if args.test else None


def _inputs(args: Namespace) -> list[Source]:
    return [path for path in (args.file, args.test) if path]


@contextmanager
def _drafts(
    args: Namespace, *outputs: tuple[str | None, FileKind | None]
) -> Iterator[list[Path | None]]:
    """A draft for each output, made first so that a bad path is found before the work."""
    paths = [Path(path) for path, _ in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("Two outputs cannot be the same file.")
    for path in paths:
        check_not_replaced(path, _inputs(args))
    with ExitStack() as stack:
        yield [
            None if path is None else stack.enter_context(replacing(path, kind))
            for path, kind in outputs
        ]


def _command(args: Namespace, options: ReadOptions, plan: workflow.Plan, *more: str) -> str:
    test = ["--test", args.test] if args.test else []
    words = [*test, *more, "--report", args.report]
    return workflow.command_line(args.command, args.file, options, plan, *words)
