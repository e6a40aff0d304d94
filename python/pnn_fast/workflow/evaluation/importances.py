"""Which columns a scheme leans on, measured on held-out rows."""

import numpy as np
import pandas as pd

from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.holdout import sampled
from pnn_fast.workflow.evaluation.metrics import merit, plain_scores
from pnn_fast.workflow.evaluation.trials import answers
from pnn_fast.workflow.progress import Progress, silent

MAX_COLUMNS = 200
"""In wider tables neighbouring columns stand in for each other, and no single one matters."""

_MAX_ROWS = 2000
_SHUFFLES = 5


def importance(
    comparison: Comparison, name: str | None = None, progress: Progress = silent
) -> pd.DataFrame | None:
    """How much worse the held-out metric gets when one column is shuffled.

    Returns a row for each column, the most important first, with the `mean`, `low` and `high` of
    the loss over five shuffles; or None for a table of more than `MAX_COLUMNS` columns.
    """
    held, trial, metric = comparison.held, comparison.trial(name), comparison.metric
    features = held.features
    if features.shape[1] > MAX_COLUMNS:
        return None
    rng = np.random.default_rng(comparison.plan.seed)
    rows = sampled(held.truth, _MAX_ROWS, rng)
    # Each row once for every shuffle, with the row that lends it a value.
    borrowers = np.tile(rows, _SHUFFLES)
    lenders = np.concatenate(
        [rng.permutation(len(features))[: len(rows)] for _ in range(_SHUFFLES)]
    )
    stacked = features.iloc[borrowers]
    in_fold = [np.isin(borrowers, np.arange(len(features))[share]) for _, share in held.folds]

    def score(predicted: np.ndarray) -> float:
        return merit(metric, plain_scores(comparison.scorer, held.truth[rows], predicted)[metric])

    intact, losses = score(trial.predicted[rows]), {}
    for index, column in enumerate(features):
        progress("Weighing the columns", index / features.shape[1])
        shuffled = stacked.copy(deep=False)
        shuffled[column] = features[column].array[lenders]
        predicted = np.empty(len(borrowers), trial.predicted.dtype)
        for model, own in zip(trial.models, in_fold, strict=True):
            if own.any():
                predicted[own] = answers(model, shuffled[own], held.classes)[0]
        losses[column] = [intact - score(each) for each in np.split(predicted, _SHUFFLES)]
    summary = pd.DataFrame(losses).agg(["mean", "min", "max"]).T
    return summary.set_axis(["mean", "low", "high"], axis=1).sort_values(
        "mean", ascending=False, kind="stable"
    )
