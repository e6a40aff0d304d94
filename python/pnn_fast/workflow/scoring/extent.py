"""What the past cases have in common, which a suggested recipe should keep."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import qr

from pnn_fast.columns import CodedRows
from pnn_fast.functions.checks import Codes, Floats

_MAX_ROWS, _MAX_COLUMNS = 2000, 200
_MAX_DECIMALS = 15
_STEADY = 0.02
"""A sum is constant if it varies by this share of what its parts would give by themselves."""


@dataclass(frozen=True)
class Total:
    """The inputs at these positions add up to `value`."""

    columns: tuple[int, ...]
    value: float


@dataclass(frozen=True)
class Extent:
    """Facts about the training table, beyond the ranges that its profile holds.

    Attributes
    ----------
    decimals : ndarray of shape (n_features,)
        To how many places each column was written: 0 if all its values were whole numbers.
    totals : list of Total
        The sets of columns that always had the same sum, as the parts of a mixture do.
    lowest, highest : ndarray of shape (n_targets,)
        The extreme outcomes. They are empty for classes.
    """

    decimals: Codes
    totals: list[Total]
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, coded: CodedRows, targets: Floats) -> Self:
        """`targets` has shape (n_rows, n_targets), and no columns for classes."""
        step = -(-len(coded) // _MAX_ROWS)
        decimals = np.array([_decimals(column, step) for column in coded.values.T])
        totals = _totals(coded.values[::step], [spec.is_number for spec in coded.specs])
        return cls(decimals, totals, np.nanmin(targets, axis=0), np.nanmax(targets, axis=0))


def _decimals(values: Floats, step: int) -> int:
    if not (fractions := values[values % 1 > 0]).size:
        return 0
    sample = fractions[::step]
    enough = (k for k in range(1, _MAX_DECIMALS) if np.array_equal(sample.round(k), sample))
    return next(enough, _MAX_DECIMALS)


def _totals(rows: Floats, is_number: list[bool]) -> list[Total]:
    """A constant sum is a direction in which the rows do not vary, with equal weights."""
    with np.errstate(over="ignore", invalid="ignore"):
        deviations = rows.std(axis=0)
    columns = np.flatnonzero(np.isfinite(deviations) & (deviations > 0) & is_number)
    if not 2 <= len(columns) <= min(_MAX_COLUMNS, len(rows) - 5):
        return []
    variances, directions = np.linalg.eigh(np.corrcoef(rows[:, columns].T))
    if not len(flat := directions.T[variances < _STEADY**2]):
        return []
    # With several sums, each direction mixes them. Elimination takes them apart.
    pivots = qr(flat, mode="r", pivoting=True)[1][: len(flat)]
    weights = flat / deviations[columns]
    totals = []
    for own in np.linalg.solve(weights[:, pivots], weights):
        parts = columns[abs(own - 1) < 0.5]
        sums = rows[:, parts].sum(axis=1)
        if len(parts) > 1 and sums.std() < _STEADY * np.linalg.norm(deviations[parts]):
            totals.append(Total(tuple(parts.tolist()), float(f"{np.median(sums):.10g}")))
    return totals
