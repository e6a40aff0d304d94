"""What each command prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pnn_fast.cli.terminal import say, show, show_json
from pnn_fast.wording import counted, quoted
from pnn_fast.workflow.reading import ReadOptions, Table
from pnn_fast.workflow.reporting import notices

if TYPE_CHECKING:
    from pnn_fast.workflow import Comparison, Evaluation, Suggestions, Sweep, TableModel
    from pnn_fast.workflow.scoring.files import Summary

_MAX_INPUTS = 20


def show_table(table: Table, *, as_json: bool) -> None:
    from pnn_fast.workflow.evaluation.units import find_units
    from pnn_fast.workflow.reporting import findings

    first = table.per_target[0]
    summary, units = table.summary(), find_units(first)
    if as_json:
        show_json(summary | findings.summary(first, units))
        return
    _introduce(table)
    show(pd.DataFrame(summary["columns"]).rename(columns=str.title), figures=False)
    if table.classes:
        say(f"Rows by class: {notices.counts(table.classes)}.")
    say(*findings.kept_together(units))
    _caution(findings.cautions(first, units))


def show_model(file: str, model: Any, *, as_json: bool) -> None:
    from pnn_fast.workflow.reporting import model_card

    card = model_card.summary(model)
    if as_json:
        show_json(card)
        return
    say(model_card.introduction(file, card))
    if card["columns"]:
        show(pd.DataFrame(card["columns"]).rename(columns=str.capitalize), figures=False)
    say(*model_card.how_it_scored(card))
    _caution((card["evidence"] or {}).get("cautions", []))


def show_comparison(
    comparison: Comparison,
    written: Sequence[str | None],
    *,
    as_json: bool,
    model: TableModel | None = None,
) -> None:
    from pnn_fast.workflow.reporting import summaries

    if as_json:
        show_json(summaries.of_comparison(comparison))
        return
    _introduce(comparison.whole_table)
    for part in comparison.per_target:
        _heading(part.table, comparison.whole_table)
        _show_figures(part)
    _wrote(written)
    say(*notices.on_sharing(model))


def _show_figures(comparison: Comparison) -> None:
    from pnn_fast.workflow.reporting import cautions, tables, wording

    if test := comparison.experiment.test:
        say(*(f"  {test.name}: {note}" for note in test.notes))
    say("", wording.method(comparison))
    show(tables.scores(comparison))
    if comparison.plan.published or test:
        say("On the training rows, which flatter:")
        show(tables.on_training_rows(comparison))
    if comparison.table.classes:
        say(f"Every figure of {comparison.best}:")
        show(tables.every_metric(comparison.scores[comparison.best]))
    _verdict(wording.verdict_sentences(comparison))
    _caution(cautions.of_comparison(comparison))
    if (decisions := tables.decisions(comparison.held, comparison.decisions())) is not None:
        show(decisions)
        say(*wording.decision_costs(comparison))


def offer_training(comparison: Comparison, file: str, options: ReadOptions) -> None:
    from pnn_fast.workflow.reporting.options import command_line

    if any("baseline" not in part.ties for part in comparison.per_target):
        best = tuple(dict.fromkeys(comparison.chosen()))
        plan = replace(comparison.plan, schemes=best)
        command = command_line("train", file, options, plan, "-o", "model.pnn")
        say("", f"To fit {' and '.join(best)} to all rows and save it:", f"  {command}")


def show_evaluation(
    evaluation: Evaluation, written: Sequence[str | None], *, as_json: bool
) -> None:
    from pnn_fast.workflow.reporting import cautions, summaries, tables, wording

    if as_json:
        show_json(summaries.of_evaluation(evaluation))
        return
    _introduce(evaluation.whole_table)
    for part in evaluation.per_target:
        _heading(part.table, evaluation.whole_table)
        say(*wording.scope(part.metrics, part.held))
        show(tables.every_metric(part.scores))
        _verdict(wording.evaluation_verdict(part))
    _caution(cautions.of_evaluation(evaluation))
    if (decisions := tables.decisions(evaluation.held, evaluation.decisions)) is not None:
        show(decisions)
        say(*wording.evaluation_decisions(evaluation))
    _wrote(written)


def show_sweep(sweep: Sweep, written: Sequence[str | None], *, as_json: bool) -> None:
    from pnn_fast.workflow.reporting import findings, summaries, tables, wording

    if as_json:
        show_json(summaries.of_sweep(sweep))
        return
    _introduce(sweep.table)
    say("", f"The best sigma by {wording.TITLES[sweep.metric]}:")
    show(tables.peaks(sweep))
    say(wording.sweep_method(sweep))
    _caution(findings.cautions(sweep.table, sweep.units))
    _wrote(written)


def show_scored(summary: Summary, output: str) -> None:
    say(f"Wrote {counted(summary.rows, 'row')} to {output}.", *(f"  {n}" for n in summary.notes))
    say(*notices.tallies(summary))
    say(*(f"Warning: {warning}" for warning in summary.warnings), error=True)


def show_suggestions(found: Suggestions, output: str) -> None:
    from pnn_fast.workflow.reporting import recipes

    outlook = recipes.outlook(found).replace("\n(.+)", r" (\1)", regex=True)
    show(outlook, figures=False)
    show(recipes.inputs(found).iloc[:, : _MAX_INPUTS + 1], figures=False)
    say(*found.notes)
    _caution(found.cautions)
    _wrote([output])


def _heading(table: Table, whole: Table) -> None:
    if len(whole.targets) > 1:
        say("", f"{quoted(table.target)}, from {counted(len(table.y), 'row')}", style="bold")


def _introduce(table: Table) -> None:
    say(notices.introduction(table), *(f"  {note}" for note in table.notes))


def _verdict(sentences: Sequence[str]) -> None:
    say(sentences[0], style="bold")
    say(*sentences[1:])


def _caution(sentences: Sequence[str]) -> None:
    say(*(f"Caution: {sentence}" for sentence in sentences), style="yellow")


def _wrote(paths: Sequence[str | None]) -> None:
    if named := [path for path in paths if path]:
        say("", f"Wrote {' and '.join(filter(None, [', '.join(named[:-1]), named[-1]]))}.")
