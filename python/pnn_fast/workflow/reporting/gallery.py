"""The plots that suit one target's comparison, each drawn only when it is asked for."""

from collections.abc import Callable
from dataclasses import replace

from matplotlib.figure import Figure

from pnn_fast.functions.progress import Progress
from pnn_fast.workflow import plots
from pnn_fast.workflow.effects import Drivers
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.importances import MAX_COLUMNS, importance
from pnn_fast.workflow.evaluation.sweeping import sweep
from pnn_fast.workflow.reporting import wording

Drawing = Callable[[Progress], tuple[Figure, str]]
"""It gives the figure, and any words on its method."""

_WITH_SIGMA = ("pnn", "pnn-classical", "grnn")


def offered(
    comparison: Comparison, name: str, driven: Callable[[], Drivers] | None
) -> dict[str, Drawing]:
    """By title, for the scheme `name`. `driven` gives what drives its fitted model."""
    table, several = comparison.table, len(comparison.schemes) > 1

    def quick(plot: Callable[..., Figure], *more: str) -> Drawing:
        return lambda _: (plot(comparison, *more), "")

    def shuffled(progress: Progress) -> tuple[Figure, str]:
        return plots.importance_plot(importance(comparison, name, progress), comparison.metric), ""

    def sigmas(progress: Progress) -> tuple[Figure, str]:
        plan = replace(comparison.plan, metric=None)
        curves = sweep(table, plan, test=comparison.experiment.test, progress=progress)
        return plots.sweep_plot(curves), wording.sweep_method(curves)

    found: dict[str, Drawing] = {}
    if driven:
        found["Effect of each input"] = lambda _: (plots.effects_plot(driven()), "")
    if table.classes:
        found["Confusion matrix"] = quick(plots.confusion_plot, name)
        found["ROC"] = quick(plots.roc_plot, name)
        found["Calibration"] = quick(plots.calibration_plot, name)
    else:
        found["Predictions and errors"] = quick(plots.prediction_plot, name)
    if table.features.shape[1] <= MAX_COLUMNS:
        found["Permutation importance"] = shuffled
    if name in _WITH_SIGMA:
        found["Sigma curves"] = sigmas
    if several:
        found["The schemes side by side"] = quick(plots.scores_plot)
    if several and table.classes:
        found["ROC of each scheme"] = quick(plots.schemes_roc_plot)
    return found
