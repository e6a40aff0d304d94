"""Threads that give up soon after Ctrl-C, which Python delivers to the main thread alone."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Result = TypeVar("Result")

_stop: ContextVar[Event | None] = ContextVar("the caller has left", default=None)


def in_parallel(job: Callable[[int], Result], n_jobs: int, workers: int) -> list[Result]:
    """Each job's result. After Ctrl-C or an error, the others end at their next `checkpoint`."""
    if workers == 1:
        return list(map(job, range(n_jobs)))
    stop = Event()
    with ThreadPoolExecutor(workers, initializer=_stop.set, initargs=(stop,)) as pool:
        try:
            return list(pool.map(job, range(n_jobs)))
        finally:
            stop.set()


def checkpoint() -> None:
    """Call this between steps that each take well under a second."""
    if (stop := _stop.get()) and stop.is_set():
        raise CancelledError
