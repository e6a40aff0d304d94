"""Tight clumps of rows, such as one sample measured several times.

Among independent rows that fill m dimensions, with r[k] the distance from a row to its k-th
nearest, the surprise k m log(r[k + 1] / r[k]) is exponential with mean 1, whatever the density.
A row in a clump with k others has a large surprise at k.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pnn_fast.functions.checks import Codes, Floats

_PROBES = 200
_NEIGHBOURS = 64
"""Half of them show the dimension, so a clump of more than the other half is not seen."""

_SURPRISING = 7.0
_WIDE_JUMP = 4.0
_MIN_WIDE = 10
_COMMON = 1.7
_BLOCK_CELLS = 4_000_000
_MAX_PAIRWISE = 5000


def find_clumps(rows: Floats, measured: NDArray[np.bool_]) -> Codes | None:
    """Numbers the clumps among distinct rows; None if there are no more than by chance.

    Columns of few values make clumps of their own. So chance is the same table with only its
    `measured` columns shuffled.
    """
    if len(rows) < 20 or not measured.any():
        return None
    distances = _lengths(differences(rows))
    if not _Edges.of(distances, rows.shape).sizes(distances).any():
        return None
    shuffled = np.where(measured, np.random.default_rng(0).permuted(rows, axis=0), rows)
    edges = _Edges.of(distances, rows.shape, _lengths(differences(shuffled)))
    if not (sizes := edges.sizes(distances)).any():
        return None
    radius = 2 * float(np.quantile(distances[sizes > 0, sizes[sizes > 0] - 1], 0.9))
    far = max(radius, float(np.median(distances[:, len(edges.least)])))
    distances, nearest = _all_neighbours(rows, int(np.quantile(sizes[sizes > 0], 0.98)) + 1, radius)
    sizes = edges.sizes(distances.clip(1e-12, far))
    starts, ranks = np.nonzero(np.arange(nearest.shape[1]) < sizes[:, None])
    ends, n = nearest[starts, ranks], len(rows) + 1
    mutual = np.isin(starts * n + ends, ends * n + starts)
    return joined(starts[mutual], ends[mutual], len(rows))


def joined(starts: Codes, ends: Codes, n: int) -> Codes:
    """The sets that n things fall into, when each of `starts` is joined to one of `ends`."""
    links = sparse.coo_array((np.ones(len(starts), bool), (starts, ends)), (n, n))
    return connected_components(links, directed=False)[1].astype(np.intp)


def differences(rows: Floats) -> Floats:
    """From a sample of the rows to their nearest others: shape (probes, neighbours, columns)."""
    probes = np.random.default_rng(0).permutation(len(rows))[:_PROBES]
    return abs(rows[_nearest(rows, probes, min(_NEIGHBOURS, len(rows) - 1))] - rows[probes, None])


@dataclass(frozen=True)
class _Edges:
    """Which jumps in distance end a clump: `least` is the surprise that does, for each k."""

    dimensions: float
    least: Floats

    @classmethod
    def of(
        cls, distances: Floats, shape: tuple[int, ...], by_chance: Floats | None = None
    ) -> "_Edges":
        """A table has clumps if some rows have a wide jump, or most a modest one at the same k."""
        half = distances.shape[1] // 2
        growth = np.log(distances[:, -1] / distances[:, half - 1]).mean()
        dimensions = min(np.log(2) / (growth + 1e-9), shape[1])
        # A few large clumps are kinds of case, and not cases.
        ks = np.arange(1, min(half, max(shape[0] // 15, 3)) + 1)
        own = _surprises(distances[:, : len(ks) + 1], dimensions)
        chance = 0 * own if by_chance is None else _surprises(by_chance, dimensions)[:, : len(ks)]
        wide = np.maximum(_SURPRISING, ks * dimensions * np.log(_WIDE_JUMP))
        n_wide, n_wide_by_chance = ((each > wide).any(axis=1).sum() for each in (own, chance))
        means, chance_means = (each.clip(max=_SURPRISING).mean(axis=0) for each in (own, chance))
        common = means > _COMMON * np.maximum(chance_means, 1) + 3 / np.sqrt(len(own))
        if common.any():
            return cls(dimensions, np.where(common, 1.0, _SURPRISING))
        return cls(
            dimensions, wide if n_wide >= _MIN_WIDE + 3 * n_wide_by_chance else wide * np.inf
        )

    def sizes(self, distances: Floats) -> Codes:
        """How many of each row's nearest neighbours are in a clump with it."""
        surprises = _surprises(distances[:, : len(self.least) + 1], self.dimensions)
        ks = np.arange(1, surprises.shape[1] + 1)
        jumps = np.where(surprises > self.least[: len(ks)], surprises / ks, 0)
        return np.where(jumps.any(axis=1), jumps.argmax(axis=1) + 1, 0)


def _surprises(distances: Floats, dimensions: float) -> Floats:
    return np.arange(1, distances.shape[1]) * dimensions * np.diff(np.log(distances), axis=1)


def _lengths(differences: Floats) -> Floats:
    return np.linalg.norm(differences, axis=2) + 1e-12


def _nearest(rows: Floats, chosen: Codes, k: int) -> Codes:
    """The k other rows nearest to each of the `chosen`, nearest first."""
    halves, found = (rows**2).sum(axis=1) / 2, []
    for block in np.array_split(chosen, -(-len(chosen) * len(rows) // _BLOCK_CELLS)):
        farness = halves - rows[block] @ rows.T
        farness[np.arange(len(block)), block] = np.inf
        near = farness.argpartition(k - 1, axis=1)[:, :k]
        order = _lengths(rows[near] - rows[block, None]).argsort(axis=1)
        found.append(np.take_along_axis(near, order, axis=1))
    return np.concatenate(found)


def _all_neighbours(rows: Floats, k: int, radius: float) -> tuple[Floats, Codes]:
    """Every row's k nearest others, and their distances, which may be infinite past `radius`."""
    if len(rows) <= _MAX_PAIRWISE:
        nearest = _nearest(rows, np.arange(len(rows)), k)
        return _lengths(rows[nearest] - rows[:, None]), nearest
    distances, nearest = KDTree(rows).query(rows, k + 1, eps=1.0, distance_upper_bound=radius)
    return distances[:, 1:], nearest[:, 1:]
