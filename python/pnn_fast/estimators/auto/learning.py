"""Learning a geometry: Adam, on batches of a few hundred rows that are each solved exactly."""

import numpy as np

from pnn_fast._pnn_fast import loss_gradients
from pnn_fast.estimators.auto.cells import cut_into_cells
from pnn_fast.estimators.auto.geometry import Geometry
from pnn_fast.estimators.auto.parameters import Parameters, Setting, Slopes
from pnn_fast.estimators.auto.recipes import EXACT_ROWS
from pnn_fast.estimators.auto.training import Training
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.progress import Progress, silent

_RATE = 0.22
_MOST_TRUSTED = 6144
"""Against the priors, a table counts as at most this many rows."""
_FEW_MATES = 0.2
_PATCH_ROWS, _PATCH_POOL, _PATCH_CUTS = 64, 40_000, 3


def learn(
    parameters: Parameters,
    training: Training,
    rows: Codes,
    seed: int,
    threads: int = 1,
    progress: Progress = silent,
) -> Setting:
    """The setting that suits these `rows`. No other row's values are looked at.

    In a large table each step has two batches. Experts will see dense neighbourhoods, so once the
    geometry can tell what is near, one of the two is made of such patches.
    """
    recipe, rng = parameters.recipe, np.random.default_rng(seed)
    loss, rows = _loss_and_rows(recipe.loss, training.groups, rows)
    size, n_batches = min(recipe.batch_rows, len(rows)), 1 + (len(training) > EXACT_ROWS)
    trusted = min(len(training) / training.repeats, _MOST_TRUSTED)
    cuts = np.linspace(recipe.steps / 3, recipe.steps, _PATCH_CUTS, endpoint=False).astype(int)
    adam, patches = _Adam(parameters), list[Codes]()
    for step in range(recipe.steps):
        progress("Learning the kernel", step / recipe.steps)
        setting = parameters.setting(adam.vector)
        if n_batches > 1 and step in cuts:
            pool = rng.choice(rows, min(_PATCH_POOL, len(rows)), replace=False)
            patches = _patches(setting.geometry, training.positions, pool, threads)
        batches = [rng.choice(rows, size, replace=False) for _ in range(n_batches)]
        if patches:
            chosen = rng.permutation(len(patches))[: -(-size // len(patches[0]))]
            batches[0] = np.concatenate([patches[patch] for patch in chosen])[:size]
        kernel = setting.geometry.kernel()
        steps = [(kernel, setting.ridge, setting.sharpness, batch) for batch in batches]
        # The choice of rows moves a gradient far more than float32 does.
        found = loss_gradients(steps, training, loss, single=True, threads=threads)
        gradient = parameters.gradient(adam.vector, setting, Slopes.total(found))
        adam.advance(gradient * (trusted / sum(map(len, batches))))
    return parameters.setting(adam.vector)


def _loss_and_rows(loss: str, groups: Codes, rows: Codes) -> tuple[str, Codes]:
    """The likelihood would let a row's mates vouch for it: drop them if few, or else drop it."""
    if loss != "likelihood":
        return loss, rows
    firsts = rows[np.unique(groups[rows], return_index=True)[1]]
    return (loss, firsts) if len(firsts) >= (1 - _FEW_MATES) * len(rows) else ("squared", rows)


def _patches(geometry: Geometry, positions: Floats, pool: Codes, threads: int) -> list[Codes]:
    cells = cut_into_cells(geometry, positions[pool], _PATCH_ROWS, threads)
    return [pool[cell] for cell in cells.rows]


class _Adam:
    """Adam with short memories, for a few dozen steps. It adds the priors' gradient."""

    def __init__(self, parameters: Parameters) -> None:
        self.vector = parameters.start.copy()
        self._parameters, self._step = parameters, 0
        self._mean, self._square = np.zeros((2, len(self.vector)))
        self._sizes = parameters.sizes[parameters.sizes > 0]

    def advance(self, gradient: Floats) -> None:
        self._step += 1
        parameters, step, sizes = self._parameters, self._step, self._sizes
        gradient = gradient + (self.vector - parameters.start) / parameters.spreads**2
        self._mean += 0.3 * (gradient - self._mean)
        self._square += 0.1 * (gradient**2 - self._square)
        # Scaled by its own size alone, a gradient of mere noise would move as fast as any.
        typical = np.add.reduceat(self._square, sizes.cumsum() - sizes) / sizes
        squares = (self._square + 0.3 * np.repeat(typical, sizes)) / (1 - 0.9**step)
        slowing = min(1, 2.3 - 2.2 * step / (parameters.recipe.steps + 1))
        direction = self._mean / (1 - 0.7**step) / (np.sqrt(squares) + 1e-9)
        self.vector = self.vector - _RATE * slowing * parameters.strides * direction
