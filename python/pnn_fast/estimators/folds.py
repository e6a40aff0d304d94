"""Which rows must be left out together, and the one splitter, whose folds keep them together."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from pnn_fast.functions.checks import Codes, Floats, densified, encoded

_NATURAL_COPIES = 5
"""When most distinct rows occur this often, new rows will be repeats as well."""

Columns = list[NDArray[Any]] | NDArray[Any]


class Fold(NamedTuple):
    """The positions of the rows to train on, and of those to test."""

    train: Codes
    test: Codes


class Deal(NamedTuple):
    """Each row's fold and group, numbered from zero, and a shuffle of the rows.

    In a deal by time, `times` has each row's rank in time, and the earliest rows are in fold -1.
    """

    folds: Codes
    groups: Codes
    shuffle: Codes
    times: Codes | None = None

    def splits(self) -> Iterator[Fold]:
        """Every fold that leaves rows to train on."""
        for fold in range(self.folds.max() + 1):
            test = self.folds == fold
            train = ~test if self.times is None else self.times < self.times[test].min()
            if train.any():
                yield Fold(np.flatnonzero(train), np.flatnonzero(test))


class CaseKFold(BaseCrossValidator):
    """Folds in which no case is both trained on and tested: those that pnn_fast itself uses.

    Rows of one group stay together. Without `groups`, so do copies of a row, unless the table has
    so few distinct rows that new ones will be copies too. Pass `groups=range(len(X))` to say that
    all rows are independent. Class labels in `y` are spread evenly over the folds.

    `X` may be an array or a frame, with text and gaps. The folds do not depend on the order of its
    rows, the units of its columns, or the names of classes and groups.

    Parameters
    ----------
    n_splits : int, default=5
        There are fewer folds if there are fewer groups.
    time : array-like of shape (n_samples,), default=None
        Each row's date or position in time. The later half of the rows is then tested, in
        `n_splits` periods from the latest back, and each period is trained on earlier rows only.
        A group belongs to the period in which it begins.
    random_state : int, RandomState or None, default=0

    Examples
    --------
    >>> from pnn_fast import CaseKFold
    >>> X, patients = [[0.1], [0.2], [0.3], [0.4], [0.5], [0.6]], list("aabbcc")
    >>> sorted(test.tolist() for _, test in CaseKFold(3).split(X, groups=patients))
    [[0, 1], [2, 3], [4, 5]]
    >>> for train, test in CaseKFold(2, time=[1, 2, 3, 4, 5, 6]).split(X):
    ...     print(train, test)
    [0 1 2 3] [4 5]
    [0 1 2] [3]
    """

    n_splits: int
    time: ArrayLike | None
    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        time: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        if not isinstance(n_splits, Integral) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, got {n_splits!r}.")
        self.n_splits = n_splits
        self.time = time
        self.random_state: int | np.random.RandomState | None = random_state

    def split(
        self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[Fold]:
        """The positions of the rows to train on and to test, for each fold."""
        if not (folds := list(self.deal(X, y, groups).splits())):
            reason = "are one case or group" if self.time is None else "begin at the same time"
            raise ValueError(f"No row can be held out: all the rows of X {reason}.")
        yield from folds

    def get_n_splits(
        self, X: Any = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """The number of folds that `split` gives for these rows; without rows, `n_splits`."""
        return self.n_splits if X is None else sum(1 for _ in self.split(X, y, groups))

    def deal(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Deal:
        """The same folds, as each row's number in `folds`, with its number in `groups`."""
        columns = _columns(X)
        ranks = _row_ranks(columns)
        n_rows = len(ranks)
        units = _twins(columns, ranks) if groups is None else encoded(groups, n_rows, "groups")[1]
        rng = check_random_state(self.random_state)
        order = np.argsort(rng.permutation(ranks.max() + 1)[ranks], kind="stable")
        if self.time is None:
            times, folds = None, _in_turn(_strata(y, n_rows)[order], units[order], self.n_splits)
        else:
            times = encoded(self.time, n_rows, "time")[1]
            folds = _by_period(times, units, self.n_splits)
        # Twins are side by side in `order`, and a sample from the top must not be all twins.
        return Deal(folds[units], units, rng.permutation(order), times)


def twin_groups(rows: Floats) -> Codes:
    """Each row's group, from zero, for rows that came with none: the rule of `CaseKFold`."""
    return _twins(rows.T, _row_ranks(rows.T))


def in_one_group(classes: Codes, groups: Codes, weights: Floats) -> NDArray[np.bool_]:
    """For each row, whether its class has weight in one group alone, and is left out with it."""
    n_classes = classes.max() + 1
    pairs = np.unique((groups * n_classes + classes)[weights > 0])
    return np.bincount(pairs % n_classes, minlength=n_classes)[classes] == 1


def design_effect(values: NDArray[np.floating | np.bool_], units: Codes) -> float:
    """How many rows are worth one independent row, given how far `values` agree within units."""
    centred = values - values.mean()
    if (spread := float(centred @ centred)) < 1e-18:
        return float((np.bincount(units) ** 2).sum() / len(units))
    return max(float((np.bincount(units, centred) ** 2).sum()) / spread, 1.0)


def split_up(groups: Codes, rows: Floats, chosen: NDArray[np.bool_]) -> Codes:
    """`groups`, with each of the `chosen` rows in a group of its own, which its copies share."""
    return np.where(chosen, groups.max() + 1 + _row_ranks([groups, *rows.T]), groups)


def _columns(X: Any) -> Columns:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    table = frame if isinstance(frame, nw.DataFrame) else np.asarray(densified(X))
    if len(table.shape) != 2 or 0 in table.shape:
        raise ValueError(f"X must be 2-D, with a row and a column at least, got {table.shape}.")
    return (
        table.T if isinstance(table, np.ndarray) else [c.to_numpy() for c in table.iter_columns()]
    )


def _levels(column: NDArray[Any]) -> Codes:
    """Each cell's rank among the column's distinct values."""
    if column.dtype.kind == "O":
        try:
            column = column.astype(float)
        except (TypeError, ValueError):
            column = column.astype(np.dtypes.StringDType())
    return np.unique(column, return_inverse=True)[1]


def _row_ranks(columns: Columns) -> Codes:
    """Each row's rank among the distinct rows, in dictionary order; twins share one."""
    ranks = np.zeros(len(columns[0]), np.intp)
    for levels in map(_levels, columns):
        prefixes, ranks = np.unique(ranks * (levels.max() + 1) + levels, return_inverse=True)
        if len(prefixes) == len(ranks):
            break
    return ranks


def _twins(columns: Columns, ranks: Codes) -> Codes:
    """Twins go together, unless repeats are natural.

    A copy left among the patterns gives its twin's label away, and drives the widths to zero.
    But where new rows will have twins too, narrow widths are right, and each row stands alone.
    """
    copies = np.bincount(ranks)
    natural = np.median(copies) >= _NATURAL_COPIES or _twins_are_chance(columns, copies)
    return np.arange(len(ranks)) if natural else ranks


def _twins_are_chance(columns: Columns, copies: Codes) -> bool:
    """Whether independent columns with these few values would give half as many twins."""
    n = int(copies.sum())
    twin_pairs = (copies * (copies - 1)).sum()
    if twin_pairs == 0:
        return False
    expected = float(n * (n - 1))
    for counts in map(np.bincount, map(_levels, columns)):
        expected *= (counts * (counts - 1)).sum() / (n * (n - 1))
        if expected < twin_pairs / 2:
            return False
    return True


def _strata(y: ArrayLike | None, n_rows: int) -> Codes:
    """Each row's class. Quantities, and several targets, are all of one."""
    targets = np.asarray(y)
    if targets.ndim != 1 or (targets.dtype.kind == "f" and (targets != targets.round()).any()):
        return np.zeros(n_rows, np.intp)
    return encoded(targets, n_rows, "y")[1]


def _in_turn(classes: Codes, groups: Codes, n_folds: int) -> Codes:
    """Each group's fold: they are dealt in turn, class by class, in order of appearance.

    A group counts as its rarest class, so that the folds share those out.
    """
    firsts = np.unique(groups, return_index=True)[1]
    _, class_firsts, class_sizes = np.unique(classes, return_index=True, return_counts=True)
    by_rarity = np.lexsort((class_firsts, class_sizes))
    rarest = np.full(len(firsts), len(by_rarity))
    np.minimum.at(rarest, groups, by_rarity.argsort()[classes])
    folds = np.empty(len(firsts), np.intp)
    folds[np.lexsort((firsts, class_firsts[by_rarity[rarest]]))] = np.arange(len(firsts)) % n_folds
    return folds


def _by_period(times: Codes, groups: Codes, n_folds: int) -> Codes:
    """Each group's fold, by when it begins: 0 for the latest period, and -1 before the first."""
    beginnings = np.full(groups.max() + 1, times.max())
    np.minimum.at(beginnings, groups, times)
    ascending = np.sort(beginnings[groups])
    # The rows that come first must stay for training, even if they are over half.
    second = min(int(np.searchsorted(ascending, 0, "right")), len(ascending) - 1)
    cuts = (n_folds + np.arange(n_folds)) * len(ascending) // (2 * n_folds)
    edges = np.unique(ascending[np.maximum(cuts, second)])
    periods = np.searchsorted(edges, beginnings, "right")
    return np.where(periods > 0, len(edges) - periods, -1)
