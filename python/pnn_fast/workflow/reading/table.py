"""A table ready for training: each column with its role, and every guess written down."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pnn_fast.columns.notation import DATE_FORMS
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.files import open_table
from pnn_fast.workflow.reading.layout.rows import read_cases
from pnn_fast.workflow.reading.options import ReadOptions, Schema, Source, Task
from pnn_fast.workflow.reading.roles import assign_roles, find_targets, with_real_names
from pnn_fast.workflow.reading.roles.column import Unreadable
from pnn_fast.workflow.reading.roles.groups import Key, find_keys, read_groups
from pnn_fast.workflow.reading.roles.inputs import read_input, refusal
from pnn_fast.workflow.reading.roles.labels import read_labels
from pnn_fast.workflow.reading.text import rows_named, to_text


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` found.

    Attributes
    ----------
    name : str
        The file's name.
    features : DataFrame of shape (n, n_features)
        Each column is float64 or categorical, with NaN for a gap.
    target : str
        The first of the `targets`.
    task : {"classification", "regression"}
    y : ndarray of shape (n,)
        float64 for a quantity. Classes are int64 if all are whole numbers, and else text.
        Several targets give the shape (n, n_targets), with NaN where a row lacks one.
    rows : ndarray of shape (n,)
        The number of each row in the file.
    ignored : dict
        Why each other column is left out.
    group : str or None
        The column that `groups` comes from.
    groups : ndarray of shape (n,) or None
    keys : list of Key
        Columns that look like groups, when none was named.
    times : dict
        Values that sort the rows in time, with NaN for a gap: of the column that `options.time`
        names, or else of each that is left out as dates.
    set_aside : dict
        The numbers of the rows that are left out, by the reason.
    notes : list of str
        Every guess, as a sentence.
    sheets : list of str
    options : ReadOptions
        Those that it was read with, in which each column has the file's own name for it.
    schema : Schema
        What reading new cases will need to know.
    """

    name: str
    features: pd.DataFrame = field(repr=False)
    target: str
    task: Task
    y: np.ndarray = field(repr=False)
    rows: np.ndarray = field(repr=False)
    ignored: dict[str, str]
    group: str | None
    groups: np.ndarray | None = field(repr=False)
    keys: list[Key]
    times: dict[str, np.ndarray] = field(repr=False)
    set_aside: dict[str, list[int]]
    notes: list[str]
    sheets: list[str]
    options: ReadOptions
    schema: Schema
    _cells: pa.Table = field(repr=False)
    _ids: list[str] = field(repr=False)

    @property
    def targets(self) -> tuple[str, ...]:
        return self.schema.targets

    @cached_property
    def per_target(self) -> list["Table"]:
        """For each target, a table of the rows that have it."""
        if len(self.targets) == 1:
            return [self]
        tables = []
        for target, y in zip(self.targets, self.y.T, strict=True):
            others = {name: "another outcome" for name in self.targets if name != target}
            schema = replace(self.schema, target=target, more_targets=())
            table = replace(self, target=target, y=y, ignored=self.ignored | others, schema=schema)
            tables.append(table.take(np.flatnonzero(~np.isnan(y))))
        return tables

    def take(self, indices: np.ndarray) -> "Table":
        """The same table with only these rows."""
        return replace(
            self,
            features=self.features.iloc[indices].reset_index(drop=True),
            y=self.y[indices],
            rows=self.rows[indices],
            groups=None if self.groups is None else self.groups[indices],
            keys=[replace(key, codes=key.codes[indices]) for key in self.keys],
            times={name: values[indices] for name, values in self.times.items()},
            _cells=self._cells.take(indices),
        )

    @cached_property
    def classes(self) -> dict[Any, int]:
        """How many rows each class has, in sorted order. Empty for a quantity."""
        return dict(sorted(Counter(self.y.tolist()).items())) if self.schema.classes else {}

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every column as the file has it, as text, for the rows that are used."""
        return self._as_text(self._cells.column_names)

    @cached_property
    def ids(self) -> pd.DataFrame:
        """The same, for the ID columns alone."""
        return self._as_text(self._ids)

    def _as_text(self, names: list[str]) -> pd.DataFrame:
        frame = pa.table({name: to_text(self._cells[name]) for name in names}).to_pandas()
        return frame.reindex(self.features.index)

    def without(self, columns: Collection[str]) -> "Table":
        """The same table with these inputs left out."""
        features = tuple(name for name in self.schema.features if name not in columns)
        numeric = tuple(name for name in self.schema.numeric if name not in columns)
        return replace(
            self,
            features=self.features[list(features)],
            ignored=self.ignored | dict.fromkeys(columns, "not in the model"),
            schema=replace(self.schema, features=features, numeric=numeric),
        )

    def read_test(self, source: Source, options: ReadOptions | None = None) -> "Table":
        """Another file of cases with outcomes, read as this one was, and in the same groups."""
        return read_table(source, replace(options or ReadOptions(), group=self.group), self.schema)

    def summary(self) -> dict[str, Any]:
        """What was read, as plain values for JSON."""
        classes = {str(label): count for label, count in self.classes.items()}
        return {
            "file": self.name,
            "rows": len(self.y),
            "target": self.target,
            "task": self.task,
            **({"classes": classes} if classes else {}),
            "features": list(self.features),
            "ignored": list(self.ignored),
            "columns": [self._describe(name) for name in self._cells.column_names],
            "group": self.group,
            "groups": None if self.groups is None else len(set(self.groups)),
            "possible_groups": [key.column for key in self.keys],
            "set_aside": self.set_aside,
            "notes": self.notes,
        }

    def _describe(self, name: str) -> dict[str, Any]:
        if name in self.ignored:
            role = "group" if name == self.group else "id" if name in self._ids else "ignored"
            return {"name": name, "role": role, "kind": "", "gaps": 0, "detail": self.ignored[name]}
        if name in self.targets:
            y = self.y.reshape(len(self.y), -1)[:, self.targets.index(name)]
            role, values = "target", pd.Series(y, dtype="category" if self.classes else None)
        else:
            role, values = "feature", self.features[name]
        if values.dtype == "category":
            kind, detail = "category", listed([str(text) for text in values.cat.categories])
        elif self.schema.forms.get(name) in DATE_FORMS:
            first, last = np.array([values.min(), values.max()]).astype("M8[s]").astype("M8[D]")
            kind, detail = "date", f"{first} to {last}"
        else:
            kind, detail = "number", f"{values.min():g} to {values.max():g}"
        gaps = int(values.isna().sum())
        return {"name": name, "role": role, "kind": kind, "gaps": gaps, "detail": detail}


def read_table(
    source: Source, options: ReadOptions | None = None, schema: Schema | None = None
) -> Table:
    """Read a whole table, and settle what to predict and from what.

    Parameters
    ----------
    source : path or Upload
    options : ReadOptions, optional
        Overrides for the guesses.
    schema : Schema, optional
        The `schema` of a training table, to read a test file in the same way.

    Raises
    ------
    UserError
        If the file cannot be read, or can be read in more than one way.

    Examples
    --------
    >>> from pnn_fast.workflow.reading import Upload
    >>> text = "id;mass;result\\n1;2,5;Pass\\n2;?;Fail\\n3;1,75;Pass \\n4;3;\\n"
    >>> table = read_table(Upload("lab.csv", text.encode()))
    >>> table.features["mass"].tolist(), table.classes
    ([2.5, nan, 1.75], {'Fail': 1, 'Pass': 2})
    >>> table.ignored, table.set_aside
    ({'id': 'an ID, by its name'}, {'no label': [5]})
    """
    options = options or ReadOptions()
    file = open_table(source, options, schema)
    if len(file.columns) < 2:
        raise UserError(
            f"{file.name} has one column, and a table needs one to predict and others to predict "
            "it from. If they were not told apart, pass --delimiter."
        )
    batch = read_cases(file)
    options = replace(options, time=None) if schema else with_real_names(options, batch)
    notes = list(file.notes)
    targets = find_targets(batch, options, schema, notes)
    try:
        labels = read_labels(targets.values(), options, schema)
        cases = batch.take(np.flatnonzero(labels.present))
        roles = assign_roles(cases, targets, options, schema)
        notes += labels.notes
        features = {n: read_input(n, roles, options, schema, notes) for n in roles.features}
    except Unreadable:
        raise refusal(batch, targets, options, schema) from None

    set_aside = dict(batch.skipped)
    if not labels.present.all():
        set_aside["no label"] = batch.rows[~labels.present].tolist()
    for reason, rows in set_aside.items():
        notes.append(f"Set aside {counted(len(rows), 'row')} ({reason}): {rows_named(rows)}.")
    inputs, frame = [roles.columns[name] for name in features], _frame_of(features)
    pairs = zip(inputs, frame.isna().to_numpy().T, strict=True)
    gaps = {word for column, is_gap in pairs for word in column.written(is_gap.nonzero()[0])}
    if gaps:
        notes.append(f"Read {listed(sorted(gaps))} as a gap (--na for more such words).")
    quantities = [column for column in inputs if column.name in roles.numeric]
    outcomes = targets.values() if labels.task == "regression" else ()
    if limited := [column.name for column in (*quantities, *outcomes) if column.has_limits]:
        notes.append(f'In {listed(limited)}, read a limit such as "<0.3" as the number 0.3.')

    groups, keys = None, []
    if roles.group:
        groups = read_groups(roles.columns[roles.group], options.group_pattern)
        if not schema and (groups == groups[0]).all():
            raise UserError(f"{quoted(roles.group)} puts every row in one group.")
    else:
        keys = find_keys([roles.columns[name] for name in roles.ids], inputs)

    classes = sorted(set(labels.y.tolist())) if labels.task == "classification" else []
    forms = {column.name: column.form for column in quantities}
    target, *more_targets = targets
    return Table(
        name=file.name,
        features=frame,
        target=target,
        task=labels.task,
        y=labels.y,
        rows=cases.rows,
        ignored=roles.ignored,
        group=roles.group,
        groups=groups,
        keys=keys,
        times={} if schema else roles.times(options.time),
        set_aside=set_aside,
        notes=notes + roles.notes,
        sheets=file.sheets,
        options=options,
        schema=Schema(
            columns=tuple(file.columns),
            features=tuple(features),
            numeric=tuple(forms),
            target=target,
            header=file.header,
            classes=tuple(map(str, classes)),
            na=options.na,
            units=file.layout.units,
            forms=schema.forms if schema else {n: f for n, f in forms.items() if f != "plain"},
            more_targets=tuple(more_targets),
            encoding=file.layout.encoding,
            delimiter=file.layout.delimiter,
            decimal=file.layout.decimal,
        ),
        _cells=cases.cells,
        _ids=roles.ids,
    )


def _frame_of(features: dict[str, Any]) -> pd.DataFrame:
    """Numbers alone go in as one block: for a wide table, pandas is slow to take each column."""
    if all(isinstance(values, np.ndarray) for values in features.values()):
        return pd.DataFrame(np.array(list(features.values())).T, columns=list(features), copy=False)
    return pd.DataFrame(features)
