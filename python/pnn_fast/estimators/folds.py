"""Which rows must be left out together, and folds that keep them together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats

_NATURAL_COPIES = 5
"""When most distinct rows occur this often, new rows will be repeats as well."""


class Folds(NamedTuple):
    """Each row's fold and group, numbered from zero, and a shuffle of the rows."""

    folds: Codes
    groups: Codes
    shuffle: Codes


def deal_folds(
    rows: Floats, classes: Codes, groups: Codes | None, n_folds: int, rng: np.random.RandomState
) -> Folds:
    """Random stratified folds that split no group or, without groups, no set of copied rows.

    There are fewer than `n_folds` only if there are fewer groups. The deal follows the order of
    each column's values: not their unit, the order of the rows, or the names of classes and groups.
    """
    ranks = _row_ranks(rows)
    groups = _twin_groups(rows, ranks) if groups is None else groups
    groups = np.unique(groups, return_inverse=True)[1]
    order = np.argsort(rng.permutation(ranks.max() + 1)[ranks], kind="stable")
    folds = _dealt(classes[order], groups[order], n_folds)[groups]
    # Twins are side by side in `order`, and a sample from the top must not be all twins.
    return Folds(folds, groups, rng.permutation(order))


def in_one_group(classes: Codes, groups: Codes, weights: Floats) -> NDArray[np.bool_]:
    """For each row, whether its class has weight in one group alone, and is left out with it."""
    pairs = np.unique(np.c_[classes, groups][weights > 0], axis=0)
    return np.bincount(pairs[:, 0], minlength=classes.max() + 1)[classes] == 1


def split_up(groups: Codes, rows: Floats, chosen: NDArray[np.bool_]) -> Codes:
    """`groups`, with each of the `chosen` rows in a group of its own, which its copies share."""
    return np.where(chosen, groups.max() + 1 + _row_ranks(np.c_[groups, rows]), groups)


def _row_ranks(rows: Floats) -> Codes:
    """Each row's rank among the distinct rows, in dictionary order; twins share one."""
    ranks = np.zeros(len(rows), np.intp)
    for column in rows.T:
        distinct, codes = np.unique(column, return_inverse=True)
        prefixes, ranks = np.unique(ranks * len(distinct) + codes, return_inverse=True)
        if len(prefixes) == len(rows):
            break
    return ranks


def _twin_groups(rows: Floats, ranks: Codes) -> Codes:
    """Groups for rows that came with none: twins go together, unless repeats are natural.

    A copy left among the patterns gives its twin's label away, and drives the widths to zero.
    But where new rows will have twins too, narrow widths are right, and each row stands alone.
    """
    copies = np.bincount(ranks)
    natural = np.median(copies) >= _NATURAL_COPIES or _twins_are_chance(rows, copies)
    return np.arange(len(rows)) if natural else ranks


def _dealt(classes: Codes, groups: Codes, n_folds: int) -> Codes:
    """Each group's fold: they are dealt in turn, class by class, in order of appearance."""
    firsts = np.unique(groups, return_index=True)[1]
    _, class_firsts, class_of_row = np.unique(classes, return_index=True, return_inverse=True)
    turns = np.lexsort((firsts, class_firsts[class_of_row[firsts]]))
    folds = np.empty(len(firsts), np.intp)
    folds[turns] = np.arange(len(firsts)) % n_folds
    return folds


def _twins_are_chance(rows: Floats, copies: Codes) -> bool:
    """Whether independent columns with these few values would give half as many twins."""
    n = len(rows)
    twin_pairs = (copies * (copies - 1)).sum()
    if twin_pairs == 0:
        return False
    expected = float(n * (n - 1))
    for column in rows.T:
        counts = np.unique(column, return_counts=True)[1]
        expected *= (counts * (counts - 1)).sum() / (n * (n - 1))
        if expected < twin_pairs / 2:
            return False
    return True
