"""The card above the tabs: what was read, then one button or its answer."""

import streamlit as st

from pnn_fast.app.build import MENUS
from pnn_fast.app.display import download, say
from pnn_fast.app.outcome import MODEL_FILE, Outcome
from pnn_fast.app.session import Request, key, request
from pnn_fast.schemes import HYBRID_MENUS, SCHEMES
from pnn_fast.wording import quoted
from pnn_fast.workflow import Plan, Table
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reporting import notices, wording


def show_start(table: Table) -> Request | None:
    say(notices.introduction(table), style="lead")
    _offer_groups(table)
    names = Plan().scheme_names(table)
    say(
        f"Check below how it was read. Then test {len(names)} schemes (kinds of model) on rows "
        "that they have not seen, or make your own under Build.",
        style="aside",
    )
    return request("Compare all", Plan(schemes=tuple(names)))


def show_outcome(outcome: Outcome) -> None:
    comparison = outcome.comparison
    say(notices.introduction(comparison.table), style="aside")
    say(wording.verdict(comparison), style="doubt" if BASELINE in comparison.ties else "verdict")
    on_groups = [found.advice for found in comparison.table.keys]
    say(*(each for each in wording.cautions(comparison) if each not in on_groups), style="caution")
    _offer_groups(comparison.table)
    with st.container(horizontal=True):
        download("Download the report", "report.html", outcome.report)
        download("Download the model", MODEL_FILE, lambda: outcome.model_file)
    about = f"The model is {quoted(outcome.name)} ({_description(outcome)})."
    say(" ".join([about, *notices.on_sharing(outcome.model)]), style="aside")


def _description(outcome: Outcome) -> str:
    """The menus' choices, if it came from them. They may have been changed since."""
    settings = (
        f"{MENUS[name][0]}: {HYBRID_MENUS[name][value]}" if name in MENUS else f"{name}: {value:g}"
        for name, value in outcome.comparison.plan.params.items()
    )
    return "; ".join(settings) or SCHEMES[outcome.name].description


def _offer_groups(table: Table) -> None:
    """A button, where the command line would advise options."""
    for found in table.keys:
        say(f"{found.finding} until each group is kept together.", style="caution")
        st.button(
            "Keep these groups together",
            key=key(f"offer-{found.column}"),
            on_click=st.session_state.update,
            args=({key("group"): found.column, key("group-pattern"): found.pattern or ""},),
        )
