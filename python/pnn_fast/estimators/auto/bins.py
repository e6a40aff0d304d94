"""What a warp needs to know of the features' bins, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pnn_fast.estimators.auto.features import Feature
from pnn_fast.functions.checks import Codes, Floats

_SAMPLE = 4096


@dataclass(frozen=True)
class Bins:
    """For d features, of which m are numbers, padded to b bins.

    A warped value is the sum of each bin's length times how much of the bin the row has passed.
    So its mean and variance follow from those of the passed shares, whatever the lengths.
    """

    is_number: NDArray[np.bool_]
    columns: Codes
    """(d,): the features with one number here share a width."""
    masses: Floats
    """(d, b)"""
    stretches: Floats
    """(m, b)"""
    means: Floats
    """(d, b): of the passed shares."""
    covariances: Floats
    """(m, b, b): of the passed shares."""

    @classmethod
    def of(cls, features: Sequence[Feature], positions: Floats) -> Self:
        is_number = np.array([feature.stretches is not None for feature in features])
        n_bins, sample = max(len(feature.masses) for feature in features), positions[:_SAMPLE]
        masses, stretches, means = np.zeros((3, len(features), n_bins))
        means[:, 0] = sample.mean(axis=0)
        covariances = []
        for j, feature in enumerate(features):
            masses[j, : len(feature.masses)] = feature.masses
            if feature.stretches is not None:
                stretches[j, : len(feature.masses)] = feature.stretches
                passed = (sample[:, j, None] - np.arange(n_bins)).clip(0, 1)
                means[j] = passed.mean(axis=0)
                passed -= means[j]
                # A number that is nearly always the same might not vary in the sample.
                covariances.append((passed.T @ passed + 1e-3 * np.eye(n_bins)) / len(sample))
        columns = np.cumsum([not feature.shares_width for feature in features]) - 1
        stacked = np.reshape(covariances, (-1, n_bins, n_bins))
        return cls(is_number, columns, masses, stretches[is_number], means, stacked)
