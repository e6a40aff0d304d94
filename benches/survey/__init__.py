"""The speed survey's contests: one of our calls, and a rival's for the same job."""

from collections.abc import Callable

import numpy as np
from numpy.testing import assert_allclose

Call = Callable[[], object]
# What is timed, on what, our call, the rival's name, and its call.
Contest = tuple[str, str, Call, str, Call]


def problem(m: int, n: int, d: int, classes: int = 3) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    y = np.arange(n) % classes
    centres = rng.normal(size=(classes, d)) * (3 / d) ** 0.5
    return rng.normal(size=(m, d)), centres[y] + rng.normal(size=(n, d)), y


def same(what: str, on: str, ours: Call, name: str, rival: Call) -> Contest:
    """A contest in which both sides must give the same answer."""
    assert_allclose(ours(), rival(), rtol=1e-6, atol=1e-8, err_msg=f"{what} on {on}")
    return what, on, ours, name, rival
