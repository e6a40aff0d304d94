"""Input checks that all estimators share: scikit-learn's, with errors that name the column."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pnn_fast.columns import Cells, CodedRows, column_names
from pnn_fast.columns.cells import columns_of, is_frame, numbers_of, plain_numbers
from pnn_fast.columns.notation import seconds
from pnn_fast.columns.spelling import spelled
from pnn_fast.functions.checks import (
    Floats,
    as_floats,
    as_labels,
    densified,
    encoded,
    unmasked,
)
from pnn_fast.wording import listed

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))

Fit = TypeVar("Fit", bound=Callable[..., Any])


def all_or_nothing(fit: Fit) -> Fit:
    """Have a `fit` that fails or is interrupted leave the estimator as it was.

    The columns are recorded first, so the old model would otherwise answer under the new names.
    """

    @wraps(fit)
    def guarded(self: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)


def training_rows(
    estimator: BaseEstimator, X: ArrayLike, *, gaps: bool = False, reset: bool = True
) -> Floats:
    """X for `fit`, as dense float32 or float64; with `reset`, its columns are recorded.

    NaN is refused unless `gaps`. The result may be the caller's own array: copy it to keep it.
    """
    rows = _converted(estimator, X, reset)
    check_finite(estimator, rows, gaps=gaps)
    return rows


def training_data(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    gaps: bool = False,
    reset: bool = True,
    labels: bool | None = None,
) -> tuple[Floats, NDArray[Any]]:
    """`training_rows` and y: class labels (n,), or float64 targets (n,) or (n, T).

    `labels` says which; by default, whether the estimator is a classifier.
    """
    rows = training_rows(estimator, X, gaps=gaps, reset=reset)
    return rows, training_targets(estimator, y, len(rows), labels=labels)


def training_targets(
    estimator: BaseEstimator,
    y: ArrayLike,
    n_rows: int,
    *,
    labels: bool | None = None,
    gaps: bool = False,
) -> NDArray[Any]:
    """The y of `training_data`. With `gaps`, a row may lack some of several targets."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    labels = is_classifier(estimator) if labels is None else labels
    try:
        targets = _labels(y) if labels else _numbers(y, gaps)
        if len(targets) != n_rows:
            raise ValueError(f"X has {n_rows:,} rows and y has {len(targets):,}.")
    except (TypeError, ValueError) as error:
        wanted = "class label" if labels else "number or row of numbers"
        raise ValueError(
            f"y must have one {wanted} per row of X, all of one type and none missing. {error}"
        ) from error
    return targets


def query_rows(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """X for a fitted estimator, as dense float32 or float64 with the columns seen in `fit`.

    A plain array is neither copied nor read. The core refuses infinity as it goes; code that does
    not hand the rows to the core calls `finite_query_rows` instead.
    """
    X = X.values if isinstance(X, CodedRows) else X
    if is_ready(estimator, X):
        return cast(Floats, X)
    check_is_fitted(estimator)
    return _converted(estimator, X, reset=False)


def is_ready(estimator: BaseEstimator, X: Any) -> bool:
    """Whether scikit-learn's checks, which cost more than scoring a row, would leave X as it is."""
    state = vars(estimator)
    return (
        type(X) is np.ndarray
        and X.shape[1:] == (state.get("n_features_in_"),)
        and X.dtype in _FLOATS
        and X.flags.aligned
        and len(X) > 0
        and "feature_names_in_" not in state
        and getattr(estimator, "__sklearn_is_fitted__", lambda: True)()
    )


def finite_query_rows(estimator: BaseEstimator, X: ArrayLike, *, gaps: bool = False) -> Floats:
    """`query_rows`, checked for infinity, and for NaN unless `gaps`."""
    rows = query_rows(estimator, X)
    check_finite(estimator, rows, gaps=gaps)
    return rows


def check_finite(estimator: BaseEstimator, rows: Floats, *, gaps: bool = False) -> None:
    """Refuse infinity, and NaN unless `gaps`, naming the first such cell."""
    refused = np.isinf(rows) if gaps else ~np.isfinite(rows)
    if refused.any():
        row, column = np.unravel_index(refused.argmax(), rows.shape)
        found = "NaN" if np.isnan(rows[row, column]) else "infinity"
        wanted = "finite numbers, or NaN for a gap" if gaps else "finite numbers, with no gaps"
        raise ValueError(
            f"X has {found} in column {_column_name(estimator, int(column))}, row {row}: "
            f"{type(estimator).__name__} takes {wanted}."
        )


@contextmanager
def naming_columns(estimator: BaseEstimator, rows: Floats, *, gaps: bool = False) -> Iterator[None]:
    """Around a call to the core, which refuses a bad cell by its column's number, not its name."""
    try:
        yield
    except ValueError:
        try:
            check_finite(estimator, rows, gaps=gaps)
        except ValueError as named:
            raise named from None
        raise


def with_text_labels(estimator: BaseEstimator, X: Any, reset: bool) -> Any:
    """A pandas frame with labels such as 450 as text, or scikit-learn would go by position."""
    if not is_pandas_dataframe(X) or not (names := column_names(X)):
        return X
    matters = reset or hasattr(estimator, "feature_names_in_")
    return X.set_axis(names, axis=1) if matters and names != X.columns.tolist() else X


def _labels(y: Any) -> NDArray[Any]:
    labels = as_labels(y)
    _refuse_gaps(labels)
    if labels.ndim == 1 and getattr(getattr(y, "dtype", None), "name", "") == "category":
        return labels  # They are classes, even if they are bands or fractions.
    if labels.ndim == 1 and labels.dtype.kind == "O" and isinstance(next(iter(labels), None), str):
        # scikit-learn would sort all the text.
        check_classification_targets(encoded(labels, len(labels), "y")[1])
        return labels
    if labels.ndim != 1 or labels.dtype.kind not in "biuU":
        labels = check_array(labels, dtype=None, ensure_2d=False, input_name="y")
        labels = column_or_1d(labels, warn=True)
    check_classification_targets(labels)
    return labels


def _numbers(y: ArrayLike, gaps: bool) -> Floats:
    numbers = as_floats(densified(y), "y")
    if not (gaps and numbers.ndim == 2 and numbers.shape[1] > 1):
        _refuse_gaps(numbers)
    return check_array(
        numbers, dtype=float, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y"
    )


def _refuse_gaps(y: NDArray[Any]) -> None:
    rows = []
    if y.dtype.kind == "f" and y.ndim:
        rows = np.unique(np.isnan(y).nonzero()[0]).tolist()
    elif y.dtype.kind == "O" and y.ndim == 1:
        rows = [row for row, cell in enumerate(y) if not (isinstance(cell, str) or spelled(cell))]
    if rows:
        raise ValueError(f"It has NaN or no value in row {listed(rows)}, counting from 0.")


def _converted(estimator: BaseEstimator, X: Any, reset: bool) -> Floats:
    X = X.values if isinstance(X, CodedRows) else with_text_labels(estimator, X, reset)
    if is_frame(X) and 0 not in X.shape:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return _frame_numbers(estimator, X)
    X = unmasked(densified(X))
    if isinstance(X, np.ndarray) and X.dtype.kind in "Mm":
        X = seconds(X)
    elif isinstance(X, np.ndarray) and not X.dtype.isnative:
        X = X.astype(X.dtype.newbyteorder("="))
    try:
        rows = validate_data(estimator, X, reset=reset, dtype=_FLOATS, ensure_all_finite=False)
    except (TypeError, ValueError, OverflowError):
        cells = np.asarray(X, object)
        for column, values in enumerate(cells.T if cells.ndim == 2 else ()):
            if not any(isinstance(cell, complex | dict) for cell in values):
                _column_numbers(estimator, column, values)
        raise
    return rows if rows.flags.aligned else rows.copy()


def _frame_numbers(estimator: BaseEstimator, X: Any) -> Floats:
    """A frame's cells as numbers, read as a model of raw tables reads them."""
    if (array := plain_numbers(X)) is not None:
        return as_floats(array, "X")
    columns = columns_of(X)
    return np.array([_column_numbers(estimator, *pair) for pair in enumerate(columns)]).T


def _column_numbers(estimator: BaseEstimator, column: int, cells: Cells) -> Floats:
    values = numbers_of(cells)
    for row in np.flatnonzero(np.isinf(values))[:1].tolist():
        if not isinstance(cell := cells[row], float | np.floating):
            raise ValueError(
                f"Column {_column_name(estimator, column)} of X is not numeric: row {row} has "
                f"{cell!r:.60}. {type(estimator).__name__} takes numbers: encode or drop the "
                "column, or use AutoClassifier, which takes text."
            )
    return values


def _column_name(estimator: BaseEstimator, column: int) -> str:
    names = getattr(estimator, "feature_names_in_", None)
    return str(column) if names is None else repr(names[column])
