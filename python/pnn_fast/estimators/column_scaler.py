"""The first step of a scheme."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.estimators.tails import Tails
from pnn_fast.estimators.validation import all_or_nothing, finite_query_rows, training_rows
from pnn_fast.functions.checks import Floats

_CLIPS = {"unclipped": 1e30, "minmax": 1e12}


class ColumnScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put the columns on one scale, and fill gaps with their medians.

    Parameters
    ----------
    scaling : {"standard", "unclipped", "minmax"}, default="standard"
        `"standard"` is the scaling of `PNNSVMClassifier`: outliers set no scale, and far values
        are drawn in. `"unclipped"` is for trees: it clips only to stay within their float32.
        `"minmax"` is the papers': the training rows span 0 to 1, and only what would overflow a
        later step is clipped.
    keep_gaps : bool, default=False
        Leave NaN in place, for a next step that does better than a median.
    """

    def __init__(self, scaling: str = "standard", *, keep_gaps: bool = False) -> None:
        self.scaling = scaling
        self.keep_gaps = keep_gaps

    @all_or_nothing
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Measure the columns of X, of shape (n_samples, n_features)."""
        if self.scaling not in (known := ("standard", *_CLIPS)):
            raise ValueError(f"scaling must be one of {known}, got {self.scaling!r}.")
        rows = training_rows(self, X, gaps=True)
        columns = ColumnScaling.of(rows)
        if self.scaling == "minmax":
            filled = columns.filled(rows).astype(np.float64)
            span = np.ptp(filled, axis=0)
            columns = ColumnScaling(filled.min(axis=0), np.where(span, span, 1.0), columns.median)
        if self.scaling == "standard":
            tails = Tails.of(columns.standardised(rows, np.inf))
        else:
            tails = Tails.clipped_at(_CLIPS[self.scaling], rows.shape[1])
        self.columns_, self.tails_ = columns, tails
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The scaled X, in float64."""
        rows = finite_query_rows(self, X, gaps=True)
        if not self.keep_gaps:
            rows = self.columns_.filled(rows)
        return self.tails_.drawn_in(self.columns_.standardised(rows, np.inf))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
