"""What one visitor has loaded and trained. Nothing is cached outside that visitor's session."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pnn_fast.workflow import Comparison, Plan, ReadOptions, Table, TableModel, Upload

T = TypeVar("T")


@dataclass(frozen=True)
class Tables:
    """The table to learn from and any to test on, with the files that they were read from."""

    table: Table
    test: Table | None
    options: ReadOptions
    files: tuple[Upload, ...]


@dataclass(frozen=True, eq=False)
class Run:
    """One click's training. `models` holds what has been fitted to all rows, by its schemes."""

    tables: Tables
    comparison: Comparison
    models: dict[tuple[str, ...], TableModel] = field(repr=False)


@dataclass(frozen=True)
class Request:
    """What a button asks to have trained, and where to show the progress."""

    plan: Plan
    place: DeltaGenerator


def request(label: str, plan: Plan) -> Request | None:
    """A button that drops the last run, and asks for another."""
    clicked = st.button(label, type="primary", on_click=lambda: st.session_state.update(run=None))
    place = st.container()
    return Request(plan, place) if clicked else None


def remembered(slot: str, inputs: object, make: Callable[[], T]) -> T:
    """What `make` returned, for as long as `inputs` stay equal. A slot holds one value."""
    slots: dict[str, Any] = st.session_state.setdefault("slots", {})
    if slot not in slots or slots[slot][0] != inputs:
        slots.pop(slot, None)
        slots[slot] = inputs, make()
    return slots[slot][1]


def follow(upload: Upload | None) -> None:
    """When the main file changes, forget all that came of the last one."""
    state = st.session_state
    if state.get("upload") != upload:
        n_uploads = state.get("n_uploads", 0) + 1
        state.update(upload=upload, n_uploads=n_uploads, slots={}, run=None, n_runs=0)


def key(name: str) -> str:
    """A widget's key, which changes with the main file so that the widget starts afresh."""
    return f"{name}-{st.session_state.get('n_uploads')}"


def run_on(tables: Tables | None) -> Run | None:
    """The last run, unless the data have changed since."""
    run = st.session_state.get("run")
    if run and run.tables != tables:
        run = st.session_state.run = None
    return run


def upload_of(file: UploadedFile | None) -> Upload | None:
    return None if file is None else Upload(file.name, file.getvalue())
