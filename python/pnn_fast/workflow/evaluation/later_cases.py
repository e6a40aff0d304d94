"""A saved model, as it stands, on a later file of cases with outcomes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.decisions import DECISIONS
from pnn_fast.workflow.evaluation.holdout import Holdout, all_of
from pnn_fast.workflow.evaluation.intervals import Estimate, share_of
from pnn_fast.workflow.evaluation.metrics import Answers, Metrics, metrics_for
from pnn_fast.workflow.evaluation.plan import class_position
from pnn_fast.workflow.evaluation.shifts import Shift, find_shifts
from pnn_fast.workflow.reading import ReadOptions, Source, Table, read_table
from pnn_fast.workflow.scoring.scorer import number_columns
from pnn_fast.workflow.scoring.table_model import TableModel


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    With several targets, `per_target` has one for each, and the rest is the first one's.

    Attributes
    ----------
    held : Holdout
        The file's rows, and their true outcomes.
    answers : Answers
    scores : dict of str to Estimate
        Each metric.
    coverage : Estimate or None
        For a number, the share of outcomes between `low` and `high`.
    decisions : ndarray or None
        Each row's position in `DECISIONS`, if the model decides.
    shifts : list of Shift
        The columns whose values or categories are no longer as they were in training.
    warnings : list of str
        Those that `predict` would give.
    evidence : dict
        How the model scored on this target when it was trained.
    """

    model: TableModel
    held: Holdout
    answers: Answers
    metrics: Metrics
    scores: dict[str, Estimate]
    coverage: Estimate | None
    decisions: Codes | None
    shifts: list[Shift]
    warnings: list[str]
    evidence: dict[str, Any] = field(default_factory=dict)
    parts: tuple["Evaluation", ...] = ()
    joint_table: Table | None = None

    @property
    def per_target(self) -> tuple["Evaluation", ...]:
        return self.parts or (self,)

    @property
    def table(self) -> Table:
        return self.held.source

    @property
    def whole_table(self) -> Table:
        return self.joint_table or self.table


def evaluate(
    model: Any, source: Source, options: ReadOptions | None = None, *, positive: str | None = None
) -> Evaluation:
    """Score a trained model on cases that it has not seen. Nothing is fitted.

    Parameters
    ----------
    model : TableModel
        From `train`, or from `load_model`.
    source : path or Upload
        A table with the model's inputs and its target.
    options : ReadOptions, optional
    positive : str, optional
        The class whose sensitivity, precision and recall are given. By default, as in training.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pnn_fast.workflow import Plan, Upload, read_table, train
    >>> cases = load_iris(as_frame=True).frame
    >>> past, later = (Upload("a.csv", cases[k::2].to_csv(index=False).encode()) for k in (0, 1))
    >>> model, _ = train(read_table(past), Plan(("logit",)))
    >>> evaluate(model, later).scores["accuracy"].value > 0.9
    True
    """
    if not isinstance(model, TableModel):
        raise UserError(
            f"This model is a {type(model).__name__}, which does not know its target's name. "
            "Only one that was trained from a table can be evaluated on a file."
        )
    table = read_table(source, options, model.schema_)
    pairs = zip(table.per_target, model.target_evidence(), strict=True)
    parts = tuple(_evaluated(model, own, past, positive) for own, past in pairs if len(own.y))
    return replace(parts[0], parts=parts, joint_table=table) if len(table.targets) > 1 else parts[0]


def _evaluated(
    model: TableModel, table: Table, evidence: dict[str, Any], positive: str | None
) -> Evaluation:
    known = getattr(model, "classes_", np.empty(0)).tolist()
    held, scored = all_of(table, known), model.assess(table.features)
    frame, coverage, decisions = scored.frame, None, None
    if known:
        proba = np.zeros((len(frame), len(held.classes)))
        proba[:, : len(known)] = frame[[f"p_{label}" for label in known]]
        answers = Answers(_positions(frame["prediction"], known), proba)
        decisions = _positions(frame["decision"], DECISIONS) if "decision" in frame else None
    else:
        predicted, low, high = (
            frame[name] for name in number_columns(table.target, model.targets_)
        )
        answers = Answers(predicted.to_numpy(float))
        if low.notna().all():
            inside = (low <= held.truth) & (held.truth <= high)
            coverage = share_of(inside.to_numpy(), held.units)
    sizes = evidence.get("class_sizes") or [int((held.truth == k).sum()) for k in range(len(known))]
    sought = evidence.get("positive")
    if positive is not None:
        sought = class_position(positive, known, model.target_)
    metrics = metrics_for(held.truth, sizes, sought, known)
    scores = {
        metric: held.sampling.estimate(metrics.measure(metric, held.truth, answers))
        for metric in metrics.names
    }
    shifts = find_shifts(evidence.get("columns", {}), table, held.units)
    return Evaluation(
        model,
        held,
        answers,
        metrics,
        scores,
        coverage,
        decisions,
        shifts,
        scored.warnings,
        evidence=evidence,
    )


def _positions(labels: Any, among: Any) -> Codes:
    return pd.Index(among).get_indexer(labels)
