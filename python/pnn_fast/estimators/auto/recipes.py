"""Which kernels a model has, and how freely each is learned. No stored model depends on these."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

EXACT_ROWS = 2000
"""Up to this size, one expert holds every row."""


class Spreads(NamedTuple):
    """The standard deviation of each kind of parameter's prior. `Parameters` explains the kinds."""

    power: float
    bin: float
    column: float
    own: float
    level: float
    scale: float
    height: float
    rotation: float
    ridge: float = 3.0
    sharpness: float = 0.5


@dataclass(frozen=True)
class Recipe:
    """One member of a model: a kernel, and how its geometry is learned."""

    shapes: tuple[str, ...]
    loss: Literal["likelihood", "squared", "log"]
    spreads: Spreads
    steps: int
    batch_rows: int
    least_ridge: float
    """As a share of the kernel's height."""
    power: float = 0.8
    """Where each number starts, between its ranks at 0 and its raw values at 1."""
    whitened: bool = False
    """Whether the rotation starts by whitening the scatter within classes."""
    grown_batch_rows: int = 336
    """Many small steps cost less than a few large ones."""

    def quick(self) -> Self:
        """For a stand-in that only has to show how well such a geometry does on new rows."""
        return replace(self, steps=15, batch_rows=192)

    def grown(self, freedom: float) -> Self:
        """For a large table, whose rows can overrule wider priors.

        An expert has rows all around its cell, and needs no polynomial to extrapolate with.
        """
        kinds = "column", "own", "level", "scale", "height"
        spreads = self.spreads._replace(**{k: freedom * getattr(self.spreads, k) for k in kinds})
        spreads = spreads._replace(bin=freedom**1.5 * spreads.bin)
        shapes = tuple(shape for shape in self.shapes if shape != "quadratic")
        steps = round(freedom * 15_000 / self.grown_batch_rows)
        return type(self)(
            shapes, self.loss, spreads, steps, self.grown_batch_rows, self.least_ridge
        )


_ROUGH, _SMOOTH = ("laplacian", "exponential"), ("laplacian", "matern", "quadratic")
_FOR_NUMBERS = Spreads(0.3, 0.25, 0.6, 0.4, 0.3, scale=2.0, height=2.0, rotation=0.3)
_FOR_CLASSES = Spreads(0.3, 0.25, 0.5, 0.15, 0.2, scale=0.5, height=0.5, rotation=0.3)
_TIGHT = Spreads(0.05, 0.05, 0.2, 0.05, 0.05, scale=0.5, height=0.5, rotation=0.05)

FOR_NUMBERS = (
    Recipe(_ROUGH, "squared", _FOR_NUMBERS, steps=30, batch_rows=512, least_ridge=1e-4),
    Recipe(_SMOOTH, "likelihood", _FOR_NUMBERS, steps=30, batch_rows=512, least_ridge=1e-4),
)
FOR_CLASSES = (
    Recipe(_ROUGH, "log", _FOR_CLASSES, 25, 384, least_ridge=0.01, power=0.5, grown_batch_rows=384),
    Recipe(_ROUGH, "log", _TIGHT, 8, 256, least_ridge=0.01, power=1.0, whitened=True),
)


class Design(NamedTuple):
    """Everything that a table's size and task settle."""

    recipes: tuple[Recipe, ...]
    """The first is rough, so that its kernel says which rows are alike."""
    n_bins: int
    most_levels: int
    """The indicators that one category may have."""
    expert_rows: int


def design_for(n_rows: int, n_values: int, classifies: bool) -> Design:
    recipes: tuple[Recipe, ...] = FOR_CLASSES if classifies else FOR_NUMBERS
    if n_rows <= EXACT_ROWS:
        return Design(recipes, n_bins=10, most_levels=100, expert_rows=n_rows)
    freedom = min((n_rows / EXACT_ROWS) ** (1 / 3), 4)
    # With rows enough to learn the rotation from, a whitened start adds nothing.
    recipes = tuple(recipe.grown(freedom) for recipe in recipes if not recipe.whitened)
    # An expert needs rows of each class around its cell.
    expert_rows = min(550 + 40 * n_values, 1500)
    return Design(recipes, round(10 * freedom**1.5), most_levels=12, expert_rows=expert_rows)
