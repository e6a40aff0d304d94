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

_CACHED_CELLS = 1_000_000
"""Past this size, reading the rows is most of a step, and their norms are tracked in float32."""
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
    norms = np.vecdot(rows, rows)
    negligible = norms.max() * (max(rows.shape) * np.finfo(float).eps) ** 2
    rough = rows.astype(np.float32) if rows.size > _CACHED_CELLS else rows
    for step in range(len(directions)):
        W, P = directions[:step], loadings[:step]
        b = _residual(rows[norms.argmax()], W, P)
        if not abs(b @ b - norms.max()) <= 1e-3 * (b @ b):
            # Updating the norms has cancelled too many digits to say which is the largest.
            norms = np.square(_residual(rows, W, P)).sum(axis=1)
            b = _residual(rows[norms.argmax()], W, P)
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
        k, along_p = (rough @ v.astype(rough.dtype) for v in (w, _pulled_back(p, W, P)))
        norms += k * (k * (p @ p) - 2 * along_p)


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
