"""Which rows are held out, and which rows each is predicted from."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.estimators.folds import Folds, deal_folds
from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.plan import Plan
from pnn_fast.workflow.reading import Table

ENOUGH_ROWS = 20_000
"""This many held-out rows give an accuracy to within 0.7 points, so further folds are skipped."""


@dataclass(frozen=True)
class Holdout:
    """The held-out rows, fold after fold.

    Attributes
    ----------
    source, rows : Table and ndarray of shape (n,)
        The table that they come from, and their positions in it.
    truth : ndarray of shape (n,)
        Their targets: numbers, or positions in `classes`.
    classes : list
        The training table's labels, then any that only the test file has.
    units : ndarray of shape (n,)
        Their groups, numbered from zero. A row that is in no group is one by itself.
    folds : list of (ndarray, slice)
        Each fold's training rows in the training table, and its share of the held-out rows.
    protocol : str
        The method, in words.
    """

    source: Table
    rows: Codes
    truth: NDArray[Any]
    classes: list[Any]
    units: Codes
    folds: list[tuple[Codes, slice]]
    protocol: str

    @property
    def features(self) -> pd.DataFrame:
        return self.source.features.iloc[self.rows]


def hold_out(table: Table, plan: Plan, test: Table | None = None) -> Holdout:
    """The rows of `test`; or else folds of `table`, in which groups and copies stay together."""
    classes = list(table.classes)
    if test is not None:
        rows = np.arange(len(test.y))
        everything = [(np.arange(len(table.y)), slice(None))]
        classes, truth = _test_targets(table, test)
        protocol = f"trained on all {len(table.y):,} rows, tested on {len(rows):,} of {test.name}"
        return Holdout(test, rows, truth, classes, dealt(test, plan).groups, everything, protocol)

    truth, (fold_of, units, *_) = targets(table), dealt(table, plan)
    n_folds = fold_of.max() + 1
    ends = np.bincount(fold_of).cumsum()
    n_used = 1 if plan.published else min(np.searchsorted(ends, ENOUGH_ROWS) + 1, n_folds)
    rows = np.argsort(fold_of, kind="stable")[: ends[n_used - 1]]
    folds = [
        (np.flatnonzero(fold_of != fold), slice(start, end))
        for fold, (start, end) in enumerate(zip([0, *ends], ends[:n_used], strict=False))
    ]
    if any(len(np.unique(truth[training])) < 2 for training, _ in folds):
        unit = "rows" if table.groups is None else "groups"
        raise UserError(
            f"{table.name} has too few {unit} to hold some out: the rest would have only one "
            f'value of "{table.target}" to learn from. Add {unit} with other values.'
        )
    if plan.published:
        protocol = f"one split into {len(folds[0][0]):,} training and {len(rows):,} test rows"
    else:
        some = f"{n_used} of the folds of " if n_used < n_folds else ""
        protocol = f"{some}{n_folds}-fold cross-validation on {len(truth):,} rows"
    if table.groups is not None:
        protocol += f', each of the {units.max() + 1:,} groups of "{table.group}" kept together'
    elif units.max() + 1 < len(units):
        protocol += ", identical rows kept together"
    held_units = np.unique(units[rows], return_inverse=True)[1]
    return Holdout(table, rows, truth[rows], classes, held_units, folds, protocol)


def targets(table: Table) -> NDArray[Any]:
    """The target as numbers, or as positions in `table.classes`."""
    return pd.Index(list(table.classes)).get_indexer(table.y) if table.classes else table.y


def sampled(truth: NDArray[Any], size: int, rng: np.random.Generator) -> Codes:
    """At most `size` random positions, with every class in proportion and none left out."""
    order = rng.permutation(len(truth))
    if truth.dtype.kind == "i":
        codes = pd.Series(truth[order])
        turns = codes.groupby(codes).cumcount() / np.bincount(truth)[codes]
        order = order[np.argsort(turns.to_numpy(), kind="stable")]
    return np.sort(order[:size])


def dealt(table: Table, plan: Plan) -> Folds:
    """Each row's fold and group. Without groups, copies of a row are one group."""
    ranks = [pd.factorize(column, sort=True)[0] for _, column in table.features.items()]
    strata = targets(table) if table.classes else np.zeros(len(table.y), np.intp)
    groups = None
    if table.groups is not None:
        # A group counts as its rarest class, so that the folds share those out.
        groups = pd.factorize(table.groups)[0]
        rarity = np.bincount(strata).argsort(kind="stable").argsort()[strata]
        strata = pd.Series(rarity).groupby(groups).transform("min").to_numpy()
    n_folds, rng = 5 if plan.published else plan.folds, np.random.RandomState(plan.seed)
    return deal_folds(np.column_stack(ranks), strata, groups, n_folds, rng)


def _test_targets(table: Table, test: Table) -> tuple[list[Any], NDArray[Any]]:
    classes = list(table.classes)
    if not classes:
        return classes, test.y
    positions = []
    for label in test.classes:
        with suppress(UserError):
            label = table.label(str(label))
        if label not in classes:
            classes.append(label)
        positions.append(classes.index(label))
    return classes, np.array(positions)[targets(test)]
