"""A column of any container, seen as numbers or as texts, in the container's own fast loops."""

from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import NDArray

from pnn_fast.columns.notation import DATE_FORMS, PLAIN_NUMBER, USUAL, Form, Notation, seconds
from pnn_fast.columns.spelling import COMMON_GAPS, spelled
from pnn_fast.functions.checks import Codes, Floats

Cells = nw.Series[Any] | NDArray[Any]

_FEW_CELLS = 32
"""So few are read one by one in less time than a call to a frame library takes."""
TRIAL_CELLS = 1000
"""A cast that fails is slow, and does not stop at the first fault, so a part is tried first."""


def is_frame(X: Any) -> bool:
    return is_pandas_dataframe(X) or isinstance(_wrapped(X), nw.DataFrame)


def column_names(X: Any) -> list[str] | None:
    """A frame's labels as text. None for an array, and for the 0, 1, 2... of a frame of one."""
    if is_pandas_dataframe(X):
        labels = X.columns.tolist()
        return None if labels == list(range(len(labels))) else list(map(str, labels))
    return frame.columns if isinstance(frame := _wrapped(X), nw.DataFrame) else None


def columns_of(X: Any) -> list[Cells]:
    """The columns of a frame or a 2-D array."""
    if isinstance(X, np.ndarray):
        return list(X.T)
    if is_pandas_dataframe(X):  # narwhals refuses labels that repeat.
        return [cells_of(column) for _, column in X.items()]
    return list(_wrapped(X).iter_columns())


def plain_numbers(frame: Any) -> NDArray[Any] | None:
    """A frame of nothing but integers and floats as one array; or else None."""
    if is_pandas_dataframe(frame):
        plain = all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in set(frame.dtypes))
    else:
        frame = _wrapped(frame)
        plain = all(kind.is_float() or kind.is_integer() for kind in frame.schema.dtypes())
    return frame.to_numpy() if plain else None


def as_array(frame: Any, only_numbers: bool) -> Any:
    """The frame as one array where that is quicker to read than its columns, or else as it is."""
    if len(frame) > _FEW_CELLS:
        array = plain_numbers(frame) if only_numbers else None
    elif is_pandas_dataframe(frame):
        array = frame.to_numpy(None if only_numbers else object)
    else:
        columns = _wrapped(frame).to_dict(as_series=False).values()
        array = np.column_stack([np.fromiter(cells, object, len(cells)) for cells in columns])
    if array is None:
        return frame
    return array.astype(np.float64) if array.dtype == np.float32 else array


def cells_of(column: Any) -> Cells:
    """A pandas or Polars series, or a chunked Arrow array."""
    dtype = getattr(column, "dtype", None)
    dtype = getattr(dtype, "subtype", dtype)  # of a sparse column
    if isinstance(dtype, np.dtype) and dtype.kind != "O" and column.dtype.kind != "O":
        return column.to_numpy()
    return nw.from_native(column, series_only=True)


def is_text(cells: Cells) -> bool:
    return cells.dtype.kind in "UT" if isinstance(cells, np.ndarray) else cells.dtype == nw.String


def is_categorical(cells: Cells) -> bool:
    return isinstance(cells, nw.Series) and cells.dtype in (nw.Categorical, nw.Enum)


def texts_of(cells: Cells) -> tuple[list[str], Codes]:
    """The cells as `spelled` texts, of which a few may repeat, and each cell's index among them."""
    distinct, codes = _factorized(cells)
    return list(map(spelled, distinct)), codes


def numbers_of(cells: Cells, form: Form = "plain", notation: Notation = USUAL) -> Floats:
    """`notation.number` of each cell, in float64. It may be the caller's own array."""
    if isinstance(cells, np.ndarray):
        values = _array_numbers(cells, form, notation)
    elif is_text(cells) and len(cells) > _FEW_CELLS:
        values = _text_numbers(cells, form, notation)
    elif is_categorical(cells) or cells.dtype.is_nested():
        values = _distinct_numbers(cells, form, notation)
    else:
        boxed = cells.dtype in (nw.Boolean, nw.Decimal)
        array = (cells.cast(nw.Float64) if boxed else cells).to_numpy()
        values = _array_numbers(array, form, notation)
    gaps = notation.na and notation.gap_codes
    return np.where(np.isin(values, gaps), np.nan, values) if gaps else values


def _wrapped(X: Any) -> Any:
    return X if isinstance(X, np.ndarray) else nw.from_native(X, eager_only=True, pass_through=True)


def _array_numbers(array: NDArray[Any], form: Form, notation: Notation) -> Floats:
    if array.dtype.kind == "f" and notation.na and np.isinf(array).any():
        array = array.astype(object)  # "inf" may be among the words for a gap.
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind in "Mm":
        return seconds(array)
    return np.array([notation.number(cell, form) for cell in array.tolist()], np.float64)


def _distinct_numbers(cells: Cells, form: Form, notation: Notation) -> Floats:
    distinct, codes = _factorized(cells)
    return np.array([notation.number(cell, form) for cell in distinct], np.float64)[codes]


def _text_numbers(text: nw.Series[Any], form: Form, notation: Notation) -> Floats:
    """The library casts the plain numbers, and Python reads each distinct other text once."""
    is_arrow = text.implementation.is_pyarrow()
    if is_arrow and text.to_native().type == "string_view":
        text = text.cast(nw.String)  # Arrow cannot search a view.
    dotted = text
    if notation.decimal == ",":
        dotted = text.str.replace_all(".", "_", literal=True)
        dotted = dotted.str.replace_all(",", ".", literal=True)
    if is_arrow and not notation.na and (cast := _cast_by_arrow(dotted, form)) is not None:
        return cast
    if form in DATE_FORMS:
        return _distinct_numbers(text, form, notation)
    plain = dotted.str.contains(PLAIN_NUMBER).fill_null(False).cast(nw.Boolean)
    values, marks = np.empty(len(text)), plain.to_numpy()
    values[marks] = dotted.filter(plain).cast(nw.Float64).to_numpy()
    if not marks.all():
        values[~marks] = _distinct_numbers(text.filter(~plain), form, notation)
    return values


def _cast_by_arrow(text: nw.Series[Any], form: Form) -> Floats | None:
    """Arrow's is the one cast that takes only what `Notation.number` does, and "inf" and "nan"."""
    kind = "timestamp[us]" if form in DATE_FORMS else "float64"
    for has_gaps in False, True:
        filled = ~text.fill_null("").is_in(COMMON_GAPS).to_numpy() if has_gaps else slice(None)
        cells = text.to_native().filter(filled) if has_gaps else text.to_native()
        with suppress(ValueError):
            if len(cells) > TRIAL_CELLS:
                cells[:TRIAL_CELLS].cast(kind)
            cast, values = cells.cast(kind).to_numpy(), np.full(len(text), np.nan)
            values[filled] = seconds(cast) if form in DATE_FORMS else cast
            return values
    return None


def _factorized(cells: Cells) -> tuple[list[Any], Codes]:
    """The distinct cells, and each one's index among them. A null may be the last, as -1."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind not in "OT":
            values, codes = np.unique(cells, return_inverse=True)
            return list(values), codes
        index: dict[str, int] = {}
        places = [index.setdefault(spelled(cell), len(index)) for cell in cells.tolist()]
        return list(index), np.array(places, np.intp)
    native = cells.to_native()
    if cells.implementation.is_pandas_like():
        if hasattr(native, "cat"):
            return [*native.array.categories.tolist(), None], native.array.codes
        with suppress(TypeError):  # Lists and dicts have no hash.
            codes, values = native.array.factorize()
            return [*values.tolist(), None], codes
    elif cells.implementation.is_pyarrow() and not cells.dtype.is_nested():
        encoded = native.dictionary_encode().combine_chunks()
        indices = encoded.indices.cast("int32").fill_null(-1)
        return [*encoded.dictionary.to_pylist(), None], indices.to_numpy()
    elif is_text(cells) or is_categorical(cells):
        text = cells.cast(nw.String).fill_null("")
        names = text.unique().to_list()
        numbered = text.replace_strict(names, range(len(names)), return_dtype=nw.Int64)
        return names, numbered.to_numpy()
    elif cells.dtype.is_integer() and not cells.null_count():
        return _factorized(cells.to_numpy())
    return _factorized(np.fromiter(cells.to_list(), object, len(cells)))
