"""Plots, as matplotlib figures that pyplot knows nothing of: threads and servers may make them.

Those that take a `name` show that scheme, and by default the best. Most also take the result of
`evaluate` in place of a comparison.
"""

from pnn_fast.workflow.plots.explanations import drivers_plot, effects_plot, reasons_plot
from pnn_fast.workflow.plots.held_out import (
    calibration_plot,
    confusion_plot,
    importance_plot,
    of_comparison,
    prediction_plot,
    roc_plot,
    schemes_roc_plot,
    scores_plot,
    sweep_plot,
)

__all__ = [
    "calibration_plot",
    "confusion_plot",
    "drivers_plot",
    "effects_plot",
    "importance_plot",
    "of_comparison",
    "prediction_plot",
    "reasons_plot",
    "roc_plot",
    "schemes_roc_plot",
    "scores_plot",
    "sweep_plot",
]
