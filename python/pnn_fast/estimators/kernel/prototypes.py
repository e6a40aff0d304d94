"""Compress each class to weighted prototypes, for `max_patterns`."""

import heapq
from dataclasses import replace

import numpy as np
from scipy import sparse

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.estimators.kernel.cases import Cases, class_quotas
from pnn_fast.functions.checks import Codes, Floats


def compressed(cases: Cases, widths: Floats, total: int) -> Cases:
    """At most `total` prototypes: each the mean of a cell of one class, with the cell's weight."""
    cases = cases[cases.weights > 0].filled()
    members = cases.members()
    quotas = class_quotas(np.array([len(rows) for rows in members]), total)
    cells = [
        rows[cell]
        for rows, quota in zip(members, quotas, strict=True)
        if quota
        for cell in _cells(cases.rows[rows] / widths, cases.weights[rows], quota)
    ]
    inside = np.concatenate(cells)
    starts = np.cumsum([0, *map(len, cells)])
    weights = np.add.reduceat(cases.weights[inside], starts[:-1])
    shares = cases.weights[inside] / weights.repeat(np.diff(starts))
    means = sparse.csr_array((shares, inside, starts), (len(cells), len(cases)))
    return replace(
        cases,
        rows=(means @ cases.rows).astype(cases.rows.dtype),
        weights=weights,
        classes=cases.classes[inside[starts[:-1]]],
        values=None if cases.values is None else means @ cases.values,
        groups=None,
        folds=None,
    )


def nearest_rows(prototypes: Cases, cases: Cases, widths: Floats, threads: int) -> Codes:
    """For each prototype, the position of the nearest of `cases` in its class."""
    nearest = np.empty(len(prototypes), np.intp)
    filled = cases.filled().rows
    for own, rows in zip(prototypes.members(), cases.members(), strict=True):
        if len(own):
            rows = rows[cases.weights[rows] > 0]
            candidates = PatternSet(filled[rows], widths, skip=False)
            found, _ = candidates.heaviest(prototypes.rows[own], 1, np.ones(1), threads)
            nearest[own] = rows[found[:, 0]]
    return nearest


def _cells(points: Floats, weights: Floats, count: int) -> list[Codes]:
    """Halve the cell of greatest squared error at its mean, until there are `count` cells.

    Unlike a random sample, this spends cells on outlying clumps, however few their rows.
    """

    def entry(cell: Codes) -> tuple[float, int, Codes, Codes]:
        offsets = points[cell] - points[cell[0]]
        cell_weights = weights[cell]
        offsets -= cell_weights @ offsets / cell_weights.sum()
        errors = cell_weights @ offsets**2
        below = offsets[:, errors.argmax()] < 0
        error = errors.sum() if 0 < np.count_nonzero(below) < len(cell) else 0.0
        return -error, cell[0], cell[below], cell[~below]

    heap = [entry(np.arange(len(points)))]
    while len(heap) < count and heap[0][0] < 0:
        for half in heapq.heappop(heap)[2:]:
            heapq.heappush(heap, entry(half))
    return [np.concatenate(halves) for _, _, *halves in heap]
