"""One SVM per class on the same rows: the choice of form, and the threads."""

from collections.abc import Sequence

import numpy as np

from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.solver.expansion import inner_products, squared_norms
from pnn_fast.estimators.solver.newton import Solution, minimise
from pnn_fast.estimators.solver.ridge import CHOLESKY_LIMIT, Point, RowRidge, TermRidge
from pnn_fast.estimators.solver.starts import by_admm, by_least_squares
from pnn_fast.estimators.solver.workers import in_parallel
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.ito import count_terms
from pnn_fast.functions.memory import check_fits

Points = dict[int, Point]
"""A point for each of some SVMs, by number."""

_FEW_ROWS = 1000
"""Up to here, computing all inner products once pays even with somewhat more rows than terms."""
_TINY_ROWS = 150
"""Up to here it pays however few the terms. It rounds more, so only scaled columns qualify."""
_MAX_QR_CELLS = 20_000_000
"""Badly scaled columns call for QR, which expands all the rows inside the margin at once."""
_SHARED_CELLS = 16_000_000
"""Classes are solved side by side while their square matrices total this; else BLAS threads."""
_PARALLEL_CELLS = 200_000
"""Below this size of expansion, threads lose more to the GIL than they gain."""


def check_size(n_rows: int, n_columns: int, degree: int, n_svms: int) -> None:
    """Refuse a problem that would not fit in memory."""
    n_terms = count_terms(n_columns, degree)
    # A solve holds four square matrices; each SVM, a dozen numbers for each row.
    check_fits(
        8 * (4 * min(n_rows, n_terms) ** 2 + 12 * n_svms * n_rows),
        f"An SVM on {n_rows:,} rows and {n_terms:,} terms",
        "lower degree, or pass fewer columns or rows",
    )


class OneVsRest:
    """The SVMs for `signs` (T, n), where a row's cost is C times its entry in `weights` (T, n)."""

    def __init__(
        self,
        rows: Floats,
        signs: Floats,
        weights: Floats,
        *,
        degree: int,
        largest_C: float,
        tol: float,
        max_iter: int,
        threads: int,
    ) -> None:
        self.rows, self.signs, self.weights = rows, signs, weights
        self.degree, self.tol, self.max_iter = degree, tol, max_iter
        with np.errstate(over="ignore", invalid="ignore"):
            self.norms = squared_norms(rows, degree)
            stiffness = largest_C * (weights @ self.norms).max()
        if not stiffness < np.sqrt(np.finfo(float).max):
            raise ValueError(
                f"X holds values up to {np.abs(rows).max():.3g}, too large for degree={degree} "
                f"and C={largest_C:g} with weights up to {weights.max():.3g}: scale the columns, "
                "or lower C, sample_weight or class_weight."
            )
        n_rows, n_terms = len(rows), count_terms(rows.shape[1], degree)
        self.n_terms = n_terms
        if stiffness > CHOLESKY_LIMIT:
            self.by_row = n_rows <= n_terms and n_rows * n_terms > _MAX_QR_CELLS
        else:
            tiny = n_rows <= _TINY_ROWS and stiffness < np.sqrt(CHOLESKY_LIMIT)
            self.by_row = tiny or n_rows <= max(n_terms, min(2 * n_terms, _FEW_ROWS))
        # QR does not square the condition number. Past these costs a solve would be noise.
        limit = CHOLESKY_LIMIT if self.by_row else CHOLESKY_LIMIT**2
        self.cost_limits = limit / n_rows / self.norms
        self.threads = threads if n_rows * n_terms >= _PARALLEL_CELLS else 1
        self.max_workers = max(_SHARED_CELLS // min(n_rows, n_terms) ** 2, 1)
        with blas_threads(self.threads):
            self.products = inner_products(rows, rows, degree) if self.by_row else None

    def starts(self, C: float) -> Points:
        """A point for each SVM that is fairly near its optimum on all rows."""
        costs = np.minimum(C * self.weights, self.cost_limits)
        ridge = self._ridge(self.signs, self.threads)
        with blas_threads(self.threads):
            if isinstance(ridge, RowRidge):
                return dict(enumerate(by_admm(ridge, costs)))
            return dict(enumerate(by_least_squares(ridge, costs)))

    def solve(
        self, C: float, subsets: Sequence[Codes | slice], starts: Sequence[Points]
    ) -> list[dict[int, Solution]]:
        """For each subset of the rows, a solution for each SVM that it has a start for."""
        jobs = [(subset, svm) for subset, points in enumerate(starts) for svm in points]
        workers = min(self.threads, len(jobs), self.max_workers)
        threads = self.threads // workers

        def solve_one(job: int) -> Solution:
            subset, svm = jobs[job]
            costs = np.zeros(len(self.rows))
            costs[subsets[subset]] = C * self.weights[svm, subsets[subset]]
            return self._minimise(svm, costs, starts[subset][svm], threads)

        with blas_threads(threads):
            solutions = iter(in_parallel(solve_one, len(jobs), workers))
        return [{svm: next(solutions) for svm in points} for points in starts]

    def _minimise(self, svm: int, costs: Floats, start: Point, threads: int) -> Solution:
        ridge = self._ridge(self.signs[svm : svm + 1], threads)
        capped = np.minimum(costs, self.cost_limits)
        found = minimise(ridge, capped, self.norms, start, self.tol, self.max_iter)
        # The cap changes nothing for a row that reaches its margin anyway.
        short = self.signs[svm] * found.point.residuals > 1e-3
        return found._replace(converged=False) if short[capped < costs].any() else found

    def _ridge(self, targets: Floats, threads: int) -> RowRidge | TermRidge:
        if self.products is not None:
            return RowRidge(self.products, targets)
        return TermRidge(self.rows, self.degree, self.norms, threads, targets)
