"""What the user lets vary, and the space of recipes that follows for a model."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pnn_fast.columns import ColumnSpec, Notation
from pnn_fast.columns.spelling import match_spellings, spelled
from pnn_fast.functions.checks import Floats
from pnn_fast.wording import listed, quoted, suggestion
from pnn_fast.workflow.design.space import Marks, Space
from pnn_fast.workflow.design.specification import number
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import find_column
from pnn_fast.workflow.scoring.column_profile import ColumnProfile
from pnn_fast.workflow.scoring.extent import Extent, Total

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Constraints:
    """Limits on the inputs of a recipe. A value is a number, or text as it would stand in a file.

    Attributes
    ----------
    ranges : mapping of column to (low, high)
        In place of the training range. An end that is None stays as it was in training.
    fixed : mapping of column to value
    sums : sequence of (columns, total)
    """

    ranges: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    sums: Sequence[tuple[Sequence[str], Any]] = ()

    @classmethod
    def parse(
        cls, names: Sequence[str], ranges: Iterable[str], fixed: Iterable[str], sums: Iterable[str]
    ) -> Self:
        """From the texts of `--range`, `--fix` and `--sum`, for a model with inputs `names`.

        Examples
        --------
        >>> Constraints.parse(["a", "b", "c, %"], ["a=:2"], ["b=1"], ["a,c, %=9"])
        Constraints(ranges={'a': (None, '2')}, fixed={'b': '1'}, sums=[(['a', 'c, %'], '9')])
        """
        spans, totals = {}, []
        for text in ranges:
            name, span = _named(text, names, "COLUMN=LOW:HIGH")
            if len(ends := span.split(":")) != 2:
                raise UserError(f"Cannot read {quoted(text)}. Write it as COLUMN=LOW:HIGH.")
            spans[name] = ends[0].strip() or None, ends[1].strip() or None
        for text in sums:
            columns, equals, total = text.rpartition("=")
            if not equals:
                raise UserError(f"Cannot read {quoted(text)}. Write it as A,B,C=TOTAL.")
            totals.append((_listed_names(columns, names), total))
        return cls(spans, dict(_named(text, names, "COLUMN=VALUE") for text in fixed), totals)

    def space(self, specs: Sequence[ColumnSpec], profile: ColumnProfile, extent: Extent) -> Space:
        """By default each input stays in its training range, and sums that never varied hold."""
        nominal = np.array([spec.kind == "category" for spec in specs])
        last = np.array([len(spec.categories) - 1 for spec in specs])
        usual = np.nan_to_num(profile.low), np.where(nominal, last, np.nan_to_num(profile.high))
        given = self._ends(specs)
        low, high = np.where(np.isnan(given), usual, given)
        # One end that is set beyond the training range takes the other with it.
        low, high = np.where(np.isnan(given), (np.minimum(low, high), np.maximum(low, high)), given)
        # A value that the user fixed is taken as it is.
        decimals = np.maximum(extent.decimals, (low == high) & (low % 1 != 0))
        asked = self._totals(specs)
        taken = {column for total in asked for column in total.columns}
        habits = [total for total in extent.totals if taken.isdisjoint(total.columns)]
        return Space([spec.name for spec in specs], low, high, decimals, nominal, [*asked, *habits])

    def kept_by(self, specs: Sequence[ColumnSpec], rows: Floats) -> Marks:
        """Which coded rows keep the constraints that were given."""
        low, high = self._ends(specs)
        kept = ((np.isnan(low) | (rows >= low)) & (np.isnan(high) | (rows <= high))).all(axis=1)
        for total in self._totals(specs):
            parts = rows[:, total.columns]
            kept &= abs(parts.sum(axis=1) - total.value) <= _ROUNDING * abs(parts).sum(axis=1)
        return kept

    def _ends(self, specs: Sequence[ColumnSpec]) -> Floats:
        """Shape (2, n_features), with NaN where nothing was given."""
        ends = np.full((2, len(specs)), np.nan)
        for name, span in self.ranges.items():
            column = _position(name, specs, numeric=True)
            ends[:, column] = [np.nan if end is None else _code(end, specs[column]) for end in span]
        for name, value in self.fixed.items():
            column = _position(name, specs)
            code, (low, high) = _code(value, specs[column]), ends[:, column]
            if code < low or code > high:
                raise UserError(f"{quoted(name)} is fixed at {value}, outside its own range.")
            ends[:, column] = code
        return ends

    def _totals(self, specs: Sequence[ColumnSpec]) -> list[Total]:
        return [
            Total(
                tuple(sorted({_position(name, specs, numeric=True) for name in names})),
                number(str(total), f"the total of {listed(names)}"),
            )
            for names, total in self.sums
        ]


def _position(name: str, specs: Sequence[ColumnSpec], *, numeric: bool = False) -> int:
    names = [spec.name for spec in specs]
    column = names.index(find_column(name, names, "input"))
    if numeric and not specs[column].is_number:
        raise UserError(f"{quoted(name)} does not hold numbers, so it has no range and no sum.")
    return column


def _code(value: Any, spec: ColumnSpec) -> float:
    text = spelled(value)
    if spec.kind == "category":
        if np.isnan(code := spec.position(text)):
            hint = suggestion(text, spec.categories)
            raise UserError(f"{quoted(spec.name)} has no category {quoted(text)}. {hint}")
        return code
    if spec.form == "plain":
        return number(text, f"the value for {quoted(spec.name)}")
    if not np.isfinite(code := Notation().number(value, spec.form)):
        raise UserError(f"For {quoted(spec.name)}, {spec.refusal(text)}.")
    return code


def _named(text: str, names: Sequence[str], form: str) -> tuple[str, str]:
    """NAME=REST, where either may hold an equals sign of its own."""
    pieces = text.split("=")
    splits = [("=".join(pieces[:cut]), "=".join(pieces[cut:])) for cut in range(1, len(pieces))]
    if not splits:
        raise UserError(f"Cannot read {quoted(text)}. Write it as {form}.")
    name, rest = next((each for each in splits if _is_among(each[0], names)), splits[0])
    return name.strip(), rest.strip()


def _listed_names(text: str, names: Sequence[str]) -> list[str]:
    """Names between commas or plus signs, which a name may hold too."""
    pieces, found = re.split("([,+])", text), []
    while pieces:
        ends = range(len(pieces), 0, -2)
        end = next((end for end in ends if _is_among("".join(pieces[:end]), names)), 1)
        found.append("".join(pieces[:end]).strip())
        pieces = pieces[end + 1 :]
    return found


def _is_among(name: str, names: Sequence[str]) -> bool:
    return match_spellings([name], names)[0] >= 0
