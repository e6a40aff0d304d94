"""Plots, as matplotlib figures that pyplot knows nothing of: threads and servers may make them.

Those that take a `name` show that scheme, and by default the best. Most also take the result of
`evaluate` in place of a comparison.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import auc, roc_curve

from pnn_fast.functions.checks import Floats
from pnn_fast.functions.sweep_display import SigmaSweepDisplay
from pnn_fast.workflow.digits import rough
from pnn_fast.workflow.effects import Drivers
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.later_cases import Evaluation
from pnn_fast.workflow.evaluation.metrics import Answers, ClassMetrics
from pnn_fast.workflow.evaluation.reliability import bands
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import BASELINE, YARDSTICK
from pnn_fast.workflow.reporting.wording import DECIMALS, IN_TARGET_UNITS, TITLES, heading

_INK, _PALE, _GREY = "#1f5fa8", "#8fb3dc", "#7a7f87"
_SAND = "#e8b877"
_SQUARE = (4.6, 4.3)
_MAX_NAMED_CLASSES = 40
_MAX_CURVES = 7
_MAX_BARS = 20
_MAX_DRIVERS = 6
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
    if metric not in DECIMALS + IN_TARGET_UNITS:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def confusion_plot(comparison: Result, name: str | None = None) -> Figure:
    """Held-out rows by true and predicted class, shaded by their share of the true class."""
    labels = _labels(comparison.held.classes)
    n = len(labels)
    counts = np.zeros((n, n), int)
    np.add.at(counts, (comparison.held.truth, _answers(comparison, name).predicted), 1)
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


def roc_plot(comparison: Result, name: str | None = None) -> Figure:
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


def schemes_roc_plot(comparison: Comparison) -> Figure:
    """Every scheme's ROC curve; of several classes, the mean of each one's against the rest."""
    held, metrics = comparison.held, comparison.metrics
    assert isinstance(metrics, ClassMetrics)
    figure, ax = _unit_square("False alarms (1 - specificity)", "Cases found (sensitivity)")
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
        figure, ax = _unit_square("Probability of the predicted class", "Share that were right")
    else:
        label = _labels(held.classes)[focus]
        figure, ax = _unit_square(f"Probability of {label}", f"Share that were {label}")
    for stated, happened, _ in bands(held, proba, focus):
        ax.vlines(stated, happened.low, happened.high, _PALE, linewidth=2)
        ax.plot(stated, happened.value, "o", color=_INK)
    return figure


def prediction_plot(comparison: Result, name: str | None = None) -> Figure:
    """For a numeric target: held-out predictions against the truth, and their errors."""
    truth, predicted = comparison.held.truth, _answers(comparison, name).predicted
    shown = np.random.default_rng(0).permutation(len(truth))[:_MAX_POINTS]
    truth, predicted = truth[shown], predicted[shown]
    figure, (left, right) = _panels(2)
    left.scatter(predicted, truth, 12, _INK, alpha=0.45, linewidths=0)
    left.axline((truth.mean(), truth.mean()), slope=1, color=_GREY, linestyle=":")
    (target,) = _labels([comparison.held.source.target], 36)
    left.set(xlabel=f"Predicted {target}", ylabel=f"True {target}")
    right.scatter(predicted, truth - predicted, 12, _INK, alpha=0.45, linewidths=0)
    right.axhline(0, color=_GREY, linestyle=":")
    right.set(xlabel=f"Predicted {target}", ylabel="True minus predicted")
    return figure


def importance_plot(losses: pd.DataFrame, metric: str) -> Figure:
    """The leading rows of what `importance` returned."""
    top = losses.head(_MAX_BARS)
    figure, ax = _panel(7.5, 1 + 0.25 * len(top))
    ax.barh(range(len(top)), top["mean"], 0.7, color=_PALE)
    ax.hlines(range(len(top)), top["low"], top["high"], _INK)
    ax.axvline(0, color=_GREY, linewidth=0.8)
    ax.set_yticks(range(len(top)), _labels(top.index, 36))
    change = "Rise" if metric in (*IN_TARGET_UNITS, "brier", "log_loss") else "Fall"
    ax.set(xlabel=f"{change} in {TITLES[metric]} when shuffled", ylim=(len(top) - 0.4, -0.6))
    if metric not in DECIMALS + IN_TARGET_UNITS:
        ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g} pt")
    return figure


def drivers_plot(found: Sequence[Drivers]) -> Figure:
    """For each target, the shares of the inputs that move its predictions most."""
    columns, n_bars = min(len(found), 3), min(len(found[0].shares), _MAX_DRIVERS)
    rows = -(-len(found) // columns)
    figure = Figure((min(3 + 2.5 * columns, 9), rows * (0.9 + 0.22 * n_bars)), layout="constrained")
    for cell, own in enumerate(found, 1):
        ax, top = _open(figure.add_subplot(rows, columns, cell)), own.shares.head(n_bars)
        ax.bar_label(ax.barh(range(n_bars), top, 0.7, color=_PALE), fmt="{:.0%}", padding=3)
        ax.set_yticks(range(n_bars), _labels(top.index))
        ax.set(xticks=[], xlim=(0, 1.25 * top.max()), ylim=(n_bars - 0.4, -0.6))
        ax.set_title(_labels([own.target])[0], loc="left", fontsize=11, fontweight="bold")
        ax.spines["bottom"].set_visible(False)
    return figure


def effects_plot(found: Drivers) -> Figure:
    """A panel for each leading input, in its own unit. All share the scale of the prediction."""
    columns = max(min(len(found.effects), 3), 1)
    rows = max(-(-len(found.effects) // columns), 1)
    figure, first = Figure((0.6 + 2.8 * columns, 0.2 + 2.2 * rows), layout="constrained"), None
    for cell, effect in enumerate(found.effects):
        ax = _open(figure.add_subplot(rows, columns, cell + 1, sharey=first))
        first, names = first or ax, _labels(effect.means.columns)
        if effect.spec.kind == "category" or effect.spec.form == "boolean":
            lines = ax.plot(effect.means.to_numpy(), "o")
            ax.set_xticks(range(len(effect.values)), _labels(effect.values, 12))
            ax.tick_params("x", labelrotation=60 * (len(effect.values) > 3))
            ax.margins(x=0.3)
        else:
            along, ticks = (_plottable(each) for each in (effect.values, effect.typical))
            lines = ax.plot(along, effect.means.to_numpy())
            ax.plot(
                ticks, [0.02] * len(ticks), "|", color=_GREY, transform=ax.get_xaxis_transform()
            )
            ax.tick_params("x", labelrotation=45 * (effect.spec.form == "date"))
        ax.set_xlabel(
            _labels([effect.spec.name], 30)[0] + " (hours)" * (effect.spec.form == "duration")
        )
        if found.classifies:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        if cell % columns == 0:
            what = "Chance of " if found.classifies else "Predicted "
            ax.set_ylabel(what + (names[0] if len(names) == 1 else "each class"))
        if cell == 0 and len(names) > 1:
            figure.legend(lines, names, loc="outside upper center", ncols=len(names), frameon=False)
    return figure


def reasons_plot(reasons: Mapping[str, pd.Series]) -> Figure:
    """For each quantity, one case's contributions to it, named by their inputs and values."""
    columns, n_bars = min(len(reasons), 3), max(map(len, reasons.values()))
    rows = -(-len(reasons) // columns)
    size = min(3 + 2.5 * columns, 8), rows * (0.8 + 0.25 * n_bars)
    figure = Figure(size, layout="constrained")
    for cell, (quantity, own) in enumerate(reasons.items(), 1):
        ax = _open(figure.add_subplot(rows, columns, cell))
        bars = ax.barh(range(len(own)), own, 0.7, color=np.where(own > 0, _PALE, _SAND))
        ax.bar_label(bars, [rough(value, sign=True) for value in own], padding=2, fontsize=9)
        ax.axvline(0, color=_GREY, linewidth=0.8)
        ax.set_yticks(range(len(own)), _labels(own.index, 32))
        ax.tick_params(length=0)
        ax.use_sticky_edges = False
        ax.margins(x=0.15 * (1 + columns))
        ax.set(
            xlabel=f"Change in {_labels([quantity], 30)[0]}", ylim=(len(own) - 0.4, -0.6), xticks=[]
        )
        ax.spines[["left", "bottom"]].set_visible(False)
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


def _plottable(values: pd.Series) -> pd.Series:
    return values / pd.Timedelta(hours=1) if values.dtype.kind == "m" else values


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


def _answers(result: Result, name: str | None) -> Answers:
    return result.answers if isinstance(result, Evaluation) else result.trial(name)


def _proba(result: Result, name: str | None) -> Floats:
    if (proba := _answers(result, name).proba) is None:
        raise ValueError("Only a scheme for classes has probabilities to plot.")
    return proba


def _focus(result: Result) -> int | None:
    """The class to plot alone: the positive one, or the rarer of two."""
    return result.metrics.focus if isinstance(result.metrics, ClassMetrics) else None
