"""From a raw table of numbers, text, booleans, dates and gaps to a float matrix."""

from collections import Counter
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from pnn_fast.estimators import columns
from pnn_fast.estimators.columns import GAP, Column
from pnn_fast.estimators.validation import all_or_nothing, check_finite, is_ready
from pnn_fast.functions.checks import Codes, Floats, densified, unmasked
from pnn_fast.functions.memory import check_fits

KINDS = ("number", "number-or-word", "category", "ignored")
MAX_CATEGORIES = 100
# Text with no more distinct values than this is always taken for categories.
_FEW = 10
# With fewer gaps than this, nothing could be learned about them as a category of their own.
_MIN_GAPS = 3


class FrameEncoder(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn a pandas, Polars or Arrow table, or any 2-D array, into a float matrix.

    Numbers and booleans keep their values, dates and durations become seconds, and gaps NaN.
    Categories are coded one-hot, or as one column if there are two. A category that was not
    seen, or is not among the 100 most common, is a gap. Where training had gaps they are a
    category of their own; otherwise a gap is NaN in all its column's outputs. Text in which most
    values differ (IDs, free text) is ignored, and none of it is kept.

    Attributes
    ----------
    kinds_ : list of str
        For each column "number", "category", "ignored", or "number-or-word" for numbers
        written as text among a few words such as "?", which are gaps.
    categories_ : list of list of str
        For each column, its sorted categories. The empty name stands for a gap.

    Examples
    --------
    >>> FrameEncoder().fit_transform([[1.5, "red"], [None, "green"], [3, "blue"]]).tolist()
    [[1.5, 0.0, 0.0, 1.0], [nan, 0.0, 1.0, 0.0], [3.0, 1.0, 0.0, 0.0]]
    """

    @all_or_nothing
    def fit(self, X: Any, y: object = None) -> Self:
        """Find each column's kind and categories; `X` is (n_samples, n_features)."""
        found = [_survey(column) for column in _columns(_table(self, X, reset=True))]
        if all(kind == "ignored" for kind, _ in found):
            raise ValueError(
                f"X has nothing to learn from: its columns {self._names().tolist()} hold IDs or "
                "free text."
            )
        self.kinds_ = [kind for kind, _ in found]
        self.categories_ = [names for _, names in found]
        return self

    def transform(self, X: Any) -> Floats:
        """The matrix, of shape (n_samples, len(sources))."""
        return self.expand(self.code(X))

    def code(self, X: Any, owner: BaseEstimator | None = None) -> Floats:
        """The first half of `transform`: numbers, positions in `categories_`, and NaN for gaps.

        Errors name the `owner`, an estimator that was fitted to the same columns.
        """
        owner = self if owner is None else owner
        table = X if is_ready(owner, X) else _table(owner, X, reset=False)
        if _is_numeric(table) and set(self.kinds_) == {"number"}:
            coded = table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
        else:
            coded = self._coded(table)
        check_finite(owner, coded, gaps=True)
        return coded

    def expand(self, coded: Floats) -> Floats:
        """The second half, from shape (n_samples, n_features). Numbers alone are not copied."""
        if not {"category", "ignored"} & set(self.kinds_):
            return coded
        n_outputs = len(self._outputs())
        job = f"Coding {len(coded):,} rows as {n_outputs:,} columns"
        check_fits(n_outputs * len(coded) * coded.itemsize, job, "pass fewer rows at a time")
        # Built transposed, so that every write is contiguous.
        outputs = np.empty((n_outputs, len(coded)), coded.dtype)
        start = 0
        for column, kind, names in zip(coded.T, self.kinds_, self.categories_, strict=True):
            block = outputs[start : start + len(_suffixes(kind, names))]
            start += len(block)
            if kind == "category":
                _write_indicators(column, names, block)
            else:
                block[:] = column
        return outputs.T

    @property
    def sources(self) -> Codes:
        """For each output column, the position of the input column that it comes from."""
        return np.array([source for source, _ in self._outputs()], np.intp)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Each output's name: its column's, with "=category" for an indicator."""
        names = super().get_feature_names_out(input_features)
        return np.array([names[source] + suffix for source, suffix in self._outputs()], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _coded(self, table: Any) -> Floats:
        coded = np.empty(table.shape, order="F")
        for source, column in enumerate(_columns(table)):
            try:
                coded[:, source] = _read(column, self.kinds_[source], self.categories_[source])
            except ValueError as error:
                name = self._names()[source]
                raise ValueError(f"Column {name!r} held numbers, but {error}.") from None
        return coded

    def _outputs(self) -> list[tuple[int, str]]:
        return [
            (source, suffix)
            for source, found in enumerate(zip(self.kinds_, self.categories_, strict=True))
            for suffix in _suffixes(*found)
        ]

    def _names(self) -> NDArray[Any]:
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_).astype(object))


def _table(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """X as a narwhals frame or a 2-D array; its columns are recorded, or held to the record."""
    if not reset:
        check_is_fitted(estimator)
    table = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        # NumPy would turn every cell of a mixed list into text.
        cells = np.array(X, object) if isinstance(X, list | tuple) else unmasked(densified(X))
        table = check_array(cells, dtype=None, ensure_all_finite=False)
    elif 0 in table.shape:
        raise ValueError(f"X must have a row and a column at least, got shape {table.shape}.")
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return table


def _is_numeric(table: Any) -> bool:
    return isinstance(table, np.ndarray) and table.dtype.kind in "biuf"


def _columns(table: Any) -> list[Column]:
    return list(table.T if isinstance(table, np.ndarray) else table.iter_columns())


def _survey(column: Column) -> tuple[str, list[str]]:
    """A column's kind, and its categories."""
    if not columns.is_text(column):
        try:
            columns.numbers(column)
        except ValueError:
            pass
        else:
            return "number", []
    names, codes = columns.categories(column)
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes).tolist(), strict=False):
        counts[name] += count
    del counts[GAP]
    if len(counts) > _FEW:
        words = sum(np.isnan(columns.number_or_gap(name)) for name in counts)
        # Digits alone, kept as text, are codes or IDs.
        if words <= len(counts) / 10 and not all(map(str.isdecimal, counts)):
            return "number-or-word", []
        if len(counts) > counts.total() / 2:
            return "ignored", []
    kept = sorted(counts, key=lambda name: (-counts[name], name))[:MAX_CATEGORIES]
    gaps = len(codes) - sum(counts[name] for name in kept)
    return "category", sorted([*kept, GAP] if gaps >= _MIN_GAPS or not kept else kept)


def _suffixes(kind: str, names: list[str]) -> list[str]:
    if kind == "category":
        return [f"={name}" for name in (names[1:] if len(names) == 2 else names)]
    return [] if kind == "ignored" else [""]


def _read(column: Column, kind: str, names: list[str]) -> Floats | float:
    if kind == "category":
        positions = {name: float(position) for position, name in enumerate(names)}
        return columns.looked_up(column, lambda name: positions.get(name, np.nan))
    if kind == "number-or-word":
        return columns.looked_up(column, columns.number_or_gap)
    return columns.numbers(column) if kind == "number" else np.nan


def _write_indicators(codes: Floats, names: list[str], block: Floats) -> None:
    """Fill `block` with a row for each of the last `len(block)` categories."""
    np.equal(np.arange(len(names), dtype=codes.dtype)[-len(block) :, None], codes, out=block)
    gaps = np.flatnonzero(np.isnan(codes))
    if GAP not in names:
        block[:, gaps] = np.nan
    elif len(block) == len(names):
        block[names.index(GAP), gaps] = 1
