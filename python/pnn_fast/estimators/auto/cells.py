"""Cutting a large table into cells, in a learned geometry."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pnn_fast._pnn_fast import PatternSet, grow_tree
from pnn_fast.estimators.auto.geometry import Geometry
from pnn_fast.functions.checks import Codes, Floats

_CANDIDATES = 6
"""For each pattern of an expert, the rows of nearby cells that it is chosen among."""


class Cells(NamedTuple):
    """A complete binary tree, level by level, with the rows of its leaves."""

    axes: Floats
    """(n_cells - 1, d): a warped row goes right if it lies past the cut on the axis."""
    cuts: Floats
    rows: list[Codes]
    centres: Floats


def cut_into_cells(geometry: Geometry, positions: Floats, most_rows: int, threads: int) -> Cells:
    """Halve the rows along their main axis, until no cell has more than `most_rows`."""
    depth = ((len(positions) - 1) // most_rows).bit_length()
    metric = geometry.metric()
    times = np.matmul if metric.ndim == 2 else np.multiply
    space = times(geometry.kernel().warped(positions), metric)
    axes, cuts, rows = grow_tree(space, depth, threads)
    centres = np.add.reduceat(space[np.concatenate(rows)], np.cumsum([0, *map(len, rows[:-1])]))
    return Cells(times(axes, metric.T), cuts, rows, centres / np.c_[list(map(len, rows))])


def expert_patterns(
    geometry: Geometry, positions: Floats, cells: Cells, size: int, threads: int
) -> NDArray[np.uint32]:
    """(n_cells, size): the rows most like each cell's, and last its own."""
    count = min(len(cells.rows), _CANDIDATES * size // len(cells.rows[0]) + 1)
    centres = PatternSet(cells.centres, np.ones(cells.centres.shape[1]), "exponential")
    nearest, _ = centres.heaviest(cells.centres, count, np.ones(1), threads)
    return geometry.kernel().expert_patterns(positions, cells.rows, list(nearest), size, threads)
