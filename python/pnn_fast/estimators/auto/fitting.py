"""Fitting a network, with scores of rows that its geometry never saw.

A left-out row has no vote in its own score, but its label did help to shape the kernel. So a large
table keeps some groups back from learning. A small one has none to spare: two quick stand-ins each
learn from half of it, and show how the other half fares.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.auto.bins import Bins
from pnn_fast.estimators.auto.curves import Curves
from pnn_fast.estimators.auto.experts import Experts, LeftOut, solve_experts
from pnn_fast.estimators.auto.features import features_of
from pnn_fast.estimators.auto.learning import learn
from pnn_fast.estimators.auto.level_means import Targets
from pnn_fast.estimators.auto.network import Network
from pnn_fast.estimators.auto.parameters import Parameters, Setting, mean_distance
from pnn_fast.estimators.auto.recipes import Design, Recipe, design_for
from pnn_fast.estimators.auto.training import Training
from pnn_fast.estimators.auto.trend import Trend, affordable_rows, fit_trend
from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.memory import check_fits
from pnn_fast.functions.progress import listener, within

_KEPT_BACK_SHARE, _MOST_KEPT_BACK = 1 / 6, 10_000
_SMOOTH_SHARES, _TREND_SHARES = (0.25, 0.5, 0.75), (0.25, 0.5, 0.75, 0.9)
_CLEAR_GAIN = 0.01
_NEIGHBOURHOOD = 0.04
"""The width of the kernel that finds similar rows, as a share of the mean distance."""
_FILLERS = 1000

Error = Callable[[Floats, Codes], float]
"""How bad these scores of these training rows are."""


class HeldOut(NamedTuple):
    """Training rows, scored with their groups left out."""

    rows: Codes
    positions: Floats
    scores: Floats
    """The network's own. In a small table they flatter it."""
    likeness: Floats
    unseen: Floats
    """From kernels that were not shaped by the row."""
    seen: Floats
    """From the same kind of kernels, shaped by the row if the network's were."""


def fit_network(
    coded: Floats,
    specs: Sequence[ColumnSpec],
    targets: Targets,
    classifies: bool,
    error: Error,
    seed: int,
    threads: int,
) -> tuple[Network, HeldOut]:
    """A network whose scores are the `targets.values`, of shuffled rows."""
    n_rows, n_values = targets.values.shape
    design = design_for(n_rows, n_values, classifies)
    features = features_of(coded, specs, targets, design.n_bins, design.most_levels)
    check_fits(
        n_rows * (64 * len(features) + 100 * n_values),
        f"Fitting {n_rows:,} rows, as {len(features):,} features and {n_values:,} scores each,",
        "pass fewer rows, columns or classes",
    )
    curves = Curves.of(features, n_rows)
    training = Training(curves.training_positions(coded, threads), *targets)
    bins = Bins.of(features, training.positions)
    if design.expert_rows == n_rows:
        members, held = _fit_whole(design, bins, training, seed, threads)
    else:
        members, held = _fit_in_cells(design, bins, training, error, seed, threads)

    geometry = members[0].geometry
    scaled = geometry.kernel().warped(training.positions[:200]) * geometry.scales[0]
    widths = _NEIGHBOURHOOD * mean_distance(scaled, "cityblock") / geometry.scales[0]
    share, trend = 0.0, None
    if len(held.rows) < n_rows and bins.is_number.mean() < 0.5:
        share, trend, held = _with_trend(members[0], training, held, error)
    offset = np.zeros(n_values)
    return Network(curves, None, members, 1 - share, trend, offset, 1.0, widths, _FILLERS), held


def _fit_whole(
    design: Design, bins: Bins, training: Training, seed: int, threads: int
) -> tuple[tuple[Experts, ...], HeldOut]:
    rows, odd, abandoned = np.arange(len(training)), training.groups % 2 == 1, Event()

    def learned(recipe: Recipe, rows: Codes) -> Setting:
        return learn(Parameters(recipe, bins, training), training, rows, seed, progress=carry_on)

    def carry_on(step: str, done: float) -> None:
        if abandoned.is_set():  # Ctrl-C reaches only the thread that waits.
            raise CancelledError

    def member(recipe: Recipe) -> tuple[Experts, LeftOut]:
        experts, left_out = solve_experts(learned(recipe, rows), training, len(rows))
        return experts.weighted(1 / len(design.recipes), training.positions), left_out

    def stand_in(half: Codes) -> Floats:
        setting = learned(design.recipes[0].quick(), half)
        return solve_experts(setting, training, len(rows))[1].scores

    with ThreadPoolExecutor(threads) as pool:
        try:
            fitted = pool.map(member, design.recipes)
            by_odd, by_even = pool.map(stand_in, [rows[odd] if odd.any() else rows, rows[~odd]])
            members, left_out = zip(*fitted, strict=True)
        finally:
            abandoned.set()
    unseen, seen = (
        np.where(odd[:, None], *pair) for pair in ((by_even, by_odd), (by_odd, by_even))
    )
    # Tight priors leave a geometry no room to learn a label by heart.
    steady = [
        each.scores
        for each, recipe in zip(left_out, design.recipes, strict=True)
        if recipe.whitened
    ]
    scores = np.mean([each.scores for each in left_out], axis=0)
    unseen, seen = (np.mean([part, *steady], axis=0) for part in (unseen, seen))
    return members, HeldOut(rows, training.positions, scores, left_out[0].likeness, unseen, seen)


def _fit_in_cells(
    design: Design, bins: Bins, training: Training, error: Error, seed: int, threads: int
) -> tuple[tuple[Experts, ...], HeldOut]:
    kept_back = _kept_back(training)
    rows, members, left_out = np.flatnonzero(kept_back), [], []
    for index, recipe in enumerate(design.recipes):
        progress = within(
            listener(), index / len(design.recipes), (index + 1) / len(design.recipes)
        )
        parameters, others = Parameters(recipe, bins, training), np.flatnonzero(~kept_back)
        setting = learn(
            parameters, training, others, seed + index, threads, within(progress, 0, 0.3)
        )
        experts, (scores, likeness) = solve_experts(
            setting, training, design.expert_rows, threads, within(progress, 0.3, 1)
        )
        members.append(experts)
        left_out.append(LeftOut(scores[rows], likeness[rows]))
    weights, scores = [1.0], left_out[0].scores
    if len(members) == 2:
        share, scores = _best_blend(scores, left_out[1].scores, _SMOOTH_SHARES, error, rows)
        weights = [1 - share, share]
    held = HeldOut(rows, training.positions[rows], scores, left_out[0].likeness, scores, scores)
    used = ((each, weight) for each, weight in zip(members, weights, strict=True) if weight)
    return tuple(each.weighted(weight, training.positions) for each, weight in used), held


def _kept_back(training: Training) -> NDArray[np.bool_]:
    """For each row, whether it is among the first groups that fit a quota, or the smallest."""
    # Repeats tell less, so up to twice as many are needed.
    groups, share = training.groups, _KEPT_BACK_SHARE * min(training.repeats, 2)
    sizes, quota = np.bincount(groups), min(share * len(groups), _MOST_KEPT_BACK)
    small = sizes <= max(quota, sizes.min())
    return (small & (np.cumsum(sizes * small) <= max(quota, sizes.min())))[groups]


def _with_trend(
    member: Experts, training: Training, held: HeldOut, error: Error
) -> tuple[float, Trend | None, HeldOut]:
    """The trend's share of the scores, if the rows kept back clearly gain by one."""
    rows, width = np.setdiff1d(np.arange(len(training)), held.rows), training.positions.shape[1]
    rows = rows[: affordable_rows(len(rows), width, training.values.shape[1])]
    if not len(rows):
        return 0.0, None, held
    warped = member.geometry.kernel().warped
    trend = fit_trend(
        warped(training.positions[rows]), training.values[rows], training.weights[rows]
    )
    its_scores = trend.packed(width).evaluate(warped(held.positions), 1)
    share, scores = _best_blend(held.scores, its_scores, _TREND_SHARES, error, held.rows)
    held = held._replace(scores=scores, unseen=scores, seen=scores)
    return share, trend.times(share) if share else None, held


def _best_blend(
    scores: Floats, others: Floats, shares: Sequence[float], error: Error, rows: Codes
) -> tuple[float, Floats]:
    """The best share of `others`, and the blend. They cost time, so they must gain clearly."""
    blends = {share: share * others + (1 - share) * scores for share in shares}
    errors = {share: error(blend, rows) for share, blend in blends.items()}
    best = min(errors, key=errors.__getitem__)
    if errors[best] >= (1 - _CLEAR_GAIN) * error(scores, rows):
        return 0.0, scores
    return best, blends[best]
