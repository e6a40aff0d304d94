"""One case typed into a form: its prediction, its reasons, and the nearest past cases."""

from typing import Any

import streamlit as st

from pnn_fast.app.display import bars, grid, inert, mistakes_shown, picture, say
from pnn_fast.app.session import key, remembered
from pnn_fast.workflow import Table, TableModel, plots
from pnn_fast.workflow.reporting import model_card, one_case

_MAX_FIELDS = 200


@st.fragment
def show(model: TableModel, table: Table | None) -> None:
    if model.n_features_in_ > _MAX_FIELDS:
        say(f"With over {_MAX_FIELDS} inputs, put the case in a file.", style="aside")
        return
    form, result = st.columns([2, 3], gap="large")
    with form:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _offer_past_cases(model, table)
            clicked = st.button("Score this case", type="primary")
        ranges = model_card.training_ranges(model)
        with st.container(key="fields-case"):
            typed = {name: _field(model, name, ranges) for name in model.feature_names_in_}
        say("Leave empty what was not measured. In grey is the range of past cases.", style="aside")
    with result, mistakes_shown():
        if clicked:
            st.session_state[key("scored")] = typed
        if st.session_state.get(key("scored")) == typed:
            _show(remembered("case", (model, typed), lambda: one_case.answer(model, typed, table)))


def _offer_past_cases(model: TableModel, table: Table | None) -> None:
    past = remembered("past cases", (model, table), lambda: one_case.past_cases(model, table))

    def fill() -> None:
        for name, text in past.get(st.session_state[key("past")], {}).items():
            empty = None if name in model.categories_ else ""
            st.session_state[key(f"case-{name}")] = text or empty

    if past:
        label = "Start from a past case"
        st.selectbox(label, past, None, key=key("past"), on_change=fill, placeholder="Choose one")


def _field(model: TableModel, name: str, ranges: dict[str, tuple[str, str]]) -> str | None:
    """Numbers are taken as text, to be read as a file's are: browsers drop a decimal comma."""
    common: dict[str, Any] = {"key": key(f"case-{name}"), "label_visibility": "collapsed"}
    with st.container(gap=None):
        say(name, style="label")
        if categories := model.categories_.get(name):
            return st.selectbox(inert(name), categories, None, placeholder="Choose", **common)
        span = " to ".join(ranges.get(name, ()))
        return st.text_input(inert(name), placeholder=span, **common).strip() or None


def _show(answer: one_case.Answer) -> None:
    say(*answer.sentences, style="verdict even")
    say(*answer.doubts, style="caution")
    if len(answer.probabilities):
        bars(answer.probabilities)
    if answer.reasons:
        st.html(picture(plots.reasons_plot(answer.reasons), "Reasons"))
    st.subheader("The most similar past cases", anchor=False)
    if answer.similar is None:
        say("This model keeps no past cases to compare with.", style="aside")
    else:
        grid(answer.similar, "figures similar")
