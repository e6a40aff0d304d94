"""How many threads a call may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral

import sklearn  # noqa: F401  (loads the OpenMP runtime that threadpoolctl limits)
from joblib import cpu_count
from threadpoolctl import LibController, ThreadpoolController

_share: ContextVar[int | None] = ContextVar("share of the cores", default=None)


def thread_count(n_threads: int | None) -> int:
    """Resolve an `n_threads` argument; more threads than usable cores are never started."""
    cores = _cores(os.getpid())
    if n_threads is None:
        return min(_share.get() or cores, cores, *_limits())
    if not isinstance(n_threads, Integral) or n_threads < 1:
        raise ValueError(f"n_threads must be a positive integer or None, got {n_threads!r}.")
    return min(cores, int(n_threads))


@contextmanager
def thread_share(count: int) -> Iterator[None]:
    """Make `count` the default in this thread alone, while others use the remaining cores.

    OpenMP's limit is obeyed but never set: on Windows it belongs to the whole process.
    """
    token = _share.set(count)
    try:
        yield
    finally:
        _share.reset(token)


def _limits() -> list[int]:
    # The variable is read afresh because joblib and Dask may set it after OpenMP has loaded.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    requested = int(outermost) if outermost.isdecimal() else 0
    return [requested or _cores(os.getpid()), *(runtime.num_threads for runtime in _openmp())]


@cache
def _cores(process: int) -> int:
    """Cores within affinity and container quotas; per process, as a child may be pinned."""
    return cpu_count()


@cache
def _openmp() -> list[LibController]:
    return ThreadpoolController().select(user_api="openmp").lib_controllers
