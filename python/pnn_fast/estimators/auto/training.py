"""The training rows, in the order and the form that a fit takes them in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.folds import CaseKFold, design_effect
from pnn_fast.functions.checks import Codes, Floats


@dataclass(frozen=True)
class Training:
    """Shuffled rows, as the core takes them: contiguous, and in float64."""

    positions: Floats
    """(n, d): each row's place among each feature's bins."""
    values: Floats
    """(n, K): the standardised target, or the classes' indicators less their priors."""
    weights: Floats
    """(n,): above zero, with a mean of one."""
    groups: Codes
    """(n,): numbered in order of appearance. The rows of one group are left out together."""
    grouped: bool = False
    """Whether the groups were given. If not they are copies, which new rows may repeat."""

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def repeats(self) -> float:
        """How many rows tell as much as one: a group's size for copies, and one for mere mates."""
        sizes = np.bincount(self.groups)
        if not (self.grouped and (n_mates := sizes @ (sizes - 1) / len(self))):
            return 1.0
        inputs, values = (
            (np.mean([design_effect(column, self.groups) for column in table.T]) - 1) / n_mates
            for table in (self.positions, self.values)
        )
        # Squared, since a mate that is only somewhat alike still shows a kernel much that is new.
        return float(1 + (sizes.mean() - 1) * min(inputs * values, 1) ** 2)


def shuffle(
    coded: Floats, specs: Sequence[ColumnSpec], ties: NDArray[Any], random_state: Any
) -> Codes:
    """A random order of the rows, in which `ties` tells copies apart.

    It does not depend on the given order of rows or columns, on units, or on categories' names.
    """
    sums = np.zeros((len(coded), 2))
    for spec, column in zip(specs, coded.T, strict=True):
        column = np.nan_to_num(column, nan=np.inf)
        if spec.kind == "category":
            _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
            column = counts[levels]
        ranks = np.unique(column, return_inverse=True)[1] + 1.0
        sums += np.c_[ranks, ranks**2]
    keys = np.c_[sums, ties, coded]
    return CaseKFold(random_state=random_state).deal(keys, groups=np.arange(len(keys))).shuffle


def by_appearance(labels: NDArray[Any]) -> Codes:
    """Each label's number, from zero, in the order in which they first appear."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes]
