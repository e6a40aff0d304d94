"""The card above the tabs: what was read, then one button or its answer."""

import streamlit as st

from pnn_fast.app.build import MENUS
from pnn_fast.app.display import download, say
from pnn_fast.app.outcome import MODEL_FILE, Outcome
from pnn_fast.app.session import Request, key, request
from pnn_fast.schemes import HYBRID_MENUS, SCHEMES
from pnn_fast.wording import quoted
from pnn_fast.workflow import Comparison, Plan, Table
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reporting import cautions, notices, wording


def show_start(table: Table) -> Request | None:
    say(notices.introduction(table), style="lead")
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
    lead, *more = wording.verdict_sentences(comparison)
    say(lead, " ".join(more), style="doubt" if BASELINE in comparison.ties else "verdict")
    say(*cautions.of_comparison(comparison), style="caution")
    _offer_to_leave_out(comparison)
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


def _offer_to_leave_out(comparison: Comparison) -> None:
    """A button, where the command line would advise an option."""
    if giveaway := comparison.giveaway:
        dropped = [*st.session_state.get(key("drop"), []), *giveaway.columns]
        st.button(
            "Leave it out" if len(giveaway.columns) == 1 else "Leave them out",
            key=key("offer-drop"),
            on_click=st.session_state.update,
            args=({key("drop"): dropped},),
        )
