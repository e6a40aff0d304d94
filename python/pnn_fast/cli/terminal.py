"""Results on standard output; progress, warnings and errors on standard error.

Everything is printed as plain text: a table's contents can neither be markup nor move the cursor.
"""

import errno
import io
import json
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.control import Control
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.segment import ControlType
from rich.table import Table

from pnn_fast.functions.progress import Progress
from pnn_fast.workflow.errors import MISTAKES, cause

if TYPE_CHECKING:
    import pandas as pd

STOPPED = 130
"""The exit status after Ctrl-C."""

_LOG_SECONDS = 3.0
"""How often progress is written where there is no terminal to draw a bar on."""

_REPEAT_AFTER = 5


def run(command: Callable[[], None]) -> int:
    """Run a command and give its exit status, with a user's mistake as a short message."""
    # As an exception, a request to terminate clears away half-written files.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _short_warnings():
            command()
            with _closed_pipe_named():
                sys.stdout.flush()
    except KeyboardInterrupt:
        say_stopped()
        return STOPPED
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except MISTAKES as error:
        for line in f"Error: {cause(error)}".splitlines()[:2]:
            say(line, error=True)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def say_stopped() -> None:
    """Say so in place of any progress bar, which has hidden the cursor."""
    if (console := _console(error=True)).is_terminal:
        console.control(Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2)))
        console.show_cursor()
    say("Stopped.", error=True)


def pipe_in_utf8() -> None:
    """Windows gives a pipe or a file the local code page, which cannot spell most names."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


@contextmanager
def _closed_pipe_named() -> Iterator[None]:
    """Windows reports a write to a closed pipe as an invalid argument."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise


@_closed_pipe_named()
def say(*lines: str, error: bool = False, style: str | None = None) -> None:
    console = _console(error=error)
    for line in lines:
        console.print(_plain(line, console), style=style, soft_wrap=True)


@_closed_pipe_named()
def show(frame: "pd.DataFrame", *, figures: bool = True) -> None:
    """A table between blank lines. With `figures`, all columns but the first align right."""
    console, table = _console(), Table(box=None, pad_edge=False)
    for index, column in enumerate(frame.columns):
        right = figures and index > 0
        heading = column.replace(" ", "\n") if right else column
        table.add_column(heading, justify="right" if right else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(_plain(str(cell), console) for cell in row))
    with console.capture() as drawn:
        console.print("", table, "")
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


@_closed_pipe_named()
def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2))


@contextmanager
def progress() -> Iterator[Progress]:
    """Yield a callback that takes what is starting, and the fraction done."""
    console = _console(error=True)
    if console.is_terminal:
        columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
        with Bar(*columns, console=console, transient=True) as bar:
            task = bar.add_task("Reading", total=1.0)
            yield lambda step, done: bar.update(task, description=step, completed=done)
        return
    latest, finished = "  0% Reading", threading.Event()

    def note(step: str, done: float) -> None:
        nonlocal latest
        latest = f"{done:4.0%} {step}"

    def log() -> None:
        """On a clock of its own, so that one long step is not a long silence."""
        said, waited = "", 0
        while not finished.wait(_LOG_SECONDS):
            waited += 1
            if (line := latest) != said or waited >= _REPEAT_AFTER:
                say(said := line, error=True)
                waited = 0

    (logger := threading.Thread(target=log, daemon=True)).start()
    try:
        yield note
    finally:
        finished.set()
        logger.join()


def _console(*, error: bool = False) -> Console:
    console = Console(stderr=error, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000
    return console


def _plain(text: str, console: Console) -> str:
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return shown.encode(console.encoding, "backslashreplace").decode(console.encoding)


@contextmanager
def _short_warnings() -> Iterator[None]:
    """Show each warning once, as one line with no source code."""
    seen: set[str] = set()

    def once(message: Warning | str, *_: Any, **__: Any) -> None:
        if (line := str(message).strip().partition("\n")[0]) not in seen:
            seen.add(line)
            say(f"Warning: {line}", error=True)

    with warnings.catch_warnings():
        warnings.showwarning = once
        # In a report, the browser's fonts draw the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield
