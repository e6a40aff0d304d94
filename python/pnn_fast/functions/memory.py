"""Bounding memory: work in blocks, and refuse a job that cannot fit before it takes any."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from pnn_fast._pnn_fast import total_memory

# Smaller jobs are not worth the question to the system.
_ALWAYS_FITS = 1 << 28
_BLOCK_CELLS = 1 << 20


def blocks(
    n_rows: int, width: int, at_least: int = 1, cells: int = _BLOCK_CELLS
) -> Iterator[slice]:
    """Runs of rows that hold about `cells` numbers when each is `width` numbers wide."""
    height = max(at_least, cells // max(width, 1))
    return (slice(start, start + height) for start in range(0, n_rows, height))


def check_fits(n_bytes: float, job: str, remedy: str) -> None:
    """Raise a ValueError if `job` needs more than three quarters of the memory on offer."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := _limit()):
        raise ValueError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB, and the limit on this machine is "
            f"{limit / 1e9:,.1f} GB: {remedy}."
        )


@cache
def _limit() -> float:
    return 0.75 * min([total_memory(), *cgroup_limits()])


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """On Linux, the memory limits of this process's control group and of those above it."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 2 has one hierarchy, which names no controllers.
        top = root / "sys/fs/cgroup" / controllers
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = PurePosixPath(group.lstrip("/"))
        limits = (_read(top / folder / name) for folder in (own, *own.parents))
        yield from map(int, filter(str.isdecimal, limits))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape").strip()
    except OSError:
        return ""
