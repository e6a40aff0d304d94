"""Further trials of the best scheme: on repeats of known cases, and without telling columns."""

from dataclasses import dataclass

from pnn_fast.functions.progress import Progress
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation import suspects
from pnn_fast.workflow.evaluation.intervals import Estimate, Measure
from pnn_fast.workflow.evaluation.judging import measured
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.trials import BASELINE, Experiment


@dataclass(frozen=True)
class Giveaway:
    """Inputs that all but give the answer away, and the best scheme's figure without them."""

    columns: tuple[str, ...]
    without: Estimate


def figure_on_repeats(
    experiment: Experiment, name: str, plan: Plan, ours: Measure, told: Progress
) -> Estimate | None:
    units = experiment.units
    # A few copies cannot move a figure far enough to be worth more fits.
    few = units.time is None and units.groups.max() > 0.9 * len(units.groups)
    if few or experiment.test or not units.related:
        return None
    dealt = experiment.on_repeats()
    try:
        measure = measured(dealt, name, plan, lambda _, done: told("Testing on repeats", done))
    except UserError:
        return None
    found = dealt.held.sampling.estimate(measure)
    clear = min(ours.sign * found.low, ours.sign * found.high) > ours.sign * ours.value
    return found if clear and (ours.scale == "loss" or found.value > ours.value + 0.02) else None


def find_giveaway(
    experiment: Experiment, name: str, plan: Plan, ours: Measure, told: Progress
) -> Giveaway | None:
    columns, each_alone = suspects.telling_columns(experiment.table, experiment.units)
    if not 0 < len(columns) < experiment.table.features.shape[1]:
        return None
    sampling = experiment.held.sampling
    try:
        rest = measured(experiment.without(columns), name, plan, told)
    except UserError:  # The scheme can do nothing with the other columns.
        rest = measured(experiment, BASELINE, plan, told)
    # In an easy table many sets of columns settle the answer, and the rest do as well.
    if each_alone or (sampling.beats(ours, rest) and rest.shortfall > 2 * ours.shortfall):
        return Giveaway(columns, sampling.estimate(rest))
    return None
