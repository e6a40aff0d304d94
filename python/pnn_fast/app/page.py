"""The page from top to bottom. Streamlit runs it again at each of the visitor's changes."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pnn_fast import workflow
from pnn_fast.app import build, data, decisions, design, example, predict, results, saved, session
from pnn_fast.app.display import download, mistakes_shown, progress_bar, say, tiles
from pnn_fast.app.outcome import MODEL_FILE, outcome_of
from pnn_fast.app.session import Request, Run, Tables
from pnn_fast.workflow import Upload

_TABS = ("Data", "Results", "Predict", "Design", "Decisions", "Build")
_STEPS = (
    ("Step 1", "Give a table", "A row for each past case, with its measurements and its outcomes."),
    ("Step 2", "Compare", "One click finds the best model, and says how far to trust it."),
    ("Step 3", "Predict", "Score new cases, each with how sure the model is, and why."),
    ("Step 4", "Design", "State a specification, and get recipes that are likely to meet it."),
)


def page() -> None:
    st.set_page_config("pnn-fast", "🔬")
    st.html(Path(__file__).with_name("style.css"))
    with st.container(horizontal=True, vertical_alignment="center", key="header"):
        say("pnn-fast", style="brand")
        upload = _main_file()
        downloads = st.container(horizontal=True, width="content")
    session.follow(upload)
    with st.container(key=session.key("work")):
        if upload is None:
            _welcome()
        elif upload.name.lower().endswith(".pnn"):
            with mistakes_shown():
                saved.show(upload)
        else:
            _workbench(upload, downloads)


def _main_file() -> Upload | None:
    file = st.file_uploader(
        "Drop a table of past cases here, or a saved model",
        on_change=lambda: st.session_state.update(example=False),
        label_visibility="collapsed",
    )
    return example.files()[0] if st.session_state.get("example") else session.upload_of(file)


def _welcome() -> None:
    st.title("Learn from past cases what to expect, and what to try next", anchor=False)
    say("Drop a table of past cases (CSV, Excel or Parquet) in the box above, or a saved model.")
    st.button("Try an example", on_click=lambda: st.session_state.update(example=True))
    tiles(_STEPS)
    say("Your files stay on the computer that runs this app.", style="aside")


def _workbench(upload: Upload, downloads: DeltaGenerator) -> None:
    # Tabs with a new key start afresh, which is how a finished run turns to its results.
    n_runs = st.session_state.n_runs
    first = "Results" if n_runs and st.session_state.run else "Data"
    tabs = dict(zip(_TABS, st.tabs(_TABS, default=first, key=f"tabs-{n_runs}"), strict=True))

    tables = request = None
    with tabs["Data"]:
        card = st.container(border=True, key="card")
        with mistakes_shown(card):
            tables = data.show(upload)
            with card:
                request = data.offer_comparison(tables.table)
    with tabs["Build"], mistakes_shown():
        if tables:
            request = build.show(tables.table) or request
        else:
            say("First give a table that can be read.", style="aside")
    if run := session.run_on(tables):
        with mistakes_shown(tabs["Results"]):
            _show_run(run, tabs, downloads)
        return
    for name in _TABS[1:-1]:
        with tabs[name]:
            say("There is no model yet. Click “Compare all” under Data.", style="aside")
    if tables and request:
        _train(tables, request)


def _train(tables: Tables, request: Request) -> None:
    """This comes last, so that no earlier result is left on the page meanwhile."""
    with request.place, mistakes_shown():
        with progress_bar(stoppable=True) as progress:
            model, comparison = workflow.train(
                tables.table, request.plan, test=tables.test, progress=progress
            )
        st.session_state.run = Run(tables, comparison, {model.schemes_: model})
        st.session_state.n_runs += 1
        st.rerun()


def _show_run(run: Run, tabs: Mapping[str, DeltaGenerator], downloads: DeltaGenerator) -> None:
    with tabs["Decisions"]:
        plan = decisions.choose(run.comparison)
    with tabs["Results"]:
        top = st.container()
        outcome = outcome_of(run, *results.choose(run, plan))
        with top:
            results.show_overview(outcome)
        results.show_details(outcome)
    with downloads:
        download("Download the report", "report.html", outcome.report)
        download("Download the model", MODEL_FILE, lambda: outcome.model_file)
    with tabs["Decisions"]:
        decisions.show(outcome)
    with tabs["Predict"]:
        predict.show(outcome.model, run.tables.table)
    with tabs["Design"]:
        design.show(outcome.model, run.tables.table)
