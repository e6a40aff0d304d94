"""One case typed into a form: its prediction, how unusual it is, and the nearest past cases."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pnn_fast.app.display import bars, grid, inert, mistakes_shown, say
from pnn_fast.app.session import key
from pnn_fast.wording import listed, quoted
from pnn_fast.workflow import TableModel, UserError
from pnn_fast.workflow.reading.numbers import with_decimal_point
from pnn_fast.workflow.scoring.monitor import UNUSUAL

_MAX_FIELDS = 200
_MAX_CLASSES = 5


@st.fragment
def show(model: TableModel) -> None:
    if model.n_features_in_ > _MAX_FIELDS:
        say(f"With over {_MAX_FIELDS} inputs, put the case in a file.", style="aside")
        return
    say("Leave empty what was not measured. In grey is the range of past cases.", style="aside")
    with st.container(key="fields-case"):
        typed = {name: _field(model, index) for index, name in enumerate(model.feature_names_in_)}
    if st.button("Score this case", type="primary"):
        with mistakes_shown():
            if not any(typed.values()):
                raise UserError("Fill in at least one value.")
            for name, text in typed.items():
                if text and name not in model.categories_:
                    typed[name] = with_decimal_point(text)
            _show_answer(model, pd.DataFrame([typed], dtype="str"))


def _field(model: TableModel, index: int) -> str | None:
    """Numbers are taken as text, to be read as a file's are: browsers drop a decimal comma."""
    name, profile = model.feature_names_in_[index], model.profile_
    common: dict[str, Any] = {"key": key(f"case-{name}"), "label_visibility": "collapsed"}
    with st.container(gap="xxsmall"):
        say(name, style="label")
        if categories := model.categories_.get(name):
            return st.selectbox(inert(name), categories, None, placeholder="Choose one", **common)
        span = None
        if profile is not None and np.isfinite(profile.low[index]):
            span = f"{profile.low[index]:g} to {profile.high[index]:g}"
        return st.text_input(inert(name), placeholder=span, **common).strip() or None


def _show_answer(model: TableModel, case: pd.DataFrame) -> None:
    scores = model.assess(case, flag=True)
    answer = scores.frame.iloc[0].dropna()
    if "error" in answer:
        raise UserError(f"In {answer['error']}.")
    prediction = answer["prediction"] if hasattr(model, "classes_") else f"{answer['prediction']:g}"
    decision = f" Decision: {answer['decision']}." if "decision" in answer else ""
    empty = [name for name in case if case[name].isna().all()]
    doubts = []
    if answer.get("unusual", 0) >= UNUSUAL:
        doubts.append("Unusual: this case is unlike the past ones, so take care.")
    if empty:
        doubts.append(f"Less sure than the test figures suggest, without {listed(empty)}.")
    sentence = f"Predicted {model.target_}: {prediction}.{decision}"
    say(sentence, *doubts, style="doubt" if doubts else "verdict")
    # The empty fields have been named, and need no warning each.
    warnings = (text for text in scores.warnings if not any(quoted(n) in text for n in empty))
    say(*warnings, style="caution")
    shares = {str(label): answer[f"p_{label}"] for label in getattr(model, "classes_", [])}
    bars(pd.Series(shares, dtype=float).nlargest(_MAX_CLASSES))
    _show_similar(model, case)


def _show_similar(model: TableModel, case: pd.DataFrame) -> None:
    st.subheader("The most similar past cases", anchor=False)
    table = run.cases.table if (run := st.session_state.run) else None
    if (similar := model.similar(case, among=table)) is None:
        say(f"The scheme {model.scheme} keeps no past cases to compare with.", style="aside")
        return
    names = [f"Case {position + 1}" for position in similar.index]
    if table:  # A model file holds neither the rows' numbers nor their IDs.
        similar = table.ids.iloc[similar.index].join(similar)
        names = [f"Row {row}" for row in table.rows[similar.index]]
    columns = [model.target_, *similar.columns.drop(model.target_)]
    both = pd.concat([case, similar]).reindex(columns=columns).map(_cell)
    grid(both.set_axis(["This case", *names]).T.reset_index(names=""), "figures similar")


def _cell(value: object) -> str:
    return "" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)
