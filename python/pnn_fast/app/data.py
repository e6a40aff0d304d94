"""The Data tab: how each column was read, and how to have it read otherwise."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pnn_fast.app import example, layout
from pnn_fast.app.display import bullets, grid, say
from pnn_fast.app.session import Cases, key, remembered, upload_of
from pnn_fast.workflow import ReadOptions, Table, Upload, read_table
from pnn_fast.workflow.reporting import notices

_ROLES = {
    "target": "to predict",
    "feature": "input",
    "id": "ID",
    "group": "group",
    "ignored": "left out",
}
_TASKS = {"classification": "Classes", "regression": "A quantity"}
_CASES = {"merge": "Are the same", "keep": "Are different"}
_MAX_COLUMNS = 300
_MAX_RAW_CELLS = 500_000


def show(upload: Upload) -> Cases:
    main, preview, more = st.container(key="fields-roles"), st.container(), st.container()
    file, options = layout.opened(upload, "past")
    with st.expander("Test on a separate file"):
        say("Without one, the models are tested on held-out rows of the table.", style="aside")
        test_file = upload_of(st.file_uploader("Cases to test on, with outcomes", key=key("test")))
    options = _with_roles(options, file.columns, main, more)

    table = remembered("table", (upload, options), lambda: read_table(upload, options))
    with preview:
        _preview(table)
        if upload is example.files()[0]:
            say(example.CREDIT, style="aside")
    if test_file is None:
        return Cases(table, None, options, (upload,))
    test = remembered("test", (test_file, table), lambda: table.read_test(test_file, options))
    bullets([f"{test.name}: {note}" for note in test.notes], "aside")
    return Cases(table, test, options, (upload, test_file))


def _with_roles(
    options: ReadOptions, columns: list[str], main: DeltaGenerator, more: DeltaGenerator
) -> ReadOptions:
    def one(label: str, option: str, unset: str, **extra: Any) -> Any:
        return st.selectbox(label, columns, None, key=key(option), placeholder=unset, **extra)

    def several(label: str, option: str, unset: str = "None") -> tuple[str, ...]:
        return tuple(st.multiselect(label, columns, key=key(option), placeholder=unset))

    def menu(label: str, option: str, choices: dict[str, str]) -> Any:
        return st.selectbox(
            label, list(choices), None, choices.__getitem__, key(option), placeholder="Guess"
        )

    with main:
        options = replace(
            options,
            target=one("Column to predict", "target", "The last one"),
            id=several("ID columns", "id", "Guess"),
            group=one(
                "Patient or batch",
                "group",
                "None",
                help="Rows that share a value are never split between training and testing.",
                on_change=lambda: st.session_state.update({key("group-pattern"): ""}),
            ),
        )
    with more.expander("More about the columns"), st.container(key="fields-columns"):
        return replace(
            options,
            time=one("Date or order", "time", "Guess", help="Later rows are tested from earlier."),
            independent=st.checkbox("The rows are unrelated", key=key("independent")),
            drop=several("Leave out", "drop"),
            feature=several("Always use", "feature"),
            categorical=several("Use as categories", "categorical"),
            task=menu("The outcome is", "task", _TASKS),
            case=menu("“Pass” and “PASS”", "case", _CASES),
            group_pattern=st.text_input(
                "Part naming the group",
                key=key("group-pattern"),
                placeholder="A regular expression",
            )
            or None,
        )


def _preview(table: Table) -> None:
    if table.classes:
        say(f"Rows by class: {notices.counts(table.classes)}.")
    bullets(table.notes, "aside")
    columns = remembered("columns", table, lambda: pd.DataFrame(table.summary()["columns"]))
    # What is not an input comes first, as that is where a guess may be wrong.
    columns = columns.sort_values("role", key=lambda roles: roles == "feature", kind="stable")
    shown = columns.head(_MAX_COLUMNS).replace({"role": _ROLES})
    grid(shown.set_axis(["Column", "Role", "Kind", "Gaps", "Values"], axis=1), "words")
    if len(shown) < len(columns):
        say(f"And {len(columns) - len(shown):,} more columns.", style="aside")
    _raw_data(table)


@st.fragment
def _raw_data(table: Table) -> None:
    if st.checkbox("Show raw data", key=key("raw")):
        n_rows = max(_MAX_RAW_CELLS // len(table.schema.columns), 1)
        st.dataframe(table.cells.set_axis(table.rows).head(n_rows), placeholder="")
        if n_rows < len(table.rows):
            say(f"The first {n_rows:,} of {len(table.rows):,} rows.", style="aside")
