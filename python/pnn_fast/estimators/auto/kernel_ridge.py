"""Solving for pattern weights: (K + ridge / weights) x = values, on the blended kernel."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from pnn_fast.estimators.auto.blend import Blend, BlendedPatterns
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.estimators.kernel.cases import Cases
from pnn_fast.functions.checks import Codes, Floats

_RIDGES = np.array([0.03, 0.1, 0.3, 1.0, 3.0, 10.0])
_LANDMARKS = 1000
_TOLERANCE = 0.03
"""The residual's share of the values: well below their noise, and far above float32 rounding."""
_MAX_STEPS = 50


def solve_exactly(
    cases: Cases, blend: Blend, judges: NDArray[np.bool_], threads: int
) -> tuple[Floats, float, Floats]:
    """The solution, the ridge with the least held-out error on `judges`, and all held-out scores.

    One eigendecomposition serves every ridge, and leaving out a group needs no refit.
    """
    assert cases.groups is not None
    roots = np.sqrt(cases.weights)[:, None]
    kernel = BlendedPatterns(blend, cases.rows).matrix(cases.rows, threads)
    eigenvalues, vectors = linalg.eigh(roots * kernel * roots.T, driver="evd", overwrite_a=True)
    inverses = 1 / (eigenvalues.clip(0) + _RIDGES[:, None])
    solutions = vectors @ (inverses[:, :, None] * (vectors.T @ (roots * cases.values)))
    errors = _held_out_errors(vectors, inverses, solutions, cases.groups)
    best = np.argmin(np.vecdot(errors, errors) @ judges)
    return roots * solutions[best], float(_RIDGES[best]), cases.values - errors[best] / roots


def solve_iteratively(cases: Cases, blend: Blend, ridge: float, threads: int) -> Floats:
    """The solution by conjugate gradients on the engine, in memory linear in the rows."""
    assert cases.values is not None
    rows, shape = cases.rows, cases.values.shape
    single = rows.astype(np.float32)
    ridges = ridge / cases.weights[:, None]

    # The preconditioner is K's Nystrom approximation, F F', with the true diagonal.
    landmarks = rows[:: -(-len(rows) // _LANDMARKS)]
    packed = BlendedPatterns(blend, landmarks)
    root = linalg.cholesky(packed.matrix(landmarks, threads) + 1e-6 * np.eye(len(landmarks)))
    factor = linalg.solve_triangular(root, packed.matrix(rows, threads).T, "T", overwrite_b=True).T
    scales = (1 - np.vecdot(factor, factor)[:, None] + ridges) ** -0.5
    factor *= scales
    core = linalg.cho_factor(factor.T @ factor + np.eye(len(landmarks)))

    def precondition(flat: Floats) -> Floats:
        scaled = scales * flat.reshape(shape)
        return (scales * (scaled - factor @ linalg.cho_solve(core, factor.T @ scaled))).ravel()

    def multiply(flat: Floats) -> Floats:
        values = flat.reshape(shape)
        sums = BlendedPatterns(blend, rows, values).value_sums(single, threads)
        return (sums + ridges * values).ravel()

    system, preconditioner = (
        LinearOperator((cases.values.size,) * 2, apply, dtype=float)
        for apply in (multiply, precondition)
    )
    with blas_threads(1):
        solution, _ = cg(
            system, cases.values.ravel(), rtol=_TOLERANCE, maxiter=_MAX_STEPS, M=preconditioner
        )
    return solution.reshape(shape)


def _held_out_errors(vectors: Floats, inverses: Floats, solutions: Floats, groups: Codes) -> Floats:
    """For each ridge, a group's errors: its block of the inverse, solved against its solution."""
    errors = solutions / (inverses @ (vectors**2).T)[:, :, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        members = np.flatnonzero(groups == group)
        blocks = vectors[members] * inverses[:, None] @ vectors[members].T
        errors[:, members] = np.linalg.solve(blocks, solutions[:, members])
    return errors
