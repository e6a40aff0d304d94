"""Argument checks shared by the functions and the estimators."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]
Codes = NDArray[np.intp]

KERNELS = ("gaussian", "exponential", "laplacian")
MAX_DENSE_CELLS = 250_000_000


def densified(X: Any, name: str = "X") -> Any:
    """Make sparse input dense, within `MAX_DENSE_CELLS`; anything else passes through."""
    if not sparse.issparse(X):
        return X
    if (cells := np.prod(X.shape, dtype=float)) > MAX_DENSE_CELLS:
        raise ValueError(
            f"{name} is sparse with shape {X.shape}: dense, it would have {cells:,.0f} cells, and "
            f"the limit is {MAX_DENSE_CELLS:,}. Pass fewer rows at a time, or reduce the columns."
        )
    return X.toarray()


def unmasked(values: Any) -> Any:
    """A masked array with NaN in its masked cells, which `np.asarray` would read; or `values`."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not values.mask.any():
        return values.data
    if values.dtype.kind in "Mm":
        return values.filled(values.dtype.type("NaT"))
    cells = values.data if values.dtype.kind in "biuf" else values.data.astype(object)
    return np.where(values.mask, np.nan, cells)


def without_na(values: Any) -> Any:
    """A pandas frame of objects with NaN for `pd.NA`, which `float` refuses; or `values` as is."""
    if not hasattr(values, "iloc"):
        return values
    return values.astype(object).where(values.notna(), np.nan)


def as_floats(values: ArrayLike, name: str) -> Floats:
    """An aligned float32 or float64 array, copied only if it is neither."""
    try:
        array = np.asarray(values := unmasked(values))
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        if array.dtype.kind == "O":
            array = np.asarray(without_na(values))
        single = array.dtype.kind == "f" and array.dtype.itemsize == 4
        array = array.astype(np.float32 if single else np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must hold real numbers: {error}.") from error
    return array if array.flags.aligned else array.copy()


def as_matrix(values: ArrayLike, name: str) -> Floats:
    """A float matrix with a row and a column at least. The core checks the values it reads."""
    matrix = as_floats(densified(values, name), name)
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(
            f"{name} must be 2-D, with at least one row and one column, got shape {matrix.shape}."
        )
    return matrix


def check_same_columns(**tables: Any) -> None:
    """Refuse two matrices, given by argument name, whose columns differ in number or in names."""
    (first, left), (second, right) = tables.items()
    if (found := np.shape(left)[1]) != (wanted := np.shape(right)[1]):
        raise ValueError(f"{first} has {found} columns but {second} has {wanted}.")
    names = zip(getattr(left, "columns", ()), getattr(right, "columns", ()), strict=False)
    for position, (one, other) in enumerate(names):
        if isinstance(one, str) and isinstance(other, str) and one != other:
            raise ValueError(
                f"Column {position} is {one!r} in {first} but {other!r} in {second}: "
                "pass the same columns, in the same order."
            )


def as_widths(sigma: ArrayLike, n_columns: int) -> Floats:
    """One positive width per column; infinity is allowed, and drops its column."""
    widths = as_floats(sigma, "sigma").astype(np.float64)
    if widths.ndim == 0:
        widths = np.full(n_columns, widths)
    if widths.shape != (n_columns,):
        found = f"{len(widths)} values" if widths.ndim == 1 else f"shape {widths.shape}"
        raise ValueError(
            f"sigma has {found} but the data has {n_columns} columns: "
            "pass one number, or one per column."
        )
    if not (widths > 0).all():
        raise ValueError(f"sigma must be greater than zero, got {widths[~(widths > 0)][0]}.")
    return widths


def as_count(value: object, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, got {value!r}.")
    return int(value)


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """One finite, non-negative float64 weight per row, not all zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight").astype(np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    _check_one_per_row(weights, n_rows, "sample_weight")
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = valid.argmin()
        raise ValueError(
            f"sample_weight must be finite and not negative, got {weights[row]} in row {row}."
        )
    if not weights.any():
        raise ValueError(
            "sample_weight is zero in every row: at least one weight must be above it."
        )
    return weights


def as_labels(values: ArrayLike) -> NDArray[Any]:
    """Labels (or groups) as an array in which numbers are numbers, and only text is text."""
    array = np.asarray(values := unmasked(values))
    if array.dtype.kind == "T" or (array.dtype.kind == "U" and isinstance(values, list | tuple)):
        # NumPy spells out whatever stands among text, and would make a class of "nan".
        cells = np.asarray(values, object)
        is_text = array.dtype.kind == "U" and all(isinstance(cell, str) for cell in cells.flat)
        return array if is_text else cells
    if array.dtype.kind == "O" and all(isinstance(cell, Real | np.bool_) for cell in array.flat):
        return np.array(array.tolist())
    return array


def encoded(values: ArrayLike, n_rows: int, name: str) -> tuple[NDArray[Any], Codes]:
    """The sorted distinct labels (or groups), and each row's position among them."""
    array = as_labels(values)
    _check_one_per_row(array, n_rows, name)
    try:
        distinct, codes = _unique(array)
        # Among other values, None has already failed to sort.
        missing = any(value is None for value in distinct[:1]) or (distinct != distinct).any()
    except TypeError as error:
        raise TypeError(f"{name} must be of one type, with none missing: {error}.") from error
    if missing:
        raise ValueError(f"{name} has missing values: every row needs one.")
    return distinct, codes


def class_factors(priors: str | ArrayLike, class_weights: Floats) -> Floats:
    """What each class's kernel sum is multiplied by: its prior over its total weight.

    `class_weights` has the classes on its last axis. A class of no weight gets zero.
    """
    n_classes = class_weights.shape[-1]
    if isinstance(priors, str):
        if priors not in ("empirical", "uniform"):
            raise ValueError(
                f'priors must be "empirical", "uniform" or one number per class, got {priors!r}.'
            )
        shares = class_weights if priors == "empirical" else np.ones(n_classes)
    else:
        shares = as_floats(priors, "priors")
        if shares.shape != (n_classes,):
            raise ValueError(f"priors has shape {shares.shape} but there are {n_classes} classes.")
        if not (np.isfinite(shares) & (shares >= 0)).all():
            raise ValueError(f"priors must be finite and not negative, got {shares}.")
    present = class_weights > 0
    with np.errstate(over="ignore", invalid="ignore"):
        factors = np.divide(shares, class_weights, out=np.zeros(class_weights.shape), where=present)
    if not (np.isfinite(factors) & np.isfinite(class_weights)).all():
        raise ValueError(
            "A class's total sample_weight, or its prior over that total, overflows float64: "
            "bring sample_weight and priors nearer to 1."
        )
    if not factors.any(axis=-1).all():
        raise ValueError(f"priors must be above zero for a class that has rows, got {priors!r}.")
    return factors


def _unique(array: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """`np.unique` and its inverse. Objects sort slowly, so only the distinct ones are sorted."""
    if array.dtype.kind != "O":
        return np.unique(array, return_inverse=True)
    position = {value: k for k, value in enumerate(sorted(set(array)))}
    return np.fromiter(position, object), np.fromiter(map(position.get, array), np.intp)


def _check_one_per_row(array: NDArray[Any], n_rows: int, name: str) -> None:
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {array.shape} but the data has {n_rows} rows: pass one per row."
        )
