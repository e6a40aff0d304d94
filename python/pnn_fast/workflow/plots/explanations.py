"""Plots of what drives a fitted model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pnn_fast.workflow.digits import rough
from pnn_fast.workflow.effects import Drivers
from pnn_fast.workflow.plots.panels import (
    GREY,
    PALE,
    SAND,
    labels_of,
    opened,
)

_MAX_DRIVERS = 6


def drivers_plot(found: Sequence[Drivers]) -> Figure:
    """For each target, the shares of the inputs that move its predictions most."""
    columns, n_bars = min(len(found), 3), min(len(found[0].shares), _MAX_DRIVERS)
    rows = -(-len(found) // columns)
    figure = Figure((min(3 + 2.5 * columns, 9), rows * (0.9 + 0.22 * n_bars)), layout="constrained")
    for cell, own in enumerate(found, 1):
        ax, top = opened(figure.add_subplot(rows, columns, cell)), own.shares.head(n_bars)
        ax.bar_label(ax.barh(range(n_bars), top, 0.7, color=PALE), fmt="{:.0%}", padding=3)
        ax.set_yticks(range(n_bars), labels_of(top.index))
        ax.set(xticks=[], xlim=(0, 1.25 * top.max()), ylim=(n_bars - 0.4, -0.6))
        ax.set_title(labels_of([own.target])[0], loc="left", fontsize=11, fontweight="bold")
        ax.spines["bottom"].set_visible(False)
    return figure


def effects_plot(found: Drivers) -> Figure:
    """A panel for each leading input, in its own unit. All share the scale of the prediction."""
    columns = max(min(len(found.effects), 3), 1)
    rows = max(-(-len(found.effects) // columns), 1)
    figure, first = Figure((0.6 + 2.8 * columns, 0.2 + 2.2 * rows), layout="constrained"), None
    for cell, effect in enumerate(found.effects):
        ax = opened(figure.add_subplot(rows, columns, cell + 1, sharey=first))
        first, names = first or ax, labels_of(effect.means.columns)
        if effect.spec.kind == "category" or effect.spec.form == "boolean":
            lines = ax.plot(effect.means.to_numpy(), "o")
            ax.set_xticks(range(len(effect.values)), labels_of(effect.values, 12))
            ax.tick_params("x", labelrotation=60 * (len(effect.values) > 3))
            ax.margins(x=0.3)
        else:
            along, ticks = (_plottable(each) for each in (effect.values, effect.typical))
            lines = ax.plot(along, effect.means.to_numpy())
            ax.plot(ticks, [0.02] * len(ticks), "|", color=GREY, transform=ax.get_xaxis_transform())
            ax.tick_params("x", labelrotation=45 * (effect.spec.form == "date"))
        ax.set_xlabel(
            labels_of([effect.spec.name], 30)[0] + " (hours)" * (effect.spec.form == "duration")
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
        ax = opened(figure.add_subplot(rows, columns, cell))
        bars = ax.barh(range(len(own)), own, 0.7, color=np.where(own > 0, PALE, SAND))
        ax.bar_label(bars, [rough(value, sign=True) for value in own], padding=2, fontsize=9)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_yticks(range(len(own)), labels_of(own.index, 32))
        ax.tick_params(length=0)
        ax.use_sticky_edges = False
        ax.margins(x=0.15 * (1 + columns))
        ax.set(
            xlabel=f"Change in {labels_of([quantity], 30)[0]}",
            ylim=(len(own) - 0.4, -0.6),
            xticks=[],
        )
        ax.spines[["left", "bottom"]].set_visible(False)
    return figure


def _plottable(values: pd.Series) -> pd.Series:
    return values / pd.Timedelta(hours=1) if values.dtype.kind == "m" else values
