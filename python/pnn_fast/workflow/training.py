"""A model for tomorrow's cases, with the evidence for it."""

from copy import copy
from dataclasses import replace

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.comparison import Comparison, compare
from pnn_fast.workflow.evaluation.plan import SHORT_LISTS, Plan
from pnn_fast.workflow.progress import Progress, silent, within
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.reporting.summaries import evidence
from pnn_fast.workflow.scoring.table_model import TableModel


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
    progress(f"Fitting {comparison.best} to all rows", 0.8)
    return final_model(comparison), comparison


def final_model(comparison: Comparison, name: str | None = None) -> TableModel:
    """A compared scheme (by default the best) fitted to all rows, with the plan's thresholds."""
    if (name := name or comparison.best) not in comparison.schemes:
        raise UserError(f"{name} cannot be saved. Choose from {', '.join(comparison.schemes)}.")
    return equipped(comparison.experiment.fitted(name), comparison)


def equipped(model: TableModel, comparison: Comparison) -> TableModel:
    """A fitted model with what its held-out rows gave: cut-offs, thresholds and how it scored."""
    model, name = copy(model), model.scheme
    model.cut_offs_ = comparison.trial(name).cut_offs
    model.thresholds_ = comparison.thresholds(name)
    model.evidence_ = evidence(comparison, name)
    return model
