"""How each column was spread in training, and whether it is spread otherwise in a later file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pnn_fast.columns.spelling import match_spellings
from pnn_fast.estimators.folds import design_effect
from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.evaluation.units.likeness import normal_scores
from pnn_fast.workflow.reading import Table

_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_MAX_CATEGORIES = 20
_MATERIAL = 0.1
"""In a large file any change is beyond chance. This much of the rows must have moved."""

_FALSE_ALARM = 0.01

Spread = dict[str, Any]
"""`edges` or `categories`; `shares` of rows for each, then for gaps; how many rows it is worth."""


@dataclass(frozen=True)
class Shift:
    """The clearest change in a column: the share of rows of one kind, then and now.

    The kind is those at or under a number, those in a category, or with None, those with a gap.
    """

    column: str
    kind: float | str | None
    before: float
    now: float


def spreads(table: Table, units: Codes) -> dict[str, Spread]:
    """What `find_shifts` needs to know of a training table, as plain values."""
    found = {}
    for name, column in _columns(table).items():
        if column.dtype == "category":
            spread = {"categories": column.value_counts().index[:_MAX_CATEGORIES].tolist()}
        else:
            spread = {"edges": np.unique(column.quantile(_QUANTILES).dropna()).tolist()}
        marks = _marks(column, spread)
        found[name] = spread | {
            "shares": marks.mean(axis=1).tolist(),
            "rows": _worth(column, units),
        }
    return found


def find_shifts(before: dict[str, Spread], table: Table, units: Codes) -> list[Shift]:
    """The columns of `table`, the target included, that have moved materially and beyond chance."""
    shifts, n_tests = [], sum(len(spread["shares"]) for spread in before.values())
    for name, column in _columns(table).items():
        if name not in before:
            continue
        spread, worth = before[name], _worth(column, units)
        then, now = np.array(spread["shares"]), _marks(column, spread).mean(axis=1)
        # On this scale a share of n rows has a variance of 1 / 4n, whatever its size.
        errors = abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
        errors *= 2 / np.sqrt(1 / spread["rows"] + 1 / worth)
        errors[abs(now - then) < _MATERIAL] = 0
        if errors[at := errors.argmax()] > -ndtri(_FALSE_ALARM / 2 / n_tests):
            kind = [*spread.get("edges", []), *spread.get("categories", []), None][at]
            shifts.append(Shift(name, kind, float(then[at]), float(now[at])))
    return shifts


def _columns(table: Table) -> dict[str, pd.Series]:
    target = (
        pd.Series(table.y.astype(str), dtype="category") if table.classes else pd.Series(table.y)
    )
    return {**dict(table.features.items()), table.target: target}


def _marks(column: pd.Series, spread: Spread) -> np.ndarray:
    """Shape (kinds, rows): which rows are of each kind."""
    if "edges" in spread:
        kinds = [column.to_numpy() <= edge for edge in spread["edges"]]
    else:
        # The last place is for the code of a gap, -1.
        places = [*match_spellings(list(column.cat.categories), spread["categories"]), -1]
        codes = np.array(places)[column.cat.codes]
        kinds = [codes == place for place in range(len(spread["categories"]))]
    return np.array([*kinds, column.isna().to_numpy()])


def _worth(column: pd.Series, units: Codes) -> float:
    """How many independent rows a column's are worth."""
    if units.max() + 1 == len(units):
        return float(len(units))
    return len(units) / design_effect(normal_scores(column), units)
