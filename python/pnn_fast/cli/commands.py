"""One function for each command: read the arguments, call the workflow, print the result."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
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
from pnn_fast.functions.progress import Progress
from pnn_fast.wording import counted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import ReadOptions, Source, Table, find_column, open_table
from pnn_fast.workflow.scoring.folders import check_not_replaced, find_sources

_COLUMN_LISTS = ("id", "drop", "feature", "categorical")


def inspect(args: Namespace) -> None:
    if MODEL.includes(args.file):
        results.show_model(args.file, pnn_fast.load_model(args.file), as_json=args.json)
    else:
        results.show_table(workflow.read_table(args.file, _read_options(args)), as_json=args.json)


def compare(args: Namespace) -> None:
    plan, options = _plan(args), _read_options(args)
    with _results_drafted(args) as write_results, terminal.progress() as progress:
        table, test = _tables(args, options)
        comparison = workflow.compare(table, plan, test=test, progress=progress)
        write_results(comparison, _command(args, options, plan), _inputs(args), None, progress)
    results.show_comparison(comparison, _written(args), as_json=args.json)
    if not args.json:
        results.offer_training(comparison, args.file, options)


def train(args: Namespace) -> None:
    plan, options = _plan(args), _read_options(args)
    _check_apart(args, args.output, *_written(args))
    with _results_drafted(args) as write_results, terminal.progress() as progress:
        # The model is in its place before the report starts, so that it outlives a stopped one.
        with replacing(args.output, MODEL) as file:
            table, test = _tables(args, options)
            model, comparison = workflow.train(table, plan, test=test, progress=progress)
            pnn_fast.save_model(model, saved := BytesIO())
            file.write_bytes(saved.getbuffer())
        command = _command(args, options, comparison.plan, "-o", args.output)
        write_results(comparison, command, [*_inputs(args), args.output], model, progress)
    written = [args.output, *_written(args)]
    results.show_comparison(comparison, written, as_json=args.json, model=model)


def evaluate(args: Namespace) -> None:
    from pnn_fast.workflow.reporting.options import evaluate_command

    options = ReadOptions(**_given(args, ReadOptions))
    with _drafts(args, (args.report, REPORT)) as (page,):
        model = pnn_fast.load_model(args.model)
        evaluation = workflow.evaluate(model, args.file, options, positive=args.positive)
        if page:
            more = ["--positive", args.positive] if args.positive else []
            command = evaluate_command(
                args.model, args.file, options, *more, "--report", args.report
            )
            html = workflow.evaluation_report(evaluation, command, files=_inputs(args))
            page.write_text(html, encoding="utf-8")
    results.show_evaluation(evaluation, [args.report], as_json=args.json)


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
            "coverage": args.coverage,
            "explain": args.explain,
            "read_options": options,
            "progress": lambda rows, done: progress(f"Scored {counted(rows, 'row')}", done),
        }
        score_files: Any = workflow.score_files
        if args.workers is not None or args.scheduler is not None:
            from pnn_fast.dask import score_files

            job |= {"workers": args.workers, "scheduler": args.scheduler}
        summary = score_files(args.model, args.files, args.output, **job)
    results.show_scored(summary, args.output)


def suggest(args: Namespace) -> None:
    from pnn_fast.workflow.reporting import exports

    exports.check_places(args.output, None)
    with _drafts(args, (args.output, None)) as (file,), terminal.progress() as progress:
        model = pnn_fast.load_model(args.model)
        names = list(getattr(model, "feature_names_in_", ()))
        found = workflow.suggest(
            model,
            args.want,
            maximise=args.maximise,
            minimise=args.minimise,
            candidates=args.file,
            constraints=workflow.Constraints.parse(names, args.range, args.fix, args.sum),
            count=args.count,
            coverage=args.coverage,
            read_options=ReadOptions(**_given(args, ReadOptions)),
            progress=progress,
        )
        assert file
        exports.write_table(found.frame, file)
    results.show_suggestions(found, args.output)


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
    targets = _columns(args.target or (), args.file, options)
    lists["target"] = targets if len(targets) > 1 else next(iter(targets), None)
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
    return [path for name in ("file", "test", "model") if (path := getattr(args, name, None))]


def _written(args: Namespace) -> list[str | None]:
    return [args.report, args.save_predictions, args.figures]


def _check_apart(args: Namespace, *outputs: str | None) -> None:
    """Refuse outputs that would replace each other, or an input."""
    paths = [Path(path) for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("Two outputs cannot be the same file.")
    for path in paths:
        if not path.is_dir():
            check_not_replaced(path, _inputs(args))


@contextmanager
def _results_drafted(args: Namespace) -> Iterator[Callable[..., None]]:
    """Yield what writes the report, predictions and figures that `compare` or `train` ask for."""
    from pnn_fast.workflow.reporting import exports

    exports.check_places(args.save_predictions, args.figures)
    with _drafts(args, (args.report, REPORT), (args.save_predictions, None)) as (page, predictions):

        def write(
            comparison: workflow.Comparison,
            command: str,
            files: list[Source],
            model: workflow.TableModel | None,
            progress: Progress,
        ) -> None:
            if predictions:
                exports.write_table(exports.held_out_predictions(comparison), predictions)
            if page:
                html = workflow.report(
                    comparison, command, model=model, files=files, progress=progress
                )
                page.write_text(html, encoding="utf-8")
            if args.figures:
                exports.write_figures(comparison, Path(args.figures))

        yield write


@contextmanager
def _drafts(
    args: Namespace, *outputs: tuple[str | None, FileKind | None]
) -> Iterator[list[Path | None]]:
    """A draft for each output, made first so that a bad path is found before the work."""
    _check_apart(args, *(path for path, _ in outputs))
    with ExitStack() as stack:
        yield [
            None if path is None else stack.enter_context(replacing(path, kind))
            for path, kind in outputs
        ]


def _command(args: Namespace, options: ReadOptions, plan: workflow.Plan, *more: str) -> str:
    test = ["--test", args.test] if args.test else []
    words = [*test, *more, *(["--report", args.report] if args.report else [])]
    return workflow.command_line(args.command, args.file, options, plan, *words)
