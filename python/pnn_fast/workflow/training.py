"""A model for tomorrow's cases, with the evidence for it."""

from copy import copy
from dataclasses import replace

import numpy as np

from pnn_fast.functions.progress import Progress, listening, silent, within
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.comparison import Choice, Comparison, compare
from pnn_fast.workflow.evaluation.plan import SHORT_LISTS, Plan
from pnn_fast.workflow.evaluation.trials import failure_named
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.reporting.summaries import evidence
from pnn_fast.workflow.scoring.table_model import TableModel
from pnn_fast.workflow.scoring.uncertainty import Forecast


def train(
    table: Table,
    plan: Plan | None = None,
    *,
    test: Table | None = None,
    progress: Progress = silent,
) -> tuple[TableModel, Comparison]:
    """Test a scheme on held-out rows, then fit it to the whole table.

    The arguments are those of `compare`. If the plan names several schemes the best is fitted.
    If it names none: the first of the short list, or the flagship if `published`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pnn_fast.workflow import Upload, read_table
    >>> cases = load_iris(as_frame=True).frame
    >>> model, evidence = train(read_table(Upload("iris.csv", cases.to_csv().encode())))
    >>> model.predict(cases[::50])
    array([0, 1, 2])
    """
    plan = plan or Plan()
    if not plan.schemes:
        default = "extended-pnn-ito-svm" if plan.published else SHORT_LISTS[table.task][0]
        plan = replace(plan, schemes=(default,))
    comparison = compare(table, plan, test=test, progress=within(progress, 0, 0.8))
    progress(step := f"Fitting {' and '.join(dict.fromkeys(comparison.chosen()))} to all rows", 0.8)
    with listening(lambda _, done: progress(step, 0.8 + 0.2 * done)):
        return final_model(comparison), comparison


def final_model(comparison: Comparison, name: Choice = None) -> TableModel:
    """A compared scheme (by default the best) fitted to all rows, with the plan's thresholds.

    With several targets each gets its own best, or the scheme that a tuple names for it.
    """
    names = comparison.chosen(name)
    for own, part in zip(names, comparison.per_target, strict=True):
        if own not in part.schemes:
            raise UserError(f"{own} cannot be saved. Choose from {', '.join(part.schemes)}.")
    if comparison.table.classes:
        return equipped(comparison.experiment.fitted(names[0]), comparison)
    return equipped(_fitted_to_numbers(comparison, names), comparison)


def equipped(model: TableModel, comparison: Comparison) -> TableModel:
    """A fitted model with what its held-out rows gave: cut-offs, thresholds and how it scored."""
    model, name = copy(model), model.schemes_[0]
    model.cut_offs_ = comparison.trial(name).cut_offs
    model.thresholds_ = comparison.thresholds(name)
    model.evidence_ = evidence(comparison, model.schemes_)
    return model


def _fitted_to_numbers(comparison: Comparison, names: tuple[str, ...]) -> TableModel:
    """Each target's rows, groups and held-out predictions, side by side for one model."""
    table, plan = comparison.whole_table, comparison.plan
    truth = table.y.reshape(len(table.y), -1)
    y, predicted, spread = np.full((3, *truth.shape), np.nan)
    groups, told = np.arange(truth.size).reshape(truth.shape) + len(truth), False
    for target, (part, name) in enumerate(zip(comparison.per_target, names, strict=True)):
        places = np.flatnonzero(~np.isnan(truth[:, target]))
        (rows, units), past = part.experiment.training(name), part.calibration(name)
        y[places[rows], target] = part.table.y[rows]
        predicted[places[past.rows], target] = past.predicted
        spread[places[past.rows], target] = past.spread
        if units is not None:
            groups[places[rows], target], told = units, True
    used = ~np.isnan(y).all(axis=1)
    scheme = names if len(set(names)) > 1 else names[0]
    model = TableModel(scheme, params=dict(plan.params), published=plan.published)
    held = Forecast(predicted[used], spread[used])
    with failure_named(names[0], table):
        return model.fit(
            table.features[used], y[used], groups[used] if told else None, table.schema, held
        )
