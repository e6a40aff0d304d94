"""Running a job on each part of the input, side by side, with the results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import chain, islice, takewhile
from threading import Event
from typing import Any, Protocol

import sklearn

from pnn_fast.estimators.blas import blas_threads
from pnn_fast.functions.threads import thread_count, thread_share

Work = Callable[[Any], Iterable[Any]]
"""It gives a part's results one by one, so that it can be dropped between any two."""
Results = Generator[list[Any], None, None]

_POLL_SECONDS = 0.1


class Runner(Protocol):
    """Where jobs run: threads here, or a cluster."""

    max_cells: int
    """The most cells of output that one call of a job should hold."""

    def map(self, job: Work, parts: Iterable[Any]) -> Results:
        """Each part's results, in order, taking parts only a little ahead of the results."""


class Threads:
    """A part on each core. If the parts are too few for that, they share the cores."""

    max_cells = 1_500_000

    def map(self, job: Work, parts: Iterable[Any]) -> Results:
        cores, parts = thread_count(None), iter(parts)
        first = list(islice(parts, cores))
        share, settings, stop = cores // max(len(first), 1), sklearn.get_config(), Event()

        def run(part: Any) -> list[Any]:
            with thread_share(share), sklearn.config_context(**settings):
                return list(takewhile(lambda _: not stop.is_set(), job(part)))

        pool, interrupted = ThreadPoolExecutor(cores), False
        futures = in_order(lambda part: pool.submit(run, part), chain(first, parts), 2 * cores + 1)
        try:
            with blas_threads(share), closing(futures):
                for future in futures:
                    # On Windows, Ctrl-C does not end a wait that has no time limit.
                    while not wait([future], _POLL_SECONDS).done:
                        pass
                    yield future.result()
        except (KeyboardInterrupt, GeneratorExit):
            interrupted = True
            raise
        finally:
            stop.set()
            pool.shutdown(wait=not interrupted)  # A heavy model's batch can take seconds.


def in_order(
    submit: Callable[[Any], Any], parts: Iterable[Any], ahead: int
) -> Generator[Any, None, None]:
    """The futures that `submit` makes. At most `ahead` wait their turn, to bound memory."""
    waiting: deque[Any] = deque()
    try:
        for part in parts:
            waiting.append(submit(part))
            if len(waiting) >= ahead:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
    finally:
        for future in waiting:
            future.cancel()
