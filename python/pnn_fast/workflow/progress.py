"""Telling a caller how far long work has come."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told what is starting, and the fraction of the work that is done."""


def silent(step: str, done: float) -> None:
    """Show no progress."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a part of the work, which runs from `start` to `end` of the whole."""
    return lambda step, done: progress(step, start + done * (end - start))
