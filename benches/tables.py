"""The real tables, which are not part of the repository. Tests read them from here too."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("PNN_FAST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def read(name: str) -> pd.DataFrame:
    """A table with its label last, as `target`."""
    return pd.read_csv(DATA / "tables" / f"{name}.csv")


def split(
    name: str, n_train: int | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X, y, X_test, y_test of a shuffled numeric table; by default a quarter is held out."""
    table = read(name)
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))]
    y = table.pop("target").to_numpy()
    X = np.ascontiguousarray(table.to_numpy(float))
    cut = n_train or len(y) * 3 // 4
    return X[:cut], y[:cut], X[cut:], y[cut:]
