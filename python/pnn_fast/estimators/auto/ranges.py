"""How far off a network's number may be, from the errors of its held-out rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pnn_fast.estimators.auto.fitting import HeldOut
from pnn_fast.estimators.auto.level_means import Targets
from pnn_fast.estimators.auto.network import Network
from pnn_fast.estimators.intervals import thinned
from pnn_fast.estimators.spread import Spread, held_out_spreads
from pnn_fast.functions.checks import Floats

_OPTIMISM = 0.7
"""A kernel learned on all the rows flatters them by this power of what one on half does."""


@dataclass(frozen=True)
class Ranges:
    """An error's size is its `spread` along the features, times a factor for thin data."""

    height: float
    """The likeness of a row to itself."""
    floor: float
    """The part of an error's variance that is noise, in units of unlikeness."""
    spread: Spread
    errors: Floats
    """Those to expect of new rows, in units of that size."""

    @classmethod
    def of(cls, network: Network, held: HeldOut, targets: Targets) -> Self:
        height = float(network.members[0].geometry.heights.sum())
        floor = float(np.median(1 - held.likeness / height).clip(1e-3))
        flat = cls(height, floor, Spread(1.0, []), np.empty(0))
        values = targets.values[held.rows]
        errors = network.unit * (values - held.scores)[:, 0] / flat._thinness(held.likeness)
        predicted = network.offset + network.unit * held.scores[:, 0]
        guides = np.vstack([held.positions.T, predicted])
        spreads = held_out_spreads(guides, errors, targets.groups[held.rows])
        sizes = np.divide(errors, spreads, out=np.zeros(len(errors)), where=spreads > 0)
        unseen, seen = (np.abs(values - scores).mean() for scores in (held.unseen, held.seen))
        optimism = max(unseen / seen, 1) ** _OPTIMISM if seen else 1
        return replace(flat, spread=Spread.of(guides, errors), errors=thinned(optimism * sizes))

    def sizes(self, predicted: Floats, positions: Floats, likeness: Floats) -> Floats:
        """(m,): what `errors` are to be multiplied by for these rows."""
        return self.spread([*positions.T, predicted]) * self._thinness(likeness)

    def _thinness(self, likeness: Floats) -> Floats:
        """As in a Gaussian process, the variance grows with the distance to the nearest row."""
        return np.sqrt(self.floor + (1 - likeness / self.height).clip(0))
