"""One column of a frame or array, read as numbers or as categories.

Frames are reached through narwhals, so neither pandas nor Polars is imported here.
"""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats

Column = nw.Series[Any] | NDArray[Any]

GAP = ""


def is_text(column: Column) -> bool:
    """Whether a frame declares this column to be text or categories."""
    return isinstance(column, nw.Series) and column.dtype in (nw.String, nw.Categorical, nw.Enum)


def numbers(column: Column) -> Floats:
    """Float64 values, with NaN for gaps and seconds for dates. A word is a ValueError."""
    values = column.to_numpy() if isinstance(column, nw.Series) else column
    if values.dtype.kind in "Mm":
        return (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
    if values.dtype.kind in "biuf":
        return values.astype(np.float64, copy=False)
    return np.fromiter(map(_number, values.tolist()), np.float64, len(values))


def categories(column: Column) -> tuple[list[str], Codes]:
    """Category names, which may repeat or be `GAP`, and each row's position among them."""
    if isinstance(column, nw.Series) and is_text(column):
        if column.implementation.is_pandas_like():
            codes, distinct = column.to_native().factorize()
            return [*map(_name, distinct), GAP], codes % (len(distinct) + 1)
        text = column.cast(nw.String).fill_null(GAP)
        distinct = text.unique().to_list()
        codes = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64)
        return list(map(_name, distinct)), codes.to_numpy()
    values = column.to_numpy() if isinstance(column, nw.Series) else column
    if values.dtype.kind in "biufU":
        distinct, codes = np.unique(values, return_inverse=True)
        return list(map(_name, distinct)), codes
    positions: dict[str, int] = {}
    codes = np.array(
        [positions.setdefault(_name(cell), len(positions)) for cell in values], np.intp
    )
    return list(positions), codes


def looked_up(column: Column, value_of: Callable[[str], Any]) -> NDArray[Any]:
    """`value_of` each row's category, called once for each distinct one."""
    names, codes = categories(column)
    return np.array([value_of(name) for name in names])[codes]


def number_or_gap(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _name(cell: object) -> str:
    """A category's name, which is the same whether code 3 arrives as 3, 3.0 or "3"."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return GAP if (name := str(cell)) in ("None", "nan", "NaN", "NaT", "<NA>") else name


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        if _name(cell) == GAP:
            return np.nan
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise ValueError(f"{cell!r:.60} is not a number")
