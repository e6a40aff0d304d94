"""The target's mean at each level of a category, as a few numbers however many the classes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pnn_fast.functions.checks import Codes, Floats

MOST_AXES = 5
_FOLDS = 5


class Targets(NamedTuple):
    """The rest of a `Training`, whose positions are yet to be made."""

    values: Floats
    weights: Floats
    groups: Codes
    grouped: bool = False


def level_means(codes: Codes, n_levels: int, targets: Targets) -> Iterator[tuple[Floats, Floats]]:
    """Along each main axis of the values: each level's mean, and each row's from other folds."""
    values, weights, groups, _ = targets
    folds = groups % _FOLDS
    shape = n_levels * _FOLDS, len(codes)
    members = sparse.csr_array((weights, (codes * _FOLDS + folds, np.arange(len(codes)))), shape)
    fold_counts = members.sum(axis=1).reshape(n_levels, _FOLDS)
    fold_sums = (members @ values).reshape(n_levels, _FOLDS, -1)
    counts, sums = fold_counts.sum(axis=1), fold_sums.sum(axis=1)
    axes = np.linalg.svd(sums / np.sqrt(counts + 1)[:, None], full_matrices=False)[2]
    # The classes' values sum to zero, so one of their axes is empty.
    for axis in axes[: np.clip(values.shape[1] - 1, 1, MOST_AXES)]:
        axis = axis * np.sign(values[0] @ axis or 1)
        prior = _prior_count(sums @ axis, counts, weights @ (values @ axis) ** 2)
        others = (sums[:, None] - fold_sums) @ axis / (counts[:, None] - fold_counts + prior)
        yield sums @ axis / (counts + prior), others[codes, folds].round(9)


def _prior_count(sums: Floats, counts: Floats, squares: float) -> float:
    """How many rows the overall mean is worth: the variance within levels over that between."""
    sums, counts = sums[counts > 0], counts[counts > 0]
    explained = sums @ (sums / counts)
    within = (squares - explained) / max(counts.sum() - len(counts), 1)
    between = (explained - len(counts) * within) / counts.sum()
    return float(np.clip(within / max(between, 1e-9), 0.1, 30))
