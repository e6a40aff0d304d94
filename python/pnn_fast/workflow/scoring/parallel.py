"""Running a job on each part of the input, side by side, with the results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, islice
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

from pnn_fast.estimators.blas import blas_threads
from pnn_fast.functions.threads import thread_count

Job = Callable[[Any], Any]
Results = Generator[Any, None, None]


class Runner(Protocol):
    """Where jobs run: threads here, or a cluster."""

    max_cells: int
    """The most cells of output that one call of a job should hold."""

    def map(self, job: Job, parts: Iterable[Any]) -> Results:
        """`job(part)` for each part, in order, taking parts only a little ahead of the results."""


class Threads:
    """A part on each core. If the parts are too few for that, they share the cores."""

    max_cells = 1_500_000

    def map(self, job: Job, parts: Iterable[Any]) -> Results:
        cores, parts = thread_count(None), iter(parts)
        first = list(islice(parts, cores))
        share = cores // max(len(first), 1)
        with blas_threads(share), ThreadPoolExecutor(cores) as pool:
            run = partial(run_limited, share, job)
            yield from in_order(partial(pool.submit, run), chain(first, parts), 2 * cores + 1)


def in_order(submit: Callable[[Any], Any], parts: Iterable[Any], ahead: int) -> Results:
    """The results of the futures that `submit` makes. At most `ahead` wait, to bound memory."""
    waiting: deque[Any] = deque()
    try:
        for part in parts:
            waiting.append(submit(part))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def run_limited(threads: int, job: Job, part: Any) -> Any:
    """`job(part)`, with the engine and scikit-learn held to this many threads."""
    with _openmp().limit(limits=threads):
        return job(part)


@cache
def _openmp() -> ThreadpoolController:
    """The engine obeys OpenMP's limit, which holds for the calling thread alone."""
    return ThreadpoolController().select(user_api="openmp")
