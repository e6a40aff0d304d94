"""Limiting BLAS, whose idle threads spin for a while and take cores from the engine's."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import RLock

from threadpoolctl import ThreadpoolController


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Give BLAS at most this many threads. It also serves as a decorator.

    The limit is the whole process's, so one thread at a time sets it, and the others go without.
    Otherwise one thread could restore another's limit, for good.
    """
    libraries, lock = _state(os.getpid())
    with ExitStack() as stack:
        if (busy := _above(libraries, count)) and lock.acquire(blocking=False):
            stack.callback(lock.release)
            with ExitStack() as limit:
                # Only as a context does threadpoolctl hand control back to other threads.
                limit.enter_context(libraries.select(filepath=busy).limit(limits=count))
                # It ignores this thread while another has a limit of its own in force.
                if _above(libraries, count) != busy:
                    stack.push(limit.pop_all())
        yield


def _above(libraries: ThreadpoolController, count: int) -> list[str]:
    return [each.filepath for each in libraries.lib_controllers if (each.num_threads or 0) > count]


@cache
def _state(process: int) -> "tuple[ThreadpoolController, RLock]":
    """Per process, as a forked child could inherit the lock held."""
    return ThreadpoolController().select(user_api="blas"), RLock()
