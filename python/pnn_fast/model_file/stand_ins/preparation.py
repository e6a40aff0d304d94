"""A fitted imputer or encoder, as what it writes for each cell."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from pnn_fast.functions.checks import Codes, densified, without_na
from pnn_fast.model_file.stand_ins.base import StandIn

_NAN = np.array(object())
"""Stands for NaN as a key, since NaN itself equals nothing."""


class StoredTransformer(TransformerMixin, StandIn):
    @classmethod
    def _named_as(cls, original: Any, *attributes: str) -> Self:
        stored = cls()
        stored._take(original, *attributes)
        stored.output_names_ = None
        with suppress(ValueError):  # Two outputs may share a name.
            stored.output_names_ = np.asarray(original.get_feature_names_out(), object)
        return stored

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        if self.output_names_ is None:
            raise ValueError("The outputs of this step have no distinct names.")
        if input_features is None or hasattr(self, "feature_names_in_"):
            return self.output_names_.copy()
        # Fitted without names, it called its inputs x0, x1 and so on.
        given, unnamed = np.asarray(input_features, str), re.compile(r"(?<![^_])x(\d+)(?![^_])")
        names = (unnamed.sub(lambda x: given[int(x[1])], name, 1) for name in self.output_names_)
        return np.array(list(names), object)


class StoredImputer(StoredTransformer):
    """A fitted `SimpleImputer`: the `kept_` columns filled, then a flag for each of `flagged_`."""

    @classmethod
    def of(cls, imputer: Any) -> Self:
        stored = cls._named_as(imputer, "statistics_")
        marker = imputer.missing_values
        # pandas' own marker stands for every kind of gap.
        stored.markers_ = [np.nan, None] if str(marker) == "<NA>" else [marker]
        stored.averages_ = imputer.strategy not in ("most_frequent", "constant")
        stored.kept_ = np.flatnonzero(~_is_nan(imputer.statistics_) | imputer.keep_empty_features)
        stored.flagged_ = imputer.indicator_.features_ if imputer.add_indicator else np.arange(0)
        return stored

    def transform(self, X: Any) -> NDArray[Any]:
        text = not all(isinstance(fill, Real) for fill in self.statistics_)
        dtype = (np.float64, np.float32) if self.averages_ else object if text else None
        nan_is_gap = _is_nan(np.array(self.markers_, object)).any()
        finite = "allow-nan" if nan_is_gap else True
        if text and len(self.markers_) > 1:
            X = without_na(X)
        cells = validate_data(
            self, densified(X), reset=False, dtype=dtype, ensure_all_finite=finite
        )
        gaps = _is_nan(cells) if nan_is_gap else np.zeros(cells.shape, bool)
        for marker in self.markers_:
            gaps |= cells == marker
        fills = self.statistics_[self.kept_].astype(cells.dtype)
        filled = np.where(gaps[:, self.kept_], fills, cells[:, self.kept_])
        return np.hstack([filled, gaps[:, self.flagged_]]) if len(self.flagged_) else filled


class StoredEncoder(StoredTransformer):
    """For each column, its `categories_` and a table with a row for each, then one for others."""

    def _rows_of_tables(self, X: Any) -> Iterator[NDArray[Any]]:
        """For each column, every cell's row of its table."""
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            columns = [np.asarray(column.to_native()) for column in frame.iter_columns()]
        else:
            cells = np.array(X, object) if isinstance(X, list | tuple) else X
            columns = list(check_array(cells, dtype=None, ensure_all_finite=False).T)
        validate_data(self, X, reset=False, skip_check_array=True)
        for number, (column, categories) in enumerate(zip(columns, self.categories_, strict=True)):
            positions = _positions(column, categories)
            if self.unknown_ != "ignore" and (unseen := positions == len(categories)).any():
                name = getattr(self, "feature_names_in_", range(len(columns)))[number]
                found = (
                    f"Found unknown categories in column {name!r}, such as {column[unseen][0]!r}"
                )
                if self.unknown_ == "error":
                    raise ValueError(f"{found}. The encoder was set to refuse them.")
                warnings.warn(f"{found}.", UserWarning, stacklevel=2)
            yield self.tables_[number][positions]


class StoredOneHotEncoder(StoredEncoder):
    """A fitted `OneHotEncoder`. Its tables give the output that is set to one, or -1 for none."""

    @classmethod
    def of(cls, encoder: Any) -> Self:
        stored = cls._named_as(encoder, "categories_")
        stored.unknown_ = encoder.handle_unknown.replace("infrequent_if_exist", "ignore")
        stored.sparse_, stored.dtype_ = encoder.sparse_output, np.dtype(encoder.dtype).name
        stored.tables_, stored.n_outputs_ = [], 0
        for column, (ranks, rare) in enumerate(_ranks(encoder)):
            table = np.append(
                ranks, -1 if rare is None or encoder.handle_unknown == "ignore" else rare
            )
            if encoder.drop_idx_ is not None and (dropped := encoder.drop_idx_[column]) is not None:
                table = np.where(table == ranks[dropped], -1, table - (table > ranks[dropped]))
            stored.tables_.append(np.where(table < 0, -1, table + stored.n_outputs_))
            stored.n_outputs_ += int(table.max()) + 1
        return stored

    def transform(self, X: Any) -> Any:
        outputs = np.column_stack(list(self._rows_of_tables(X)))
        row, column = np.nonzero(outputs >= 0)
        ones = np.ones(len(row), self.dtype_), np.array([row, outputs[row, column]], np.int32)
        matrix = sparse.csr_matrix(ones, shape=(len(outputs), self.n_outputs_))
        return matrix if self.sparse_ else matrix.toarray()


class StoredOrdinalEncoder(StoredEncoder):
    """A fitted `OrdinalEncoder`."""

    @classmethod
    def of(cls, encoder: Any) -> Self:
        stored = cls._named_as(encoder, "categories_")
        stored.unknown_ = "error" if encoder.handle_unknown == "error" else "ignore"
        stored.tables_ = [
            np.append(
                np.where(_is_nan(categories), encoder.encoded_missing_value, ranks),
                encoder.unknown_value or 0,
            ).astype(encoder.dtype)
            for categories, (ranks, _) in zip(encoder.categories_, _ranks(encoder), strict=True)
        ]
        return stored

    def transform(self, X: Any) -> NDArray[Any]:
        return np.column_stack(list(self._rows_of_tables(X)))


class StoredTargetEncoder(StoredOrdinalEncoder):
    """A fitted `TargetEncoder`. With three classes or more, a table has a column for each."""

    @classmethod
    def of(cls, encoder: Any) -> Self:
        stored = cls._named_as(encoder, "categories_")
        stored.unknown_, means = "ignore", np.atleast_1d(encoder.target_mean_)
        stored.tables_ = [
            np.vstack([np.transpose(encoder.encodings_[first : first + len(means)]), means])
            for first in range(0, len(encoder.encodings_), len(means))
        ]
        return stored


def _ranks(encoder: Any) -> Iterator[tuple[Codes, int | None]]:
    """For each column, its categories' ranks, and the last rank if the rare ones share it."""
    rare_ones = getattr(encoder, "infrequent_categories_", [None] * len(encoder.categories_))
    for categories, rare in zip(encoder.categories_, rare_ones, strict=True):
        if rare is None:
            yield np.arange(len(categories)), None
            continue
        frequent = _positions(categories, rare) == len(rare)
        # An ordinal encoder has a code of its own for NaN, which therefore takes no rank.
        ranked = frequent & ~(_is_nan(categories) & hasattr(encoder, "encoded_missing_value"))
        yield np.where(frequent, ranked.cumsum() - 1, ranked.sum()), int(ranked.sum())


def _positions(cells: NDArray[Any], categories: NDArray[Any]) -> Codes:
    """Each cell's position among the categories, or their number if it is none of them."""
    if cells.dtype.kind == categories.dtype.kind and cells.dtype.kind in "Mm":
        cells = cells.astype(categories.dtype)
    cells, categories = (
        np.where(gaps, _NAN, array.astype(object)) if (gaps := _is_nan(array)).any() else array
        for array in (cells, categories)
    )
    known = {category: position for position, category in enumerate(categories.tolist())}
    return np.array([known.get(cell, len(categories)) for cell in cells.tolist()], np.intp)


def _is_nan(cells: NDArray[Any]) -> NDArray[np.bool_]:
    return cells != cells
