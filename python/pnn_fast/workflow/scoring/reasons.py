"""The inputs that did most for a prediction, in words such as `carbon=0.42 (+31)`."""

import numpy as np
import pandas as pd

from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.digits import rough


def cell_text(value: object) -> str:
    """A value of a decoded frame, as a person would write it. A gap is empty."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp) and value == value.normalize():
        return str(value.date())
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def leading(values: Floats, count: int) -> np.ndarray:
    """For contributions of shape (..., d), the positions of the `count` largest in size."""
    return np.argsort(-abs(values), axis=-1, kind="stable")[..., :count]


def reasons(cases: pd.DataFrame, values: Floats, count: int) -> list[list[str | None]]:
    """`count` columns of text, for cases and their contributions, both of shape (n, d).

    Where fewer inputs made a difference, the last reasons are None.
    """
    cells, names = cases.to_numpy(object), list(cases.columns)
    noise = 1e-9 * abs(values).max(axis=1, initial=0)

    def reason(row: int, column: int) -> str | None:
        if abs(value := values[row, column]) <= noise[row]:
            return None
        shown = cell_text(cells[row, column]) or "empty"
        return f"{names[column]}={shown} ({rough(value, sign=True)})"

    found = [[reason(*place) for place in enumerate(rank)] for rank in leading(values, count).T]
    return found + [[None] * len(cases)] * (count - len(found))
