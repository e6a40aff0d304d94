"""The strongest rivals found, and the accuracy protocol."""

import os
from collections.abc import Iterator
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
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

SMALL_SUITE = [
    "fertility",
    "heart_cleveland",
    "breast_wisconsin",
    "parkinsons",
    "new_thyroid",
    "dermatology",
    "ilpd",
    "vertebral",
    "mammographic",
    "haberman",
    "hepatitis",
    "cardiotocography",
    "glass",
    "steel_plates",
    "sonar",
    "ionosphere",
    "vehicle",
    "segment",
    "ecoli",
    "yeast",
    "wine_quality_red",
    "banknote",
    "seeds",
    "dry_bean",
]
MIXED_SUITE = [
    "breast_ljubljana",
    "primary_tumor",
    "early_diabetes",
    "horse_colic",
    "annealing",
    "cylinder_bands",
    "soybean",
    "house_votes",
    "adult",
    "penguins",
]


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


def small_folds(
    table: pd.DataFrame,
) -> Iterator[tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]]:
    """Five stratified folds of at most 1,200 rows, without classes of under 5 rows."""
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[:1200]]
    table = table[table.groupby("target")["target"].transform("size") >= 5]
    X, y = table.drop(columns="target"), pd.factorize(table["target"], sort=True)[0]
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        yield X.iloc[train], y[train], X.iloc[test], y[test]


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
