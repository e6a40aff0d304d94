"""Schemes tried on the same held-out rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.decisions import held_out_decisions
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.holdout import Holdout, hold_out, sampled, targets
from pnn_fast.workflow.metrics import (
    Bootstrap,
    ClassScorer,
    Estimate,
    NumberScorer,
    Scorer,
    merit,
    plain_scores,
)
from pnn_fast.workflow.model import TableModel
from pnn_fast.workflow.plan import Plan, class_position
from pnn_fast.workflow.reading import Table

BASELINE = "baseline"

Progress = Callable[[str, float], None]
"""Told what is starting, and the fraction of the work that is done."""

_TRAINING_SAMPLE = 5000
_DECISION_PARTS = 10


def silent(step: str, done: float) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Trial:
    """One scheme's answers for the held-out rows.

    Attributes
    ----------
    predicted : ndarray of shape (n,)
        Numbers, or positions in `Holdout.classes`.
    proba : ndarray of shape (n, n_classes), or None
    training : dict of str to float
        The first fold's figures on its own training rows. They flatter.
    fit_seconds : float
        The mean time of one fit.
    models : list of TableModel
        One for each fold.
    """

    name: str
    predicted: NDArray[Any]
    proba: Floats | None
    training: dict[str, float]
    fit_seconds: float
    models: list[TableModel]


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    trials : dict of str to Trial
        The best first, and "baseline" (the commonest class, or the mean) last.
    scores : dict of str to dict of str to Estimate
        For each trial, each metric on the held-out rows.
    headline : Estimate
        What to expect of the best scheme on new rows: its `metric`, corrected for the choice.
    ties : list of str
        The other trials that the best did not clearly beat.
    skipped : dict of str to str
        The schemes that could not be fitted to this table, and why.
    """

    table: Table
    plan: Plan
    held: Holdout
    scorer: Scorer
    metric: str
    trials: dict[str, Trial]
    scores: dict[str, dict[str, Estimate]]
    headline: Estimate
    ties: list[str]
    skipped: dict[str, str]

    @property
    def best(self) -> str:
        return next(iter(self.trials))

    def trial(self, name: str | None = None) -> Trial:
        """A scheme's trial; by default, the best one's."""
        return self.trials[name or self.best]

    def decisions(self, name: str | None = None) -> Codes | None:
        """Each held-out row's position in `DECISIONS`, if the plan asks for decisions."""
        good, limit = self.plan.good_classes(self.table), self.plan.escape_limit
        proba = self.trial(name).proba
        if good is None or limit is None or proba is None:
            return None
        parts = self.held.units % _DECISION_PARTS
        return held_out_decisions(proba, self.held.truth, good, limit, parts)


def compare(
    table: Table,
    plan: Plan | None = None,
    *,
    test: Table | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Try schemes on the same held-out rows, with all tuning inside the folds.

    Parameters
    ----------
    table : Table
        From `read_table`.
    plan : Plan, optional
        The schemes, the metric and the decisions.
    test : Table, optional
        Rows to test on in place of cross-validation, read with `schema=table.schema`.
    progress : callable, optional
        Called with what is starting, and the fraction done.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pnn_fast.workflow import Upload, read_table
    >>> text = load_iris(as_frame=True).frame.to_csv(index=False)
    >>> result = compare(read_table(Upload("iris.csv", text.encode())), Plan(schemes=("pnn",)))
    >>> result.best, result.headline.low > 0.85
    ('pnn', True)
    """
    plan = plan or Plan()
    names, metric = plan.scheme_names(table), plan.metric_name(table)
    plan.good_classes(table)  # A misspelt class is refused before any fitting.
    held = hold_out(table, plan, test)
    scorer: Scorer = NumberScorer()
    if table.classes:
        positive = None if plan.positive is None else class_position(table, plan.positive)
        scorer = ClassScorer(len(held.classes), positive)

    trials, skipped = {}, {}
    for index, name in enumerate(names):
        told = within(progress, index / len(names), (index + 1) / len(names))
        try:
            trials[name] = _tried(name, table, plan, held, scorer, told)
        except UserError as error:
            skipped[name] = str(error)
    if not trials:
        raise UserError(skipped[names[0]])
    trials[BASELINE] = _baseline(table, held, scorer)

    predictions = {name: trial.predicted for name, trial in trials.items()}
    bootstrap = Bootstrap(scorer, held.truth, predictions, held.units, plan.seed)
    scores = {name: bootstrap.estimates(name) for name in trials}
    ranked = sorted(list(trials)[:-1], key=lambda name: -merit(metric, scores[name][metric].value))
    headline = bootstrap.corrected(ranked[0], ranked, metric)
    ties = [name for name in ranked[1:] if not bootstrap.beats(ranked[0], name, metric)]
    worst_case = min(merit(metric, headline.low), merit(metric, headline.high))
    if worst_case <= merit(metric, scores[BASELINE][metric].value):
        ties.append(BASELINE)
    trials = {name: trials[name] for name in (*ranked, BASELINE)}
    scores = {name: scores[name] for name in trials}
    return Comparison(table, plan, held, scorer, metric, trials, scores, headline, ties, skipped)


def within(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a part of the work, which runs from `start` to `end` of the whole."""
    return lambda step, done: progress(step, start + done * (end - start))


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


def _tried(
    name: str, table: Table, plan: Plan, held: Holdout, scorer: Scorer, progress: Progress
) -> Trial:
    models, parts, seconds, features = [], [], 0.0, held.features
    for fold, (training, share) in enumerate(held.folds):
        step = f"{name}, fold {fold + 1} of {len(held.folds)}" if len(held.folds) > 1 else name
        progress(f"Testing {step}", fold / len(held.folds))
        start = time.perf_counter()
        models.append(fitted(name, table, plan, training))
        seconds += time.perf_counter() - start
        parts.append(answers(models[-1], features.iloc[share], held.classes))
    predicted, probas = zip(*parts, strict=True)
    own, truth = held.folds[0][0], targets(table)
    own = own[sampled(truth[own], _TRAINING_SAMPLE, np.random.default_rng(plan.seed))]
    recalled, _ = answers(models[0], table.features.iloc[own], held.classes)
    return Trial(
        name,
        np.concatenate(predicted),
        np.concatenate(probas) if held.classes else None,
        plain_scores(scorer, truth[own], recalled),
        seconds / len(models),
        models,
    )


def _baseline(table: Table, held: Holdout, scorer: Scorer) -> Trial:
    truth = targets(table)
    answer = np.bincount(truth).argmax() if table.classes else truth.mean()
    own = truth[held.folds[0][0]]
    training = plain_scores(scorer, own, np.full(len(own), answer))
    return Trial(BASELINE, np.full(len(held.truth), answer), None, training, 0.0, [])
