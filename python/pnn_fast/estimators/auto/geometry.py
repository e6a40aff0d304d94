"""A learned kernel, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from pnn_fast._pnn_fast import LearnedKernel
from pnn_fast.functions.checks import Floats

ROUND_SHAPES = ("exponential", "matern")


@dataclass(frozen=True)
class Geometry:
    """A sum of t terms on d warped features."""

    warps: Floats
    """(d, bins + 1): each feature's warped value at each whole position."""
    shapes: tuple[str, ...]
    heights: Floats
    """(t,): each term's weight in the sum."""
    scales: Floats
    """(t, d): each term's factors on the warped values."""
    rotation: Floats | None
    """(d, d): a round term's coordinates are its scaled values times the transpose of this."""

    def kernel(self) -> LearnedKernel:
        return LearnedKernel(self.warps, self.shapes, self.heights, self.scales, self.rotation)

    def metric(self) -> Floats:
        """(d, d) or (d,): times warped rows, it gives a space in which near rows are alike."""
        along, across = np.zeros((2, len(self.warps)))
        for shape, height, scales in zip(self.shapes, self.heights, self.scales, strict=True):
            if shape == "laplacian":
                # A Manhattan distance is longer than the Euclidean one of the same differences.
                along += height * scales**2 * scales.sum() ** 2 / (scales @ scales)
            elif shape in ROUND_SHAPES:
                across += height * scales**2
        if self.rotation is None:
            return np.sqrt(along + across)
        turned = self.rotation * np.sqrt(across)
        return np.linalg.cholesky(turned.T @ turned + np.diag(along))
