"""One typed case: its prediction, the doubts about it, its reasons, and the cases most like it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pnn_fast.wording import listed
from pnn_fast.workflow.digits import percent
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.reading.numbers import with_decimal_point
from pnn_fast.workflow.reporting.recipes import case_name, number_and_range
from pnn_fast.workflow.scoring.monitor import UNUSUAL
from pnn_fast.workflow.scoring.reasons import cell_text, leading
from pnn_fast.workflow.scoring.table_model import TableModel
from pnn_fast.workflow.scoring.uncertainty import COVERAGE

_MAX_CLASSES = 5
_MAX_REASONS = 7
_MAX_PAST = 5000


@dataclass(frozen=True)
class Answer:
    """What to tell someone about their case.

    Attributes
    ----------
    sentences, doubts : list of str
    probabilities : Series
        Of the likeliest classes. Empty for numbers.
    reasons : dict of str to Series
        For each predicted quantity, the largest contributions, named like "carbon = 0.42".
    similar : DataFrame or None
        The case beside the most similar past ones, as text, with a row for each column.
    """

    sentences: list[str]
    doubts: list[str]
    probabilities: pd.Series
    reasons: dict[str, pd.Series]
    similar: pd.DataFrame | None


def answer(
    model: TableModel, typed: Mapping[str, str | None], table: Table | None = None
) -> Answer:
    """For the text of each input, which may have a decimal comma. `table` is the training table."""
    if not any(typed.values()):
        raise UserError("Fill in at least one value.")
    cells = {
        name: text if not text or name in model.categories_ else with_decimal_point(text)
        for name, text in typed.items()
    }
    case, scorer = pd.DataFrame([cells], dtype="str"), model.scorer()
    outputs, tally = scorer.score(case, flag=True)
    scores = outputs.to_pandas().iloc[0]
    if pd.notna(scores["error"]):
        raise UserError(f"In {scores['error']}.")
    doubts = []
    if scores["unusual"] >= UNUSUAL:
        doubts.append("Unusual: this case is unlike the past ones, so take care.")
    if empty := [name for name, text in typed.items() if not text]:
        doubts.append(f"Less sure than the test figures suggest, without {listed(empty)}.")
    if not isinstance(counts := tally.columns, int):  # The gaps have been named already.
        doubts += scorer.warnings(replace(tally, columns=np.vstack([0 * counts[0], counts[1:]])))
    labels = [str(label) for label in getattr(model, "classes_", ())]
    shares = pd.Series({label: scores[f"p_{label}"] for label in labels}, dtype=float)
    return Answer(
        _class_sentences(model, scores) if labels else _number_sentences(model, scores),
        doubts,
        shares.nlargest(_MAX_CLASSES),
        _reasons(model, case, scores),
        _similar(model, case, table),
    )


def past_cases(model: TableModel, table: Table | None = None) -> dict[str, dict[str, str]]:
    """Cases that a form can start from, by name, each with the text of its inputs."""
    if (past := model.past_cases(table)) is None:
        return {}
    cases = model.scorer().inputs.frame_of(past.rows[:_MAX_PAST]).map(cell_text)
    names = [case_name(position, table) for position in past.positions[:_MAX_PAST]]
    return dict(zip(names, cases.to_dict("records"), strict=True))


def _class_sentences(model: TableModel, scores: pd.Series) -> list[str]:
    label = scores["prediction"]
    chance = f"with a probability of {percent(scores[f'p_{label}'])}"
    decision = f" Decision: {scores['decision']}." if "decision" in scores else ""
    return [f"Predicted {model.target_}: {label}, {chance}.{decision}"]


def _number_sentences(model: TableModel, scores: pd.Series) -> list[str]:
    found = {name: number_and_range(scores, name, model.targets_) for name in model.targets_}
    return [
        f"Predicted {name}: {value}" + (f" ({COVERAGE:.0%} range {span})." if span else ".")
        for name, (value, span) in found.items()
    ]


def _reasons(model: TableModel, case: pd.DataFrame, scores: pd.Series) -> dict[str, pd.Series]:
    if model.background_ is None:
        return {}
    values = np.atleast_3d(model.contributions(case)[0])[0].T
    names = np.array([f"{name} = {cell_text(case[name][0]) or 'empty'}" for name in case])
    quantities = dict(zip(model.targets_, values, strict=False))
    if hasattr(model, "classes_"):
        label = str(scores["prediction"])
        own = values[[str(each) for each in model.classes_].index(label)]
        quantities = {f"% chance of {label}": 100 * own}
    tops = {quantity: leading(own, _MAX_REASONS) for quantity, own in quantities.items()}
    return {name: pd.Series(quantities[name][top], names[top]) for name, top in tops.items()}


def _similar(model: TableModel, case: pd.DataFrame, table: Table | None) -> pd.DataFrame | None:
    if (similar := model.similar(case, among=table)) is None:
        return None
    names = [case_name(position, table) for position in similar.index]
    columns = [*model.targets_, *similar.columns.drop(list(model.targets_))]
    both = pd.concat([case, similar]).reindex(columns=columns).map(cell_text)
    return both.set_axis(["This case", *names]).T.reset_index(names=" ")
