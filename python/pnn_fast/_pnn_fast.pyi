"""The Rust core. Matrices are aligned float32 or float64 arrays, of any strides."""

from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats

__all__ = [
    "CurveSet",
    "ExpertSet",
    "LearnedKernel",
    "PatternSet",
    "Polynomial",
    "__version__",
    "expand",
    "grow_tree",
    "loss_gradients",
    "simd_levels",
    "total_memory",
]
__version__: str

def simd_levels() -> list[str]:
    """The instruction sets that this processor runs, best first."""

def total_memory() -> int:
    """The machine's, in bytes."""

def expand(
    rows: Floats, degree: int, include_bias: bool, interaction_only: bool, width: int, threads: int
) -> Floats:
    """(m, width): the Ito expansion, which must have that many columns."""

@final
class PatternSet:
    """Patterns packed for the engine: a cache to rebuild at will, never to pickle.

    A pattern's term is its weight times the kernel. Every method takes `queries`, where NaN
    leaves a column out, and answers in their dtype. Infinity is a ValueError naming the column.
    `groups` gives each query a code, and leaves out the patterns that have the same one; a query
    left with no pattern gets NaN for a ratio and -inf for a log. `threads` is a resolved count.
    """

    def __new__(
        cls,
        patterns: Floats,
        widths: Floats,
        kernel: str = "gaussian",
        *,
        classes: Codes | None = None,
        n_classes: int = 1,
        weights: Floats | None = None,
        values: Floats | None = None,
        groups: Codes | None = None,
        skip: bool = True,
    ) -> Self:
        """`widths` (d,) and `weights` (n,) are float64; `values` is (n, T); no NaN anywhere.

        `skip=False` saves ordering the patterns in space, which few queries would not repay.
        """

    def log_sums(self, queries: Floats, threads: int, groups: Codes | None = None) -> Floats:
        """(m, K): the log of each class's sum, exact in the tails."""

    def proba(
        self, queries: Floats, factors: Floats, threads: int, groups: Codes | None = None
    ) -> Floats:
        """(m, K): the class sums times `factors` (float64, one per class), normalised."""

    def winners(self, queries: Floats, factors: Floats, threads: int) -> Codes:
        """(m, 1): the `argmax` of `proba`, from rough sums wherever those decide it."""

    def log_proba(
        self, queries: Floats, factors: Floats, threads: int, groups: Codes | None = None
    ) -> Floats:
        """(m, K): the log of `proba`, exact in the tails."""

    def log_total(self, queries: Floats, threads: int, groups: Codes | None = None) -> Floats:
        """(m, 1): the log of the sum over all classes."""

    def value_means(self, queries: Floats, threads: int, groups: Codes | None = None) -> Floats:
        """(m, T): the mean of `values`, weighted by the terms."""

    def heaviest(
        self, queries: Floats, k: int, factors: Floats, threads: int, groups: Codes | None = None
    ) -> tuple[Codes, Floats]:
        """(m, k) twice: the rows that weigh most in `proba`, in order, and their shares of it.

        Where fewer than k patterns have a vote, the rest are row -1 with share 0.
        """

    def sweep(
        self, queries: Floats, multipliers: Floats, threads: int, groups: Codes | None = None
    ) -> Floats:
        """(m, S * K): `log_sums` with the widths times each multiplier, from one pass."""

    def width_gradient(
        self, queries: Floats, slopes: Floats, threads: int, groups: Codes | None = None
    ) -> Floats:
        """(m, d): the gradient of `slopes[i] @ output[i]` in the log widths; `slopes` is float64.

        The output is `value_means` if the set has values, else `proba` with equal factors.
        """

    def hybrid_scores(
        self,
        queries: Floats,
        centre: Floats,
        scale: Floats,
        tails: tuple[float, Codes, Floats, Floats],
        fill: Floats,
        factors: Floats,
        polynomial: Polynomial,
        threads: int,
    ) -> tuple[Floats, Floats]:
        """(m, C) and (m,): the polynomial of [z, proba(z)], and `log_total(z)`, in one pass.

        z is (queries - centre) / scale, drawn in by `tails`, the fields of a `Tails`. A gap stays
        a gap for the kernel, and is `fill` (in z's units) for the polynomial. Floats are float64.
        """

@final
class CurveSet:
    """The core's form of `Curves`, which documents the arguments. Never pickled."""

    def __new__(
        cls, sources: Codes, sizes: Codes, knots: Floats, heights: Floats, gaps: Floats
    ) -> Self: ...
    def apply(self, coded: Floats, threads: int) -> Floats:
        """(m, d) positions, in float64."""

@final
class LearnedKernel:
    """The core's form of a `Geometry`, which documents the arguments. Never pickled.

    Positions are float64. `training` is a `Training`, and `single` asks for float32 algebra.
    """

    def __new__(
        cls,
        warps: Floats,
        shapes: Sequence[str],
        heights: Floats,
        scales: Floats,
        rotation: Floats | None,
    ) -> Self: ...
    def warped(self, positions: Floats) -> Floats:
        """(m, d): each position's warped value. NaN stays NaN."""

    def expert_patterns(
        self,
        positions: Floats,
        cells: Sequence[Codes],
        neighbours: Sequence[Codes],
        size: int,
        threads: int,
    ) -> NDArray[np.uint32]:
        """(n_cells, size): the rows of each cell's `neighbours` most like its own, then its own."""

    def solve(
        self,
        ridge: float,
        training: object,
        patterns: NDArray[np.uint32],
        n_own: Sequence[int],
        single: bool,
        threads: int,
    ) -> tuple[Floats, Floats, Floats]:
        """The votes of each row of `patterns`, one expert after another.

        Then, for the last `n_own` rows of each, with their groups left out: their errors, and
        their greatest kernel value among the patterns that remain.
        """

def loss_gradients(
    steps: Sequence[tuple[LearnedKernel, float, float, Codes]],
    training: object,
    loss: str,
    single: bool,
    threads: int,
) -> list[tuple[Any, ...]]:
    """For each kernel, ridge, sharpness and batch of rows: the fields of `Slopes`."""

def grow_tree(space: Floats, depth: int, threads: int) -> tuple[Floats, Floats, list[Codes]]:
    """Halve the rows along their main axes, `depth` times: the axes, the cuts and the leaves."""

@final
class ExpertSet:
    """The core's form of `Experts`, summed in the precision of `votes`. Never pickled."""

    def __new__(
        cls,
        kernel: LearnedKernel,
        positions: Floats,
        axes: Floats,
        cuts: Floats,
        patterns: NDArray[np.uint32],
        votes: Floats,
    ) -> Self: ...
    def score(self, positions: Floats, threads: int) -> Floats:
        """(m, K + 1): the scores, then the greatest kernel value among the expert's patterns."""

@final
class Polynomial:
    """C polynomials in d variables, evaluated without the expansion. Never pickled."""

    def __new__(cls, coef: Floats, intercept: Floats, n_inputs: int, degree: int) -> Self:
        """`coef` is (C, terms), in `ito_expand`'s order without the bias; both are float64."""

    def evaluate(self, rows: Floats, threads: int) -> Floats:
        """(m, C), in the dtype of `rows`, which must be finite."""
