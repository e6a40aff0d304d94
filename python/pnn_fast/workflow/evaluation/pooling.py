"""What an AUC loses when the predictions of several folds are put together.

Two rows of different folds are scored by different models, each of which has learned the other
row's class. That tends to put the pair in the wrong order, by about two points in a hundred cases.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.metrics import Answers, ClassMetrics, Metrics
from pnn_fast.workflow.evaluation.trials import Experiment

_ENOUGH_CASES = 200
"""From here on, the loss is smaller than the noise in measuring it."""


def auc_lost(experiment: Experiment, answers: Answers, metrics: Metrics) -> float:
    """The AUC of the pairs of cases that one model scored, less that of all pairs."""
    assert isinstance(metrics, ClassMetrics)
    held, proba = experiment.held, np.asarray(answers.proba)
    # The periods of a drifting table differ, and pairs within one would not show that.
    drifts = experiment.units.time is not None
    if drifts or len(held.folds) == 1 or held.units.max() + 1 >= _ENOUGH_CASES:
        return 0.0
    folds = np.repeat(np.arange(len(held.folds)), [len(fold.test) for fold in held.folds])
    losses = []
    for code in metrics.ranked:
        in_unit, in_fold, in_all = (
            _pairs(proba[:, code], held.truth == code, parts)
            for parts in (held.units, folds, np.zeros_like(folds))
        )
        ordered, count = in_fold - in_unit
        losses.append(ordered / count - in_all[0] / in_all[1] if count else 0.0)
    return float(np.mean(losses))


def _pairs(scores: Floats, own: NDArray[np.bool_], parts: Codes) -> Floats:
    """Of the pairs of an own and another row in one part: those in order, and all of them."""
    ranks = pd.Series(scores).groupby(parts).rank().to_numpy()
    owns, others = np.bincount(parts, own), np.bincount(parts, ~own)
    return np.array([ranks[own].sum() - owns @ (owns + 1) / 2, owns @ others])
