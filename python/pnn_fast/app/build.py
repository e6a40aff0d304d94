"""The Build tab: the paper's menus for one model, or any choice of schemes to compare."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from pnn_fast.app.display import grid, say
from pnn_fast.app.outcome import Outcome
from pnn_fast.app.session import Request, key, request
from pnn_fast.schemes import HYBRID_MENUS, SCHEMES, make_scheme, scheme_parameters
from pnn_fast.wording import quoted
from pnn_fast.workflow import Plan, Table

MENUS = {
    "priors": (
        "PNN type",
        "Basic treats all classes as equally likely. Modified follows their shares of the rows.",
    ),
    "classifier": ("Classifier", "What makes the final prediction."),
    "inputs": ("Data type", "What the classifier learns from."),
    "degree": ("Expansion", "Adds the products of the columns, for curved boundaries."),
}
_POSITIVE: dict[str, Any] = {"min_value": 1e-6, "step": 0.01, "format": "%g"}
_HYPERPARAMETERS = {
    "sigma": ("Sigma", "How far a past case's vote reaches in the PNN.", _POSITIVE),
    "C": ("C", "Higher fits the training rows more closely.", _POSITIVE),
    "gamma": ("Gamma", "Higher makes the RBF kernel narrower.", _POSITIVE),
    "n_estimators": ("Trees", "The size of the forest.", {"min_value": 1, "max_value": 2000}),
    "max_depth": ("Depth", "The most splits on a path through a tree.", {"min_value": 1}),
}


def show(table: Table) -> Request | None:
    own = st.container()
    several = st.expander("Compare your own choice of schemes", expanded=not table.classes)
    with st.expander("How to test"), st.container(key="fields-testing"):
        plan = Plan(
            folds=st.number_input("Folds of the cross-validation", 2, 100, 5, key=key("folds")),
            seed=st.number_input("Seed for dealing the rows", 0, 2**32 - 1, key=key("seed")),
        )
    with own:
        one = _hybrid(plan) if table.classes else None
    with several:
        return _comparison(table, plan) or one


def _hybrid(plan: Plan) -> Request | None:
    say("Make one model step by step. The defaults are the PNN, Ito and SVM hybrid.", style="aside")
    with st.container(key="fields-menus"):
        choices = _menus()
    published = st.toggle(
        "As published",
        key=key("published"),
        help="The papers' fixed sigma and C, and one 80/20 split. Only for comparing with them.",
    )
    with st.container(key="fields-hyperparameters"):
        params = choices | _hyperparameters(choices, published)
    return request("Train", replace(plan, schemes=("hybrid",), params=params, published=published))


def _menus() -> dict[str, Any]:
    choices: dict[str, Any] = {}
    for menu, (label, explanation) in MENUS.items():
        labels = HYBRID_MENUS[menu]
        moot = choices.get("classifier") == "pnn"
        choice = st.selectbox(
            label, list(labels), 0, labels.__getitem__, key(menu), explanation, disabled=moot
        )
        if not moot:
            choices[menu] = choice
    return choices


def _hyperparameters(choices: dict[str, Any], published: bool) -> dict[str, Any]:
    """A field for each that the chosen steps have. One that is left empty keeps its default."""
    defaults = scheme_parameters(make_scheme("hybrid", published=published, **choices))
    if choices["classifier"] != "svm-rbf":
        defaults.pop("gamma", None)
    given = {
        name: st.number_input(
            label,
            value=None,
            key=key(name),
            help=explanation,
            placeholder=_spelled(defaults[name]),
            **limits,
        )
        for name, (label, explanation, limits) in _HYPERPARAMETERS.items()
        if name in defaults
    }
    return {name: value for name, value in given.items() if value is not None}


def _spelled(default: object) -> str:
    return (
        "Automatic" if isinstance(default, str) else "No limit" if default is None else str(default)
    )


def _comparison(table: Table, plan: Plan) -> Request | None:
    known = Plan(schemes=("all",)).scheme_names(table)
    chosen = st.multiselect(
        "Schemes", known, plan.scheme_names(table), key=key(f"schemes-{table.task}"), wrap=True
    )
    if not chosen:
        say("Choose one or more.", style="aside")
        return None
    asked = request("Compare these", replace(plan, schemes=tuple(chosen)))
    grid(scheme_table(known), "words")
    return asked


def description(outcome: Outcome) -> str:
    """What the model is; with the menus' choices, which may have been changed since."""
    settings = "; ".join(
        f"{MENUS[name][0]}: {HYBRID_MENUS[name][value]}" if name in MENUS else f"{name}: {value:g}"
        for name, value in outcome.comparison.plan.params.items()
    )
    names = dict.fromkeys(outcome.model.schemes_)
    each = (f"{quoted(name)} ({settings or SCHEMES[name].description})" for name in names)
    return f"The model is {' and '.join(each)}."


def scheme_table(names: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame({"Scheme": name, "What it is": SCHEMES[name].description} for name in names)
