"""The stored form of a model's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pnn_fast._pnn_fast import CurveSet
from pnn_fast.estimators.auto.features import GRID, Feature
from pnn_fast.functions.checks import Codes, Floats


@dataclass(frozen=True)
class Curves:
    """For each of d features, a broken line from a coded column to a position."""

    sources: Codes
    sizes: Codes
    """How many of the `knots` and `heights` are each feature's."""
    knots: Floats
    heights: Floats
    gaps: Floats
    """The position of a query's gap, or NaN if similar rows are to fill it."""
    fills: Floats
    """The position of a training row's gap."""
    grid: int
    """A training row's positions are rounded to this many in a bin."""
    given: Codes
    """The features whose training positions do not follow from the line, such as target means."""
    given_positions: Floats
    """(n, len(given))"""

    @classmethod
    def of(cls, features: Sequence[Feature], n_rows: int) -> Self:
        given = {j: each.given for j, each in enumerate(features) if each.given is not None}
        return cls(
            sources=np.array([feature.source for feature in features]),
            sizes=np.array([len(feature.knots) for feature in features]),
            knots=np.concatenate([feature.knots for feature in features]),
            heights=np.concatenate([feature.heights for feature in features]),
            gaps=np.array([each.fill if each.knows_gaps else np.nan for each in features]),
            fills=np.array([feature.fill for feature in features]),
            grid=GRID,
            given=np.array(list(given), np.intp),
            given_positions=np.reshape(list(given.values()), (len(given), n_rows)).T,
        )

    def for_queries(self) -> CurveSet:
        return CurveSet(self.sources, self.sizes, self.knots, self.heights, self.gaps)

    def training_positions(self, coded: Floats, threads: int) -> Floats:
        """(n, d), from the coded training rows."""
        if len(self.given) == len(self.sources):
            positions: Floats = np.empty(self.given_positions.shape)
        else:
            curves = CurveSet(self.sources, self.sizes, self.knots, self.heights, self.fills)
            positions = curves.apply(coded, threads)
            positions *= self.grid
            np.rint(positions, out=positions)
            positions /= self.grid
        positions[:, self.given] = self.given_positions
        return positions
