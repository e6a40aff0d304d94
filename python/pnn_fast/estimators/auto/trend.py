"""An Ito polynomial of degree two over a whole table, for the effects of pairs of categories.

Among many categories every row is far from every other, so a neighbourhood says little. What two
of them do together shows in all the rows that share them, wherever those lie.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from pnn_fast._pnn_fast import Polynomial
from pnn_fast.functions.checks import Floats

_WORK = 6e8
"""The multiply-adds of one pass over the rows. Rows beyond that are left to the experts."""
_PASSES = 20
_RIDGE = 30.0
_ROWS_PER_TERM = 4


@dataclass(frozen=True)
class Trend:
    """K polynomials of the warped features."""

    coef: Floats
    """(K, terms), in the order of `ito_expand`."""
    intercept: Floats

    def packed(self, n_features: int) -> Polynomial:
        return Polynomial(self.coef, self.intercept, n_features, 2)

    def times(self, factor: float) -> Self:
        return type(self)(factor * self.coef, factor * self.intercept)


def affordable_rows(n_rows: int, n_features: int, n_values: int) -> int:
    """How many rows to fit a trend to: none, if too few to pin its terms down."""
    rows = min(n_rows, int(_WORK / (n_features**2 * n_values)))
    return rows if rows >= _ROWS_PER_TERM * n_features**2 / 2 else 0


def fit_trend(warped: Floats, values: Floats, weights: Floats) -> Trend:
    """Ridge regression by conjugate gradients, on quadratic forms that are never expanded."""
    rows = np.c_[np.ones(len(warped)), warped]
    # Whitened, the terms are nearly orthogonal, and few passes are needed.
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    whitening = axes / np.sqrt(variances.clip(0) + 0.05 * variances.mean())
    white = (rows @ whitening).astype(np.float32)
    (n_rows, width), n_values = white.shape, values.shape[1]

    def by_forms(residuals: Floats) -> Floats:
        weighted = (weights[:, None] * residuals).astype(np.float32)
        return (white.T @ (weighted[:, :, None] * white[:, None]).reshape(n_rows, -1)).ravel()

    def normal(forms: Floats) -> Floats:
        halves = (white @ forms.reshape(width, -1)).reshape(n_rows, n_values, width)
        return by_forms(np.einsum("nkj,nj->nk", halves, white)) + _RIDGE * forms

    system = LinearOperator((width * n_values * width,) * 2, normal, dtype=np.float32)
    solution, _ = cg(system, by_forms(values), rtol=1e-3, maxiter=_PASSES)
    forms = whitening @ solution.reshape(width, n_values, width).transpose(1, 0, 2) @ whitening.T
    first, second = np.triu_indices(width)
    terms = forms[:, first, second] + forms[:, second, first] * (first != second)
    return Trend(np.ascontiguousarray(terms[:, 1:]), terms[:, 0].copy())
