"""The units of a table: the sets of rows that belong together, and their order if they drift.

Key columns, copies, near-copies and runs of neighbouring rows each propose a grouping. One is
taken if its rows are more alike than chance explains, and if it leaves enough units to test on.
Those taken are merged. Folds, tuning, intervals and thresholds then see only the units.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.samples import targets
from pnn_fast.workflow.evaluation.units.clumps import joined
from pnn_fast.workflow.evaluation.units.drift import (
    drifts_in_time,
    is_a_trail,
    order_of_file,
    stretches,
)
from pnn_fast.workflow.evaluation.units.keys import MIN_GUESSED, key_columns
from pnn_fast.workflow.evaluation.units.likeness import input_scores, likeness, target_scores
from pnn_fast.workflow.evaluation.units.repeats import (
    by_chance,
    first_rows,
    identical,
    near_copies,
)
from pnn_fast.workflow.reading import Table

_MIN_DECLARED = 5
_STRETCHES = 30


@dataclass(frozen=True)
class Bond:
    """One reason for rows to stay together.

    Attributes
    ----------
    columns : tuple of str
        The key; or the columns that copies and near-copies may differ in.
    n_groups, n_rows : int
        How many sets of several rows it makes, and how many rows are in them.
    """

    kind: Literal["key", "copies", "near-copies", "runs"]
    columns: tuple[str, ...]
    n_groups: int
    n_rows: int

    @classmethod
    def of(cls, kind: Any, columns: tuple[str, ...], groups: Codes) -> "Bond":
        sizes = np.bincount(groups)
        return cls(kind, columns, int((sizes > 1).sum()), int(sizes[sizes > 1].sum()))


@dataclass(frozen=True)
class Units:
    """What `find_units` found.

    Attributes
    ----------
    groups : ndarray of shape (n_rows,)
        Each row's unit, numbered from zero.
    bonds : tuple of Bond
    time : ndarray of shape (n_rows,) or None
        Each row's rank in time, if later rows are to be tested on.
    time_column : str or None
        Where `time` comes from, unless it is the file's order.
    loose_keys : tuple of Bond
        Keys whose rows could not be kept together.
    untested_drift : bool
        Whether the rows drift, but the earlier ones lack what the later would be tested on.
    """

    groups: Codes
    bonds: tuple[Bond, ...] = ()
    time: Codes | None = None
    time_column: str | None = None
    loose_keys: tuple[Bond, ...] = ()
    untested_drift: bool = False

    @property
    def related(self) -> bool:
        return bool(self.bonds) or self.time is not None

    @property
    def keys(self) -> list[str]:
        return [bond.columns[0] for bond in self.bonds if bond.kind == "key"]

    def blocks(self, rows: Codes | None = None, n_stretches: int = _STRETCHES) -> Codes:
        """Numbers these rows' units; or if they drift, stretches of time made of whole units."""
        chosen = slice(None) if rows is None else rows
        groups = np.unique(self.groups[chosen], return_inverse=True)[1]
        if self.time is None:
            return groups
        return _in_stretches(groups, self.time[chosen], n_stretches)


def find_units(table: Table) -> Units:
    """Which rows of a table belong together, and whether it drifts.

    The options `group`, `time` and `independent` that it was read with overrule the guesses.

    Examples
    --------
    >>> from pnn_fast.workflow import Upload, read_table
    >>> visits = "".join(f"P{row // 3},{row % 7}.5,{row % 4}.1\\n" for row in range(30))
    >>> units = find_units(read_table(Upload("a.csv", f"patient,dose,level\\n{visits}".encode())))
    >>> units.keys, units.groups[:7]
    (['patient'], array([0, 0, 0, 1, 1, 1, 2]))
    """
    options, truth = table.options, targets(table)
    if options.independent and table.group:
        raise UserError("--independent and --group contradict each other: give one of them.")
    units, time = Units(np.arange(len(truth))), None
    if options.time is not None:
        time = _ranks(table.times[options.time])
    if table.group and table.groups is not None:
        groups = pd.factorize(table.groups)[0]
        if not _some_begin_late(groups, time):
            raise UserError(
                f"Most groups of {quoted(table.group)} are there from the start, so later rows "
                "cannot be of new ones.\nTo test on new groups give only --group, and to test on "
                "later rows only --time."
            )
        units = Units(groups, (Bond.of("key", (table.group,), groups),))
    elif not options.independent:
        return _guessed(table, truth, time)
    return replace(units, time=time, time_column=options.time)


def _guessed(table: Table, truth: NDArray[Any], time: Codes | None) -> Units:
    inputs, column = input_scores(table.features), table.options.time
    proposals = list(_proposals(table, inputs, truth))
    units = _merged(proposals, truth)
    scores = inputs.drop(columns=units.keys, errors="ignore").to_numpy()
    if time is None:
        time, column = _drifting_date(table, scores, truth, units.groups)
    if time is None:
        # A unit is alike with itself, which is not drift.
        firsts = np.sort(first_rows(units.groups))
        order, in_file = order_of_file(scores[firsts], truth[firsts]), np.arange(len(truth))
        if order == "runs":
            runs = _in_stretches(units.groups, in_file, _STRETCHES)
            return _merged([*proposals, (Bond.of("runs", (), runs), runs, MIN_GUESSED)], truth)
        if order is None:
            return units
        time = in_file
    if table.options.time is None and not _learnable_from_the_past(truth, time):
        return replace(units, time_column=column, untested_drift=True)
    return replace(_merged(proposals, truth, time), time=time, time_column=column)


_Proposal = tuple[Bond, Codes, int]
"""A bond, each row's group by it, and the fewest units that it may leave."""


def _proposals(table: Table, inputs: pd.DataFrame, truth: NDArray[Any]) -> Iterator[_Proposal]:
    target, keys = target_scores(truth), []
    copies = identical(table.features)
    # A handful of distinct rows, each many times over, are all the cases that there can be.
    handful = copies.max() + 1 < min(MIN_GUESSED, len(copies) / 5)
    agreeing = likeness(target, copies).value > 0.9
    if not (handful or by_chance(table.features, copies, agreeing=agreeing)):
        yield Bond.of("copies", (), copies), copies, 0
    for key in key_columns(table, inputs, target):
        keys.append(key.name)
        fewest = _MIN_DECLARED if key.declared else MIN_GUESSED
        yield Bond.of("key", (key.name,), key.groups), key.groups, fewest
    # In a log the rows before and after are nearest, and that is for the test of drift to judge.
    orders = [np.arange(len(truth)), *(np.argsort(dates) for dates in table.times.values())]
    if inputs.shape[1] > 1 and any(is_a_trail(inputs.to_numpy()[order]) for order in orders):
        return
    for repeats in near_copies(inputs.drop(columns=keys, errors="ignore")):
        if _testable(repeats.groups, truth, MIN_GUESSED):
            kind = "copies" if repeats.exact else "near-copies"
            yield Bond.of(kind, repeats.varying, repeats.groups), repeats.groups, MIN_GUESSED
            return


def _merged(proposals: list[_Proposal], truth: NDArray[Any], time: Codes | None = None) -> Units:
    """The proposals joined, keys first, so long as what results can still be tested."""
    groups, bonds, loose = np.arange(len(truth)), list[Bond](), list[Bond]()
    for bond, proposed, fewest in sorted(proposals, key=lambda each: each[0].kind != "key"):
        n_units = groups.max() + 1
        merged = joined(groups, n_units + proposed, n_units + proposed.max() + 1)[groups]
        if merged.max() + 1 == n_units and bond.kind != "key":
            continue
        # Where a key already groups most rows, near-copies that cross it are look-alikes.
        keyed = any(each.kind == "key" and 2 * each.n_rows > len(truth) for each in bonds)
        if bond.kind == "near-copies" and keyed:
            continue
        if (not fewest or _testable(merged, truth, fewest)) and _some_begin_late(merged, time):
            groups = pd.factorize(merged)[0]
            bonds.append(bond)
        elif bond.kind == "key" and fewest == _MIN_DECLARED:
            loose.append(bond)
    return Units(groups, tuple(bonds), loose_keys=tuple(loose))


def _testable(groups: Codes, truth: NDArray[Any], fewest: int) -> bool:
    """Whether there are enough units, none too large, and they are not simply the classes."""
    sizes = np.bincount(groups)
    if len(sizes) < fewest or sizes.max() > 3 * len(groups) / fewest:
        return False
    if truth.dtype.kind == "f":
        return True
    spread = np.bincount(pd.unique(truth * len(sizes) + groups) // len(sizes))
    return bool(np.mean(spread[truth] == 1) < 0.2)


def _some_begin_late(groups: Codes, time: Codes | None) -> bool:
    """Whether units follow one another in time, unlike machines that are all logged throughout."""
    if time is None:
        return True
    return bool(np.median(_beginnings(groups, time)[groups]) >= np.quantile(time, 0.3))


def _drifting_date(
    table: Table, scores: Floats, truth: NDArray[Any], groups: Codes
) -> tuple[Codes | None, str | None]:
    for column, dates in table.times.items():
        time = _ranks(dates)
        if np.isnan(dates).mean() > 0.2 or time.max() < _MIN_DECLARED:
            continue
        # Rows of one date are in no order, whatever the file is sorted by.
        shuffle = np.random.default_rng(0).permutation(len(time))
        rows = shuffle[np.argsort(time[shuffle], kind="stable")]
        if _some_begin_late(groups, time):
            rows = rows[np.sort(first_rows(groups[rows]))]
        if drifts_in_time(scores[rows], truth[rows]):
            return time, column
    return None, None


def _learnable_from_the_past(truth: NDArray[Any], time: Codes) -> bool:
    """Whether the earlier half of the rows has most of the later half's classes, and both vary."""
    earlier, later = np.array_split(truth[np.argsort(time, kind="stable")], 2)
    known = truth.dtype.kind == "f" or np.isin(later, earlier).mean() > 0.5
    return bool(known and np.ptp(earlier) and np.ptp(later))


def _ranks(dates: Floats) -> Codes:
    """A row with no date counts as early, so it is trained on and not tested."""
    return np.unique(np.nan_to_num(dates, nan=-np.inf), return_inverse=True)[1]


def _beginnings(groups: Codes, time: Codes) -> Codes:
    return pd.Series(time).groupby(groups).min().to_numpy()


def _in_stretches(groups: Codes, time: Codes, n_stretches: int) -> Codes:
    beginnings = _beginnings(groups, time)[groups]
    ranks = np.sort(beginnings).searchsorted(beginnings)
    return np.unique(stretches(len(groups), n_stretches)[ranks], return_inverse=True)[1]
