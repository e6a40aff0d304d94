"""The page from top to bottom. Streamlit runs it again at each of the visitor's changes."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pnn_fast import workflow
from pnn_fast.app import build, data, decisions, example, predict, results, session, summary
from pnn_fast.app.display import mistakes_shown, progress_bar, say, tiles
from pnn_fast.app.outcome import outcome_of
from pnn_fast.app.session import Cases, Request, Run
from pnn_fast.workflow import Upload

_TABS = ("Data", "Build", "Results", "Decisions", "Predict")
_STEPS = (
    ("Step 1", "Give a table", "A row for each past case, with its measurements and its outcome."),
    ("Step 2", "Compare", "One click finds the best model, and says how far to trust it."),
    ("Step 3", "Predict", "Score a file of new cases, or type one in and see the cases like it."),
)


def page() -> None:
    st.set_page_config("pnn-fast", "🔬")
    st.html(Path(__file__).with_name("style.css"))
    say("pnn-fast", style="brand")
    st.title("Grade new samples from past cases", anchor=False)
    upload = _main_file()
    session.follow(upload)
    with st.container(key=session.key("work")):
        if upload is None:
            _welcome()
        elif upload.name.lower().endswith(".pnn"):
            with mistakes_shown():
                predict.show_saved(upload)
        else:
            _workbench(upload)


def _main_file() -> Upload | None:
    file = st.file_uploader(
        "Drop a table of past cases here (CSV, Excel or Parquet), or a saved model (.pnn)",
        on_change=lambda: st.session_state.update(example=False),
    )
    return example.files()[0] if st.session_state.get("example") else session.upload_of(file)


def _welcome() -> None:
    st.button("Try an example", on_click=lambda: st.session_state.update(example=True))
    tiles(_STEPS)
    say("Your files stay on the computer that runs this app.", style="aside")


def _workbench(upload: Upload) -> None:
    card = st.container(border=True, key="card")
    # Tabs with a new key start afresh, which is how a finished run turns to its results.
    n_runs = st.session_state.n_runs
    first = "Results" if n_runs else "Data"
    tabs = dict(zip(_TABS, st.tabs(_TABS, default=first, key=f"tabs-{n_runs}"), strict=True))

    cases = request = None
    with tabs["Data"], mistakes_shown(card):
        cases = data.show(upload)
    with tabs["Build"], mistakes_shown():
        if cases:
            request = build.show(cases.table)
        else:
            say("First give a table that can be read.", style="aside")
    if run := session.run_on(cases):
        with mistakes_shown(card):
            _show_run(run, card, tabs)
        return
    for name in _TABS[2:]:
        with tabs[name]:
            say("First click “Compare all”, or train a model under Build.", style="aside")
    if cases:
        with card:
            request = summary.show_start(cases.table) or request
        if request:
            _train(cases, request)


def _train(cases: Cases, request: Request) -> None:
    """This comes last, so that no earlier result is left on the page meanwhile."""
    with request.place, mistakes_shown():
        with progress_bar(stoppable=True) as progress:
            model, comparison = workflow.train(
                cases.table, request.plan, test=cases.test, progress=progress
            )
        st.session_state.run = Run(cases, comparison, {model.scheme: model})
        st.session_state.n_runs += 1
        st.rerun()


def _show_run(run: Run, card: DeltaGenerator, tabs: Mapping[str, DeltaGenerator]) -> None:
    with tabs["Decisions"]:
        plan = decisions.choose(run.comparison)
    with tabs["Results"]:
        outcome = outcome_of(run, *results.choose(run, plan))
        results.show(outcome)
    with card:
        summary.show_outcome(outcome)
    with tabs["Decisions"]:
        decisions.show(outcome)
    with tabs["Predict"]:
        predict.show(outcome.model)
