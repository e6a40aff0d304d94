"""From coded rows to plain numbers, for the schemes that know nothing of categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.validation import (
    all_or_nothing,
    query_rows,
    training_rows,
    training_targets,
)
from pnn_fast.functions.checks import Codes, Floats, encoded
from pnn_fast.functions.memory import check_fits

MANY_LEVELS = 8
"""Beyond this many categories, one or a few numbers stand for a column's indicators.

Kernels lose by many indicators. On twelve real tables, 8 was better than 16, and level with 4.
"""
_MIN_GAPS = 3
"""With fewer gaps than this, nothing could be learned about them as a category of their own."""
_PRIOR_ROWS = 5.0
"""A category's mean is drawn towards the mean of all, as by this many rows."""


@dataclass(frozen=True)
class Expansion:
    """What stands for each coded column.

    Attributes
    ----------
    tables : list
        None for a number. Else an array with a row for each category, and a last one for gaps.
    """

    tables: list[Floats | None]

    @property
    def sources(self) -> Codes:
        """For each output column, the position of the coded column that it comes from."""
        return np.repeat(np.arange(len(self.tables)), self._widths())

    def expanded(self, coded: Floats) -> Floats:
        """Shape (n_samples, len(sources)). Numbers alone are not copied."""
        if all(table is None for table in self.tables):
            return coded
        width = sum(self._widths())
        job = f"Coding {len(coded):,} rows as {width:,} columns"
        check_fits(width * len(coded) * coded.itemsize, job, "pass fewer rows at a time")
        # Built transposed, so that every write is contiguous.
        outputs = np.empty((width, len(coded)), coded.dtype)
        for column, table, block in zip(coded.T, self.tables, self._blocks(outputs), strict=True):
            block[:] = column if table is None else table.T.take(levels(column), axis=1)
        return outputs.T

    def restored(self, rows: Floats) -> Floats:
        """The codes that gave `rows`. A category that became target means is NaN."""
        coded = np.full((len(rows), len(self.tables)), np.nan)
        for column, table, block in zip(coded.T, self.tables, self._blocks(rows.T), strict=True):
            if table is None:
                column[:] = block[0]
            elif table.shape[1] and np.isin(table[:-1], (0, 1)).all():
                # One indicator is on at most, so its number from 1 tells the category.
                numbers = np.arange(1, len(block) + 1)
                categories = np.full(len(block) + 1, np.nan)
                categories[(table[:-1] @ numbers).astype(int)] = np.arange(len(table) - 1)
                column[:] = np.where(
                    np.isnan(block[0]), np.nan, categories[numbers @ (block > 0.5)]
                )
        return coded

    def _widths(self) -> list[int]:
        return [1 if table is None else table.shape[1] for table in self.tables]

    def _blocks(self, outputs: Floats) -> list[Floats]:
        return np.split(outputs, np.cumsum(self._widths()[:-1], dtype=int))


def indicators(codes: Floats, spec: ColumnSpec) -> Floats | None:
    """A column's table of indicators, with one for gaps if training had enough. Two need but one.

    Otherwise a gap is NaN in all of them, as is a category that is not among the `codes`.
    """
    if spec.kind != "category":
        return None if spec.is_number else np.empty((1, 0))
    counts = _counts(codes, spec)
    seen = np.append(counts[:-1] > 0, counts[-1] >= _MIN_GAPS or not counts[:-1].any())
    # The gaps come first, so that the one indicator of two is never theirs.
    order = np.roll(np.flatnonzero(seen), int(seen[-1]))
    shown = order[1:] if len(order) == 2 else order
    check_fits(4 * len(seen) * len(shown), f"Indicators of {spec.name!r}", "leave the column out")
    table = (np.arange(len(seen))[:, None] == shown).astype(np.float32)
    table[~seen] = table[-1] if seen[-1] else np.nan
    return table


def rarities(codes: Floats, spec: ColumnSpec) -> Floats:
    """A column's table of one number: minus the log of each category's count."""
    counts = _counts(codes, spec)[:-1]
    return np.append(-np.log1p(counts), np.nan)[:, None]


class CategoryEncoder(TransformerMixin, BaseEstimator):
    """Replace each category's code by indicators or, where there are many, by its target means.

    `fit_transform` gives each row the means of other folds, so that none sees its own target.

    Parameters
    ----------
    columns : sequence of ColumnSpec
    task : {"classification", "regression"} or None, default=None
        What the target is. None gives indicators, however many.
    most_indicators : int, default=8
        A column with more categories than this, and than there are classes, becomes target means.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    expansion_ : Expansion
    averaged_ : list of int, or None
        The columns that became target means, if any did.
    """

    def __init__(
        self,
        columns: Sequence[ColumnSpec],
        task: str | None = None,
        *,
        most_indicators: int = MANY_LEVELS,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.columns = columns
        self.task = task
        self.most_indicators = most_indicators
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Learn from coded rows. The rows of one group share a fold."""
        self.fit_transform(X, y, groups)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Floats:
        """`fit`, and the training rows with cross-fitted means."""
        coded = training_rows(self, X, gaps=True)
        sizes = [len(spec.categories) for spec in self.columns]
        averaged: dict[int, Floats] = {}
        if self.task and max(sizes) > self.most_indicators:
            y, targets = self._targets(y, len(coded))
            most = max(self.most_indicators, targets.shape[1])
            averaged = {
                column: _means(coded[:, column], n_levels, targets)
                for column, n_levels in enumerate(sizes)
                if n_levels > most
            }
        self.averaged_ = list(averaged) or None
        self.expansion_ = Expansion(
            [
                averaged[column] if column in averaged else indicators(coded[:, column], spec)
                for column, spec in enumerate(self.columns)
            ]
        )
        rows = self.expansion_.expanded(coded)
        if averaged:
            folds = CaseKFold(random_state=self.random_state).deal(coded, y, groups)
            for train, test in folds.splits():
                for column in averaged:
                    means = _means(coded[train, column], sizes[column], targets[train])
                    cells = np.ix_(test, self.expansion_.sources == column)
                    rows[cells] = means[levels(coded[test, column])]
        return rows

    def transform(self, X: Any) -> Floats:
        """Plain numbers and NaN, of shape (n_samples, len(expansion_.sources))."""
        return self.expansion_.expanded(query_rows(self, X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _targets(self, y: Any, n_rows: int) -> tuple[Any, Floats]:
        """The checked y, and as columns: the numbers, or indicators of the classes."""
        y = training_targets(self, y, n_rows, labels=self.task == "classification")
        if self.task != "classification":
            return y, y.reshape(n_rows, -1)
        names, classes = encoded(y, n_rows, "y")
        return y, (classes[:, None] == np.arange(len(names) == 2, len(names))).astype(float)


def levels(codes: Floats) -> Codes:
    """Codes as indices into a table, in which -1 is the gaps' row."""
    return np.fmax(codes, -1).astype(np.intp)


def _counts(codes: Floats, spec: ColumnSpec) -> Codes:
    size = len(spec.categories) + 1
    return np.bincount(levels(codes) % size, minlength=size)


def _means(codes: Floats, n_levels: int, targets: Floats) -> Floats:
    """A column's table of target means. A category that these rows lack is read as a gap."""
    rows = np.arange(len(codes))
    shape = n_levels + 1, len(codes)
    members = sparse.csr_array((np.ones(len(codes)), (levels(codes) % shape[0], rows)), shape)
    counts = members.sum(axis=1)[:, None]
    means = (members @ targets + _PRIOR_ROWS * targets.mean(axis=0)) / (counts + _PRIOR_ROWS)
    return np.where(counts > 0, means, means[-1])
