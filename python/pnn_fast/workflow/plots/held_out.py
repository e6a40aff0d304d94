"""Plots of how schemes do on held-out rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import auc, roc_curve

from pnn_fast.functions.checks import Floats
from pnn_fast.functions.sweep_display import SigmaSweepDisplay
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.later_cases import Evaluation
from pnn_fast.workflow.evaluation.metrics import Answers, ClassMetrics
from pnn_fast.workflow.evaluation.reliability import bands
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import BASELINE, YARDSTICK
from pnn_fast.workflow.plots.panels import (
    GREY,
    INK,
    PALE,
    labels_of,
    one_panel,
    panel_grid,
    unit_square,
)
from pnn_fast.workflow.reporting.wording import DECIMALS, IN_TARGET_UNITS, TITLES, heading

_MAX_NAMED_CLASSES = 40
_MAX_CURVES = 7
_MAX_BARS = 20
_MAX_POINTS = 2000
_SHARES = np.linspace(0, 1, 501)

Result = Comparison | Evaluation


def of_comparison(comparison: Comparison, name: str | None = None) -> dict[str, Figure]:
    """Every plot of the held-out rows, by a name for its file."""
    figures = {"schemes": scores_plot(comparison)}
    if not comparison.table.classes:
        return figures | {"predictions": prediction_plot(comparison, name)}
    figures |= {
        "roc": schemes_roc_plot(comparison),
        "confusion": confusion_plot(comparison, name),
        "calibration": calibration_plot(comparison, name),
    }
    if _focus(comparison) is None:
        figures["roc-by-class"] = roc_plot(comparison, name)
    return figures


def scores_plot(comparison: Comparison) -> Figure:
    """Each scheme's metric with its interval, against the baseline."""
    metric, names = comparison.metric, list(comparison.trials)[:-1]
    figure, ax = one_panel(7.5, 1.2 + 0.3 * len(names))
    for row, name in enumerate(names):
        estimate = comparison.scores[name][metric]
        leads = name == comparison.best or name in comparison.ties
        ax.hlines(row, estimate.low, estimate.high, INK if leads else GREY, linewidth=2)
        ax.plot(estimate.value, row, "o", color=INK if leads else GREY)
    baseline = comparison.scores[BASELINE][metric].value
    ax.axvline(baseline, color=GREY, linestyle=":")
    ax.text(baseline, 1.01, BASELINE, color=GREY, ha="center", transform=ax.get_xaxis_transform())
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel=f"{heading(metric)}, with its 95% interval", ylim=(len(names) - 0.4, -0.6))
    if metric not in DECIMALS + IN_TARGET_UNITS:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def confusion_plot(comparison: Result, name: str | None = None) -> Figure:
    """Held-out rows by true and predicted class, shaded by their share of the true class."""
    labels = labels_of(comparison.held.classes)
    n = len(labels)
    counts = np.zeros((n, n), int)
    np.add.at(counts, (comparison.held.truth, _answers(comparison, name).predicted), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    longest = max(map(len, labels))
    side = min(2.6 + 0.3 * n, 8.5) + 0.06 * longest
    figure, ax = one_panel(side, side)
    # The root keeps a few errors visible beside many hits.
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1.1, interpolation="none")
    ax.set(xlabel="Predicted class", ylabel="True class", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=PALE)
    if n <= _MAX_NAMED_CLASSES:
        size = min(10, 700 / n / max(len(str(counts.max())), 3))
        ticks = ax.set_xticks(range(n), labels, fontsize=max(size, 8))
        if longest > 3 and longest * n > 30:
            for tick in ticks:
                tick.label1.set(rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(n), labels, fontsize=max(size, 8))
        for row, column in np.argwhere((counts > 0) | (n <= 10)):
            colour = "white" if shares[row, column] > 0.45 else "black"
            count = str(counts[row, column])
            ax.text(column, row, count, color=colour, fontsize=size, ha="center", va="center")
    return figure


def roc_plot(comparison: Result, name: str | None = None) -> Figure:
    """Each class against the rest. Of many classes, the hardest are named and the others grey."""
    held, proba = comparison.held, _proba(comparison, name)
    labels, focus = labels_of(held.classes), _focus(comparison)
    curves = []
    for code in range(len(labels)) if focus is None else [focus]:
        if 0 < (own := held.truth == code).sum() < len(own):
            alarms, found, _ = roc_curve(own, proba[:, code])
            curves.append((auc(alarms, found), labels[code], alarms, found))
    curves.sort(key=lambda curve: curve[0])
    n_named = len(curves) if len(curves) <= _MAX_CURVES else 4
    figure, ax = unit_square("False alarms among the other classes", "Recall")
    for *_, alarms, found in curves[n_named:]:
        ax.plot(alarms, found, color="0.8", linewidth=0.8)
    lines = [ax.plot(alarms, found)[0] for *_, alarms, found in curves[:n_named]]
    names = [f"{label} (AUC {area:.3f})" for area, label, *_ in curves[:n_named]]
    title = f"The hardest of {len(curves)} classes" if n_named < len(curves) else None
    if lines:
        ax.legend(lines, names, title=title, loc="lower right", fontsize=9, title_fontsize=9)
    return figure


def schemes_roc_plot(comparison: Comparison) -> Figure:
    """Every scheme's ROC curve; of several classes, the mean of each one's against the rest."""
    held, metrics = comparison.held, comparison.metrics
    assert isinstance(metrics, ClassMetrics)
    figure, ax = unit_square("False alarms (1 - specificity)", "Cases found (sensitivity)")
    codes = [metrics.focus] if metrics.two_classes else metrics.tested
    names = list(comparison.trials)[:-1]
    for rank, name in enumerate(names):
        proba, curves = _proba(comparison, name), []
        for code in codes:
            if 0 < (own := held.truth == code).sum() < len(own):
                curves.append(np.interp(_SHARES, *roc_curve(own, proba[:, code])[:2]))
        if curves:
            named = rank < _MAX_CURVES or name == YARDSTICK
            ax.plot(
                np.r_[0, _SHARES],
                np.r_[0, np.mean(curves, axis=0)],
                "--" if name == YARDSTICK else "-",
                color="black" if name == YARDSTICK else None if named else "0.8",
                linewidth=2 if rank == 0 else 1,
                zorder=3 if rank == 0 else 2 if named else 1,
                label=f"{name} (AUC {comparison.scores[name]['auc'].value:.3f})" if named else None,
            )
    if len(ax.lines) > 1:
        ax.legend(loc="lower right", fontsize=8)
    return figure


def calibration_plot(comparison: Result, name: str | None = None) -> Figure:
    """Stated probabilities against how often they came true, with 95% intervals."""
    held, proba, focus = comparison.held, _proba(comparison, name), _focus(comparison)
    if focus is None:
        figure, ax = unit_square("Probability of the predicted class", "Share that were right")
    else:
        label = labels_of(held.classes)[focus]
        figure, ax = unit_square(f"Probability of {label}", f"Share that were {label}")
    for stated, happened, _ in bands(held, proba, focus):
        ax.vlines(stated, happened.low, happened.high, PALE, linewidth=2)
        ax.plot(stated, happened.value, "o", color=INK)
    return figure


def prediction_plot(comparison: Result, name: str | None = None) -> Figure:
    """For a numeric target: held-out predictions against the truth, and their errors."""
    truth, predicted = comparison.held.truth, _answers(comparison, name).predicted
    shown = np.random.default_rng(0).permutation(len(truth))[:_MAX_POINTS]
    truth, predicted = truth[shown], predicted[shown]
    figure, (left, right) = panel_grid(2)
    left.scatter(predicted, truth, 12, INK, alpha=0.45, linewidths=0)
    left.axline((truth.mean(), truth.mean()), slope=1, color=GREY, linestyle=":")
    (target,) = labels_of([comparison.held.source.target], 36)
    left.set(xlabel=f"Predicted {target}", ylabel=f"True {target}")
    right.scatter(predicted, truth - predicted, 12, INK, alpha=0.45, linewidths=0)
    right.axhline(0, color=GREY, linestyle=":")
    right.set(xlabel=f"Predicted {target}", ylabel="True minus predicted")
    return figure


def importance_plot(losses: pd.DataFrame, metric: str) -> Figure:
    """The leading rows of what `importance` returned."""
    top = losses.head(_MAX_BARS)
    figure, ax = one_panel(7.5, 1 + 0.25 * len(top))
    ax.barh(range(len(top)), top["mean"], 0.7, color=PALE)
    ax.hlines(range(len(top)), top["low"], top["high"], INK)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(range(len(top)), labels_of(top.index, 36))
    change = "Rise" if metric in (*IN_TARGET_UNITS, "brier", "log_loss") else "Fall"
    ax.set(xlabel=f"{change} in {TITLES[metric]} when shuffled", ylim=(len(top) - 0.4, -0.6))
    if metric not in DECIMALS + IN_TARGET_UNITS:
        ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g} pt")
    return figure


def sweep_plot(sweep: Sweep, metrics: Iterable[str] | None = None) -> Figure:
    """Figures against sigma: by default accuracy and balanced accuracy, or R² and the error."""
    default = ("accuracy", "balanced_accuracy") if sweep.table.classes else ("r2", "mae")
    names = list(metrics or default)
    figure, panels = panel_grid(len(names))
    if sweep.table.classes:
        SigmaSweepDisplay(dict(sweep.curves.items())).plot(panels, metrics=names)
    for ax, metric in zip(panels, names, strict=True):
        if sweep.table.classes:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            curve = sweep.curves.sort_values("sigma")
            ax.semilogx(curve["sigma"], curve[metric], color=INK)
            ax.set(xlabel="sigma", ylabel=heading(metric))
        ax.xaxis.set_major_formatter("{x:g}")
    return figure


def _answers(result: Result, name: str | None) -> Answers:
    return result.answers if isinstance(result, Evaluation) else result.trial(name)


def _proba(result: Result, name: str | None) -> Floats:
    if (proba := _answers(result, name).proba) is None:
        raise ValueError("Only a scheme for classes has probabilities to plot.")
    return proba


def _focus(result: Result) -> int | None:
    """The class to plot alone: the positive one, or the rarer of two."""
    return result.metrics.focus if isinstance(result.metrics, ClassMetrics) else None
