"""A trial as a plan judges it: by its metric, with cut-offs if that calls for them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.functions.progress import Progress, silent
from pnn_fast.workflow.evaluation.cut_offs import (
    METRICS_WITH_CUT_OFFS,
    choose_cut_offs,
    with_cut_offs,
)
from pnn_fast.workflow.evaluation.intervals import Measure
from pnn_fast.workflow.evaluation.metrics import Metrics, metrics_for
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.evaluation.trials import BASELINE, Experiment, Trial

_PARTS = 10


def metrics_of(experiment: Experiment, plan: Plan, truth: NDArray[Any] | None = None) -> Metrics:
    table, truth = experiment.table, experiment.held.truth if truth is None else truth
    return metrics_for(
        truth, list(table.classes.values()), plan.positive_class(table), list(table.classes)
    )


def measured(experiment: Experiment, name: str, plan: Plan, told: Progress) -> Measure:
    metric, trial = plan.metric_name(experiment.table), tuned(experiment, name, plan, told)
    return metrics_of(experiment, plan).measure(metric, experiment.held.truth, trial)


def tuned(experiment: Experiment, name: str, plan: Plan, told: Progress = silent) -> Trial:
    """A trial with cut-offs, if the metric calls for them. No row's own answer sets its cut-off."""
    trial, metric = experiment.trial(name, told), plan.metric_name(experiment.table)
    if metric not in METRICS_WITH_CUT_OFFS or plan.published or name == BASELINE:
        return trial
    inner = experiment.within_training()
    past, metrics = np.asarray(inner.trial(name, told).proba), metrics_of(inner, plan)
    proba, seen = np.asarray(trial.proba), np.asarray(trial.recalled.proba)

    def chosen(rows: Any) -> Floats:
        return choose_cut_offs(past[rows], inner.held.truth[rows], metrics, metric)

    cut_offs = chosen(slice(None))
    padded = np.pad(cut_offs, (0, proba.shape[1] - len(cut_offs)))
    predicted = with_cut_offs(proba, padded)
    if inner is experiment:
        units = experiment.held.units
        predicted = part_by_part(units, lambda rest, own: with_cut_offs(proba[own], chosen(rest)))
    recalled = replace(trial.recalled, predicted=with_cut_offs(seen, padded))
    return replace(trial, predicted=predicted, recalled=recalled, cut_offs=cut_offs)


def part_by_part(units: Codes, answer: Callable[[Any, Any], Codes]) -> Codes:
    """`answer(others, own)` for each part of the rows, in their order. No unit is split."""
    parts, answers = units % _PARTS, np.empty(len(units), np.intp)
    for own in parts == np.unique(parts)[:, None]:
        answers[own] = answer(~own, own)
    return answers
