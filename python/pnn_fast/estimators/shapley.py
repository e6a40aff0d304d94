"""Shapley values of any model's input columns, against a small stand-in for its training rows.

A column's value is how far the output moves, on average, when the column changes from a background
row's value to the case's own, over all background rows and all orders of changing the columns.

With few columns every order is covered. With more, each background row gets its own orders, each
walked forwards and backwards. Such a pair is exact for effects of one or two columns, and since no
two background rows share their orders, what error is left averages out over them. Every walk runs
from the background row to the case, so the values always add up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import comb
from scipy.stats import rankdata
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.memory import blocks

Model = Callable[[Floats], Floats]
"""From coded rows (n, d) to outputs, (n,) or (n, K). NaN in a row is a gap."""

_MIXES = 2048
"""Rows that the model scores for each case, unless one pair of walks each takes more."""
_BACKGROUND_CELLS, _FEWEST, _MOST = 4096, 8, 64
_PARTS = 4
_SAMPLE = 1000
_BLENDED = 5


class Explained:
    """`contributions` and `feature_importances_`, for a model that scores coded rows.

    The model sets `background_ = background_of(coded)` when it is fitted.
    """

    background_: Floats | None

    def contributions(self, X: Any) -> tuple[Floats, Any]:
        """How much each column raises or lowers each row's prediction: its Shapley value.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        values : ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_outputs)
            The last axis is there for the probabilities of classes, and for several targets.
        base : float or ndarray of shape (n_outputs,)
            The average prediction. `base + values.sum(axis=1)` is each row's prediction.
        """
        background = self._background()
        return shapley_values(self._outputs, self._coded(X), background)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the contributions to typical rows, shape (n_features,)."""
        return importances(self.typical_contributions())

    def typical_contributions(self) -> Floats:
        """The mean size of each column's contribution, shape (n_features, n_outputs)."""
        # Sizes need less care than values, so each part of the background is set against one other.
        parts = np.array_split(self._background(), _PARTS)
        values = np.concatenate(
            [
                shapley_values(self._outputs, rows, others, _MIXES // _PARTS)[0]
                for rows, others in zip(parts, [*parts[1:], parts[0]], strict=True)
            ]
        )
        return abs(values).mean(axis=0).reshape(values.shape[1], -1)

    def _background(self) -> Floats:
        check_is_fitted(self)
        if self.background_ is None:
            raise NotExplained(
                "This model was saved without what it takes to explain it. Train it again."
            )
        return self.background_

    def _coded(self, X: Any) -> Floats:
        raise NotImplementedError

    def _outputs(self, coded: Floats) -> Floats:
        raise NotImplementedError


class NotExplained(ValueError, AttributeError):
    """Like scikit-learn's `NotFittedError`, it lets `hasattr` answer False."""


def shapley_values(
    model: Model, rows: Floats, background: Floats, n_mixes: int = _MIXES
) -> tuple[Floats, Any]:
    """The values, (n, d) or (n, d, K), and the mean output for the background.

    A row's values do not depend on the rows that it comes with.
    """
    starts = np.asarray(model(background), float)
    base, n_columns = starts.mean(axis=0), background.shape[1]
    design = _Design.of(len(background), n_columns, n_mixes)
    values = np.empty((len(rows), n_columns, base.size))
    values[:] = -design.firsts @ (starts - base).reshape(len(starts), -1)
    width = n_columns + base.size
    for batch in blocks(len(rows), len(design.origins) * width):
        cases = rows[batch]
        gains = (model(cases) - base).reshape(len(cases), 1, -1)
        values[batch] += design.lasts[:, None] * gains
        for part in blocks(len(design.origins), len(cases) * width):
            origins = background[design.origins[part]]
            mixes = np.where(design.changed[part, None], cases, origins[:, None])
            gains = (model(mixes.reshape(-1, n_columns)) - base).reshape(len(mixes), -1)
            sums = design.weights[:, part] @ gains
            values[batch] += sums.reshape(n_columns, len(cases), -1).swapaxes(0, 1)
    return values.reshape(len(rows), n_columns, *base.shape), base


def importances(sizes: Floats) -> Floats:
    """Shares that sum to 1, from sizes (d, K). Each output has an equal say, whatever its unit."""
    totals = sizes.sum(axis=0)
    if not totals.any():
        return np.full(len(sizes), 1 / len(sizes))
    return (sizes[:, totals > 0] / totals[totals > 0]).mean(axis=1)


def background_of(rows: Floats) -> Floats:
    """A few made-up rows that stand for coded training rows, and copy none of them.

    Each column holds that column's quantiles, gaps included, so what a column does alone is
    averaged almost exactly. They are arranged as in blends of well-spread training rows, so columns
    that go together still do. On real tables, 64 such rows leave half the error of 64 random ones.
    """
    size = int(np.clip(_BACKGROUND_CELLS // rows.shape[1], _FEWEST, _MOST))
    rng = np.random.default_rng(0)
    sample = rows[rng.choice(len(rows), min(len(rows), _SAMPLE), replace=False)]
    ranks = rankdata(np.where(np.isnan(sample), np.inf, sample), axis=0)
    distances = euclidean_distances(ranks)
    neighbours = distances[_herded(distances, size)].argsort(axis=1, kind="stable")[:, :_BLENDED]
    blends = ranks[neighbours].mean(axis=1)
    places = blends.argsort(axis=0, kind="stable").argsort(axis=0)
    quantiles = ((places + 0.5) * len(rows) / size).astype(np.intp)
    columns = list(map(_blurred, np.sort(rows.T), quantiles.T))
    return np.column_stack(columns).astype(float)


def _blurred(ordered: Floats, places: Codes) -> Floats:
    """The values at `places` in a sorted column. One that no other row has is not given away."""
    values, present = ordered[places], ordered[~np.isnan(ordered)]
    if len(present) < 2:
        return values
    below, above = (present[(places + step).clip(0, len(present) - 1)] for step in (-1, 1))
    is_alone = present.searchsorted(values, "right") - present.searchsorted(values) == 1
    between = below / 2 + above / 2
    # A count stays a count, and a category's code a code.
    return np.where(is_alone, between if (present % 1).any() else between.round(), values)


def _herded(distances: Floats, size: int) -> list[int]:
    """Rows chosen in turn to be near all rows and far from each other (least energy distance)."""
    to_all, to_chosen = distances.mean(axis=1), np.zeros(len(distances))
    chosen: list[int] = []
    for count in range(1, size + 1):
        chosen.append(int((to_all - to_chosen / count).argmin()))
        to_chosen += distances[chosen[-1]]
    return chosen


@dataclass(frozen=True)
class _Design:
    """Mixes of a case with background rows, and the weights that turn their outputs into values.

    Mix i is background row `origins[i]` with the case's value wherever `changed[i]`. The outputs
    of the background rows themselves count by `-firsts` (d, B), and the case's own by `lasts` (d,).
    """

    origins: Codes
    changed: NDArray[np.bool_]
    weights: sparse.csc_array
    firsts: Floats
    lasts: Floats

    @classmethod
    def of(cls, n_origins: int, n_columns: int, n_mixes: int) -> Self:
        each = n_mixes // n_origins
        if 2**n_columns - 2 <= each:
            return cls._every_subset(n_origins, n_columns)
        return cls._walks(n_origins, n_columns, max(1, each // (2 * n_columns - 2)))

    @classmethod
    def _every_subset(cls, n_origins: int, d: int) -> Self:
        changed = (np.arange(1, 2**d - 1)[:, None] >> np.arange(d) & 1).astype(bool)
        others = changed.sum(axis=1, keepdims=True) - changed
        weights = np.where(changed, 1, -1) / (d * comb(d - 1, others) * n_origins)
        return cls(
            np.arange(n_origins).repeat(len(changed)),
            np.tile(changed, (n_origins, 1)),
            sparse.csc_array(np.tile(weights.T, n_origins)),
            np.full((d, n_origins), 1 / (d * n_origins)),
            np.full(d, 1 / d),
        )

    @classmethod
    def _walks(cls, n_origins: int, d: int, pairs: int) -> Self:
        forwards = np.random.default_rng(0).random((n_origins * pairs, d)).argsort(axis=1)
        orders = np.stack([forwards, forwards[:, ::-1]], axis=1).reshape(-1, d)
        origins, share = np.arange(n_origins).repeat(2 * pairs), 1 / len(orders)
        changed = orders.argsort(axis=1)[:, None] < np.arange(1, d)[:, None]
        # A mix counts for the column that has just changed, and against the one that is next.
        columns = np.stack([orders[:, :-1], orders[:, 1:]], axis=2).ravel()
        signs = np.tile([share, -share], len(columns) // 2)
        weights = sparse.csc_array((signs, (columns, np.arange(len(columns)) // 2)))
        firsts = np.zeros((d, n_origins))
        np.add.at(firsts, (orders[:, 0], origins), share)
        lasts = np.bincount(orders[:, -1], minlength=d) * share
        return cls(origins.repeat(d - 1), changed.reshape(-1, d), weights, firsts, lasts)
