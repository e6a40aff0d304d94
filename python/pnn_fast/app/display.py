"""Sentences, tables, plots and downloads in which users' text stays text.

Streamlit reads most of its strings as Markdown, and no escape stops all of its rewriting. So
whatever came from a file goes through here as escaped HTML, or into a drop-down's options.
"""

import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import pandas as pd
import streamlit as st
from matplotlib.figure import Figure
from streamlit.delta_generator import DeltaGenerator

from pnn_fast.functions.progress import Progress
from pnn_fast.workflow import errors
from pnn_fast.workflow.reporting import reports
from pnn_fast.workflow.reporting.options import for_app

_PARTS: Any = reports.templates().get_template("parts.html").module


def say(*sentences: str, style: str = "") -> None:
    """A paragraph for each sentence. The styles are in style.css."""
    if shown := list(sentences if style == "command" else map(for_app, sentences)):
        paragraphs = "".join(f"<p>{escape(sentence)}</p>" for sentence in shown)
        st.html(f'<div class="said {style}">{paragraphs}</div>')


def bullets(sentences: Sequence[str], style: str = "") -> None:
    if sentences:
        st.html(_PARTS.bullets(list(map(for_app, sentences)), f"said {style}"))


def grid(frame: pd.DataFrame, style: str = "figures") -> None:
    """A table whose first column names the rows."""
    st.html(_PARTS.grid(frame, style))


def tiles(contents: Iterable[Sequence[str]]) -> None:
    """A row of boxes. Each has a title, a large line and any number of small ones."""
    boxes = ("".join(f"<p>{escape(line)}</p>" for line in lines) for lines in contents)
    st.html(f'<div class="tiles">{"".join(f"<div>{box}</div>" for box in boxes)}</div>')


def cells(texts: Sequence[str], style: str) -> None:
    """One row of a table whose last cell is a control."""
    spans = "".join(f"<span>{escape(text)}</span>" for text in texts)
    st.html(f'<div class="cells {style}">{spans}</div>')


def bars(shares: pd.Series) -> None:
    """A bar for each share from 0 to 1, named by its index."""
    rows = (
        f'<span>{escape(name)}</span><progress value="{share:f}"></progress><b>{share:.1%}</b>'
        for name, share in shares.items()
    )
    st.html(f'<div class="bars">{"".join(rows)}</div>')


def picture(figure: Figure, title: str, more: str = "") -> str:
    """A plot as HTML, which can be kept and shown again at no cost."""
    return _PARTS.picture(figure, title, more)


def inert(text: str) -> str:
    """Only the words of some text, for a hidden label that a screen reader speaks."""
    return re.sub(r"[\W_]+", " ", text).strip() or "value"


def download(label: str, name: str, make: Callable[[], bytes]) -> None:
    """A button whose file is made when it is clicked."""
    # Streamlit keeps all visitors' downloads in one store, under a hash of the name, the type and
    # only a sample of the bytes. Without a nonce, two large files that are much alike would be one.
    mime = f"application/octet-stream; nonce={secrets.token_hex(16)}"
    icon = ":material/download:"
    st.download_button(label, make, name, mime, name, on_click="ignore", icon=icon)


@contextmanager
def mistakes_shown(place: DeltaGenerator | None = None) -> Iterator[None]:
    """End the block on a user's mistake, with the command line's message."""
    try:
        yield
    except errors.MISTAKES as error:
        with place or st.container():
            say(*errors.cause(error).splitlines()[:2], style="error")


@contextmanager
def progress_bar(*, stoppable: bool = False) -> Iterator[Progress]:
    """Yield a callback that takes what is starting, and the fraction done."""
    place = st.empty()
    row = place.container(horizontal=True, vertical_alignment="bottom")
    bar = row.progress(0.0, "Starting")
    if stoppable:
        row.button("Stop")  # Any click starts the page again, which ends the work.

    def advance(step: str, done: float) -> None:
        bar.progress(min(done, 1.0), step)

    try:
        yield advance
    finally:
        place.empty()
