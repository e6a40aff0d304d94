"""SGTM's successive deflation, without ever writing the residual matrix.

With E the centred rows X less what earlier steps took, a step is

    b = the row of E with the largest norm;  k = E b, at unit length;  p = E'k;  q = f'k
    E -= k p';  f -= k q'

Every k is X w for some direction w. Stacking those as W and the p as P gives E = X (I - W'P), so a
step only reads X, three times, and the model's coefficients are the sum of w q'.
"""

from collections.abc import Iterator

import numpy as np

from pnn_fast.functions.checks import Floats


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
    norms = np.vecdot(rows, rows)
    negligible = norms.max() * (max(rows.shape) * np.finfo(float).eps) ** 2
    unexplained = targets.copy()
    for step in range(len(directions)):
        W, P = directions[:step], loadings[:step]
        b = _residual(rows[norms.argmax()], W, P)
        if abs(b @ b - norms.max()) > 1e-6 * (b @ b):
            # Updating the norms has cancelled too many digits to say which is the largest.
            norms = np.square(_residual(rows, W, P)).sum(axis=1)
            b = _residual(rows[norms.argmax()], W, P)
        if b @ b <= negligible:
            return
        # Twice, as in Gram-Schmidt, keeps k orthogonal to the earlier ones.
        w = _pulled_back(_pulled_back(b / np.linalg.norm(b), W, P), W, P)
        k = rows @ w
        length = np.linalg.norm(k)
        w, k = w / length, k / length
        p, q = k @ rows, k @ unexplained
        yield w, q
        directions[step], loadings[step] = w, p
        unexplained -= np.outer(k, q)
        norms += k * (k * (p @ p) - 2 * (rows @ _pulled_back(p, W, P)))


def _residual(rows: Floats, W: Floats, P: Floats) -> Floats:
    return rows - rows @ W.T @ P


def _pulled_back(v: Floats, W: Floats, P: Floats) -> Floats:
    """The vector that X maps to E v."""
    return v - P @ v @ W
