"""The Decisions tab: thresholds for pass, review and fail, and what they cost."""

from dataclasses import replace

import streamlit as st

from pnn_fast.app.display import bullets, grid, say
from pnn_fast.app.outcome import Outcome
from pnn_fast.app.session import key
from pnn_fast.workflow import Comparison, Plan
from pnn_fast.workflow.reporting import notices, tables, wording

_NONE, _CATCH, _PASS = "No decisions", "Catch one bad class", "Pass one good class"


def choose(comparison: Comparison) -> Plan:
    """The comparison's plan, with the goal that is set here."""
    plan, labels = comparison.plan, [str(label) for label in comparison.table.classes]
    if not labels:
        say(
            "Decisions are for classes, such as pass and fail. For numbers, see Design.",
            style="aside",
        )
        return plan
    say("Set a goal, and each new case is marked pass, review or fail as well.")
    goal = st.radio(
        "Goal",
        (_NONE, _CATCH, _PASS),
        captions=("Only predict", "As in screening", "As in quality control"),
        key=key("goal"),
        label_visibility="collapsed",
    )
    if goal == _NONE:
        return plan
    if goal == _CATCH:
        label, share = _target(labels, "The bad class", "Catch at least (%)", 95.0)
        return plan if label is None else replace(plan, positive=label, min_recall=share)
    label, share = _target(labels, "The good class", "Bad cases that may pass (%)", 5.0)
    return plan if label is None else replace(plan, pass_class=label, max_escape=share)


def show(outcome: Outcome) -> None:
    name = outcome.model.schemes_[0]
    decided = outcome.comparison.decisions(name)
    if (counts := tables.decisions(outcome.comparison.held, decided)) is not None:
        bullets(wording.decision_costs(outcome.comparison, name))
        grid(counts)
        say(notices.DECISION_RULE, style="aside")


def _target(labels: list[str], which: str, how_many: str, usual: float) -> tuple[str | None, float]:
    with st.container(key="fields-goal"):
        label = st.selectbox(which, labels, None, key=key(which), placeholder="Choose one")
        percent = st.number_input(how_many, 0.0, 100.0, usual, 1.0, "%g", key(how_many))
    return label, round(percent / 100, 12)
