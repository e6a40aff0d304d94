"""scikit-learn's histogram boosting at its defaults: the model that users would try next."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, Self

import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from pnn_fast.functions.checks import Floats

_MAX_CATEGORIES = 255
_SMALL_CELLS = 1_000_000


class Boosting:
    """It answers as a `TableModel` does, for rows of the table that it was fitted to."""

    def __init__(self, *, classifies: bool) -> None:
        kind = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
        self._model = kind(random_state=0)

    def fit(self, features: pd.DataFrame, y: NDArray[Any]) -> Self:
        # It takes no more categories than this, so the rarest become gaps.
        self._categories = {
            name: column.value_counts().index[:_MAX_CATEGORIES].tolist()
            for name, column in features.select_dtypes("category").items()
        }
        self._columns = features.columns[features.notna().any()]
        with _threads_for(features):
            self._model.fit(self._prepared(features), y)
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        return self._model.classes_

    def predict(self, features: pd.DataFrame) -> NDArray[Any]:
        with _threads_for(features):
            return self._model.predict(self._prepared(features))

    def predict_proba(self, features: pd.DataFrame) -> Floats:
        with _threads_for(features):
            return self._model.predict_proba(self._prepared(features))

    def _prepared(self, features: pd.DataFrame) -> pd.DataFrame:
        known = {
            name: features[name].cat.set_categories(kept) for name, kept in self._categories.items()
        }
        return features.assign(**known)[self._columns]


def _threads_for(features: pd.DataFrame) -> AbstractContextManager[Any]:
    """One thread for a small table, where OpenMP's spinning made a busy machine 50 times slower.

    The estimator takes no number of threads, so OpenMP's limit is the only way to give it one.
    That limit is the calling thread's own, and no other code sees it. On Windows it is the whole
    process's, and is therefore left alone.
    """
    if sys.platform == "win32" or features.size > _SMALL_CELLS:
        return nullcontext()
    return _openmp().limit(limits=1)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
