"""Whether rows that are near in time, or in the file, are alike in a way that would flatter."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.units.likeness import (
    likeness,
    target_scores,
    unexplained,
)

_MIN_ROWS = 40
_NEAR = 10
"""The rows in a short stretch, and the number of long stretches."""

_SLIGHT, _MARKED = 0.05, 0.25
_RUNS = 0.1
_ENOUGH_STEPS = 10_000
_SMOOTH = 0.75


def drifts_in_time(inputs: Floats, truth: NDArray[Any]) -> bool:
    """For rows in order of date: whether the target, or how it depends on the inputs, moves."""
    if len(truth) < _MIN_ROWS:
        return False
    target = target_scores(truth)
    errors = unexplained(target, inputs)
    moves = (likeness(each, part) for each in (target, errors) for part in _stretches(len(truth)))
    return any(move.above(_SLIGHT) for move in moves) or _slopes_move(errors, inputs, _SLIGHT)


def order_of_file(inputs: Floats, truth: NDArray[Any]) -> Literal["drift", "runs"] | None:
    """What the file's order shows. It may not be time, so it takes more evidence than a date.

    "runs" is for rows that are like their neighbours, but not so much as those of a log.
    """
    if len(truth) < _MIN_ROWS or any(map(_is_sorted, inputs.T)):
        return None
    short, long = _stretches(len(truth))
    target = target_scores(truth)
    if _is_sorted(truth) or (truth.dtype.kind == "i" and _in_blocks(truth)):
        return "drift" if _is_a_log(inputs, truth, short) else None
    errors = unexplained(target, inputs)
    if likeness(errors, long).above(_MARKED):
        return "drift"
    # A model gains from a neighbour if it can tell one by its inputs, and their errors agree.
    agreement, resemblance = likeness(errors, short), likeness(inputs, short)
    if agreement.above(0) and _wander(inputs, short):
        return "drift"
    if agreement.above(0) and agreement.value * resemblance.value > _RUNS:
        return "runs"
    # Where the inputs move, a curve would pass for a slope that moves.
    return "drift" if not resemblance.above(0) and _slopes_move(errors, inputs, _MARKED) else None


def is_a_trail(inputs: Floats) -> bool:
    """Whether, in this order, most inputs move but never jump, as repeats do between cases."""
    steps = abs(np.diff(inputs[:_ENOUGH_STEPS], axis=0))
    if len(steps) < _MIN_ROWS:
        return False
    usual, largest = np.quantile(steps, [0.75, 0.995], axis=0)
    return bool(np.mean((usual > 0) & (largest < 1.3)) > 0.5)


def stretches(n_rows: int, n_stretches: int) -> Codes:
    """For rows in order, which of so many equal stretches each is in."""
    return np.arange(n_rows) * min(n_stretches, n_rows) // n_rows


def _stretches(n_rows: int) -> tuple[Codes, Codes]:
    return stretches(n_rows, n_rows // _NEAR), stretches(n_rows, _NEAR)


def _slopes_move(errors: Floats, inputs: Floats, least: float) -> bool:
    """Whether a slope fitted to each long stretch would explain this share of the errors."""
    # Whitened, so that a change is not counted again in each column that is like the first.
    sizes, axes = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    slopes = errors[:, :1] * (inputs @ axes / np.sqrt(sizes + 0.01))
    return likeness(slopes, _stretches(len(errors))[1]).above(least / max(inputs.shape[1], 1))


def _is_sorted(values: NDArray[Any]) -> bool:
    """Whether a column only rises or only falls, but for rows added since, or parts joined."""
    steps = np.sign(np.diff(values))
    ups, downs = int((steps > 0).sum()), int((steps < 0).sum())
    if 20 * min(ups, downs) > max(ups, downs):
        # Words may be in any order, so long as each comes in one block.
        sizes = np.unique(values, return_counts=True)[1]
        return ups + downs < len(sizes) <= len(values) / 2
    return ups + downs > 0


def _in_blocks(classes: Codes) -> bool:
    """Whether each class comes in a few blocks, as when sorted files have been joined."""
    return int(np.count_nonzero(np.diff(classes))) < 3 * len(np.unique(classes))


def _is_a_log(inputs: Floats, truth: NDArray[Any], short: Codes) -> bool:
    """Whether, even where the target stands still, the inputs wander."""
    if truth.dtype.kind == "f":
        return False
    blocks = np.r_[0, np.cumsum(np.diff(truth) != 0)]
    longest = blocks == np.bincount(blocks).argmax()
    if any(map(_is_sorted, inputs[longest].T)):
        return False
    return _wander(inputs[longest], short[longest])


def _wander(inputs: Floats, short: Codes) -> bool:
    """Whether a third of the inputs or more change only a little from row to row, as sensors do."""
    moving = inputs[:, np.count_nonzero(np.diff(inputs, axis=0), axis=0) > len(inputs) / 4]
    n_smooth = sum(likeness(column[:, None], short).above(_SMOOTH) for column in moving.T)
    return n_smooth > 0 and 3 * n_smooth >= inputs.shape[1]
