"""The Results tab: how far to trust the model and what drives it, and then the details."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd
import streamlit as st

from pnn_fast import workflow
from pnn_fast.app import build, roles
from pnn_fast.app.display import download, grid, mistakes_shown, picture, progress_bar, say, tiles
from pnn_fast.app.outcome import Outcome
from pnn_fast.app.session import Run, key, remembered
from pnn_fast.workflow import Comparison, Plan, TableModel, plots
from pnn_fast.workflow.effects import Drivers, explainable
from pnn_fast.workflow.evaluation.comparison import rescored
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reporting import gallery, notices, overview, tables, wording
from pnn_fast.workflow.reporting.options import APP_LABELS
from pnn_fast.workflow.reporting.wording import formatted

_READING = "The large figures are from test rows, each with its 95% interval below it."


def choose(run: Run, plan: Plan) -> tuple[Comparison, tuple[str, ...]]:
    """The comparison by the chosen metric and class, and the scheme to use for each target."""
    first, n_runs = run.comparison, st.session_state.n_runs
    metrics = list(first.scores[BASELINE])
    st.subheader("The details", anchor=False)
    with st.container(key="fields-judging"):
        scheme_place = st.empty() if len(first.schemes) > 1 else None
        metric = st.selectbox(
            APP_LABELS["metric"],
            metrics,
            metrics.index(first.metric),
            wording.heading,
            key(f"metric-{first.table.task}"),
        )
        plan = replace(plan, metric=None if metric == first.metric else metric)
        if first.table.classes and plan.positive is None:
            positive = st.selectbox(
                APP_LABELS["positive"],
                [str(label) for label in first.table.classes],
                None,
                key=key("positive"),
                placeholder="All classes, averaged",
            )
            plan = replace(plan, positive=positive)
    comparison = remembered(
        "comparison", (run, plan), lambda: first if plan == first.plan else rescored(first, plan)
    )
    if scheme_place is None:
        return comparison, comparison.chosen()
    name = scheme_place.selectbox(
        "Scheme to use",
        comparison.schemes,
        None,
        key=key(f"scheme-{n_runs}"),
        placeholder="The best",
    )
    return comparison, comparison.chosen(name)


def show_overview(outcome: Outcome) -> None:
    chosen, model = outcome.chosen, outcome.model
    say(overview.purpose(chosen.whole_table), style="lead")
    if (errors := overview.errors(model)) is None:
        say(wording.plainly(chosen), style="doubt" if BASELINE in chosen.ties else "verdict")
    else:
        show_errors(errors)
    say(*overview.remarks(chosen))
    say(*overview.doubts(chosen), style="caution")
    _offer_remedies(chosen)
    show_drivers(model)
    say(" ".join([build.description(outcome), *notices.on_sharing(model)]), style="aside")


def show_errors(errors: pd.DataFrame) -> None:
    grid(errors, "figures errors")
    say(overview.ERRORS, style="aside")


def show_drivers(model: TableModel) -> None:
    def make() -> str:
        return picture(plots.drivers_plot(_drivers(model)), "What drives it")

    if explainable(model):
        st.html(remembered("drivers plot", model.estimator_, make))


@st.fragment
def show_details(outcome: Outcome) -> None:
    targets = outcome.model.targets_
    index = 0
    if len(targets) > 1:
        index = st.selectbox(
            "Outcome", range(len(targets)), 0, targets.__getitem__, key("part"), width=300
        )
    comparison, name = outcome.comparison.per_target[index], outcome.model.schemes_[index]
    say(wording.verdict_sentences(comparison)[0])
    _figures(comparison, name)
    _plot(outcome, comparison, name, lambda: _drivers(outcome.model)[index])
    if comparison.table.classes:
        with st.expander("Each class"):
            grid(tables.by_class(comparison.held, comparison.trial(name).predicted))
    with st.expander("What the figures mean"):
        say(notices.glossary(comparison.table))
    with st.expander("For a paper, or to repeat this run"):
        with st.container(horizontal=True):
            download("Test predictions (CSV)", "held-out.csv", outcome.held_out_file)
            download("Plots (PDF and PNG)", "plots.zip", outcome.figures_file)
        say(outcome.command(), style="command")


def _drivers(model: TableModel) -> list[Drivers]:
    return remembered("drivers", model.estimator_, lambda: workflow.drivers(model))


def _offer_remedies(comparison: Comparison) -> None:
    """A button for each caution that one click can answer. The run is then made again."""

    def offer(label: str, name: str, remedy: Callable[[], None]) -> None:
        def mend() -> None:
            remedy()
            st.session_state.update(run=None, n_runs=st.session_state.n_runs + 1)

        st.button(label, key=key(f"offer-{name}"), on_click=mend)

    columns, codes = overview.suspects(comparison)
    if not (columns or codes):
        return
    with st.container(horizontal=True):
        if columns:
            label = "Leave it out" if len(columns) == 1 else "Leave them out"
            offer(label, "drop", lambda: roles.assign(comparison.whole_table, columns, "ignored"))
        if codes:
            words = {key("past-na"): [*st.session_state.get(key("past-na"), []), *codes]}
            offer(
                f"Read {' and '.join(codes)} as a gap", "na", lambda: st.session_state.update(words)
            )


def _figures(comparison: Comparison, name: str) -> None:
    metrics = list(comparison.scores[name])
    chosen = st.pills(
        "Metrics to show",
        metrics,
        selection_mode="multi",
        default=tables.main_metrics(comparison),
        format_func=wording.heading,
        key=key(f"metrics-{comparison.table.task}"),
        label_visibility="collapsed",
        wrap=True,
    )
    shown = [metric for metric in metrics if metric in (chosen or metrics)]
    scores, training = comparison.scores[name], comparison.training_scores(name)
    tiles(
        (
            wording.heading(metric),
            formatted(metric, scores[metric].value),
            wording.interval(metric, scores[metric]),
            f"In training: {formatted(metric, training[metric])}",
        )
        for metric in shown
    )
    say(f"{_READING} {wording.method(comparison)}", style="aside")
    if len(comparison.schemes) > 1:
        with st.expander("All schemes"):
            grid(tables.scores(comparison, shown, intervals=True), "figures schemes")
            grid(build.scheme_table(comparison.schemes), "words")


def _plot(
    outcome: Outcome, comparison: Comparison, name: str, driven: Callable[[], Drivers]
) -> None:
    offered = gallery.offered(comparison, name, driven if explainable(outcome.model) else None)
    titles = list(offered)
    title = st.pills(
        "Plot",
        titles,
        default=titles[0],
        required=True,
        key=key(f"plot-{titles}"),
        label_visibility="collapsed",
        wrap=True,
    )

    def make() -> str:
        with progress_bar() as progress:
            figure, method = offered[title](progress)
        return picture(figure, title, method)

    inputs = comparison.experiment, name, comparison.metric, comparison.plan.positive
    with st.container(key="plot"), mistakes_shown():
        st.html(remembered(title, inputs, make))
