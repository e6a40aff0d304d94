"""What each command prints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from pnn_fast.cli.terminal import say, show, show_json
from pnn_fast.wording import counted
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.reporting import notices

if TYPE_CHECKING:
    from pnn_fast.workflow import Comparison, Sweep, TableModel
    from pnn_fast.workflow.scoring.files import Summary


def show_table(table: Table, *, as_json: bool) -> None:
    summary = table.summary()
    if as_json:
        show_json(summary)
        return
    _introduce(table)
    show(pd.DataFrame(summary["columns"]).rename(columns=str.title), figures=False)
    if table.classes:
        say(f"Rows by class: {notices.counts(table.classes)}.")
    _caution([key.advice for key in table.keys])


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
    from pnn_fast.workflow.reporting import notices, wording

    if as_json:
        show_json(wording.summary(comparison))
        return
    table, test = comparison.table, comparison.held.source
    _introduce(table)
    if test is not table:
        say(*(f"  {test.name}: {note}" for note in test.notes))
    say("", wording.method(comparison))
    show(wording.score_table(comparison))
    if comparison.plan.published or test is not table:
        say("On the training rows, which flatter:")
        show(wording.training_table(comparison))
    say(wording.verdict(comparison), style="bold")
    _caution(wording.cautions(comparison))
    if (decisions := wording.decision_table(comparison)) is not None:
        show(decisions)
        say(*wording.decision_costs(comparison))
    _wrote(written)
    say(*notices.on_sharing(model))


def show_sweep(sweep: Sweep, written: Sequence[str | None], *, as_json: bool) -> None:
    from pnn_fast.workflow.reporting import wording

    advice = [key.advice for key in sweep.table.keys]
    if as_json:
        show_json(
            {
                **sweep.curves.to_dict("list"),
                "best": sweep.peaks.to_dict("records"),
                "metric": sweep.metric,
                "protocol": sweep.protocol,
                "cautions": advice,
                "target": sweep.table.target,
                "notes": sweep.table.notes,
            }
        )
        return
    _introduce(sweep.table)
    say("", f"The best sigma by {sweep.metric.replace('_', ' ')}:")
    show(wording.peak_table(sweep))
    say(wording.sweep_method(sweep))
    _caution(advice)
    _wrote(written)


def show_scored(summary: Summary, output: str) -> None:
    say(f"Wrote {counted(summary.rows, 'row')} to {output}.", *(f"  {n}" for n in summary.notes))
    say(*notices.tallies(summary))
    say(*(f"Warning: {warning}" for warning in summary.warnings), error=True)


def _introduce(table: Table) -> None:
    say(notices.introduction(table), *(f"  {note}" for note in table.notes))


def _caution(sentences: Sequence[str]) -> None:
    say(*(f"Caution: {sentence}" for sentence in sentences), style="yellow")


def _wrote(paths: Sequence[str | None]) -> None:
    if named := [path for path in paths if path]:
        say("", f"Wrote {' and '.join(named)}.")
