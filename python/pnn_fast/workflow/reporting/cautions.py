"""Reasons to trust the figures less, and what only the table's owner can judge."""

from difflib import get_close_matches

import numpy as np
import pandas as pd

from pnn_fast.columns.notation import DATE_FORMS
from pnn_fast.columns.spelling import fold
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.later_cases import Evaluation
from pnn_fast.workflow.evaluation.metrics import ClassMetrics, Metrics
from pnn_fast.workflow.evaluation.shifts import Shift
from pnn_fast.workflow.evaluation.units import Units
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.reporting.findings import on_gap_code, on_slip, on_units, on_values
from pnn_fast.workflow.reporting.wording import about, has_one_class, merged

_FEW = 10


def of_comparison(comparison: Comparison, *, cells: bool = True) -> list[str]:
    """All that belongs beside the headline. Without `cells`, none that quotes one row's value."""
    if comparison.parts:
        return merged(comparison, lambda part: of_comparison(part, cells=cells))
    table, held, units = comparison.table, comparison.held, comparison.units
    found = [*on_giveaway(comparison), *map(on_gap_code, comparison.gap_codes)]
    found += [on_slip(table, slip) for slip in comparison.slips if cells]
    found += on_units(units) + _small_classes(held, comparison.metrics)
    if units.bonds and units.time is None and held.units.max() + 1 < _FEW:
        found.append(f"With under {_FEW} groups held out, the figures are rough.")
    found += _new_classes(held, len(table.classes))
    if comparison.experiment.test:
        found += _overlap(table, units, held.source)
    return found + [f"Skipped: {reason}" for reason in comparison.skipped.values()]


def of_evaluation(evaluation: Evaluation) -> list[str]:
    """What has changed since training, and what may be wrong with the later file."""
    if evaluation.parts:
        return merged(evaluation, of_evaluation)
    held, table = evaluation.held, evaluation.held.source
    found = [
        *evaluation.warnings,
        *(_shift(each, table) for each in evaluation.shifts),
        *on_values(table),
    ]
    known = len(getattr(evaluation.model, "classes_", ()))
    return found + _new_classes(held, known) + _small_classes(held, evaluation.metrics)


def on_giveaway(comparison: Comparison) -> list[str]:
    if not (giveaway := comparison.giveaway):
        return []
    one = len(giveaway.columns) == 1
    gives, it, it_is = ("gives", "it", "it is") if one else ("give", "them", "they are")
    return [
        f"{listed(giveaway.columns, 8)} all but {gives} the answer away. Without {it}, expect "
        f"{about(comparison.metric, giveaway.without)}. If {it_is} known only after the outcome, "
        f"leave {it} out (--drop)."
    ]


def _small_classes(held: Holdout, metrics: Metrics) -> list[str]:
    if not isinstance(metrics, ClassMetrics):
        return []
    sizes, labels = np.bincount(held.truth), list(map(str, held.classes))
    tested = [labels[code] for code in metrics.tested]
    small = [code for code in np.flatnonzero(sizes) if code not in metrics.tested]
    found = []
    if has_one_class(held):
        found.append(
            f"Every row that was tested is {quoted(labels[held.truth[0]])}. AUC and the other "
            "figures that compare classes mean nothing here."
        )
    if small:
        rows = held.source.rows[np.sort(held.rows[np.isin(held.truth, small)])].tolist()
        names = [labels[code] for code in small]
        near = get_close_matches(names[0], tested, 1, 0.75) if len(small) == 1 else []
        found.append(
            f"There are too few cases of {listed(names)} to test, so the means over the classes "
            f"leave {'it' if len(small) == 1 else 'them'} out. See "
            f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}."
            + "".join(f" Is it a slip for {quoted(label)}?" for label in near)
        )
    if rare := [labels[code] for code in metrics.tested if sizes[code : code + 1].sum() < _FEW]:
        found.append(f"Classes with under {_FEW} rows have rough figures: {listed(rare)}.")
    return found


def _new_classes(held: Holdout, n_known: int) -> list[str]:
    if not (new := list(map(str, held.classes[n_known:]))):
        return []
    return [f"Only {held.source.name} has {listed(new)}: those rows count as errors."]


def _shift(shift: Shift, table: Table) -> str:
    match shift.kind:
        case None:
            kind = "empty"
        case str(category):
            kind = quoted(category)
        case edge if table.schema.forms.get(shift.column) in DATE_FORMS:
            kind = f"{pd.to_datetime(edge, unit='s').date()} or earlier"
        case edge:
            kind = f"{edge:.4g} or less"
    return (
        f"Column {quoted(shift.column)} has shifted: it is {kind} in {shift.now:.0%} of the rows, "
        f"against {shift.before:.0%} in training."
    )


def _overlap(table: Table, units: Units, test: Table) -> list[str]:
    """A caution, if the test rows are not all new."""
    keys = [key for key in units.keys if key in test.ignored or key in test.features]
    if table.groups is not None and test.groups is not None:
        what = "group is"
        known, tested = (list(map(fold, groups)) for groups in (table.groups, test.groups))
    elif keys:
        what = f"{quoted(keys[0])} is"
        known, tested = (each.cells[keys[0]].dropna() for each in (table, test))
    else:
        what, inputs = "values are", list(table.features)
        known, tested = (
            pd.util.hash_pandas_object(each.features[inputs], index=False) for each in (table, test)
        )
    if not (shared := int(pd.Index(tested).isin(known).sum())):
        return []
    rows = counted(shared, "row")
    return [f"The figures may flatter: {test.name} has {rows} whose {what} also in {table.name}."]
