"""The table of columns, in which each one's role is set."""

from typing import Any

import streamlit as st

from pnn_fast.app.display import cells, inert, say
from pnn_fast.app.session import key, remembered
from pnn_fast.workflow import Table
from pnn_fast.workflow.reading.choices import Role, choose_role
from pnn_fast.workflow.reporting.options import ROLES, for_app

_PAGE = 40
_UNREAD = {"role": None, "kind": "", "gaps": 0, "detail": ""}


def chosen() -> dict[str, Role]:
    """The roles that the visitor has set. The others are guessed."""
    return st.session_state.get(key("roles"), {})


def assign(table: Table | None, columns: list[str], role: Role) -> None:
    for column in columns:
        st.session_state[key("roles")] = choose_role(chosen(), table, column, role)


def show(names: list[str], table: Table | None) -> None:
    """Without a `table` the roles can still be set, as that may be what makes it readable."""
    described = remembered("columns", table, table.summary)["columns"] if table else []
    about = {column["name"]: column for column in described}
    if len(names) > _PAGE:
        names = _one_page(names, about)
    with st.container(key="roles", gap=None):
        cells(["Column", "What it holds", "Gaps", "Role"], "head")
        for name in names:
            _row(name, about.get(name, _UNREAD), table)


def _one_page(names: list[str], about: dict[str, Any]) -> list[str]:
    sought = st.multiselect(
        "Find a column", names, key=key("find"), placeholder="Type its name", select_all=False
    )
    if sought:
        return sought
    say(f"{_PAGE} of the {len(names):,} columns are shown, with the inputs last.", style="aside")
    return sorted(names, key=lambda name: about.get(name, _UNREAD)["role"] == "feature")[:_PAGE]


def _row(name: str, about: dict[str, Any], table: Table | None) -> None:
    widget = key(f"role-{name}")
    role = st.session_state[widget] = chosen().get(name) or about["role"]
    with st.container(horizontal=True, vertical_alignment="center"):
        gaps = f"{about['gaps']:,}" if about["gaps"] else ""
        cells([name, for_app(about["detail"]), gaps], role or "")
        st.segmented_control(
            f"Role of {inert(name)}",
            list(ROLES),
            required=True,
            format_func=ROLES.__getitem__,
            key=widget,
            on_change=lambda: assign(table, [name], st.session_state[widget]),
            label_visibility="collapsed",
        )
