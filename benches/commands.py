"""The `pnn-fast` command as a process to be measured, and made-up tables to give it."""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benches.harness import duration, peak_megabytes


class Run(NamedTuple):
    """A new process, from start to exit."""

    seconds: float
    megabytes: float

    @classmethod
    def of_module(cls, name: str, *words: object) -> "Run":
        """`python -m name words`, which must succeed."""
        code = f"""
import runpy, sys
sys.argv[1:] = {list(map(str, words))!r}
try:
    runpy.run_module({name!r}, run_name="__main__")
except SystemExit as end:
    assert not end.code
"""
        start = time.perf_counter()
        megabytes = peak_megabytes(code)
        return cls(time.perf_counter() - start, megabytes)

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:.0f} MB"


def table(
    rows: int, columns: int = 20, categories: int = 5, classes: int | None = None
) -> pd.DataFrame:
    """Three of the columns are categories. Without `classes`, the target is a number."""
    X, y = make_classification(
        rows, columns, n_informative=10, n_classes=classes or 2, random_state=0
    )
    frame = pd.DataFrame(X.round(3)).add_prefix("x")
    for name in frame.columns[:3]:
        frame[name] = np.char.add("L", pd.qcut(frame[name].rank(), categories, False).astype(str))
    if classes:
        return frame.assign(grade=np.char.add("G", y.astype(str)))
    a, b, c, d, e, f = (X[:, :6] / X[:, :6].std(axis=0)).T
    noise = np.random.default_rng(0).normal(size=rows)
    return frame.assign(strength=(a + b * d + abs(c) + 2 * np.sin(e) + f**2 + noise).round(3))
