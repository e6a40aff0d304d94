"""Rows that repeat one case: copies, and near-copies such as the same sample measured again.

Repeats may differ freely in a few columns, such as a replicate number or a test temperature. So
they are sought in the columns that stay steady, as well as in all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.units.clumps import differences, find_clumps

_FEW_VALUES = 12


class Repeats(NamedTuple):
    """Each row's set of repeats; whether those are identical; the columns that they vary in."""

    groups: Codes
    exact: bool
    varying: tuple[str, ...]


def identical(features: pd.DataFrame) -> Codes:
    """Numbers the distinct rows, in order of appearance."""
    return pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]


def first_rows(groups: Codes) -> Codes:
    return np.unique(groups, return_index=True)[1]


def near_copies(scores: pd.DataFrame) -> Iterator[Repeats]:
    """What could be repeats among rows of normal scores, the likeliest first."""
    rows, copies = scores.to_numpy(np.float32), identical(scores)
    if len(distinct := rows[first_rows(copies)]) < 20:
        return
    measured = (scores.head(2000).nunique() > _FEW_VALUES).to_numpy()
    everything, steady = np.ones(rows.shape[1], bool), _steady(distinct)
    choices = [steady if 2 * steady.sum() > len(steady) else everything, everything]
    choices += [measured] if 2 * measured.sum() > len(measured) else []
    for kept in map(np.array, dict.fromkeys(map(tuple, choices))):
        varying = tuple(scores.columns[~kept])
        same = identical(scores.loc[:, kept]) if varying else copies
        if (clumps := find_clumps(rows[first_rows(same)][:, kept], measured[kept])) is not None:
            yield Repeats(clumps[same], False, varying)
        # Most rows must be new copies: a few that differ in one column are near misses.
        if same.max() < 0.8 * copies.max() and not by_chance(scores.loc[:, kept], same):
            yield Repeats(same, True, varying)


def by_chance(features: pd.DataFrame, copies: Codes, *, agreeing: bool = False) -> bool:
    """Whether so few values would give these `copies` among unrelated rows.

    They would if independent columns gave half as many. Correlated columns give more, but then
    near misses, which differ in one column, are commoner still. That excuses copies too, unless
    they are `agreeing` in their target, as real copies would.
    """
    if not (pairs := _pairs(copies)):
        return True
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for _, column in features.items()]
    all_pairs = len(copies) * (len(copies) - 1) / 2
    if all_pairs * np.prod([_pairs(column) / all_pairs for column in codes]) >= pairs / 2:
        return True
    if agreeing:
        return False
    hashes = [pd.util.hash_array(column * len(codes) + at) for at, column in enumerate(codes)]
    whole = np.sum(hashes, axis=0)
    return sum(_pairs(pd.factorize(whole - own)[0]) - pairs for own in hashes) >= pairs


def _pairs(groups: Codes) -> int:
    sizes = np.bincount(groups)
    return int(sizes @ (sizes - 1)) // 2


def _steady(rows: Floats) -> NDArray[np.bool_]:
    """The columns in which a row's likeliest twin is far closer than its other neighbours."""
    apart = differences(rows)
    apart /= apart.mean(axis=(0, 1)) + 1e-9
    # In logs, agreeing closely in most columns outweighs any disagreement in the rest.
    unlikeness = np.log(apart + 0.02).sum(axis=2)
    leads = np.median(unlikeness, axis=1) - unlikeness.min(axis=1)
    surest = np.argsort(-leads)[: len(leads) // 2]
    between_twins = apart[surest, unlikeness[surest].argmin(axis=1)].mean(axis=0)
    return between_twins < max(0.25, between_twins.max() / 2)
