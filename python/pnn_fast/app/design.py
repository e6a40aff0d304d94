"""The Design tab: a specification and limits on the inputs, and recipes that should meet them."""

from functools import partial
from typing import Any

import streamlit as st

from pnn_fast import workflow
from pnn_fast.app.display import download, grid, inert, mistakes_shown, progress_bar, say
from pnn_fast.app.session import key, remembered, upload_of
from pnn_fast.workflow import Constraints, Suggestions, Table, TableModel
from pnn_fast.workflow.design.suggestions import MAX_RECIPES
from pnn_fast.workflow.reporting import exports, model_card, recipes


@st.fragment
def show(model: TableModel, table: Table | None) -> None:
    form, result = st.columns([1, 3], gap="large")
    with form:
        say("What do you need?", style="lead")
        asked = _class_wanted(model) if hasattr(model, "classes_") else _numbers_wanted(model)
        clicked = st.button("Suggest recipes", type="primary")
        with st.expander("What may vary"):
            asked["constraints"] = _constraints(model)
        with st.expander("More"):
            asked["count"] = st.number_input(
                "How many recipes", 1, MAX_RECIPES, 5, key=key("count")
            )
            file = st.file_uploader("Choose from a list of recipes", key=key("candidates"))
            asked["candidates"] = upload_of(file)

    def search() -> Suggestions:
        with progress_bar() as progress:
            return workflow.suggest(model, **asked, among=table, progress=progress)

    with result, mistakes_shown():
        if clicked:
            st.session_state[key("asked")] = asked
        if st.session_state.get(key("asked")) == asked:
            _show_recipes(remembered("recipes", (model, asked), search), table)
        else:
            say(
                "Set the limits that a new recipe must meet, and click “Suggest recipes”. Each "
                "input stays within the range of the past cases, unless you say otherwise.",
                style="aside",
            )


def _class_wanted(model: TableModel) -> dict[str, Any]:
    labels = [str(label) for label in model.classes_]
    label = st.selectbox("The class you want", labels, key=key("wanted"))
    return {"want": [f"{model.target_}={label}"]}


def _numbers_wanted(model: TableModel) -> dict[str, Any]:
    wants = []
    for name in model.targets_:
        ends = _pair(name, ("at least", "at most"), ("at least", "at most"))
        wants += [name + sign + end for sign, end in zip((">=", "<="), ends, strict=True) if end]
    aims = {
        f"The {word} {name}": {option: name}
        for name in model.targets_
        for word, option in (("highest", "maximise"), ("lowest", "minimise"))
    }
    aim = st.selectbox("Also try for", aims, None, key=key("aim"), placeholder="Nothing more")
    return {"want": wants, **aims.get(aim or "", {})}


def _constraints(model: TableModel) -> Constraints:
    names, usual = list(model.feature_names_in_), model_card.training_ranges(model)
    ranges, fixed = {}, {}
    explanation = "To hold a number fixed, give the same value twice."
    for name in st.multiselect("Inputs to limit", names, key=key("limited"), help=explanation):
        if categories := model.categories_.get(name):
            say(name, style="label")
            fixed[name] = st.selectbox(
                inert(name), categories, key=key(f"fix-{name}"), label_visibility="collapsed"
            )
        else:
            ranges[name] = _pair(name, ("from", "to"), usual.get(name, ("from", "to")))
    parts = st.multiselect("Inputs that must add up", usual, key=key("parts"))
    total = st.text_input("Their total", "100", key=key("total"), disabled=not parts)
    return Constraints(ranges, fixed, [(parts, total)] if parts else [])


def _pair(name: str, ends: tuple[str, str], hints: tuple[str, str]) -> tuple[Any, Any]:
    """Two boxes side by side under a name. Each gives its text, or None."""
    with st.container(gap=None):
        say(name, style="label")
        low, high = (
            place.text_input(
                f"{inert(name)} {end}",
                key=key(f"{end}-{name}"),
                placeholder=hint,
                label_visibility="collapsed",
            ).strip()
            for place, end, hint in zip(st.columns(2, gap="xsmall"), ends, hints, strict=True)
        )
    return low or None, high or None


def _show_recipes(found: Suggestions, table: Table | None) -> None:
    say(*found.cautions, style="caution")
    grid(recipes.outlook(found, table), "figures outlook")
    grid(recipes.inputs(found), "figures recipes")
    say(" ".join([recipes.LEGEND, *found.notes]), style="aside")
    with st.container(horizontal=True):
        for kind, name in (("CSV", "recipes.csv"), ("Excel", "recipes.xlsx")):
            download(f"Recipes ({kind})", name, partial(exports.table_file, found.frame, name))
    if (nearest := recipes.nearest_inputs(found)) is not None:
        with st.expander("The nearest real cases in full"):
            grid(nearest, "figures recipes")
