"""The Results tab: figures and plots of the held-out rows. Nothing here runs the folds again."""

from dataclasses import replace

import streamlit as st
from matplotlib.figure import Figure

from pnn_fast import workflow
from pnn_fast.app.build import scheme_table
from pnn_fast.app.display import grid, mistakes_shown, picture, progress_bar, say, tiles
from pnn_fast.app.outcome import Outcome
from pnn_fast.app.session import Run, key, remembered
from pnn_fast.workflow import Comparison, Plan, UserError
from pnn_fast.workflow.evaluation.comparison import rescored
from pnn_fast.workflow.evaluation.importances import MAX_COLUMNS
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reporting import notices, plots, tables, wording
from pnn_fast.workflow.reporting.wording import formatted

_CLASS_PLOTS = {
    "Confusion matrix": plots.confusion_plot,
    "ROC": plots.roc_plot,
    "Calibration": plots.calibration_plot,
}
_NUMBER_PLOTS = {"Predictions and errors": plots.prediction_plot}
_SIGMA, _IMPORTANCE, _SCHEMES = "Sigma curves", "Permutation importance", "The schemes side by side"
_ROCS = "ROC of each scheme"
_READING = "The large figures are from test rows, each with its 95% interval below it."


def choose(run: Run, plan: Plan) -> tuple[Comparison, str]:
    """The comparison by the chosen metric and class, and the scheme to use."""
    first, n_runs = run.comparison, st.session_state.n_runs
    metrics = list(first.scores[BASELINE])
    with st.container(key="fields-judging"):
        scheme_place = st.empty() if len(first.schemes) > 1 else None
        metric = st.selectbox(
            "Judge by",
            metrics,
            metrics.index(first.metric),
            wording.heading,
            key(f"metric-{first.table.task}"),
        )
        plan = replace(plan, metric=None if metric == first.metric else metric)
        if first.table.classes and plan.positive is None:
            positive = st.selectbox(
                "The class to find",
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
        return comparison, comparison.best
    names, best = comparison.schemes, comparison.best
    return comparison, scheme_place.selectbox("Scheme to use", names, key=key(f"{n_runs}-{best}"))


def show(outcome: Outcome) -> None:
    comparison = outcome.comparison
    st.subheader("How well it does", anchor=False)
    _figures(comparison, outcome.name)
    st.subheader("Plots", anchor=False)
    _plot(outcome)
    if comparison.table.classes:
        with st.expander("Each class"):
            grid(tables.by_class(comparison.held, comparison.trial(outcome.name).predicted))
    with st.expander("What the figures mean"):
        say(notices.glossary(comparison.table))
    with st.expander("The same on the command line"):
        say(outcome.command(), style="command")


@st.fragment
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
            grid(scheme_table(comparison.schemes), "words")


@st.fragment
def _plot(outcome: Outcome) -> None:
    comparison = outcome.comparison
    titles = [*(_CLASS_PLOTS if comparison.table.classes else _NUMBER_PLOTS), _SIGMA, _IMPORTANCE]
    if len(comparison.schemes) > 1:
        titles += [_SCHEMES, _ROCS] if comparison.table.classes else [_SCHEMES]
    title = st.pills(
        "Plot",
        titles,
        default=titles[0],
        required=True,
        key=key(f"plot-{titles}"),
        label_visibility="collapsed",
        wrap=True,
    )
    inputs = outcome.run, outcome.name, comparison.metric, comparison.plan.positive
    with st.container(key="plot"), mistakes_shown():
        st.html(remembered(title, inputs, lambda: _picture(outcome, title)))


def _picture(outcome: Outcome, title: str) -> str:
    comparison, method = outcome.comparison, ""
    figure: Figure
    if title == _SIGMA:
        with progress_bar() as progress:
            test, plan = outcome.run.cases.test, replace(comparison.plan, metric=None)
            curves = workflow.sweep(comparison.table, plan, test=test, progress=progress)
        figure, method = plots.sweep_plot(curves), wording.sweep_method(curves)
    elif title == _IMPORTANCE:
        with progress_bar() as progress:
            losses = workflow.importance(comparison, outcome.name, progress)
        if losses is None:
            raise UserError(f"This is not measured for more than {MAX_COLUMNS} columns.")
        figure = plots.importance_plot(losses, comparison.metric)
    elif title == _SCHEMES:
        figure = plots.scores_plot(comparison)
    elif title == _ROCS:
        figure = plots.schemes_roc_plot(comparison)
    else:
        figure = (_CLASS_PLOTS | _NUMBER_PLOTS)[title](comparison, outcome.name)
    return picture(figure, title, method)
