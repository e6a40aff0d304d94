"""Where one class gives way to another, for metrics that the likeliest class does not maximise.

Cut-offs are one weight for each class, and the prediction is the class whose weighted probability
is highest. The probabilities themselves are left true.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.intervals import Measure
from pnn_fast.workflow.evaluation.metrics import Answers, ClassMetrics, Metrics

METRICS_WITH_CUT_OFFS = ("balanced_accuracy", "f1")

_TILTS = np.linspace(-0.5, 2, 26)
_SMOOTHING = 0.8
"""In steps of the tilt. A score on few rows is jagged, and its highest spike is luck."""


def choose_cut_offs(proba: Floats, truth: Codes, metrics: Metrics, metric: str) -> Floats:
    """The weights with the best `metric` on these held-out rows, shape (n_classes,).

    They are sought along one line, from no weights to those that make all classes equally
    common, and beyond: one number can be tuned on few rows, where one for each class could not.
    They must beat those of theory by a standard error.
    """
    assert isinstance(metrics, ClassMetrics)
    counts = np.bincount(truth, minlength=proba.shape[1]).clip(1)
    tested = np.isin(np.arange(len(counts)), metrics.tested)
    direction = np.where(tested, np.log(counts.max() / counts), 0.0)
    # What is best if the probabilities are true.
    in_theory = np.exp(direction) if metric == "balanced_accuracy" else np.ones(len(counts))
    if metrics.focus is not None and (metric == "f1" or len(metrics.tested) == 2):
        # Even between classes of one size, the best cut-off for one of them may not be a half.
        direction[metrics.focus] = max(direction[metrics.focus], direction.max() / 2, 1.0)

    def measured(weights: Floats) -> Measure:
        return metrics.measure(metric, truth, Answers(with_cut_offs(proba, weights)))

    candidates = np.exp(_TILTS[:, None] * direction)
    scores = [measured(weights).value for weights in candidates]
    smooth = gaussian_filter1d(scores, _SMOOTHING, mode="nearest")
    best = np.flatnonzero(smooth >= smooth.max() - 1e-9)
    tuned = candidates[best[len(best) // 2]]
    ours, theirs = measured(tuned), measured(in_theory)
    error = np.linalg.norm(ours.influence - theirs.influence)
    return tuned if ours.value - theirs.value > error else in_theory


def with_cut_offs(proba: Floats, cut_offs: Floats | None) -> Codes:
    """Each row's predicted class."""
    return (proba if cut_offs is None else proba * cut_offs).argmax(axis=1)
