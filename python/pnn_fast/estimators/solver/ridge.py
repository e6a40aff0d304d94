"""Ridge regression on expanded rows: minimise |w|^2 / 2 + sum cost * (target - w.phi)^2.

A row of no cost takes no part, but still gets its residual. At the minimum w is the sum of
2 * cost * residual * phi over the rows, so the unknowns may be one per term or one per row.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack, solve_triangular
from sklearn.utils import gen_batches

from pnn_fast._pnn_fast import Polynomial
from pnn_fast.estimators.solver.expansion import combination, expanded, inner_products
from pnn_fast.estimators.solver.workers import checkpoint
from pnn_fast.functions.checks import Floats
from pnn_fast.functions.ito import count_terms

CHOLESKY_LIMIT = 1e14
"""The most that sum cost * |phi|^2 may be before rounding in the products drowns the penalty."""

_STEP_PRODUCTS = 4 * 10**9
"""Multiply-adds in one call of BLAS, which Ctrl-C must wait for: a third of a second or so."""
_LEAST_BLOCK = 128
_BLOCK_CELLS = 1 << 20
_QR_PANEL = 32


class Point(NamedTuple):
    """One polynomial, or one per target along the first axis.

    `weights` has a number per term or per row; either way |w|^2 is `weights @ image`.
    """

    weights: Floats
    image: Floats
    residuals: Floats

    @staticmethod
    def mean(points: Sequence["Point"]) -> "Point":
        return Point(*(np.mean(parts, axis=0) for parts in zip(*points, strict=True)))

    def towards(self, other: Self, step: float) -> "Point":
        return Point(*(a + step * (b - a) for a, b in zip(self, other, strict=True)))

    def zeroed(self, targets: Floats) -> "Point":
        return Point(np.zeros_like(self.weights), np.zeros_like(self.image), targets)

    def for_target(self, index: int) -> "Point":
        return Point(*(part[index] for part in self))


class RowRidge:
    """For fewer rows than terms: a weight per row, from the rows' inner products."""

    def __init__(self, products: Floats, targets: Floats) -> None:
        self.products, self.targets = products, targets

    def solve(self, costs: Floats) -> Point:
        active = np.flatnonzero(costs > 0)
        penalties = 0.5 / costs[active]
        system = self.products.take(active, 0).take(active, 1)
        weights = np.zeros(self.targets.shape)
        weights[:, active] = factorised(system, penalties)(self.targets[:, active])
        scores = weights @ self.products
        residuals = self.targets - scores
        # The subtraction loses a tiny residual, and the iteration needs its sign.
        residuals[:, active] = weights[:, active] * penalties
        return Point(weights, scores, residuals)


class TermRidge:
    """For more rows than terms: a weight per term. Solves with like costs share their work."""

    def __init__(
        self, rows: Floats, degree: int, norms: Floats, threads: int, targets: Floats
    ) -> None:
        self.rows, self.degree, self.norms = rows, degree, norms
        self.threads, self.targets = threads, targets
        self.n_terms = count_terms(rows.shape[1], degree)
        self._costs: Floats = np.zeros(len(rows))
        self._handled = 0.0

    def solve(self, costs: Floats) -> Point:
        active = np.flatnonzero(costs > 0)
        stiff = costs @ self.norms > CHOLESKY_LIMIT
        if len(active) >= self.n_terms:
            return self._point(self._tall_by_qr(costs) if stiff else self._tall(costs))
        solve = self._wide_by_qr if stiff else self._wide
        weights, residuals = solve(self.rows[active], costs[active], self.targets[:, active])
        point = self._point(weights)
        point.residuals[:, active] = residuals
        return point

    def _point(self, weights: Floats) -> Point:
        polynomial = Polynomial(weights[:, 1:], weights[:, 0], self.rows.shape[1], self.degree)
        return Point(
            weights, weights, self.targets - polynomial.evaluate(self.rows, self.threads).T
        )

    def _wide(self, rows: Floats, costs: Floats, targets: Floats) -> tuple[Floats, Floats]:
        penalties = 0.5 / costs
        row_weights = factorised(inner_products(rows, rows, self.degree), penalties)(targets)
        return combination(row_weights, rows, self.degree), row_weights * penalties

    def _wide_by_qr(self, rows: Floats, costs: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The shortest [u, w] with u / sqrt(2 cost) + w.phi = target."""
        spreads, terms = np.sqrt(0.5 / costs), expanded(rows, self.degree).T
        r, reflections = np.diag(spreads), []
        for block in gen_batches(self.n_terms, _qr_height(len(rows))):
            checkpoint()
            r, *reflection = _folded(r, terms[block])
            reflections.append((block, *reflection))
        u, w = solve_triangular(r, targets.T, trans="T"), np.zeros((self.n_terms, len(targets)))
        for block, vectors, factors in reversed(reflections):
            u, w[block], _ = lapack.dtpmqrt(0, vectors, factors, u, w[block])
        return w.T, u.T * spreads

    def _tall(self, costs: Floats) -> Floats:
        """The normal equations, kept up to date by the rows whose cost has changed."""
        change: Floats = costs - self._costs
        # Rows that have left leave their rounding errors behind, so in time it starts afresh.
        self._handled += float(np.abs(change) @ self.norms)
        if (
            np.count_nonzero(change != 0) >= np.count_nonzero(costs > 0)
            or self._handled > CHOLESKY_LIMIT
        ):
            self._gram = np.zeros((self.n_terms, self.n_terms))
            self._moments = np.zeros((len(self.targets), self.n_terms))
            change, self._handled = costs, float(costs @ self.norms)
        for sign, update in ((1, np.add), (-1, np.subtract)):
            for terms, targets in self._weighted_blocks(sign * change, _block_size(self.n_terms)):
                update(self._gram, terms.T @ terms, out=self._gram)
                update(self._moments, targets @ terms, out=self._moments)
        self._costs = costs
        return factorised(self._gram.copy(), 0.5)(self._moments)

    def _tall_by_qr(self, costs: Floats) -> Floats:
        """Least squares on the penalty's rows and the data's, with the targets as last columns."""
        n = self.n_terms
        r = np.diag(np.repeat([np.sqrt(0.5), 0], [n, len(self.targets)]))
        for terms, targets in self._weighted_blocks(costs, _qr_height(n)):
            r, *_ = _folded(r, np.hstack([terms, targets.T]))
        return solve_triangular(r[:n, :n], r[:n, n:]).T

    def _weighted_blocks(self, costs: Floats, most: int) -> Iterator[tuple[Floats, Floats]]:
        """The expansion and targets of the rows of positive cost, times its square root.

        They come in blocks of no more than `most` rows.
        """
        chosen = np.flatnonzero(costs > 0)
        height = min(max(self.n_terms, _BLOCK_CELLS // self.n_terms), most)
        for start in range(0, len(chosen), height):
            checkpoint()
            block = chosen[start : start + height]
            roots, terms = np.sqrt(costs[block]), expanded(self.rows[block], self.degree)
            terms *= roots[:, None]
            yield terms, self.targets[:, block] * roots


def factorised(system: Floats, diagonal: Floats | float) -> Callable[[Floats], Floats]:
    """Add `diagonal` to the symmetric `system`, in place; the result solves for each row given."""
    system.flat[:: len(system) + 1] += diagonal
    upper = _cholesky(system).T
    # `cho_solve` takes longer over its arguments than a small system takes to solve.
    return lambda sides: lapack.dpotrs(upper, sides.T)[0].T if sides.size else sides


def _cholesky(system: Floats) -> Floats:
    """The factor in the lower triangle. A large system is overwritten, a few columns at a time."""
    # NumPy's factorisation releases the GIL, and SciPy's does not.
    if len(system) ** 3 / 6 <= _STEP_PRODUCTS:
        return np.linalg.cholesky(system.T)
    width = _block_size(len(system))
    for start in range(0, len(system), width):
        checkpoint()
        panel, done = system[start:, start : start + width], system[start:, :start]
        panel -= done @ done[:width].T
        panel[:width] = np.linalg.cholesky(panel[:width])
        panel[width:] = solve_triangular(
            panel[:width], panel[width:].T, lower=True, check_finite=False
        ).T
    return system


def _folded(r: Floats, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The QR of the triangle `r` stacked on `rows`: the new triangle, and Q in LAPACK's form."""
    return lapack.dtpqrt(0, min(_QR_PANEL, len(r)), r, rows, overwrite_a=True)[:3]


def _qr_height(side: int) -> int:
    """Folding a row into a triangle takes twice the products of adding it to a Gram matrix."""
    return _block_size(side) // 2


def _block_size(side: int) -> int:
    """How many rows or columns of a square matrix to work on in one step."""
    return max(2 * _STEP_PRODUCTS // side**2, _LEAST_BLOCK)
