"""What may be wrong with a table, but only its owner can judge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.samples import sampled, targets
from pnn_fast.workflow.evaluation.units import Units
from pnn_fast.workflow.evaluation.units.likeness import likeness, target_scores, unexplained
from pnn_fast.workflow.evaluation.units.repeats import first_rows
from pnn_fast.workflow.reading import Table

_MIN_ROWS = 30
_MAX_ROWS, _MAX_CELLS = 20_000, 2_000_000
_FEW_VALUES = 12
_MAX_TOGETHER = 6
_MAX_SLIPS = 3

# The share of the target's variation that a column must settle, to all but give it away.
_BY_CATEGORY, _BY_NUMBER, _OF_A_QUANTITY, _BY_A_SUM = 0.8, 0.9, 0.95, 0.998


@dataclass(frozen=True)
class GapCode:
    """A number that seems to stand for "not measured", and the columns that have it."""

    value: float
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Slip:
    """A target that looks mistyped, its row in the file, and the nearest of the other values."""

    row: int
    value: float
    nearest: float


def telling_columns(table: Table, units: Units) -> tuple[tuple[str, ...], bool]:
    """The inputs that all but give the target away, and whether each does so by itself."""
    rows = first_rows(units.groups)  # A row's own repeats would agree with it in any column.
    rows = rows if len(rows) >= _MIN_ROWS else np.arange(len(table.y))
    if len(rows) < _MIN_ROWS:
        return (), False
    rng, size = np.random.default_rng(0), min(_MAX_ROWS, _MAX_CELLS // table.features.shape[1])
    rows = rng.permutation(rows[sampled(targets(table)[rows], max(size, 500), rng)])
    features, truth = table.features.iloc[rows], targets(table)[rows]
    target = target_scores(truth)
    codes = {name: pd.factorize(column, sort=True)[0] + 1 for name, column in features.items()}
    few = {name: each for name, each in codes.items() if each.max() <= _FEW_VALUES}
    alone = []
    for name, each in codes.items():
        if name in few or features[name].dtype == "category":
            share, least = _settled(target, each), _BY_CATEGORY
        else:
            share, least = _settled_in_order(target, each), _BY_NUMBER
        if share >= (least if table.classes else _OF_A_QUANTITY):
            alone.append(name)
    if alone:
        return tuple(alone), True
    return (_flags(target, few) if table.classes else _terms(truth, features)), False


def gap_codes(table: Table) -> list[GapCode]:
    """Numbers such as -200 or 9999 that recur at one end of a column, apart from all the rest."""
    columns = dict(table.features.select_dtypes("number").items())
    if not table.classes:
        columns = {table.target: pd.Series(table.y), **columns}
    found: dict[float, list[str]] = {}
    for name, column in columns.items():
        if (code := _gap_code(column.dropna().to_numpy())) is not None:
            found.setdefault(code, []).append(name)
    return [GapCode(code, tuple(names)) for code, names in found.items()]


def slips(table: Table) -> list[Slip]:
    """Targets so far beyond the others that no long tail explains them, as 5520 for 552."""
    if table.classes or len(table.y) < _MIN_ROWS:
        return []
    code = _gap_code(table.y)
    order = np.argsort(table.y, kind="stable")
    order = order[table.y[order] != code]
    found = []
    for inward in (order[::-1], order):
        values = table.y[inward]
        count = _stragglers(values)
        found += [
            Slip(int(table.rows[row]), float(table.y[row]), float(values[count]))
            for row in inward[:count]
        ]
    return found


def _settled(target: Floats, codes: Codes) -> float:
    """The share of the target's variation that rows with one code have in common."""
    alike = likeness(target, codes)
    return alike.value if alike.above(0) and np.mean(np.bincount(codes)[codes] > 1) > 0.8 else 0.0


def _settled_in_order(target: Floats, ranks: Codes) -> float:
    """The same for rows that are neighbours by a number: Chatterjee's coefficient, in essence."""
    steps = np.diff(target[np.argsort(ranks, kind="stable")], axis=0)
    return 1 - float((steps**2).mean() / (2 * target.var(axis=0).mean() or np.nan))


def _flags(target: Floats, codes: dict[str, Codes]) -> tuple[str, ...]:
    """A few columns of few values that settle a class between them, such as causes of failure."""
    leading = sorted(codes, key=lambda name: -_settled(target, codes[name]))[: 2 * _MAX_TOGETHER]
    chosen, cells, share = list[str](), np.zeros(len(target), np.intp), 0.0
    while len(chosen) < min(_MAX_TOGETHER, len(leading)):
        joint = {name: pd.factorize(cells * (_FEW_VALUES + 1) + codes[name])[0] for name in leading}
        gains = {name: _settled(target, each) - share for name, each in joint.items()}
        if gains[best := max(gains, key=gains.__getitem__)] < 0.03:
            break
        chosen, cells, share = [*chosen, best], joint[best], share + gains[best]
    return tuple(name for name in codes if name in chosen) if share >= _BY_NUMBER else ()


def _terms(truth: Floats, features: pd.DataFrame) -> tuple[str, ...]:
    """A few columns of which a quantity is a weighted sum, such as the parts of a total."""
    numbers = features.select_dtypes("number")
    numbers = numbers / numbers.abs().max()  # so that no square overflows
    numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    values, chosen, left = numbers.to_numpy(), list[int](), truth - truth.mean()
    while len(chosen) < min(4, values.shape[1]):
        fresh = unexplained(values, values[:, chosen])
        chosen.append(int(((left @ fresh) ** 2 / ((fresh**2).sum(axis=0) + 1)).argmax()))
        left = unexplained(truth, values[:, chosen])
        if left.var() < (1 - _BY_A_SUM) * truth.var():
            return tuple(numbers.columns[sorted(set(chosen))])
    return ()


def _gap_code(column: Floats) -> float | None:
    values, counts = np.unique(column, return_counts=True)
    if len(values) < 4:
        return None
    for end, rest in ((0, values[1:]), (-1, values[:-1])):
        code, gap = float(values[end]), abs(values[end] - rest[end])
        nines = abs(code) >= 9 and set(f"{abs(code):.10g}") <= set("9.")
        lone_negative = code < 0 <= rest[0] and code.is_integer()
        if not (nines or lone_negative or (code <= -100 and code % 100 == 0)):
            continue
        varied, span = len(rest) > _FEW_VALUES, np.ptp(rest)
        apart = gap > span or (varied and gap > (rest[1] - rest[0] if lone_negative else span / 2))
        if apart and counts[end] >= (1 if nines and abs(code) >= 99 and gap > span else 3):
            return code
    return None


def _stragglers(values: NDArray[Any]) -> int:
    """How many of the first values, which are the most extreme, stand apart from the tail."""
    tail = min(len(values) // 4, 40)
    if tail <= 2 * _MAX_SLIPS:
        return 0
    # In logs even a long tail thins out evenly: the i-th step, times i, has a steady mean.
    scale = (
        np.log(values) if values.min() > 0 else np.arcsinh(values / (np.median(abs(values)) or 1))
    )
    steps = abs(np.diff(scale[: tail + 1])) * np.arange(1, tail + 1)
    body = abs(values[tail] - np.median(values))
    for count in range(_MAX_SLIPS, 0, -1):
        apart = abs(values[count - 1] - values[count]) > max(
            body, abs(values[count] - values[tail])
        )
        if apart and steps[count - 1] > 10 * max(steps[count:].mean(), scale.std() / 8):
            return count
    return 0
