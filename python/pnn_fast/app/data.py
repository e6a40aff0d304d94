"""The Data tab: how each column was read, and how to have it read otherwise."""

from dataclasses import replace
from typing import Any

import streamlit as st

from pnn_fast.app import example, layout, roles
from pnn_fast.app.display import bullets, say
from pnn_fast.app.session import Request, Tables, key, remembered, request, upload_of
from pnn_fast.workflow import Plan, ReadOptions, Table, Upload, read_table
from pnn_fast.workflow.reading.choices import with_roles
from pnn_fast.workflow.reporting import notices
from pnn_fast.workflow.reporting.options import APP_LABELS, APP_VALUES

_MAX_RAW_CELLS = 500_000


def show(upload: Upload) -> Tables:
    columns, preview, more = st.container(), st.container(), st.container()
    file, options = layout.opened(upload, "past")
    with st.expander("Test on a separate file"):
        say("Without one, the models are tested on held-out rows of the table.", style="aside")
        test_file = upload_of(st.file_uploader("Cases to test on, with outcomes", key=key("test")))
    with more.expander("More about the columns"), st.container(key="fields-columns"):
        options = _with_details(with_roles(options, roles.chosen(), file.columns), file.columns)

    table = None
    try:
        table = remembered("table", (upload, options), lambda: read_table(upload, options))
    finally:
        with columns:
            roles.show(file.columns, table)
    with preview:
        _preview(table)
        if upload is example.files()[0]:
            say(example.CREDIT, style="aside")
    if test_file is None:
        return Tables(table, None, options, (upload,))
    test = remembered("test", (test_file, table), lambda: table.read_test(test_file, options))
    bullets([f"{test.name}: {note}" for note in test.notes], "aside")
    return Tables(table, test, options, (upload, test_file))


def offer_comparison(table: Table) -> Request | None:
    names = Plan().scheme_names(table)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            say(notices.introduction(table), style="lead")
            say(
                "Mark every result that you measure as an outcome, or leave it out, so that it is "
                f"not taken for an input. Then test {len(names)} kinds of model to find the best.",
                style="aside",
            )
        asked = request("Compare all", Plan(schemes=tuple(names)))
    return asked and replace(asked, place=st.container())


def _with_details(options: ReadOptions, columns: list[str]) -> ReadOptions:
    def menu(option: str) -> Any:
        choices = APP_VALUES[option]
        return st.selectbox(
            APP_LABELS[option],
            list(choices),
            None,
            choices.__getitem__,
            key(option),
            placeholder="Guess",
        )

    def field(option: str, **more: Any) -> dict[str, Any]:
        return {"label": APP_LABELS[option], "key": key(option), **more}

    pattern = field("group-pattern", placeholder="A regular expression")
    return replace(
        options,
        categorical=tuple(st.multiselect(**field("categorical", options=columns))),
        task=menu("task"),
        case=menu("case"),
        group_pattern=st.text_input(**pattern) or None,
        independent=st.checkbox(**field("independent")),
    )


def _preview(table: Table) -> None:
    if table.classes:
        say(f"Rows by class: {notices.counts(table.classes)}.")
    bullets(table.notes, "aside")
    _raw_data(table)


@st.fragment
def _raw_data(table: Table) -> None:
    if st.checkbox("Show raw data", key=key("raw")):
        n_rows = max(_MAX_RAW_CELLS // len(table.schema.columns), 1)
        st.dataframe(table.cells.set_axis(table.rows).head(n_rows), placeholder="")
        if n_rows < len(table.rows):
            say(f"The first {n_rows:,} of {len(table.rows):,} rows.", style="aside")
