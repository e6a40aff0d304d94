"""Roles that a user sets one column at a time, and the options that they amount to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa

from pnn_fast.workflow.reading.numbers import parse_numbers
from pnn_fast.workflow.reading.options import ReadOptions
from pnn_fast.workflow.reading.table import Table

Role = Literal["feature", "target", "id", "group", "time", "ignored"]


def choose_role(
    chosen: Mapping[str, Role], table: Table | None, column: str, role: Role
) -> dict[str, Role]:
    """The choices after one more. `table` is what the earlier ones gave, if it could be read.

    A quantity joins the quantities that are outcomes already. Any other outcome takes their place.
    """
    roles = dict(chosen)
    if role == "target" and table and not table.classes and _is_quantity(table, column):
        roles |= dict.fromkeys(table.targets, role)
    elif role in ("target", "group", "time"):
        roles = {name: own for name, own in roles.items() if own != role}
    return roles | {column: role}


def with_roles(options: ReadOptions, chosen: Mapping[str, Role], names: list[str]) -> ReadOptions:
    """`names` are the file's columns. A choice for any other, as of another sheet, is dropped."""

    def having(role: Role) -> tuple[str, ...]:
        return tuple(name for name in names if chosen.get(name) == role)

    targets = having("target")
    return replace(
        options,
        target=targets if len(targets) > 1 else next(iter(targets), None),
        feature=having("feature"),
        id=having("id"),
        drop=having("ignored"),
        group=next(iter(having("group")), None),
        time=next(iter(having("time")), None),
    )


def _is_quantity(table: Table, column: str) -> bool:
    if column in table.features:
        return column in table.schema.numeric and table.features[column].nunique() > 2
    cells = pa.array(table.cells[column].tolist(), pa.string())
    values, _ = parse_numbers(cells, table.schema.decimal or ".", table.schema.na)
    return len(np.unique(values[~np.isnan(values)])) > 2
