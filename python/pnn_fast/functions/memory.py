"""Refusing a job that cannot fit, before it takes any memory."""

from functools import cache

from pnn_fast._pnn_fast import total_memory

# Smaller jobs are not worth the question to the system.
_ALWAYS_FITS = 1 << 28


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
