"""From a batch of rows to the output columns: the one path for frames, files and clusters."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pnn_fast.columns import CodedRows
from pnn_fast.estimators.routing import prefixed_steps
from pnn_fast.functions.checks import Floats
from pnn_fast.wording import counted, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.decisions import DECISIONS, PASS, REVIEW, Thresholds
from pnn_fast.workflow.scoring.column_profile import ColumnCounts
from pnn_fast.workflow.scoring.inputs import CodedBatch, Faults, Inputs
from pnn_fast.workflow.scoring.monitor import UNUSUAL, Monitor
from pnn_fast.workflow.scoring.reasons import reasons

_MAX_REASONS = 100
_COST_OF_REASONS = 200

Estimates = tuple[NDArray[Any], Floats | None]
"""Each row's position among the classes, or its predicted numbers; and the probabilities."""


class NewCategories(dict[str, tuple[int, str]]):
    """By column: how many rows hold a category that the model does not know, and one of those."""

    def __add__(self, other: Self) -> Self:
        both = type(self)(self | other)
        for name in self.keys() & other.keys():
            both[name] = self[name][0] + other[name][0], min(self[name][1], other[name][1])
        return both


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
    new_categories: NewCategories = field(default_factory=NewCategories)

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(ours + theirs for ours, theirs in pairs))


@dataclass(frozen=True)
class Scorer:
    """What scoring needs of a model.

    Attributes
    ----------
    width
        How many numbers a row takes up in the model's steps: see `width_of`.
    refusals
        The rows that the model cannot take. A `TableModel` takes any.
    targets
        Their names, if there are several.
    bounds
        From rows and their distances from the monitor: the predictions, and `low` and `high` on
        a last axis. With it, `estimate` is not needed for scoring.
    contributions, n_reasons
        What `reason_1` and the next columns are made from, and how many there are.
    """

    inputs: Inputs
    estimate: Callable[[CodedRows], Estimates]
    classes: NDArray[Any] | None
    width: int
    thresholds: Thresholds | None = None
    monitor: Monitor | None = None
    refusals: Callable[[CodedRows], Faults] | None = None
    targets: tuple[str, ...] = ()
    bounds: Callable[[CodedRows, Floats | None], tuple[Floats, Floats]] | None = None
    contributions: Callable[[CodedRows], tuple[Floats, Any]] | None = None
    n_reasons: int = 0

    def explaining(self, contributions: Any, n_reasons: int) -> Self:
        """The same with so many reasons for each prediction, in batches that stay short."""
        if not isinstance(n_reasons, Integral) or not 0 <= n_reasons <= _MAX_REASONS:
            raise UserError(f"--explain takes from 0 to {_MAX_REASONS} reasons, not {n_reasons}.")
        if not n_reasons:
            return self
        if contributions is None:
            raise UserError('This model gives no reasons. One from "pnn-fast train" does.')
        width = self.width * _COST_OF_REASONS
        return replace(self, contributions=contributions, n_reasons=n_reasons, width=width)

    def estimates(self, X: Any) -> Estimates:
        """The model's answers alone, for a batch, a frame or an array. A bad row is an error."""
        return self._estimates(self.good_rows(X))

    def good_rows(self, X: Any) -> CodedRows:
        """The coded rows. A bad one is an error."""
        return self._screened(self.inputs.coded(X), flag=False)

    def score(self, X: Any, *, flag: bool = False) -> tuple[pa.Table, Tally]:
        """One row of output for each row. A bad one is an error, or with `flag` gets its reason."""
        batch = self.inputs.coded(X)
        rows, faults = self._screened(batch, flag), batch.faults
        gaps = np.isnan(rows.values)
        distances = self.monitor.distances(rows.values) if self.monitor else None
        unusual, counts = self._unusual(rows.values, gaps, distances)
        is_unusual = unusual >= UNUSUAL
        predictions, decisions, proba = Counter[Any](), Counter[str](), None
        predicted: NDArray[Any]
        if self.classes is None:
            predicted, columns = self._numbers(rows, distances)
        else:
            predicted, proba = self._estimates(rows)
            named, predictions = _named(predicted, self.classes.tolist())
            columns = {"prediction": named}
        if self.classes is not None and proba is not None:
            columns |= {f"p_{label}": p for label, p in zip(self.classes, proba.T, strict=True)}
            if self.thresholds:
                decided = self.thresholds.decide(proba, np.asarray(predicted, np.intp))
                untested = self.monitor.profile.untested(gaps) if self.monitor else False
                decided[(decided == PASS) & (is_unusual | untested)] = REVIEW
                columns["decision"], decisions = _named(decided, DECISIONS)
        columns |= self._reasons(rows, predicted)
        columns["missing"] = missing = _missing(gaps, self.inputs.schema.features)
        columns["unusual"] = pa.array(unusual, from_pandas=True)
        tally = Tally(
            rows=len(batch.codes),
            bad_rows=len(faults),
            unusual_rows=int(np.count_nonzero(is_unusual)),
            rows_with_gaps=len(missing) - missing.null_count,
            predictions=predictions,
            decisions=decisions,
            columns=counts,
            new_categories=self._new_categories(batch, gaps),
        )
        return _with_errors(pa.table(columns), faults), tally

    def empty(self) -> pa.Table:
        """The output columns, with no rows."""
        return self.score(np.empty((0, len(self.inputs.specs))))[0]

    def warnings(self, tally: Tally) -> list[str]:
        """A sentence for each column that does not look as it did in training."""
        n_rows, sentences = tally.rows - tally.bad_rows, []
        for column, spec in enumerate(self.inputs.specs):
            n_new, example = tally.new_categories.get(spec.name, (0, ""))
            if n_new:
                sentences.append(
                    f"Column {quoted(spec.name)} holds a category that the model has not seen, "
                    f"such as {quoted(example)}, in {n_new:,} of {counted(n_rows, 'row')}. "
                    "It was read as empty."
                )
            if self.monitor and not isinstance(tally.columns, int):
                gaps, *sizes = tally.columns[:, column].tolist()
                if finding := self.monitor.profile.finding(column, [gaps - n_new, *sizes], n_rows):
                    sentences.append(f"Column {quoted(spec.name)} {finding}")
        return sentences

    def _screened(self, batch: CodedBatch, flag: bool) -> CodedRows:
        """The good rows. Those that the model refuses are added to the batch's faults."""
        rows, faults = CodedRows(batch.codes, self.inputs.specs), batch.faults
        if self.refusals:
            faults.update(self.refusals(rows) | faults)
        if not flag:
            batch.refuse_faults()
        return rows[np.delete(np.arange(len(rows)), list(faults))] if faults else rows

    def _estimates(self, rows: CodedRows) -> Estimates:
        with np.errstate(all="ignore"):
            predicted, proba = self.estimate(_at_least_one(rows))
        check_finite(predicted if proba is None else proba)
        return predicted[: len(rows)], None if proba is None else proba[: len(rows)]

    def _numbers(self, rows: CodedRows, distances: Floats | None) -> tuple[Floats, dict[str, Any]]:
        """The predictions, and their columns with `low` and `high` if the model has them."""
        if self.bounds is None:
            predicted = self._estimates(rows)[0]
            parts = {"prediction": predicted}
        else:
            with np.errstate(all="ignore"):
                found = self.bounds(_at_least_one(rows), distances if len(rows) else None)
            predicted, ends = (each[: len(rows)] for each in found)
            parts = {"prediction": predicted, "low": ends[..., 0], "high": ends[..., 1]}
        n_targets = int(np.prod(predicted.shape[1:]))
        return predicted, {
            name + suffix: pa.array(values.reshape(-1, n_targets)[:, target], from_pandas=True)
            for target, suffix in enumerate(self._suffixes(n_targets))
            for name, values in parts.items()
        }

    def _reasons(self, rows: CodedRows, predicted: NDArray[Any]) -> dict[str, pa.Array]:
        """For a class, they are the reasons for its probability."""
        if self.contributions is None:
            return {}
        values = self.contributions(_at_least_one(rows))[0][: len(rows)]
        if self.classes is not None:
            values = values[np.arange(len(rows)), :, predicted]
        values = np.atleast_3d(values)[:, [spec.kind != "ignored" for spec in rows.specs]]
        cases = self.inputs.frame_of(rows.values)
        return {
            f"reason_{rank}{suffix}": pa.array(texts, pa.string())
            for target, suffix in enumerate(self._suffixes(values.shape[2]))
            for rank, texts in enumerate(reasons(cases, values[..., target], self.n_reasons), 1)
        }

    def _suffixes(self, n_targets: int) -> list[str]:
        names = self.targets or range(1, n_targets + 1)
        return [f"_{name}" for name in names] if n_targets > 1 else [""]

    def _unusual(
        self, coded: Floats, gaps: NDArray[np.bool_], distances: Floats | None
    ) -> tuple[Floats, ColumnCounts | int]:
        if self.monitor is None or distances is None:
            return np.full(len(coded), np.nan), 0
        out_of_range, counts = self.monitor.profile.check(coded, gaps)
        return self.monitor.unusual(distances, out_of_range), counts

    def _new_categories(self, batch: CodedBatch, gaps: NDArray[np.bool_]) -> NewCategories:
        found = NewCategories()
        for column, spec in enumerate(self.inputs.specs):
            has_gaps = spec.kind == "category" and gaps[:, column].any()
            if has_gaps and (counts := self.inputs.new_categories(batch, column)):
                found[spec.name] = counts.total(), min(counts)
        return found


def number_columns(target: str, targets: Sequence[str]) -> list[str]:
    """What the output calls the prediction of one of a model's targets, its low and its high."""
    suffix = f"_{target}" if len(targets) > 1 else ""
    return [part + suffix for part in ("prediction", "low", "high")]


def width_of(estimator: Any) -> int:
    """The columns that go into a fitted model's widest step, plus its classes."""
    widths = (getattr(step, "n_features_in_", 1) for _, step in prefixed_steps(estimator))
    return max(widths) + len(getattr(estimator, "classes_", ()))


def _at_least_one(rows: CodedRows) -> CodedRows:
    """Estimators refuse a batch of no rows, but the output still needs its columns."""
    return rows if len(rows) else CodedRows(np.zeros((1, rows.shape[1])), rows.specs)


def check_finite(outputs: Floats) -> None:
    if not np.isfinite(outputs).all():
        raise ValueError("The model's output is not finite.")


def _named(codes: NDArray[Any], names: Sequence[Any]) -> tuple[pa.Array, Counter[Any]]:
    counts = np.bincount(codes, minlength=len(names)).tolist()
    return pa.array(names).take(codes), Counter(dict(zip(names, counts, strict=True)))


def _missing(gaps: NDArray[np.bool_], names: Sequence[str]) -> pa.Array:
    """The names of each row's gaps, or null where it has none."""
    if not gaps.any():
        return pa.nulls(len(gaps), pa.string())
    has_gaps = np.logical_or.reduce(gaps, axis=1)
    rows, columns = gaps[has_gaps].nonzero()
    offsets = np.append(0, np.bincount(rows).cumsum())
    joined = pc.binary_join(pa.ListArray.from_arrays(offsets, pa.array(names).take(columns)), ", ")
    return joined.take(pa.array(has_gaps.cumsum() - 1, mask=~has_gaps))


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
