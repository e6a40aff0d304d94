"""Telling a caller how far long work has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, float], None]
"""Told what is starting, and the fraction of the work that is done."""


def silent(step: str, done: float) -> None:
    """Show no progress."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a part of the work, which runs from `start` to `end` of the whole."""
    return lambda step, done: progress(step, start + done * (end - start))


_LISTENER: ContextVar[Progress] = ContextVar("listener", default=silent)


def listener() -> Progress:
    """Whom a long `fit` tells. scikit-learn's signature has no place for it."""
    return _LISTENER.get()


@contextmanager
def listening(progress: Progress) -> Iterator[None]:
    """Have the fits that this thread runs tell `progress`."""
    token = _LISTENER.set(progress)
    try:
        yield
    finally:
        _LISTENER.reset(token)
