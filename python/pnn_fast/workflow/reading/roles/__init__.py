"""Which column is predicted, which are learnt from, and which are left out."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pnn_fast.wording import quoted
from pnn_fast.workflow import shell
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.options import ReadOptions, Schema
from pnn_fast.workflow.reading.roles.column import FileColumn
from pnn_fast.workflow.reading.roles.groups import column_matching
from pnn_fast.workflow.reading.roles.signs import (
    holds_dates,
    holds_times_of_day,
    names_a_key,
    why_an_id,
)
from pnn_fast.workflow.reading.text import find_column

_DATES, _TIMES_OF_DAY = "dates", "dates or times"
_DAY_SECONDS = 86_400
_NOT_FOR_TARGETS = ("id", "drop", "feature", "group", "time")


@dataclass
class Roles:
    """The role of each column but the targets."""

    columns: dict[str, FileColumn]
    group: str | None = None
    features: list[str] = field(default_factory=list)
    numeric: set[str] = field(default_factory=set)
    ignored: dict[str, str] = field(default_factory=dict)  # each with the reason
    ids: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, name: str, why: str, remedy: str = "") -> None:
        self.ignored[name] = why
        remedy = remedy or f"To use it, pass {shell.joined(shell.option('feature', name))}."
        self.notes.append(f"Left out {quoted(name)}: {why}. {remedy}")

    def times(self, named: str | None) -> dict[str, np.ndarray]:
        """Values that sort the rows in time: of the column named, else of the dates left out."""
        if named is not None:
            times = {named: self.columns[named].checked_numbers(self.columns[named].form)}
        else:
            times = {n: self.columns[n].values for n, why in self.ignored.items() if why == _DATES}
        clock = next((n for n, why in self.ignored.items() if why == _TIMES_OF_DAY), None)
        for name, values in times.items():
            if clock and holds_dates(column := self.columns[name]):
                scale = _DAY_SECONDS if column.form == "plain" else 1
                values = scale * values + np.nan_to_num(self.columns[clock].values, posinf=0)
            times[name] = np.where(np.isinf(values), np.nan, values)
        return times


def with_real_names(options: ReadOptions, batch: Batch) -> ReadOptions:
    """The options, with each column under the name that the file has for it."""

    def real(option: str) -> tuple[str, ...] | str | None:
        given = getattr(options, option)
        if isinstance(given, tuple | list) or getattr(ReadOptions, option) == ():
            return tuple(_find(name, f"--{option}", batch) for name in _as_tuple(given))
        return None if given is None else _find(given, f"--{option}", batch)

    names: dict[str, Any] = {key: real(key) for key in ("target", "categorical", *_NOT_FOR_TARGETS)}
    return replace(options, **names)


def _find(wanted: str, what: str, batch: Batch) -> str:
    try:
        return find_column(wanted, batch.layout.columns)
    except UserError as error:
        raise UserError(f"{batch.layout.file}, {what}: {error}") from None


def _as_tuple(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names or ()


def find_targets(
    batch: Batch, options: ReadOptions, schema: Schema | None, notes: list[str]
) -> dict[str, FileColumn]:
    """The columns to predict. By default there is one: the last that has no other role."""
    names = batch.layout.columns
    taken = {name: key for key in _NOT_FOR_TARGETS for name in _as_tuple(getattr(options, key))}
    wanted = _as_tuple(options.target)
    if schema:
        wanted = tuple(_find(name, "the column to predict", batch) for name in schema.targets)
    elif both := next((name for name in wanted if name in taken), None):
        raise UserError(f"{quoted(both)} is named by both --target and --{taken[both]}.")
    if wanted:
        return {name: FileColumn(batch, name, names.index(name)) for name in wanted}
    for position, name in reversed(list(enumerate(names))):
        column = FileColumn(batch, name, position)
        has_a_role = name in taken or column.is_margin or column.is_index or holds_dates(column)
        if column.is_plain and not has_a_role:
            which = "the last column" + ("" if name == names[-1] else " with no other role")
            notes.append(f"Took {which}, {quoted(name)}, as the one to predict (--target).")
            return {name: column}
    raise UserError(f"{batch.layout.file} has no column left to predict.")


def assign_roles(
    batch: Batch, targets: Collection[str], options: ReadOptions, schema: Schema | None
) -> Roles:
    names = enumerate(batch.layout.columns)
    roles = Roles({name: FileColumn(batch, name, at) for at, name in names if name not in targets})
    if schema:
        roles.features, roles.numeric = list(schema.features), set(schema.numeric)
        for name, column in roles.columns.items():
            if name not in schema.features:
                roles.leave_out(name, "not in the model", "To use it, train with it.")
                if column.is_plain and (names_a_key(column) or _looks_like_an_id(column)):
                    roles.ids.append(name)
        group = options.group and find_column(options.group, schema.columns)
        roles.group = group if group in roles.ignored else None
        return roles

    roles.group = options.group
    for column in roles.columns.values():
        _assign(column, roles, options)
    if options.group_pattern is not None and not roles.group:
        ids = [roles.columns[name] for name in roles.ids]
        roles.group = column_matching(options.group_pattern, ids).name
    if not roles.features:
        raise UserError(f"{batch.layout.file} has no column to learn from.\n{roles.notes[0]}")
    return roles


def _assign(column: FileColumn, roles: Roles, options: ReadOptions) -> None:
    name = column.name
    is_wanted = name in options.feature or name in options.categorical
    if name in options.drop:
        roles.leave_out(name, "named by --drop", "To use it, remove it from --drop.")
    elif name in options.id or name == options.group:
        why = "names the groups" if name == options.group else "named by --id"
        roles.leave_out(name, why, "To use it, remove it from --group and --id.")
        roles.ids.append(name)
    elif not column.is_plain:
        roles.leave_out(name, "neither numbers nor text", "To use it, save it as one of those.")
    elif not is_wanted and (why := _why_no_measurement(column, options)):
        roles.leave_out(name, why)
    elif not (is_wanted or column.hides_numbers) and (reason := why_an_id(column)):
        roles.leave_out(name, reason)
        roles.ids.append(name)
    else:
        roles.features.append(name)
        is_meant = column.holds_quantities or (column.hides_numbers and not is_wanted)
        if is_meant and name not in options.categorical:
            roles.numeric.add(name)


def _looks_like_an_id(column: FileColumn) -> bool:
    return not (column.is_empty or holds_dates(column)) and bool(why_an_id(column))


def _why_no_measurement(column: FileColumn, options: ReadOptions) -> str:
    if column.name == options.time:
        return "orders the rows"
    if column.is_empty:
        return "empty"
    if column.is_margin:
        return "remarks with no heading"
    if holds_dates(column):
        return _DATES
    return _TIMES_OF_DAY if holds_times_of_day(column) else ""
