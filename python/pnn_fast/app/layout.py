"""Overrides for how a file is laid out, for past cases and new ones alike."""

from typing import Any

import streamlit as st

from pnn_fast.app.display import say
from pnn_fast.app.session import key, remembered
from pnn_fast.workflow import ReadOptions, Upload
from pnn_fast.workflow.reading import Schema, TableFile, open_table
from pnn_fast.workflow.reporting.options import APP_LABELS

_HEADERS = {True: "Names the columns", False: "Is a case"}
_DELIMITERS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "space": "Space", "|": "Bar"}
_DECIMALS = {".": "Point, as in 2.5", ",": "Comma, as in 2,5"}
_ENCODINGS = ("utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "gb18030", "shift_jis")


def opened(
    upload: Upload, name: str, schema: Schema | None = None
) -> tuple[TableFile, ReadOptions]:
    """The file as these controls say to open it. They stay on the page if that fails.

    `name` tells one file's controls from another's.
    """

    def setting(option: str) -> dict[str, Any]:
        return {"label": APP_LABELS[option], "key": key(f"{name}-{option}")}

    def guessed(option: str) -> dict[str, Any]:
        return {**setting(option), "index": None, "placeholder": "Guess"}

    def menu(option: str, choices: dict[Any, str]) -> Any:
        return st.selectbox(
            **guessed(option), options=list(choices), format_func=choices.__getitem__
        )

    with st.expander("File layout: sheet, header, delimiter"):
        say("Set only what was guessed wrong.", style="aside")
        with st.container(key=f"fields-{name}"):
            sheet, sheet_place = guessed("sheet"), st.empty()
            options = ReadOptions(
                sheet=st.session_state.get(sheet["key"]),
                skip_rows=st.number_input(**setting("skip-rows"), min_value=0),
                header=menu("header", _HEADERS),
                delimiter=menu("delimiter", _DELIMITERS),
                decimal=menu("decimal", _DECIMALS),
                encoding=st.selectbox(
                    **guessed("encoding"), options=_ENCODINGS, accept_new_options=True
                ),
                na=tuple(
                    st.multiselect(
                        **setting("na"),
                        options=[],
                        placeholder="Type a word",
                        accept_new_options=True,
                    )
                ),
            )
    sheets: list[str] = []
    try:
        inputs = upload, options, schema
        file = remembered(f"file {bool(schema)}", inputs, lambda: open_table(*inputs))
        sheets = file.sheets
    finally:  # Only an open workbook can list its sheets.
        sheet_place.selectbox(**sheet, options=sheets, accept_new_options=True)
    return file, options
