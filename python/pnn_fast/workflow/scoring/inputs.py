"""New cases, from a file or a frame, as the coded rows that a model takes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from pnn_fast.columns import Cells, ColumnSpec, Notation, code_table, column_names
from pnn_fast.columns.cells import cells_of, columns_of, is_frame, texts_of
from pnn_fast.columns.notation import Form
from pnn_fast.columns.spelling import TEXT_GAPS, gap_words, spelled, tidy
from pnn_fast.functions.checks import Floats
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import Batch, ReadOptions, Schema
from pnn_fast.workflow.reading.files import model_names
from pnn_fast.workflow.reading.layout import Layout, name_columns

Faults = dict[int, tuple[str | None, str]]
"""For each bad row's index, the column at fault if there is one, and the reason."""


class BadRow(UserError):
    """A row that cannot be scored."""


class CodedBatch(NamedTuple):
    """Codes, in which a bad cell is NaN, and the way back to the cells for a message."""

    codes: Floats
    faults: Faults
    cells: Callable[[int], Cells]
    where: Callable[[int, str | None], str]

    def refuse_faults(self) -> None:
        if self.faults:
            row, (column, reason) = min(self.faults.items())
            raise BadRow(f"{self.where(row, column)}: {reason}.")


@dataclass(frozen=True)
class Inputs:
    """The columns that a model takes. Their specs come from here, never from the new data."""

    schema: Schema
    specs: tuple[ColumnSpec, ...]

    def coded(self, X: Any) -> CodedBatch:
        """A batch of a file, a frame whose columns are matched by name, or an array."""
        if isinstance(X, Batch):
            codes: Floats = np.empty((len(X), len(self.specs)), order="F")
            for column, spec in enumerate(self.specs):
                codes[:, column] = X.codes(spec)
            faults: Faults = {index: (None, reason) for index, reason in X.faults.items()}
            found = CodedBatch(
                codes, faults, lambda j: cells_of(X.cells[self.specs[j].name]), X.where
            )
        else:
            table = features_of(X, self.schema)
            codes = code_table(table, self.specs, Notation(na=self.schema.na))
            codes = codes.astype(np.float64, copy=False)
            found = CodedBatch(codes, {}, lambda j: columns_of(table)[j], _place_in_frame)
        if not (bad := np.isinf(codes)).any():
            return found
        for column in np.flatnonzero(bad.any(axis=0)).tolist():
            rows, spec = np.flatnonzero(bad[:, column]).tolist(), self.specs[column]
            if isinstance(X, Batch):
                reasons = X.why_bad(rows, spec)
            else:
                reasons = [spec.refusal(spelled(cell)) for cell in found.cells(column)[rows]]
            for row, reason in zip(rows, reasons, strict=True):
                found.faults.setdefault(row, (spec.name, reason))
        return found._replace(codes=np.where(bad, np.nan, codes))

    def new_categories(self, batch: CodedBatch, column: int) -> Counter[str]:
        """How often each text that the model does not know stands in the batch's good rows."""
        rows = np.setdiff1d(np.flatnonzero(np.isnan(batch.codes[:, column])), list(batch.faults))
        texts, codes = texts_of(batch.cells(column)[rows])
        gaps, found = gap_words(TEXT_GAPS, self.schema.na), Counter[str]()
        for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
            if (text := tidy(texts[code])).lower() not in gaps:
                found[text] += int(count)
        return found

    def frame_of(self, codes: Floats) -> pd.DataFrame:
        """Coded rows as a frame again, less the columns that the model ignores."""
        pairs = zip(self.specs, codes.T, strict=True)
        return pd.DataFrame({s.name: decoded(c, s) for s, c in pairs if s.kind != "ignored"})


def features_of(X: Any, schema: Schema) -> Any:
    """The model's columns of X, in the model's order."""
    X = X if is_frame(X) or getattr(X, "ndim", 0) == 2 else pd.DataFrame(X)
    labels, features = column_names(X), list(schema.features)
    if labels == features:
        return X
    names = name_columns(labels or map(str, range(X.shape[1])))
    layout = Layout("X", dict.fromkeys(names, "."), schema.na, labels is not None, 0)
    names = model_names(layout, schema, ReadOptions(header=layout.header), [])
    position = {name: index for index, name in enumerate(names)}
    order = [position[name] for name in features]
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, order]
    return nw.from_native(X)[:, order].to_native() if is_frame(X) else np.asarray(X)[:, order]


def schema_of(specs: Sequence[ColumnSpec], target: str = "", *more_targets: str) -> Schema:
    """The schema of a model that was fitted on a frame, not from a file."""
    names = tuple(spec.name for spec in specs)
    numeric = tuple(spec.name for spec in specs if spec.is_number)
    forms: dict[str, Form] = {spec.name: spec.form for spec in specs if spec.form != "plain"}
    return Schema(
        names, names, numeric, target, header=True, forms=forms, more_targets=more_targets
    )


def _place_in_frame(row: int, column: str | None) -> str:
    return f"X, row {row}" + ("" if column is None else f", column {quoted(column)}")


def decoded(codes: Floats, spec: ColumnSpec) -> pd.Series:
    """One column's codes as its values again."""
    values = pd.Series(codes)
    if spec.kind == "category":
        return values.map(dict(enumerate(spec.categories)))
    if spec.form == "boolean":
        return values.round().map({0: False, 1: True})
    if spec.form == "plain":
        return values
    as_times = pd.to_timedelta if spec.form == "duration" else pd.to_datetime
    return as_times((values * 1000).round(), unit="ms")
