"""From a batch of rows to the output columns: the one path for frames, files and clusters."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pnn_fast.estimators.frames import FrameEncoder
from pnn_fast.functions.checks import Floats
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.decisions import DECISIONS, PASS, REVIEW, Thresholds
from pnn_fast.workflow.reading import Batch
from pnn_fast.workflow.scoring.column_checks import ColumnCounts, ColumnProfile
from pnn_fast.workflow.scoring.inputs import Faults, Inputs

UNUSUAL = 0.99
"""From here on a row counts as unusual, and cannot pass without a review."""

_HUGE = 1e30
"""A value that may overflow when squared, or in a step that works in float32."""

Estimates = tuple[NDArray[Any], Floats | None]
"""Each row's position among the classes, or its predicted numbers; and the probabilities."""


@dataclass(frozen=True)
class Tally:
    """What was seen in some rows. Tallies add up."""

    rows: int = 0
    bad_rows: int = 0
    unusual_rows: int = 0
    rows_with_gaps: int = 0
    predictions: Counter[Any] = field(default_factory=Counter)
    decisions: Counter[str] = field(default_factory=Counter)
    columns: ColumnCounts | int = 0

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(ours + theirs for ours, theirs in pairs))


@dataclass(frozen=True)
class Scorer:
    """What scoring needs of a model. Only a `TableModel` has the last three.

    `width` is how many numbers a row takes up in the model's steps: see `width_of`.
    """

    inputs: Inputs
    estimate: Callable[[Floats], Estimates]
    classes: NDArray[Any] | None
    width: int
    thresholds: Thresholds | None = None
    profile: ColumnProfile | None = None
    novelty: Callable[[Floats], Floats] | None = None

    def estimates(self, batch: Batch) -> Estimates:
        """The model's answers alone. A bad row is an error."""
        return self._read(batch, flag=False)[1]

    def score(self, batch: Batch, *, flag: bool = False) -> tuple[pa.Table, Tally]:
        """One row of output for each row. A bad one is an error, or with `flag` gets its reason."""
        coded, (predicted, proba), faults = self._read(batch, flag)
        gaps = np.isnan(coded)
        unusual, counts = self._unusual(coded, gaps)
        is_unusual = unusual >= UNUSUAL
        columns, predictions, decisions = {}, Counter[Any](), Counter[str]()
        if self.classes is not None:
            columns["prediction"], predictions = _named(predicted, self.classes.tolist())
        elif predicted.ndim == 1:
            columns["prediction"] = predicted
        else:
            columns |= {f"prediction_{k}": values for k, values in enumerate(predicted.T, 1)}
        if self.classes is not None and proba is not None:
            columns |= {f"p_{label}": p for label, p in zip(self.classes, proba.T, strict=True)}
            if self.thresholds:
                decided = self.thresholds.decide(proba)
                decided[(decided == PASS) & (is_unusual | self._untested(gaps))] = REVIEW
                columns["decision"], decisions = _named(decided, DECISIONS)
        columns["missing"] = missing = _missing(gaps, self.inputs.schema.features)
        columns["unusual"] = pa.array(unusual, from_pandas=True)
        tally = Tally(
            rows=len(batch),
            bad_rows=len(faults),
            unusual_rows=int(np.count_nonzero(is_unusual)),
            rows_with_gaps=len(missing) - missing.null_count,
            predictions=predictions,
            decisions=decisions,
            columns=counts,
        )
        return _with_errors(pa.table(columns), faults), tally

    def empty(self) -> pa.Table:
        """The output columns, with no rows."""
        return self.score(self.inputs.batch_of(np.empty((0, len(self.inputs.kinds)))))[0]

    def warnings(self, tally: Tally) -> list[str]:
        """A sentence for each column that does not look as it did in training."""
        if self.profile is None or isinstance(tally.columns, int):
            return []
        names = self.inputs.schema.features
        return self.profile.warnings(tally.columns, tally.rows - tally.bad_rows, names)

    def _read(self, batch: Batch, flag: bool) -> tuple[Floats, Estimates, Faults]:
        """The good rows and their estimates, and what is wrong with the others."""
        coded, faults = self.inputs.coded(batch)
        # Models differ in what they refuse, so a row is blamed only for what this one does.
        suspicions = [self._size_faults, self._gap_faults]
        while True:
            good = np.delete(coded, list(faults), axis=0) if faults else coded
            try:
                estimates = self._finite_estimates(good)
                break
            except ValueError:
                if not suspicions:
                    raise
                faults = suspicions.pop()(coded) | faults
        if faults and not flag:
            column, reason = faults[min(faults)]
            raise BadRow(f"{batch.where(min(faults), column)}: {reason}.")
        return good, estimates, faults

    def _finite_estimates(self, coded: Floats) -> Estimates:
        if not len(coded):  # Estimators refuse this, but the output still needs its columns.
            predicted, proba = self.estimate(np.zeros((1, coded.shape[1])))
            return predicted[:0], None if proba is None else proba[:0]
        with np.errstate(all="ignore"):
            predicted, proba = self.estimate(coded)
        if not np.isfinite(predicted if proba is None else proba).all():
            raise ValueError("The model's output is not finite.")
        return predicted, proba

    def _refuses(self, row: Floats) -> bool:
        try:
            self._finite_estimates(row[None])
        except ValueError:
            return True
        return False

    def _gap_faults(self, coded: Floats) -> Faults:
        gaps, columns = np.isnan(coded), np.arange(coded.shape[1])
        for column in columns[gaps.any(axis=0)]:
            gaps[:, column] &= self._refuses(np.where(columns == column, np.nan, 0))
        return self._faults(gaps, "the value is missing, and the model takes no gaps")

    def _size_faults(self, coded: Floats) -> Faults:
        faults = self._faults(abs(coded) > _HUGE, "the value is too large for the model")
        return {row: fault for row, fault in faults.items() if self._refuses(coded[row])}

    def _faults(self, marks: NDArray[np.bool_], reason: str) -> Faults:
        rows = np.flatnonzero(marks.any(axis=1))
        places = zip(rows.tolist(), marks[rows].argmax(axis=1), strict=True)
        return {row: (self.inputs.schema.features[column], reason) for row, column in places}

    def _untested(self, gaps: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rows with a gap where training had none, of which the threshold knows nothing."""
        never = self.profile.gap_share == 0 if self.profile else []
        return np.logical_or.reduce(gaps[:, never], axis=1)

    def _unusual(self, coded: Floats, gaps: NDArray[np.bool_]) -> tuple[Floats, ColumnCounts | int]:
        if self.profile is None or self.novelty is None:
            return np.full(len(coded), np.nan), 0
        far, counts = self.profile.check(coded, gaps)
        return np.where(far | gaps.all(axis=1), 1.0, self.novelty(coded)), counts


def width_of(estimator: Any, encoder: FrameEncoder | None) -> int:
    """The columns that go into a fitted model's widest step, plus its classes."""
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    encoded = len(encoder.sources) if encoder else 0
    classes = len(getattr(estimator, "classes_", ()))
    return max(1, encoded, *(getattr(step, "n_features_in_", 0) for step in steps)) + classes


class BadRow(UserError):
    """A row that cannot be scored."""


def _named(codes: NDArray[Any], names: Sequence[Any]) -> tuple[pa.Array, Counter[Any]]:
    counts = np.bincount(codes, minlength=len(names)).tolist()
    return pa.array(names).take(codes), Counter(dict(zip(names, counts, strict=True)))


def _missing(gaps: NDArray[np.bool_], names: Sequence[str]) -> pa.Array:
    """The names of each row's gaps, or null where it has none."""
    if not gaps.any():
        return pa.nulls(len(gaps), pa.string())
    counts = gaps.sum(axis=1)
    offsets = np.concatenate([[0], counts.cumsum()])
    gap_names = pa.array(names).take(gaps.nonzero()[1])
    lists = pa.ListArray.from_arrays(offsets, gap_names, mask=pa.array(counts == 0))
    return pc.binary_join(lists, ", ")


def _with_errors(good: pa.Table, faults: Faults) -> pa.Table:
    """The good rows' outputs, with the bad rows back in their places."""
    if not faults:
        return good.append_column("error", pa.nulls(len(good), pa.string()))
    errors = np.full(len(good) + len(faults), None)
    for index, (column, reason) in faults.items():
        errors[index] = reason if column is None else f"column {quoted(column)}: {reason}"
    bad = errors.astype(bool)
    spread = good.take(pa.array(np.cumsum(~bad) - 1, mask=bad))
    return spread.append_column("error", pa.array(errors, pa.string()))
