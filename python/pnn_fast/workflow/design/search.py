"""The search for a few good recipes that differ from each other, by differential evolution."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import differential_evolution

from pnn_fast.functions.checks import Floats
from pnn_fast.functions.progress import Progress, silent
from pnn_fast.workflow.design.space import Space

Merit = Callable[[Floats], Floats]
"""For coded rows, a finite score on a logarithmic scale. Higher is better."""

_SCATTERED = 1000
_POPULATION = 60
_GENERATIONS = 50
_APART = 0.1
"""Two recipes differ if their inputs are typically this share of their ranges apart."""
_BARRED = 1e6


def best_recipes(
    merit: Merit, space: Space, starts: Floats, count: int, progress: Progress = silent
) -> Floats:
    """Up to `count` rows of the space. Each is the best that is unlike those before it.

    `starts` are rows worth setting out from, such as past cases.
    """
    if not space.free.any():
        return space.settled(space.recipes(np.empty((1, 0)))[0])[None]
    rng = np.random.default_rng(0)
    pool = np.vstack([space.points(starts), rng.random((_SCATTERED, space.free.sum()))])
    pool_rows = space.recipes(pool)
    pool_merits = merit(pool_rows)
    chosen: list[Floats] = []

    def cost(rows: Floats, merits: Floats) -> Floats:
        crowding = np.zeros(len(rows))
        for row in chosen:
            crowding += (1 - space.distances(rows, row) / _APART).clip(0)
        # The logarithm keeps a hopeless merit from outweighing the constraints.
        costs = -np.sign(merits) * np.log1p(abs(merits))
        return costs + _BARRED * crowding + space.excess(rows)

    def cost_of_points(points: Floats) -> Floats:
        rows = space.recipes(points.T)
        return cost(rows, merit(rows))

    for index in range(count):
        progress(f"Searching for recipe {index + 1} of {count}", index / count)
        found = differential_evolution(
            cost_of_points,
            [(0, 1)] * pool.shape[1],
            strategy="currenttobest1bin",
            maxiter=_GENERATIONS,
            tol=0,
            atol=1e-4,
            mutation=(0.4, 0.9),
            init=pool[np.argsort(cost(pool_rows, pool_merits), kind="stable")[:_POPULATION]],
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=index,
        )
        recipe = space.settled(space.recipes(found.x[None])[0])
        if any(np.array_equal(recipe, row) for row in chosen):
            break  # The space holds no more.
        chosen.append(recipe)
    return np.array(chosen)
