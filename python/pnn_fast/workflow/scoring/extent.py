"""What the past cases have in common, which a suggested recipe should keep."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from pnn_fast.columns import CodedRows
from pnn_fast.functions.checks import Floats

_MAX_ROWS, _MAX_COLUMNS = 2000, 200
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
    whole : ndarray of shape (n_features,)
        Whether all of a column's values were whole numbers.
    totals : list of Total
        The sets of columns that always had the same sum, as the parts of a mixture do.
    lowest, highest : ndarray of shape (n_targets,)
        The extreme outcomes. They are empty for classes.
    """

    whole: NDArray[np.bool_]
    totals: list[Total]
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, coded: CodedRows, targets: Floats) -> Self:
        """`targets` has shape (n_rows, n_targets), and no columns for classes."""
        whole = np.array([not (column % 1 > 0).any() for column in coded.values.T])
        step = -(-len(coded) // _MAX_ROWS)
        totals = _totals(coded.values[::step], [spec.is_number for spec in coded.specs])
        return cls(whole, totals, np.nanmin(targets, axis=0), np.nanmax(targets, axis=0))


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
