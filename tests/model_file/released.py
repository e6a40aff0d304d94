"""The stored files of each format, and the synthetic rows that they were made from.

Every later release must load them, so they are never written again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).with_name("format_1_files")
FORMAT_2_FOLDER = FOLDER.with_name("format_2_files")


def cases(n_rows, start):
    """Rows from a formula, since a random generator's stream may change with NumPy."""
    steps = np.arange(start, start + n_rows)
    X = pd.DataFrame(np.sin(np.outer(steps, [1.0, 2.3, 4.7])), columns=["a", "b", "c"])
    y = np.array(["low", "mid", "high"])[steps % 3]
    return X.add(steps % 3, axis=0).assign(site=np.where(steps % 4, "east", "west")), y


def inputs(name, table):
    return table if "table" in name or "prepared" in name else table.drop(columns="site")


def answers(name, model):
    queries = inputs(name, cases(6, 100)[0])
    method = next(m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m))
    return getattr(model, method)(queries).tolist()
