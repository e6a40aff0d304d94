"""One member of a model: a geometry, and the solved votes of each cell's expert."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pnn_fast._pnn_fast import ExpertSet
from pnn_fast.estimators.auto.cells import cut_into_cells, expert_patterns
from pnn_fast.estimators.auto.geometry import Geometry
from pnn_fast.estimators.auto.parameters import Setting
from pnn_fast.estimators.auto.training import Training
from pnn_fast.functions.checks import Floats
from pnn_fast.functions.progress import Progress, silent

_CELL_ROWS = 250
_EXPERTS_AT_ONCE = 256
_FLOAT32_ERROR = 5e-5
"""What rounding may do to a member's part of a score. Two members share the promised 1e-4."""
_FLOAT32_TERMS = 60.0
"""Rounding costs about a millionth of the length of a query's terms, however they cancel."""
_FLOAT32_RIDGE = 1e-3
"""With a smaller ridge for its height, a smooth kernel's matrix is too near to singular."""


@dataclass(frozen=True)
class Experts:
    """A query descends the tree to a cell, and sums the votes of that cell's patterns."""

    geometry: Geometry
    axes: Floats
    cuts: Floats
    patterns: NDArray[np.uint32]
    """(n_cells, m): training rows."""
    votes: Floats
    """(n_cells * m, K), in the precision that they are summed in."""

    def packed(self, positions: Floats) -> ExpertSet:
        kernel = self.geometry.kernel()
        return ExpertSet(kernel, positions, self.axes, self.cuts, self.patterns, self.votes)

    def weighted(self, weight: float, positions: Floats) -> Self:
        """With its votes times `weight`, and in float32 if their cancellation allows that."""
        votes = (weight * self.votes).reshape(*self.patterns.shape, -1)
        single = _float32_error(self.geometry, positions, self.patterns, votes) < _FLOAT32_ERROR
        votes = votes.astype(np.float32 if single else float, copy=False)
        return replace(self, votes=votes.reshape(self.votes.shape))


class PackedExperts:
    """Experts in the core's form. A query too far from their patterns is redone in float64.

    One more score shows how far it is: the mean of its kernel values, weighted by squared votes.
    """

    def __init__(self, experts: Experts, positions: Floats) -> None:
        self._experts, self._positions = experts, positions
        geometry, votes = experts.geometry, experts.votes
        squares = (votes**2).max(axis=1).reshape(experts.patterns.shape)
        totals = squares.sum(axis=1, keepdims=True).clip(1e-30)
        self._height = geometry.heights @ np.not_equal(geometry.shapes, "quadratic")
        self._reach = _FLOAT32_TERMS / np.sqrt(totals.max())
        most_fall = np.inf if "quadratic" in geometry.shapes else self._height
        self._watches = votes.dtype == np.float32 and most_fall > self._reach
        if self._watches:
            experts = replace(experts, votes=np.c_[votes, (squares / totals).ravel()])
        self._packed = experts.packed(positions)

    def score(self, positions: Floats, threads: int) -> Floats:
        """(m, K + 1): each query's scores, then its greatest kernel value among the patterns."""
        outputs = self._packed.score(positions, threads)
        if not self._watches:
            return outputs
        far = abs(1 + self._height - outputs[:, -2]) > self._reach
        outputs[:, -2] = outputs[:, -1]
        if far.any():
            outputs[far, :-1] = self._in_float64.score(positions[far], threads)
        return outputs[:, :-1]

    @cached_property
    def _in_float64(self) -> ExpertSet:
        votes = self._experts.votes.astype(np.float64)
        return replace(self._experts, votes=votes).packed(self._positions)


class LeftOut(NamedTuple):
    """How each training row fares when its group is left out of the solve."""

    scores: Floats
    likeness: Floats
    """Its greatest kernel value among the patterns that remain."""


def solve_experts(
    setting: Setting,
    training: Training,
    size: int,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[Experts, LeftOut]:
    """Experts of `size` patterns each, which between them use every row."""
    geometry, positions, whole = setting.geometry, training.positions, size == len(training)
    cells = cut_into_cells(geometry, positions, size if whole else _CELL_ROWS, threads)
    if whole:
        patterns = np.array(cells.rows, np.uint32)
    else:
        patterns = expert_patterns(geometry, positions, cells, size, threads)
    is_rough = "matern" not in geometry.shapes
    single = is_rough or (not whole and setting.ridge > _FLOAT32_RIDGE * geometry.heights.sum())
    votes = np.empty((*patterns.shape, training.values.shape[1]), np.float32 if single else float)
    left_out, kernel = LeftOut(training.values.copy(), np.empty(len(training))), geometry.kernel()
    for first in range(0, len(patterns), _EXPERTS_AT_ONCE):
        progress("Solving for the votes", first / len(patterns))
        some = slice(first, first + _EXPERTS_AT_ONCE)
        own, counts = np.concatenate(cells.rows[some]), list(map(len, cells.rows[some]))
        solved, errors, left_out.likeness[own] = kernel.solve(
            setting.ridge, training, patterns[some], counts, single, threads
        )
        votes[some] = solved.reshape(votes[some].shape)
        left_out.scores[own] -= errors
    votes = votes.reshape(patterns.size, -1)
    return Experts(geometry, cells.axes, cells.cuts, patterns, votes), left_out


def _float32_error(
    geometry: Geometry, positions: Floats, patterns: NDArray[np.uint32], votes: Floats
) -> float:
    """How far the two precisions differ in the expert with the largest votes, on its patterns."""
    worst = np.einsum("cpk,cpk->c", votes, votes).argmax()
    rows, no_tree = positions[patterns[worst]], (np.empty((0, positions.shape[1])), np.empty(0))
    alone = np.arange(len(rows), dtype=np.uint32)[None]
    single, double = (
        Experts(geometry, *no_tree, alone, votes[worst].astype(dtype))
        .packed(rows)
        .score(rows[-256:], 1)
        for dtype in (np.float32, np.float64)
    )
    return float(np.abs(single - double)[:, :-1].max())
