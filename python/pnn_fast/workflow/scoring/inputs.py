"""New cases, from a file or a frame, as the one float matrix that a model takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.frames import FrameEncoder
from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.reading import Batch, ReadOptions, Schema
from pnn_fast.workflow.reading.files import model_names
from pnn_fast.workflow.reading.layout import Layout, name_columns

Faults = dict[int, tuple[str | None, str]]
"""For each bad row's index, the column at fault if there is one, and the reason."""


@dataclass(frozen=True)
class Inputs:
    """The columns that a model takes. Their types come from here, never from the new data.

    `kinds` and `categories` are those of a `FrameEncoder`, one for each feature of `schema`.
    """

    schema: Schema
    kinds: Sequence[str]
    categories: Sequence[Sequence[str]]

    @classmethod
    def of(cls, schema: Schema, encoder: FrameEncoder | None) -> "Inputs":
        """Without an encoder, every feature is a number."""
        if encoder is None:
            return cls(schema, ["number"] * len(schema.features), [[]] * len(schema.features))
        return cls(schema, encoder.kinds_, encoder.categories_)

    @property
    def numeric(self) -> list[str]:
        return [name for name, kind in self._named_kinds().items() if kind == "number"]

    def coded(self, batch: Batch) -> tuple[Floats, Faults]:
        """Numbers, positions among the categories, and NaN for gaps, column by column."""
        coded = np.empty((len(batch), len(self.kinds)), order="F")
        faults: Faults = {index: (None, reason) for index, reason in batch.faults.items()}
        for column, (name, kind) in enumerate(self._named_kinds().items()):
            form = self.schema.forms.get(name, "plain")
            spec = ColumnSpec(name, cast(Any, kind), tuple(self.categories[column]), form)
            coded[:, column] = batch.codes(spec)
            if kind == "category" and "" in spec.categories:
                coded[coded[:, column] == 0, column] = np.nan
            if rows := np.flatnonzero(np.isinf(coded[:, column])).tolist():
                coded[rows, column] = np.nan
                for row, reason in zip(rows, batch.why_bad(rows, spec), strict=True):
                    faults.setdefault(row, (name, reason))
        return coded, faults

    def batch_of(self, X: Any) -> Batch:
        """A frame's features, matched by name as a file's are; an array's go by position."""
        table = nw.from_native(X, eager_only=True, pass_through=True)
        frame = table.to_pandas() if isinstance(table, nw.DataFrame) else pd.DataFrame(X)
        named = list(frame.columns) != list(range(frame.shape[1]))
        found = _layout(name_columns(map(str, frame.columns)), self.schema, named)
        names = model_names(found, self.schema, ReadOptions(header=named), [])
        columns = dict(zip(names, (column for _, column in frame.items()), strict=True))
        cells = pa.table({name: _cells(columns[name]) for name in self.schema.features})
        return Batch(_layout(names, self.schema, named), cells, np.arange(len(frame)), 1.0)

    def coded_frame(self, X: Any) -> Floats:
        """`coded` for a frame, in which a bad cell is a gap."""
        return self.coded(self.batch_of(X))[0]

    def frame_of(self, coded: Floats) -> pd.DataFrame:
        """Coded rows as a frame again, less the columns that the model ignores."""
        columns = {}
        for column, (name, kind) in enumerate(self._named_kinds().items()):
            values = pd.Series(coded[:, column])
            if kind == "category":
                columns[name] = values.map(dict(enumerate(self.categories[column])))
            elif kind != "ignored":
                columns[name] = values
        return pd.DataFrame(columns)

    def _named_kinds(self) -> Mapping[str, str]:
        return dict(zip(self.schema.features, self.kinds, strict=True))


def schema_of(features: Sequence[str], target: str = "") -> Schema:
    """The schema of a model that was fitted on a frame, not from a file."""
    return Schema(tuple(features), tuple(features), (), target, header=True)


def _layout(names: list[str], schema: Schema, header: bool) -> Layout:
    return Layout("X", dict.fromkeys(names, "."), schema.na, header, 0)


def _cells(column: pd.Series) -> pa.Array:
    # Objects may be of several types, and an Arrow array has one.
    return pa.array(column.astype("str") if column.dtype == object else column)
