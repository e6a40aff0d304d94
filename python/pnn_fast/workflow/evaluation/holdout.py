"""Which rows are held out, and which rows each is predicted from."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.estimators.folds import Folds, deal_folds
from pnn_fast.functions.checks import Codes
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.reading import Table

ENOUGH_ROWS = 20_000
"""This many held-out rows give an accuracy to within 0.7 points, so further folds are skipped."""

_MAX_SEEN = 5000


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
    seen : ndarray
        A sample of the first fold's training rows, for figures on rows already seen.
    protocol : str
        The method, in words.
    """

    source: Table
    rows: Codes
    truth: NDArray[Any]
    classes: list[Any]
    units: Codes
    folds: list[tuple[Codes, slice]]
    seen: Codes
    protocol: str

    @property
    def features(self) -> pd.DataFrame:
        return self.source.features.iloc[self.rows]


def hold_out(table: Table, plan: Plan, test: Table | None = None) -> Holdout:
    """The rows of `test`; or else folds of `table`, in which groups and copies stay together."""
    if test is None:
        return _folded(table, plan)
    rows, training = np.arange(len(test.y)), np.arange(len(table.y))
    classes, truth = _test_targets(table, test)
    protocol = f"trained on all {len(training):,} rows, tested on {len(rows):,} of {test.name}"
    units, seen = dealt(test, plan).groups, _seen(table, training)
    units = units if units.any() else rows  # One group, drawn whole, would give no interval.
    return Holdout(test, rows, truth, classes, units, [(training, slice(None))], seen, protocol)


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


def _folded(table: Table, plan: Plan) -> Holdout:
    truth, (fold_of, units, *_) = targets(table), dealt(table, plan)
    ends = np.bincount(fold_of).cumsum()
    n_used = 1 if plan.published else min(int(ends.searchsorted(ENOUGH_ROWS)) + 1, len(ends))
    rows = np.argsort(fold_of, kind="stable")[: ends[n_used - 1]]
    shares = (slice(*bounds) for bounds in pairwise([0, *ends[:n_used]]))
    folds = [(np.flatnonzero(fold_of != fold), share) for fold, share in enumerate(shares)]
    for training, _ in folds:
        _check_learnable(table, training)

    if plan.published:
        protocol = f"one split into {len(folds[0][0]):,} training and {len(rows):,} test rows"
    else:
        some = f"{n_used} of the folds of " if n_used < len(ends) else ""
        protocol = f"{some}{len(ends)}-fold cross-validation on {len(truth):,} rows"
    if table.group:
        protocol += (
            f", each of the {units.max() + 1:,} groups of {quoted(table.group)} kept together"
        )
    elif units.max() + 1 < len(units):
        protocol += ", identical rows kept together"
    units, seen = np.unique(units[rows], return_inverse=True)[1], _seen(table, folds[0][0])
    return Holdout(table, rows, truth[rows], list(table.classes), units, folds, seen, protocol)


def _check_learnable(table: Table, training: Codes) -> None:
    if len(values := pd.unique(table.y[training])) < 2:
        unit = "groups" if table.group else "rows"
        left = (
            f"every {quoted(table.target)} left is {quoted(str(values[0]))}"
            if len(values)
            else "none is left"
        )
        raise UserError(
            f"{table.name} has too few {unit} to test a model: with some held out, {left}. "
            f"Add {unit} with other values."
        )


def _seen(table: Table, training: Codes) -> Codes:
    return training[sampled(targets(table)[training], _MAX_SEEN, np.random.default_rng(0))]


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
