"""How an estimator takes a raw table: its columns' specs in `fit`, and their codes ever after."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from pnn_fast.columns import CodedRows, ColumnSpec, code_table, column_names, infer_spec
from pnn_fast.columns.cells import columns_of, is_frame
from pnn_fast.columns.spelling import spelled
from pnn_fast.estimators.validation import all_or_nothing, is_ready, with_text_labels
from pnn_fast.functions.checks import Floats, densified, unmasked
from pnn_fast.wording import listed, quoted


class FrameEncoder(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn a pandas, Polars or Arrow table, or any 2-D array, into one code for each cell.

    Numbers and booleans keep their values, dates and durations become seconds, and a category
    becomes its position in `categories_`. A gap, or a category that was not seen, is NaN. Text in
    which most values differ (IDs, free text) is ignored, and none of it is kept.

    Attributes
    ----------
    specs_ : tuple of ColumnSpec
    kinds_ : list of str
        For each column "number", "category", "ignored", or "number-or-word" for numbers
        written as text among a few words, which are gaps.
    categories_ : list of list of str
        For each column, its sorted categories.

    Examples
    --------
    >>> FrameEncoder().fit_transform([[1.5, "red"], [None, "green"], [3, "blue"]]).tolist()
    [[1.5, 2.0], [nan, 1.0], [3.0, 0.0]]
    """

    @all_or_nothing
    def fit(self, X: Any, y: object = None) -> Self:
        """Decide how to read each column of `X`, of shape (n_samples, n_features)."""
        table = _checked(self, X, reset=True)
        if isinstance(table, CodedRows):
            self.specs_ = table.specs
            return self
        names = column_names(table) or _positions(table)
        self.specs_ = tuple(map(infer_spec, names, columns_of(table)))
        if set(self.kinds_) == {"ignored"}:
            raise ValueError(
                f"X has nothing to learn from: its columns {listed([s.name for s in self.specs_])} "
                "are empty, or hold IDs or free text."
            )
        return self

    @property
    def kinds_(self) -> list[str]:
        return [spec.kind for spec in self.specs_]

    @property
    def categories_(self) -> list[list[str]]:
        return [list(spec.categories) for spec in self.specs_]

    def transform(self, X: Any) -> Floats:
        """The codes, of shape (n_samples, n_features)."""
        check_is_fitted(self)
        return _codes(self, X, self.specs_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def training_codes(estimator: Any, X: Any) -> CodedRows:
    """X for `fit`. This sets `encoder_`, `n_features_in_` and `feature_names_in_`."""
    table = _checked(estimator, X, reset=True)
    estimator.encoder_ = FrameEncoder().fit(table)
    return CodedRows(query_codes(estimator, table), estimator.encoder_.specs_)


def query_codes(estimator: Any, X: Any) -> Floats:
    """X for an estimator that was fitted through `training_codes`. It may be the caller's array."""
    if not hasattr(estimator, "encoder_"):
        check_is_fitted(estimator, "encoder_")
    return _codes(estimator, X, estimator.encoder_.specs_)


def _codes(estimator: BaseEstimator, X: Any, specs: tuple[ColumnSpec, ...]) -> Floats:
    if isinstance(X, CodedRows):
        if X.specs != specs:
            raise ValueError("X was coded for other columns than the model was fitted to.")
        return X.values
    # scikit-learn's checks cost more than coding a row does.
    same_frame = column_names(X) == list(getattr(estimator, "feature_names_in_", ())) and len(X)
    table = X if same_frame or is_ready(estimator, X) else _checked(estimator, X, reset=False)
    coded = code_table(table, specs)
    if (bad := np.isinf(coded)).any():
        row, column = map(int, np.unravel_index(bad.argmax(), bad.shape))
        cell = columns_of(table)[column][row]
        is_float = isinstance(cell, float | np.floating)
        reason = (
            f"{type(estimator).__name__} takes no infinity"
            if is_float
            else specs[column].refusal(spelled(cell))
        )
        raise ValueError(f"X, row {row}, column {quoted(specs[column].name)}: {reason}.")
    return coded


def _checked(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """X as a frame, a 2-D array or coded rows; its columns are recorded, or held to the record."""
    if not (isinstance(X, CodedRows) or is_frame(X)):
        # NumPy would turn every cell of a mixed list into text.
        cells = np.array(X, object) if isinstance(X, list | tuple) else unmasked(densified(X))
        X = check_array(cells, dtype=None, ensure_all_finite=False)
    elif 0 in X.shape:
        raise ValueError(f"X must have a row and a column at least, got shape {X.shape}.")
    X = with_text_labels(estimator, X, reset)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if isinstance(X, CodedRows) and (names := [spec.name for spec in X.specs]) != _positions(X):
        estimator.feature_names_in_ = np.array(names, object)
    return X


def _positions(X: Any) -> list[str]:
    """The names of columns that have none."""
    return list(map(str, range(X.shape[1])))
