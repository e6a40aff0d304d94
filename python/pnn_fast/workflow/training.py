"""A model for tomorrow's cases, with the evidence for it."""

from dataclasses import replace

from pnn_fast.workflow.evaluation.comparison import Comparison, compare
from pnn_fast.workflow.evaluation.decisions import Thresholds, choose_thresholds
from pnn_fast.workflow.evaluation.plan import SHORT_LISTS, Plan
from pnn_fast.workflow.evaluation.trials import fitted
from pnn_fast.workflow.progress import Progress, silent, within
from pnn_fast.workflow.reading import Table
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
    If it names none: "auto" for classes, "grnn" for numbers, the flagship if `published`.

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
    model = fitted(name or comparison.best, comparison.table, comparison.plan)
    model.thresholds_ = thresholds(comparison, name)
    return model


def thresholds(comparison: Comparison, name: str | None = None) -> Thresholds | None:
    """A scheme's thresholds, chosen on all its held-out rows, if the plan asks for decisions."""
    plan, proba = comparison.plan, comparison.trial(name).proba
    good, limit = plan.good_classes(comparison.table), plan.escape_limit
    if good is None or limit is None or proba is None:
        return None
    return choose_thresholds(proba, comparison.held.truth, good, limit)
