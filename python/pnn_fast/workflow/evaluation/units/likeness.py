"""The one test of a proposed grouping: are the rows that it joins more alike than chance?"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri

from pnn_fast.functions.checks import Codes, Floats

MAX_COLUMNS = 48
"""Rows that are alike are so in most columns, so a wide table is judged by some of them."""

_BEYOND_CHANCE = 5.0
"""In standard errors. Many groupings are tried on each table, and the statistic is skewed."""

_MAX_CLASSES = 8


class Likeness(NamedTuple):
    """The correlation between rows of one group, averaged over columns, and its standard error."""

    value: float
    error: float

    def above(self, least: float) -> bool:
        return self.value > max(least, _BEYOND_CHANCE * self.error)


def likeness(values: Floats, groups: Codes) -> Likeness:
    """How alike in `values`, shape (n, d), the rows of one group are: 0 by chance, 1 for copies."""
    sizes = np.bincount(groups)
    paired = sizes[groups] > 1
    centred = (values - values.mean(axis=0, dtype=float))[paired]
    if not (spread := float((centred**2).sum())):
        return Likeness(0.0, np.inf)
    groups, others = groups[paired], np.maximum(sizes - 1, 1)
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    squares = members @ (centred**2).sum(axis=1)
    products = ((members @ centred) ** 2).sum(axis=1) - squares
    covariance = centred.T @ centred / spread
    variance = 2 * (1 / others[groups]).sum() * (covariance**2).sum() / len(groups) ** 2
    return Likeness(float(products @ (1 / others[: len(products)])) / spread, np.sqrt(variance))


def normal_scores(values: "pd.Series | NDArray[Any]") -> Floats:
    """Ranks on a normal scale, so that neither unit nor outliers matter. Gaps rank lowest."""
    places = pd.factorize(values, sort=True)[0] + 1
    counts = np.bincount(places)
    return ndtri((counts.cumsum() - counts / 2) / len(places))[places]


def input_scores(features: pd.DataFrame) -> pd.DataFrame:
    """The `normal_scores` of up to `MAX_COLUMNS` inputs that vary."""
    order = np.random.default_rng(0).permutation(features.shape[1])
    scores: dict[str, Floats] = {}
    for name in features.columns[order]:
        if len(scores) < MAX_COLUMNS and (column := normal_scores(features[name])).any():
            scores[name] = column
    return pd.DataFrame(scores, features.index, [name for name in features if name in scores])


def target_scores(truth: NDArray[Any]) -> Floats:
    """A number as its `normal_scores`, or classes as a column for each of the commonest."""
    if truth.dtype.kind == "f":
        return normal_scores(truth)[:, None]
    commonest = np.argsort(-np.bincount(truth), kind="stable")[:_MAX_CLASSES]
    return (truth[:, None] == commonest).astype(float)


def unexplained(values: Floats, by: Floats) -> Floats:
    """What is left of `values` after a straight-line fit to the columns of `by`."""
    values, by = values - values.mean(axis=0), by - by.mean(axis=0)
    return values - by @ np.linalg.solve(by.T @ by + np.eye(by.shape[1]), by.T @ values)
