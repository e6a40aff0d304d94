"""What drives a model's predictions: its leading inputs, and the effect of each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pnn_fast.columns import CodedRows, ColumnSpec
from pnn_fast.estimators.shapley import importances
from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.evaluation.importances import MAX_COLUMNS
from pnn_fast.workflow.scoring.inputs import decoded
from pnn_fast.workflow.scoring.table_model import TableModel

_LEADING = 6
_MIN_SHARE = 0.02
_POINTS = 25
_MAX_LEVELS = 12
_MAX_CLASSES = 5


@dataclass(frozen=True)
class Effect:
    """The mean prediction for typical cases, as one input is set to each of `values`.

    Attributes
    ----------
    values : Series
        In the input's own units, over the range that has data; or its commonest categories.
    means : DataFrame
        A column for the target, or for the probability of each class that is shown.
    typical : Series
        Values that are spread as the training data's are.
    """

    spec: ColumnSpec
    values: pd.Series
    means: pd.DataFrame
    typical: pd.Series


@dataclass(frozen=True)
class Drivers:
    """For one target: every input's share of the contributions, and the leading ones' effects."""

    target: str
    classifies: bool
    shares: pd.Series
    effects: list[Effect]


def explainable(model: TableModel) -> bool:
    """In a very wide table no single column matters, and weighing them all would take long."""
    return model.background_ is not None and model.n_features_in_ <= MAX_COLUMNS


def drivers(model: TableModel, label: int | None = None) -> list[Drivers]:
    """One for each target. Of classes it shows `label`, the rarer of two, or the most varied."""
    sizes, classifies = model.typical_contributions(), hasattr(model, "classes_")
    if not classifies:
        return [_drivers(model, name, sizes, {k: name}) for k, name in enumerate(model.targets_)]
    if label is None and len(model.classes_) == 2:
        evidence = model.evidence_ or {}
        rarer = int(np.argmin(evidence.get("class_sizes", [1, 0])))
        label = rarer if evidence.get("positive") is None else evidence["positive"]
    shown = np.sort(np.argsort(-sizes.sum(axis=0))[:_MAX_CLASSES]) if label is None else [label]
    return [_drivers(model, model.target_, sizes, {k: str(model.classes_[k]) for k in shown})]


def _drivers(model: TableModel, target: str, sizes: Floats, outputs: dict[int, str]) -> Drivers:
    classifies = hasattr(model, "classes_")
    shares = importances(sizes if classifies else sizes[:, list(outputs)])
    order = np.argsort(-shares, kind="stable")
    leading = order[: np.clip(np.count_nonzero(shares >= _MIN_SHARE), 1, _LEADING)]
    found = (_effect(model, column, outputs) for column in leading)
    named = pd.Series(shares[order], model.feature_names_in_[order])
    return Drivers(target, classifies, named, [effect for effect in found if effect])


def _effect(model: TableModel, column: int, outputs: dict[int, str]) -> Effect | None:
    scorer, background = model.scorer(), model.background_
    assert background is not None
    spec, seen = scorer.inputs.specs[column], background[:, column]
    levels, counts = np.unique(seen := seen[~np.isnan(seen)], return_counts=True)
    if len(levels) < 2:
        return None
    if spec.kind == "category" or len(levels) == 2:
        grid = np.sort(levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]])
    else:
        grid = np.linspace(levels[0], levels[-1], _POINTS)
    rows = np.tile(background, (len(grid), 1))
    rows[:, column] = grid.repeat(len(background))
    predicted, proba = scorer.estimate(CodedRows(rows, scorer.inputs.specs))
    means = (predicted if proba is None else proba).reshape(len(grid), len(background), -1)
    shown = pd.DataFrame(means.mean(axis=1)[:, list(outputs)], columns=list(outputs.values()))
    return Effect(spec, decoded(grid, spec), shown, decoded(seen, spec))
