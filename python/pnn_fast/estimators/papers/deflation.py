"""SGTM's successive deflation, without ever writing the residual matrix.

With E and f the centred rows X and targets, less what earlier steps took, a step is

    b = the row of E with the largest norm;  k = E b, at unit length;  p = E'k;  q = f'k
    E -= k p';  f -= k q'

Every k is X w for some direction w. Stacking those as W and the p as P gives E = X (I - W'P), so
p = X'X w, and the model's coefficients are the sum of w q'. The rows themselves are needed only to
keep track of their norms.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pnn_fast.functions.checks import Floats

_LEADERS = 64
"""The rows whose norms are brought up to date at every step."""
_MAX_CANCELLATION = 1e3
"""X'X squares the cancellation in X w, so this leaves it ten digits."""


def centred(values: Floats) -> tuple[Floats, Floats]:
    """The columns less their means, in float64, and those means."""
    # Going by way of the first row makes a constant column exactly zero.
    shifted = np.subtract(values, values[0], dtype=np.float64, order="C")
    mean = shifted.mean(axis=0)
    shifted -= mean
    return shifted, values[0] + mean


def deflate(rows: Floats, targets: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Each step's w, (d,), and q, (T,), until the rank is spent. Both arguments are centred."""
    n_rows, n_columns = rows.shape
    directions, loadings = np.empty((2, min(n_rows - 1, n_columns), n_columns))
    times_gram, unexplained = _gram_product(rows), rows.T @ targets
    norms = _Norms(rows, np.vecdot(rows, rows))
    negligible = norms.largest * (max(rows.shape) * np.finfo(float).eps) ** 2
    for step in range(len(directions)):
        W, P = directions[:step], loadings[:step]
        b = _residual(norms.longest_row, W, P)
        if not abs(b @ b - norms.largest) <= 1e-3 * (b @ b):
            # Updating the norms has cancelled too many digits to say which is the largest.
            norms = _Norms(rows, np.square(_residual(rows, W, P)).sum(axis=1))
            b = _residual(norms.longest_row, W, P)
        if b @ b <= negligible:
            return
        # Twice, as in Gram-Schmidt, keeps k orthogonal to the earlier ones.
        w = _pulled_back(_pulled_back(b / np.linalg.norm(b), W, P), W, P)
        # X'k is E'k already, but for rounding that would swamp the last, smallest steps.
        p = _residual(times_gram(w), W, P)
        w, p = np.array([w, p]) / np.sqrt(w @ p)
        q = w @ unexplained
        yield w, q
        directions[step], loadings[step] = w, p
        unexplained -= np.outer(p, q)
        norms.lower(w, 2 * _pulled_back(p, W, P) - (p @ p) * w)


class _Norms:
    """The squared norms of E's rows, of which only the largest is wanted.

    Norms never rise. So a few leaders follow each step, and the others catch up on many steps in
    one product, when one of them might have taken the lead.
    """

    def __init__(self, rows: Floats, norms: Floats) -> None:
        self._rows, self._norms = rows, norms
        self._choose_leaders()

    @property
    def largest(self) -> float:
        return self._leading_norms.max()

    @property
    def longest_row(self) -> Floats:
        """The row of X that it belongs to."""
        return self._leaders[self._leading_norms.argmax()]

    def lower(self, w: Floats, v: Floats) -> None:
        """Take (x.w)(x.v) from the norm for each row x of X."""
        self._missed.append((w, v))
        self._leading_norms -= (self._leaders @ w) * (self._leaders @ v)
        if self.largest <= self._best_of_the_rest:
            products = self._rows @ np.vstack(self._missed).T
            self._norms -= np.vecdot(products[:, ::2], products[:, 1::2])
            self._choose_leaders()

    def _choose_leaders(self) -> None:
        leaders, rest = np.split(np.argsort(-self._norms, kind="stable"), [_LEADERS])
        self._leaders, self._leading_norms = self._rows[leaders], self._norms[leaders]
        self._best_of_the_rest = self._norms[rest].max(initial=-np.inf)
        self._missed: list[tuple[Floats, Floats]] = []


def _gram_product(rows: Floats) -> Callable[[Floats], Floats]:
    """The map from w to X'X w: through X'X where that is the smaller, and accurate."""
    if len(rows) <= rows.shape[1]:
        return lambda w: rows @ w @ rows
    gram = rows.T @ rows

    def product(w: Floats) -> Floats:
        p = gram @ w
        accurate = w**2 @ gram.diagonal() <= _MAX_CANCELLATION**2 * (w @ p)
        return p if accurate else rows @ w @ rows

    return product


def _residual(rows: Floats, W: Floats, P: Floats) -> Floats:
    return rows - rows @ W.T @ P


def _pulled_back(v: Floats, W: Floats, P: Floats) -> Floats:
    """The vector that X maps to E v."""
    return v - P @ v @ W
