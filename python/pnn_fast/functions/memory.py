"""Bounding memory: work in blocks, and refuse a job that cannot fit before it takes any."""

from collections.abc import Iterator
from functools import cache

from pnn_fast._pnn_fast import total_memory

# Smaller jobs are not worth the question to the system.
_ALWAYS_FITS = 1 << 28
_BLOCK_CELLS = 1 << 20


def blocks(n_rows: int, width: int, at_least: int = 1) -> Iterator[slice]:
    """Runs of rows that take a few megabytes when each is `width` numbers wide."""
    height = max(at_least, _BLOCK_CELLS // max(width, 1))
    return (slice(start, start + height) for start in range(0, n_rows, height))


def check_fits(n_bytes: float, job: str, remedy: str) -> None:
    """Raise a ValueError if `job` needs more than three quarters of the machine's memory."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := _limit()):
        raise ValueError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB, and the limit on this machine is "
            f"{limit / 1e9:,.1f} GB: {remedy}."
        )


@cache
def _limit() -> float:
    return 0.75 * total_memory()
