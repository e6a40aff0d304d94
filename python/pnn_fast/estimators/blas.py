"""Limiting BLAS, whose idle threads spin for a while and take cores from the engine's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Give BLAS this many threads. It also serves as a decorator.

    The limit is the whole process's, so limits are undone last first, whichever thread leaves.
    Otherwise one thread could restore another's limit, for good.
    """
    libraries, lock, limits = _state(os.getpid())
    with lock:
        limits.append(libraries.limit(limits=count))
    try:
        yield
    finally:
        with lock:
            limits.pop().restore_original_limits()


@cache
def _state(process: int) -> tuple[ThreadpoolController, Any, list[Any]]:
    """Per process, as a forked child could inherit the lock held."""
    return ThreadpoolController().select(user_api="blas"), Lock(), []
