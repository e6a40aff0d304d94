"""What each command prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pnn_fast.cli.terminal import say, show, show_json
from pnn_fast.wording import counted
from pnn_fast.workflow.reading import ReadOptions, Table
from pnn_fast.workflow.reporting import notices

if TYPE_CHECKING:
    from pnn_fast.workflow import Comparison, Evaluation, Sweep, TableModel
    from pnn_fast.workflow.scoring.files import Summary


def show_table(table: Table, *, as_json: bool) -> None:
    from pnn_fast.workflow.evaluation.units import find_units
    from pnn_fast.workflow.reporting import findings

    summary, units = table.summary(), find_units(table)
    if as_json:
        show_json(summary | findings.summary(table, units))
        return
    _introduce(table)
    show(pd.DataFrame(summary["columns"]).rename(columns=str.title), figures=False)
    if table.classes:
        say(f"Rows by class: {notices.counts(table.classes)}.")
    say(*findings.kept_together(units))
    _caution(findings.cautions(table, units))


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
    from pnn_fast.workflow.reporting import cautions, summaries, tables, wording

    if as_json:
        show_json(summaries.of_comparison(comparison))
        return
    _introduce(comparison.table)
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
    _wrote(written)
    say(*notices.on_sharing(model))


def offer_training(comparison: Comparison, file: str, options: ReadOptions) -> None:
    from pnn_fast.workflow.reporting.options import command_line

    if "baseline" not in comparison.ties:
        plan = replace(comparison.plan, schemes=(comparison.best,))
        command = command_line("train", file, options, plan, "-o", "model.pnn")
        say("", f"To fit {comparison.best} to all rows and save it:", f"  {command}")


def show_evaluation(
    evaluation: Evaluation, written: Sequence[str | None], *, as_json: bool
) -> None:
    from pnn_fast.workflow.reporting import cautions, summaries, tables, wording

    if as_json:
        show_json(summaries.of_evaluation(evaluation))
        return
    _introduce(evaluation.held.source)
    say(*wording.scope(evaluation.metrics, evaluation.held))
    show(tables.every_metric(evaluation.scores))
    _verdict(wording.evaluation_verdict(evaluation))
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


def _introduce(table: Table) -> None:
    say(notices.introduction(table), *(f"  {note}" for note in table.notes))


def _verdict(sentences: Sequence[str]) -> None:
    say(sentences[0], style="bold")
    say(*sentences[1:])


def _caution(sentences: Sequence[str]) -> None:
    say(*(f"Caution: {sentence}" for sentence in sentences), style="yellow")


def _wrote(paths: Sequence[str | None]) -> None:
    if named := [path for path in paths if path]:
        say("", f"Wrote {' and '.join(named)}.")
