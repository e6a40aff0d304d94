"""The numbers that learning moves: their start, their priors, and the geometry that they give."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from pnn_fast.estimators.auto.bins import Bins
from pnn_fast.estimators.auto.geometry import Geometry
from pnn_fast.estimators.auto.recipes import Recipe
from pnn_fast.estimators.auto.training import Training
from pnn_fast.functions.checks import Floats

_RIDGE, _SHARPNESS = 0.15, 5.0
_ROTATION_PACE = 0.3
_START_ROWS, _REACH_ROWS = 2000, 200
_MOST_ROTATED = 300
"""A rotation's size is the square of the features, and more of them have too few rows to set it."""


class Setting(NamedTuple):
    geometry: Geometry
    ridge: float
    sharpness: float


class Slopes(NamedTuple):
    """A loss, and its gradient in each part of a `Setting`, as the core gives them."""

    loss: float
    warps: Floats
    heights: Floats
    scales: Floats
    rotation: Floats | None
    ridge: float
    sharpness: float

    @classmethod
    def total(cls, batches: Iterable[tuple[Any, ...]]) -> Self:
        parts = zip(*batches, strict=True)
        return cls._make(None if each[0] is None else sum(each) for each in parts)


class Parameters:
    """The layout of a flat vector of parameters, each with a normal prior around its start.

    A bin's length is `mass * exp(power * stretch + bin)`: a power of one gives the raw column, and
    of zero its ranks. The warped number is then standardised. A term's factor on a feature is
    `exp(scale + column + own + level)`: one for the term, one for the column, one for the two
    together, and one for a category's level. Heights, the ridge and the sharpness are logs too.
    """

    def __init__(self, recipe: Recipe, bins: Bins, training: Training) -> None:
        self.recipe, self._bins, self._is_number = recipe, bins, bins.is_number
        width, n_terms, n_columns = len(bins.is_number), len(recipe.shapes), bins.columns[-1] + 1
        side = width if width <= _MOST_ROTATED else 0
        starts = {
            "power": np.full(len(bins.stretches), recipe.power),
            "bin": np.zeros(bins.stretches.shape),
            "column": np.zeros(n_columns),
            "own": np.zeros((n_terms, n_columns)),
            "level": np.zeros(width - len(bins.stretches)),
            "scale": np.zeros(n_terms),
            "height": np.zeros(n_terms),
            "rotation": np.zeros((side, side)),
            "ridge": np.log([_RIDGE * training.repeats]),
            "sharpness": np.log([_SHARPNESS]),
        }
        self._shapes = {name: start.shape for name, start in starts.items()}
        self.sizes = np.array([start.size for start in starts.values()])
        self._ends = np.cumsum(self.sizes).tolist()
        self.start = np.concatenate([start.ravel() for start in starts.values()])
        self.spreads = np.repeat([getattr(recipe.spreads, name) for name in starts], self.sizes)
        self._named(self.spreads)["rotation"][:] /= np.sqrt(width)
        self.strides = np.minimum(2 * self.spreads, 1.5)
        self._named(self.strides)["rotation"][:] *= _ROTATION_PACE

        self._whitening: Floats | None = None
        rows = self.setting(self.start).geometry.kernel().warped(training.positions[:_START_ROWS])
        if side and recipe.whitened:
            self._whitening = _whitening(rows, training.values[:_START_ROWS] > 0, bins.is_number)
        self._named(self.start)["scale"][:] = -np.log(self._reaches(rows[:_REACH_ROWS]))

    def setting(self, vector: Floats) -> Setting:
        p = self._named(vector)
        lengths = self._bins.masses.copy()
        lengths[self._is_number] = self._number_lengths(p)[0]
        warps = np.zeros((len(lengths), lengths.shape[1] + 1))
        np.cumsum(lengths, axis=1, out=warps[:, 1:])
        warps -= np.vecdot(self._bins.means, lengths)[:, None]
        log_scales = p["scale"][:, None] + (p["column"] + p["own"])[:, self._bins.columns]
        log_scales[:, ~self._is_number] += p["level"]
        heights = np.exp(p["height"])
        rotation = p["rotation"] + np.eye(len(warps)) if p["rotation"].size else None
        if rotation is not None and self._whitening is not None:
            rotation = rotation @ self._whitening
        geometry = Geometry(warps, self.recipe.shapes, heights, np.exp(log_scales), rotation)
        ridge = (
            np.exp(p["ridge"][0]) + self.recipe.least_ridge * heights @ self._diagonals(geometry)[0]
        )
        return Setting(geometry, ridge, np.exp(p["sharpness"][0]))

    def gradient(self, vector: Floats, setting: Setting, by: Slopes) -> Floats:
        """The chain rule through `setting`, which is that of `vector`."""
        gradient = np.empty(len(vector))
        p, g = self._named(vector), self._named(gradient)
        by_lengths = by.warps[:, :0:-1].cumsum(axis=1)[:, ::-1]
        by_lengths = (by_lengths - by.warps.sum(axis=1)[:, None] * self._bins.means)[
            self._is_number
        ]
        lengths, by_spread = self._number_lengths(p)
        g["bin"][:] = lengths * (by_lengths - np.vecdot(by_lengths, lengths)[:, None] * by_spread)
        g["power"][:] = np.vecdot(g["bin"], self._bins.stretches)
        geometry, by_floor = setting.geometry, by.ridge * self.recipe.least_ridge
        diagonals, by_squares = self._diagonals(geometry)
        by_scales = (
            by.scales + 2 * by_floor * (geometry.heights * by_squares)[:, None] * geometry.scales
        )
        by_log_scales = by_scales * geometry.scales
        g["own"][:] = [np.bincount(self._bins.columns, term) for term in by_log_scales]
        g["column"][:], g["scale"][:] = g["own"].sum(axis=0), g["own"].sum(axis=1)
        g["level"][:] = by_log_scales.sum(axis=0)[~self._is_number]
        g["height"][:] = (by.heights + by_floor * diagonals) * geometry.heights
        if by.rotation is not None:
            g["rotation"][:] = (
                by.rotation if self._whitening is None else by.rotation @ self._whitening.T
            )
        g["ridge"][:] = by.ridge * np.exp(p["ridge"])
        g["sharpness"][:] = by.sharpness * setting.sharpness
        return gradient

    def _diagonals(self, geometry: Geometry) -> tuple[Floats, Floats]:
        """Each term between a typical row and itself, and its slope in the scales' squared sum."""
        grows = np.equal(geometry.shapes, "quadratic")
        squares = np.vecdot(geometry.scales, geometry.scales)
        return np.where(grows, squares + squares**2, 1), grows * (1 + 2 * squares)

    def _named(self, vector: Floats) -> dict[str, Floats]:
        """Views of the vector's parts."""
        parts = zip(self._shapes.items(), [0, *self._ends], self._ends, strict=False)
        return {name: vector[start:end].reshape(shape) for (name, shape), start, end in parts}

    def _number_lengths(self, p: dict[str, Floats]) -> tuple[Floats, Floats]:
        """The bins' lengths that standardise each number, and its deviation's gradient."""
        stretches = p["power"][:, None] * self._bins.stretches
        lengths = self._bins.masses[self._is_number] * np.exp(stretches + p["bin"])
        pulls = (self._bins.covariances @ lengths[:, :, None])[:, :, 0]
        deviations = np.sqrt(np.vecdot(pulls, lengths))[:, None]
        return lengths / deviations, pulls / deviations

    def _reaches(self, rows: Floats) -> list[float]:
        """For each term, the distance between warped rows that its unit starts at."""
        turned = rows if self._whitening is None else rows @ self._whitening.T
        along, across = mean_distance(rows, "cityblock"), mean_distance(turned, "euclidean")
        times = {"exponential": 1.0, "matern": 0.5, "quadratic": 1.7}
        return [across * times[shape] if shape in times else along for shape in self.recipe.shapes]


def mean_distance(rows: Floats, metric: str) -> float:
    distances = pdist(rows, metric)
    return float(distances.mean()) if distances.any() else 1.0


def _whitening(rows: Floats, in_class: NDArray[np.bool_], is_number: NDArray[np.bool_]) -> Floats:
    """The matrix that whitens the numbers' scatter within classes, and leaves indicators alone."""
    whitening, numbers = np.eye(len(is_number)), rows[:, is_number]
    # With few rows to a column, a whitening fitted freely would give the labels away.
    shrinkage = 0.03 + 2 * numbers.shape[1] / len(numbers)
    means = in_class.T @ numbers / in_class.sum(axis=0).clip(1)[:, None]
    scatter = numbers - in_class @ means / (1 + shrinkage)
    variances, axes = np.linalg.eigh(scatter.T @ scatter)
    variances = variances.clip(0) * len(variances) / (variances.sum() or 1)
    stretched = axes * np.sqrt((1 + shrinkage) / (variances + shrinkage))
    whitening[np.ix_(is_number, is_number)] = stretched @ axes.T
    return whitening
