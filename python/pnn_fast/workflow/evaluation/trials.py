"""One scheme, fitted to each fold and asked about the rows held out of it."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.evaluation.holdout import Holdout, targets
from pnn_fast.workflow.evaluation.plan import Plan
from pnn_fast.workflow.progress import Progress
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.scoring.table_model import TableModel

BASELINE = "baseline"


@dataclass(frozen=True)
class Trial:
    """One scheme's answers for the held-out rows.

    Attributes
    ----------
    predicted : ndarray of shape (n,)
        Numbers, or positions in `Holdout.classes`.
    proba : ndarray of shape (n, n_classes), or None
    recalled : ndarray
        The first fold's predictions for `Holdout.seen`, rows that it was trained on.
    fit_seconds : float
        The mean time of one fit.
    models : list of TableModel
        One for each fold.
    """

    name: str
    predicted: NDArray[Any]
    proba: Floats | None
    recalled: NDArray[Any]
    fit_seconds: float
    models: list[TableModel]


def tried(name: str, table: Table, plan: Plan, held: Holdout, progress: Progress) -> Trial:
    models, parts, seconds, features = [], [], 0.0, held.features
    for fold, (training, share) in enumerate(held.folds):
        step = f"{name}, fold {fold + 1} of {len(held.folds)}" if len(held.folds) > 1 else name
        progress(f"Testing {step}", fold / len(held.folds))
        start = time.perf_counter()
        models.append(fitted(name, table, plan, training))
        seconds += time.perf_counter() - start
        parts.append(answers(models[-1], features.iloc[share], held.classes))
    predicted, probas = zip(*parts, strict=True)
    proba = np.concatenate(probas) if held.classes else None
    recalled, _ = answers(models[0], table.features.iloc[held.seen], held.classes)
    return Trial(name, np.concatenate(predicted), proba, recalled, seconds / len(models), models)


def baseline(table: Table, held: Holdout) -> Trial:
    """Always the commonest class, or the mean."""
    truth = targets(table)
    answer = np.bincount(truth).argmax() if table.classes else truth.mean()
    predicted, recalled = np.full(len(held.rows), answer), np.full(len(held.seen), answer)
    return Trial(BASELINE, predicted, None, recalled, 0.0, [])


def fitted(name: str, table: Table, plan: Plan, rows: Codes | None = None) -> TableModel:
    """A scheme fitted to the whole table for use, or to some of its rows for a trial."""
    model = TableModel(
        name, params=dict(plan.params), published=plan.published, checks=rows is None
    )
    chosen = slice(None) if rows is None else rows
    groups = None if table.groups is None else table.groups[chosen]
    try:
        return model.fit(table.features.iloc[chosen], table.y[chosen], groups, table.schema)
    except (ValueError, TypeError, MemoryError) as error:
        raise UserError(f"{name} could not be fitted to {table.name}: {error}") from error


def answers(
    model: TableModel, features: pd.DataFrame, classes: list[Any]
) -> tuple[NDArray[Any], Floats | None]:
    """Predictions and probabilities over all `classes`, of which a fold may have lacked some."""
    if not classes:
        return model.predict(features), None
    proba = np.zeros((len(features), len(classes)))
    proba[:, [classes.index(label) for label in model.classes_]] = model.predict_proba(features)
    return proba.argmax(axis=1), proba
