"""Plots, as matplotlib figures that pyplot knows nothing of: threads and servers may make them.

Those that take a `name` show that scheme, and by default the best.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import auc, roc_curve

from pnn_fast.functions.checks import Floats
from pnn_fast.functions.sweep_display import SigmaSweepDisplay
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.metrics import TITLES, share_of
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reporting.wording import heading

_INK, _PALE, _GREY = "#1f5fa8", "#8fb3dc", "#7a7f87"
_SQUARE = (4.6, 4.3)
_MAX_NAMED_CLASSES = 40
_MAX_CURVES = 7
_MAX_BARS = 20
_MAX_POINTS = 2000


def scores_plot(comparison: Comparison) -> Figure:
    """Each scheme's metric with its interval, against the baseline."""
    metric, names = comparison.metric, list(comparison.trials)[:-1]
    figure, ax = _panel(7.5, 1.2 + 0.3 * len(names))
    for row, name in enumerate(names):
        estimate = comparison.scores[name][metric]
        leads = name == comparison.best or name in comparison.ties
        ax.hlines(row, estimate.low, estimate.high, _INK if leads else _GREY, linewidth=2)
        ax.plot(estimate.value, row, "o", color=_INK if leads else _GREY)
    baseline = comparison.scores[BASELINE][metric].value
    ax.axvline(baseline, color=_GREY, linestyle=":")
    ax.text(baseline, 1.01, BASELINE, color=_GREY, ha="center", transform=ax.get_xaxis_transform())
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel=f"{heading(metric)}, with its 95% interval", ylim=(len(names) - 0.4, -0.6))
    if comparison.table.classes:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def confusion_plot(comparison: Comparison, name: str | None = None) -> Figure:
    """Held-out rows by true and predicted class, shaded by their share of the true class."""
    labels = _labels(comparison.held.classes)
    n = len(labels)
    counts = np.zeros((n, n), int)
    np.add.at(counts, (comparison.held.truth, comparison.trial(name).predicted), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    longest = max(map(len, labels))
    side = min(2.6 + 0.3 * n, 8.5) + 0.06 * longest
    figure, ax = _panel(side, side)
    # The root keeps a few errors visible beside many hits.
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1.1, interpolation="none")
    ax.set(xlabel="Predicted class", ylabel="True class", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=_PALE)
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


def roc_plot(comparison: Comparison, name: str | None = None) -> Figure:
    """Each class against the rest. Of many classes, the hardest are named and the others grey."""
    held, proba = comparison.held, _proba(comparison, name)
    labels, focus = _labels(held.classes), _focus(comparison)
    curves = []
    for code in range(len(labels)) if focus is None else [focus]:
        if 0 < (own := held.truth == code).sum() < len(own):
            alarms, found, _ = roc_curve(own, proba[:, code])
            curves.append((auc(alarms, found), labels[code], alarms, found))
    curves.sort(key=lambda curve: curve[0])
    n_named = len(curves) if len(curves) <= _MAX_CURVES else 4
    figure, ax = _unit_square("False alarms among the other classes", "Recall")
    for *_, alarms, found in curves[n_named:]:
        ax.plot(alarms, found, color="0.8", linewidth=0.8)
    lines = [ax.plot(alarms, found)[0] for *_, alarms, found in curves[:n_named]]
    names = [f"{label} (AUC {area:.3f})" for area, label, *_ in curves[:n_named]]
    title = f"The hardest of {len(curves)} classes" if n_named < len(curves) else None
    if lines:
        ax.legend(lines, names, title=title, loc="lower right", fontsize=9, title_fontsize=9)
    return figure


def calibration_plot(comparison: Comparison, name: str | None = None) -> Figure:
    """Stated probabilities against how often they came true, with 95% intervals."""
    held, proba, focus = comparison.held, _proba(comparison, name), _focus(comparison)
    if focus is None:
        stated, happened = proba.max(axis=1), proba.argmax(axis=1) == held.truth
        figure, ax = _unit_square("Probability of the predicted class", "Share that were right")
    else:
        stated, happened = proba[:, focus], held.truth == focus
        label = _labels(held.classes)[focus]
        figure, ax = _unit_square(f"Probability of {label}", f"Share that were {label}")
    n_bins = 10 if len(stated) >= 500 else 5
    bins = np.minimum(stated * n_bins, n_bins - 1).astype(int)
    for own in bins == np.unique(bins)[:, None]:
        share, mean = share_of(happened[own], held.units[own]), stated[own].mean()
        ax.vlines(mean, share.low, share.high, _PALE, linewidth=2)
        ax.plot(mean, share.value, "o", color=_INK)
    return figure


def prediction_plot(comparison: Comparison, name: str | None = None) -> Figure:
    """For a numeric target: held-out predictions against the truth, and their errors."""
    truth, predicted = comparison.held.truth, comparison.trial(name).predicted
    shown = np.random.default_rng(0).permutation(len(truth))[:_MAX_POINTS]
    truth, predicted = truth[shown], predicted[shown]
    figure, (left, right) = _panels(2)
    left.scatter(predicted, truth, 12, _INK, alpha=0.45, linewidths=0)
    left.axline((truth.mean(), truth.mean()), slope=1, color=_GREY, linestyle=":")
    left.set(xlabel="Predicted", ylabel="True")
    right.scatter(predicted, truth - predicted, 12, _INK, alpha=0.45, linewidths=0)
    right.axhline(0, color=_GREY, linestyle=":")
    right.set(xlabel="Predicted", ylabel="True minus predicted")
    return figure


def importance_plot(losses: pd.DataFrame, metric: str) -> Figure:
    """The leading rows of what `importance` returned."""
    top = losses.head(_MAX_BARS)
    figure, ax = _panel(7.5, 1 + 0.25 * len(top))
    ax.barh(range(len(top)), top["mean"], 0.7, color=_PALE)
    ax.hlines(range(len(top)), top["low"], top["high"], _INK)
    ax.axvline(0, color=_GREY, linewidth=0.8)
    ax.set_yticks(range(len(top)), _labels(top.index, 36))
    change = "Rise" if metric == "mae" else "Fall"
    ax.set(xlabel=f"{change} in {TITLES[metric]} when shuffled", ylim=(len(top) - 0.4, -0.6))
    if metric not in ("r2", "mae"):
        ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g} pt")
    return figure


def sweep_plot(sweep: Sweep, metrics: Iterable[str] | None = None) -> Figure:
    """Figures against sigma: by default accuracy and balanced accuracy, or R² and the error."""
    default = ("accuracy", "balanced_accuracy") if sweep.table.classes else ("r2", "mae")
    names = list(metrics or default)
    figure, panels = _panels(len(names))
    if sweep.table.classes:
        SigmaSweepDisplay(dict(sweep.curves.items())).plot(panels, metrics=names)
    for ax, metric in zip(panels, names, strict=True):
        if sweep.table.classes:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            curve = sweep.curves.sort_values("sigma")
            ax.semilogx(curve["sigma"], curve[metric], color=_INK)
            ax.set(xlabel="sigma", ylabel=heading(metric))
        ax.xaxis.set_major_formatter("{x:g}")
    return figure


def _panel(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, _open(figure.subplots())


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure((4.4 * columns, 3.4 * rows), layout="constrained")
    return figure, [_open(figure.add_subplot(rows, columns, cell + 1)) for cell in range(count)]


def _open(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _unit_square(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure, ax = _panel(*_SQUARE)
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle=":")
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, ax


def _labels(values: Iterable[object], width: int = 24) -> list[str]:
    """Users' text for matplotlib: on one line, shortened in the middle, and never mathtext."""
    lines = ("".join(c if c.isprintable() else " " for c in str(value)) for value in values)
    half = width // 2
    short = (text if len(text) <= width else f"{text[:half]}…{text[1 - half :]}" for text in lines)
    return [text.replace("$", r"\$") for text in short]


def _proba(comparison: Comparison, name: str | None) -> Floats:
    if (proba := comparison.trial(name).proba) is None:
        raise ValueError("Only a scheme for classes has probabilities to plot.")
    return proba


def _focus(comparison: Comparison) -> int | None:
    """The class to plot alone: the positive one, or the rarer of two."""
    table = comparison.table
    if (positive := comparison.plan.positive_class(table)) is not None:
        return positive
    return int(np.argmin(list(table.classes.values()))) if len(table.classes) == 2 else None
