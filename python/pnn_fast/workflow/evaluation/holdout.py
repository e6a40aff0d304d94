"""Which rows are held out, and which rows each is predicted from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.columns.spelling import match_spellings
from pnn_fast.estimators.folds import CaseKFold, Fold
from pnn_fast.estimators.held_out import folds_to_fit, tested
from pnn_fast.functions.checks import Codes
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.intervals import SHARED_TRAINING, Sampling
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.samples import targets
from pnn_fast.workflow.evaluation.units import Units, find_units
from pnn_fast.workflow.reading import Table

ENOUGH_ROWS = 20_000
"""This many held-out rows give an accuracy to within 0.7 points, so further folds are skipped."""

_PERIODS = 6
"""Errors in a drifting table last a while, so an interval rests on a few long periods."""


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
    sampling : Sampling
        What their intervals rest on.
    folds : sequence of (ndarray, ndarray)
        Each fold's training rows in the training table, and its test rows in `source`.
    protocol : str
        The method, in words.
    """

    source: Table
    rows: Codes
    truth: NDArray[Any]
    classes: list[Any]
    sampling: Sampling
    folds: Sequence[Fold]
    protocol: str

    @property
    def features(self) -> pd.DataFrame:
        return self.source.features.iloc[self.rows]

    @property
    def units(self) -> Codes:
        """The rows' units, numbered from zero."""
        return self.sampling.units


def cross_validation(table: Table, units: Units, plan: Plan, enough: int | None = None) -> Holdout:
    """Folds that split no unit, and in a drifting table test on later rows than they train on."""
    truth = targets(table)
    n_folds = 5 if plan.published else plan.folds
    if units.time is not None:
        # Half the rows are tested, in periods of about a fold's size. Shorter ones would flatter:
        # the rows just after training ends are the easiest, and each period begins with some.
        n_folds = max((n_folds + 1) // 2, 2)
    splitter = CaseKFold(n_folds, time=units.time, random_state=plan.seed)
    deal = splitter.deal(table.features, truth if table.classes else None, units.groups)
    splits = list(deal.splits())
    folds = folds_to_fit(splits, enough=1 if plan.published else enough or ENOUGH_ROWS)
    _check_learnable(table, units, folds)
    rows = tested(folds)
    if plan.published:
        protocol = f"one split into {len(folds[0].train):,} training and {len(rows):,} test rows"
    elif units.time is not None:
        protocol = f"the latest {len(rows):,} of {len(truth):,} rows, predicted from earlier ones"
    else:
        some = f"{len(folds)} of the folds of " if len(folds) < len(splits) else ""
        protocol = f"{some}{len(splits)}-fold cross-validation on {len(truth):,} rows"
    sampling = Sampling(units.blocks(rows, _PERIODS), SHARED_TRAINING if len(folds) > 1 else 1.0)
    return Holdout(table, rows, truth[rows], list(table.classes), sampling, folds, protocol)


def all_of(test: Table, classes: list[Any], n_training: int = 0) -> Holdout:
    """Every row of a file of other cases, for a model that knows these `classes`."""
    if not len(test.y):
        raise UserError(f"{test.name} has no value for {quoted(test.target)} to test on.")
    rows, units = np.arange(len(test.y)), find_units(test).blocks(n_stretches=_PERIODS)
    classes, truth = _in_classes(test, classes)
    protocol = f"trained on all {n_training:,} rows, tested on {len(rows):,} of {test.name}"
    sampling = Sampling(units if units.any() else rows)  # One unit would give no interval.
    folds = [Fold(np.arange(n_training), rows)]
    return Holdout(test, rows, truth, classes, sampling, folds, protocol)


def _check_learnable(table: Table, units: Units, folds: Sequence[Fold]) -> None:
    for values in [pd.unique(table.y[fold.train]) for fold in folds] or [[]]:
        if len(values) < 2:
            unit = "early rows" if units.time is not None else "groups" if units.keys else "rows"
            left = (
                f"every {quoted(table.target)} left is {quoted(str(values[0]))}"
                if len(values)
                else "none is left"
            )
            raise UserError(
                f"{table.name} has too few {unit} to test a model: with some held out, {left}. "
                f"Add {unit} with other values."
            )


def _in_classes(test: Table, known: list[Any]) -> tuple[list[Any], NDArray[Any]]:
    """The known classes and then any new ones, and the test rows' positions among them."""
    if not known:
        return [], test.y
    classes, labels = list(known), list(test.classes)
    matches = match_spellings(list(map(str, labels)), list(map(str, known)))
    positions = []
    for label, position in zip(labels, matches, strict=True):
        positions.append(position if position >= 0 else len(classes))
        classes += [label] if position < 0 else []
    return classes, np.array(positions)[targets(test)]
