"""Where Newton's method starts. All the SVMs share one factorisation to get there."""

import numpy as np

from pnn_fast.estimators.solver.newton import best_step
from pnn_fast.estimators.solver.ridge import Point, RowRidge, TermRidge, factorised
from pnn_fast.functions.checks import Floats

# On few rows these leave two or three Newton steps, in place of fifteen. They change no result.
_ADMM_STEPS = 20
_COUPLING = 8.0
_RELAXATION = 1.8


def by_least_squares(ridge: TermRidge, costs: Floats) -> list[Point]:
    """The ridge fits to all rows, each stretched to put most rows beyond its margin."""
    fits = ridge.solve(costs.mean(axis=0))
    starts = []
    for svm, signs in enumerate(ridge.targets):
        fit = fits.for_target(svm)
        zero = fit.zeroed(signs)
        starts.append(zero.towards(fit, best_step(zero, fit, signs, costs[svm])))
    return starts


def by_admm(ridge: RowRidge, costs: Floats) -> list[Point]:
    """The ridge fits to the support vectors that a short run of ADMM on the dual suggests.

    ADMM keeps two copies of the row weights: one answers to the inner products, the other to the
    costs and signs. `coupling` pulls them together, and `drift` sums their differences.
    """
    products, signs = ridge.products, ridge.targets
    highest = costs.max(axis=0)
    coupling = _COUPLING * np.sqrt(products.diagonal() / (2 * np.where(highest > 0, highest, 1)))
    solve = factorised(products.copy(), coupling)
    shrink = 2 * costs * signs / (1 + 2 * costs * coupling)
    signed = drift = np.zeros(signs.shape)
    for _ in range(_ADMM_STEPS):
        free = solve(coupling * (signed - drift))
        wanted = signed + _RELAXATION * (free - signed) + drift
        signed = shrink * np.maximum(1 + signs * coupling * wanted, 0)
        drift = wanted - signed
    return [
        RowRidge(products, signs[svm : svm + 1]).solve(costs[svm] * (weights != 0)).for_target(0)
        for svm, weights in enumerate(signed)
    ]
