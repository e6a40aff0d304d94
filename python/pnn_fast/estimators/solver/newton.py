"""Newton's method with an exact line search, for one squared-hinge SVM."""

from typing import NamedTuple

import numpy as np

from pnn_fast.estimators.solver.ridge import Point, RowRidge, TermRidge
from pnn_fast.estimators.solver.workers import checkpoint
from pnn_fast.functions.checks import Floats

_LONGEST_STEP = 4.0
_SHORTEST_STEP = 1e-30
"""Only rounding leaves no better point along a Newton direction."""


class Solution(NamedTuple):
    point: Point
    n_iter: int
    converged: bool


def minimise(
    ridge: RowRidge | TermRidge,
    costs: Floats,
    norms: Floats,
    point: Point,
    tol: float,
    max_iter: int,
) -> Solution:
    """The SVM whose signs are the one target of `ridge`; `norms` is |phi|^2 for each row."""
    signs = ridge.targets[0]
    for n_iter in range(1, max_iter + 1):
        checkpoint()
        active = signs * point.residuals > 0
        aim = ridge.solve(costs * active).for_target(0) if costs @ active else point.zeroed(signs)
        slack = signs * aim.residuals
        objective = aim.weights @ aim.image / 2 + costs @ np.maximum(slack, 0) ** 2
        if _gap(active, slack, costs, norms) <= tol * objective:
            return Solution(aim, n_iter, converged=True)
        step = best_step(point, aim, signs, costs)
        point = point.towards(aim, step)
        if step <= _SHORTEST_STEP:
            break
    return Solution(point, n_iter, converged=False)


def _gap(active: np.ndarray, slack: Floats, costs: Floats, norms: Floats) -> float:
    """A bound on how far the ridge fit to the `active` rows is above the SVM's optimum.

    It bounds the duality gap against the fit's own multipliers, with the negative ones set to
    zero. Only rows on the wrong side of the margin count, so with none the fit is the optimum.
    """
    wrong = np.flatnonzero(active != (slack > 0))
    slack, costs = slack[wrong], costs[wrong]
    shift = 2 * costs * np.minimum(slack, 0) @ np.sqrt(norms[wrong])
    return costs @ np.maximum(slack, 0) ** 2 + shift**2 / 2


def best_step(point: Point, aim: Point, signs: Floats, costs: Floats) -> float:
    """Where the objective is least on the line from `point` (0) through `aim` (1).

    Its derivative rises in straight pieces, so Newton's method lands on the root exactly.
    """
    direction = aim.weights - point.weights
    base_slope, base_curvature = direction @ point.image, direction @ (aim.image - point.image)
    slack, drop = signs * point.residuals, signs * (point.residuals - aim.residuals)
    involved = np.flatnonzero((slack > 0) | (slack > _LONGEST_STEP * drop))
    slack, drop = slack[involved], drop[involved]
    pulls = 2 * costs[involved] * drop * np.array([slack, drop])
    low, step, high = 0.0, 1.0, _LONGEST_STEP
    while high - low > 1e-9 * high and high > _SHORTEST_STEP:
        pull, curvature = pulls @ (slack > step * drop)
        if curvature + base_curvature <= 0:
            return 0.0
        root = (pull - base_slope) / (curvature + base_curvature)
        if root == step:
            break
        low, high = (step, high) if root > step else (low, step)
        step = root if low < root < high else (low + high) / 2
    return step
