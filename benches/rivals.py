"""The strongest rivals found."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from pnn_fast import AutoClassifier, AutoRegressor


def tiled_numpy_proba(
    queries: np.ndarray, patterns: np.ndarray, labels: np.ndarray, sigma: float
) -> np.ndarray:
    """The fastest PNN we could write on BLAS: cache-sized tiles, all cores, no underflow guard."""
    dtype = patterns.dtype
    gamma = dtype.type(sigma**-2)
    one_hot = (labels[:, None] == np.unique(labels)).astype(dtype)
    right = np.c_[
        2 * gamma * patterns, -gamma * (patterns**2).sum(1), np.ones(len(patterns), dtype)
    ].T
    left = np.c_[queries, np.ones(len(queries), dtype), -gamma * (queries**2).sum(1)]
    width = min(len(patterns), 512)
    height = max(128, 65536 // width)
    tiles = [
        (right[:, j : j + width].copy(), one_hot[j : j + width])
        for j in range(0, len(patterns), width)
    ]
    sums = np.zeros((len(queries), one_hot.shape[1]), dtype)

    def add_rows(start: int) -> None:
        for tile, classes in tiles:
            kernel = left[start : start + height] @ tile
            sums[start : start + height] += np.exp(kernel, out=kernel) @ classes

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(add_rows, range(0, len(queries), height)))
    return sums / sums.sum(1, keepdims=True)


def prepared(estimator: BaseEstimator) -> Pipeline:
    """Fill gaps, one-hot encode text and standardise, as a careful user would."""
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, StandardScaler(), estimator)


def rivals(n_features: int) -> dict[str, BaseEstimator]:
    """What a scikit-learn user would pick instead; wrap each in `prepared`."""
    grid = {"C": [0.3, 1, 10, 100], "gamma": [g / n_features for g in (0.1, 0.3, 1, 3)]}
    return {
        "tuned SVC": GridSearchCV(SVC(), grid, cv=3),
        "random forest": RandomForestClassifier(random_state=0),
        "extra trees": ExtraTreesClassifier(random_state=0),
        "gradient boosting": HistGradientBoostingClassifier(random_state=0),
    }


# Each of these fits a raw frame, and returns what gives numbers or probabilities for another.
Predict = Callable[[pd.DataFrame], np.ndarray]


def auto(X: pd.DataFrame, y: np.ndarray, regression: bool, threads: int = 1) -> Predict:
    model = (AutoRegressor if regression else AutoClassifier)(n_threads=threads).fit(X, y)
    return model.predict if regression else model.predict_proba


def lightgbm(
    X: pd.DataFrame, y: np.ndarray, regression: bool, threads: int = 1, *, tuned: bool = True
) -> Predict:
    """As a careful user runs it, stopped early on a tenth of the rows; or else at its defaults."""
    import lightgbm as lgb

    kinds = {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in _text_columns(X)}

    def coded(frame: pd.DataFrame) -> pd.DataFrame:
        if kinds:
            known = {
                name: frame[name].where(frame[name].isin(kind.categories))
                for name, kind in kinds.items()
            }
            frame = frame.assign(**known).astype(kinds)
        return frame.set_axis([f"f{j}" for j in range(frame.shape[1])], axis=1)

    model = (lgb.LGBMRegressor if regression else lgb.LGBMClassifier)(n_jobs=threads, verbose=-1)
    X = coded(X)
    if tuned:
        model.set_params(n_estimators=2000, learning_rate=0.05, num_leaves=63, colsample_bytree=0.8)
        model.set_params(subsample=0.8, subsample_freq=1, min_child_weight=0.1)
        held = (np.arange(len(X)) % 10 == 0) & (regression or np.bincount(y)[y] > 20)
        stop = lgb.early_stopping(50, verbose=False)
        model.fit(X[~held], y[~held], eval_X=X[held], eval_y=y[held], callbacks=[stop])
    else:
        model.fit(X, y)
    return lambda queries: (model.predict if regression else model.predict_proba)(coded(queries))


def catboost(X: pd.DataFrame, y: np.ndarray, regression: bool, threads: int = 1) -> Predict:
    """At its defaults, but with one-hot categories, and 32 borders on wide problems for speed."""
    import catboost as cb

    text = _text_columns(X)

    def coded(frame: pd.DataFrame) -> pd.DataFrame:
        words = {name: frame[name].astype(object).fillna("?").astype(str) for name in text}
        return frame.assign(**words) if text else frame

    outputs = 1 if regression or y.max() == 1 else y.max() + 1
    model = (cb.CatBoostRegressor if regression else cb.CatBoostClassifier)(
        cat_features=text,
        one_hot_max_size=255,
        border_count=32 if X.shape[1] * outputs > 150 else None,
        thread_count=threads,
        verbose=0,
        allow_writing_files=False,
    ).fit(coded(X), y)
    predict = model.predict if regression else model.predict_proba
    return lambda queries: predict(coded(queries), thread_count=threads)


def _text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
