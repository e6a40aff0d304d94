"""Suggested recipes and single predictions as text, with no more digits than the errors warrant."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pnn_fast.workflow.design.suggestions import Suggestions
from pnn_fast.workflow.digits import percent, rough, within
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.scoring.reasons import cell_text
from pnn_fast.workflow.scoring.scorer import number_columns

LEGEND = (
    "The chance is that of meeting all that you asked for. Under each prediction is the range in "
    "which the true value should lie nine times in ten."
)

_REACH_PER_ERROR = 2
"""Half of a 90% range is about twice the mean error."""


def number_and_range(scores: pd.Series, target: str, targets: Sequence[str]) -> tuple[str, str]:
    """From one row of `predict`'s columns. The range is empty if the model has none."""
    value, low, high = scores[number_columns(target, targets)].astype(float)
    if np.isnan(low):
        return f"{value:.4g}", ""
    error = (high - low) / 2 / _REACH_PER_ERROR
    return within(value, error), f"{within(low, error)} to {within(high, error)}"


def rounded(scores: pd.DataFrame, targets: Sequence[str]) -> pd.DataFrame:
    """`predict`'s columns with each number's noise rounded away, for showing on a page."""
    shown = scores.copy()
    for target in targets:
        _, low, high = names = number_columns(target, targets)
        if low in scores and scores[low].notna().any():
            error = (scores[high] - scores[low]).median() / 2 / _REACH_PER_ERROR
            shown[names] = scores[names].map(within, error=error).astype(float)
    return shown


def outlook(found: Suggestions, table: Table | None = None) -> pd.DataFrame:
    """Each recipe's chance and predictions, and its nearest real case. A cell may have two lines.

    With the training `table`, that case is called by its row in the file.
    """
    rows = []
    for number, (_, scores) in enumerate(found.outlook.iterrows(), 1):
        row = {"Recipe": str(number), "Chance": percent(scores["chance"])}
        if "improvement" in scores:
            row["Expected gain"] = rough(scores["improvement"])
        for target in found.targets if scores.index.str.startswith("low").any() else ():
            row[f"Predicted {target}"] = "\n".join(number_and_range(scores, target, found.targets))
        if found.nearest is not None:
            case = found.nearest.iloc[number - 1]
            outcomes = (f"{name} {cell_text(case[name]) or 'unknown'}" for name in found.targets)
            row["Nearest real case"] = f"{case_name(case.name, table)}\n{', '.join(outcomes)}"
        rows.append(row)
    return pd.DataFrame(rows)


def inputs(found: Suggestions) -> pd.DataFrame:
    return _numbered(found.recipes.map(cell_text), "Recipe")


def nearest_inputs(found: Suggestions) -> pd.DataFrame | None:
    return None if found.nearest is None else _numbered(found.nearest.map(cell_text), "Nearest to")


def case_name(position: int, table: Table | None) -> str:
    """A model file holds neither the rows' numbers nor their IDs."""
    if table is None:
        return f"Case {position + 1}"
    ids = table.ids.iloc[position].dropna().tolist()
    return f"Row {table.rows[position]}" + (f" ({ids[0]})" if ids else "")


def _numbered(frame: pd.DataFrame, heading: str) -> pd.DataFrame:
    frame = frame.reset_index(drop=True)
    # The space keeps the heading apart from an input of the same name.
    frame.insert(0, f"{heading} ", [str(number + 1) for number in frame.index])
    return frame
