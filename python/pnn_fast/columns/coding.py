"""From cells to codes: the one function that every route to a model goes through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pnn_fast.columns.cells import Cells, as_array, columns_of, numbers_of, texts_of
from pnn_fast.columns.notation import USUAL, Notation
from pnn_fast.columns.spec import ColumnSpec
from pnn_fast.functions.checks import Floats


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Rows that are coded already, with no bad cell. An estimator takes them as X, unread.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features)
    specs : tuple of ColumnSpec
    """

    values: Floats
    specs: tuple[ColumnSpec, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "CodedRows":
        return CodedRows(self.values[rows], self.specs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.values, dtype, copy=copy)


def code_cells(cells: Cells, spec: ColumnSpec, notation: Notation = USUAL) -> Floats:
    """Each cell's number, or its position among the categories, in float64.

    A gap or a new category is NaN. A bad cell is infinite, for the caller to refuse or to flag.

    Examples
    --------
    >>> code_cells(np.array(["2", "01", "9"]), ColumnSpec("oven", "category", ("01", "02")))
    array([ 1.,  0., nan])
    >>> code_cells(np.array(["1,200", "<0.3", "", "high"]), ColumnSpec("lead")).tolist()
    [1200.0, 0.3, nan, inf]
    """
    if spec.kind == "ignored":
        return np.zeros(len(cells))
    if spec.kind == "category":
        texts, codes = texts_of(cells)
        return np.array(list(map(spec.position, texts)), np.float64)[codes]
    values = numbers_of(cells, spec.form, notation)
    if spec.kind == "number":
        return values
    words = np.isinf(values)
    if spec.reading != "full":
        texts, codes = texts_of(cells)
        words |= np.array(list(map(spec.overlooks, texts)), bool)[codes]
    return np.where(words, np.nan, values)


def code_table(X: Any, specs: Sequence[ColumnSpec], notation: Notation = USUAL) -> Floats:
    """`code_cells` for a frame or a 2-D array, whose columns are those of `specs`, in order.

    The result is in any memory order. Plain numbers are not copied, and an array of them in
    float32 stays so.
    """
    only_numbers = not notation.na and all(spec.kind == "number" for spec in specs)
    if not isinstance(X, np.ndarray):
        X = as_array(X, only_numbers)
    if only_numbers and isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    coded = np.empty(X.shape, order="F")
    for column, (cells, spec) in enumerate(zip(columns_of(X), specs, strict=True)):
        coded[:, column] = code_cells(cells, spec, notation)
    return coded
