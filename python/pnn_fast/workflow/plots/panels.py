"""What all plots share: their colours, their axes, and users' text made safe to draw."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

INK, PALE, GREY, SAND = "#1f5fa8", "#8fb3dc", "#7a7f87", "#e8b877"
_SQUARE = (4.6, 4.3)


def one_panel(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, opened(figure.subplots())


def panel_grid(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure((4.4 * columns, 3.4 * rows), layout="constrained")
    return figure, [opened(figure.add_subplot(rows, columns, cell + 1)) for cell in range(count)]


def opened(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def unit_square(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure, ax = one_panel(*_SQUARE)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, ax


def labels_of(values: Iterable[object], width: int = 24) -> list[str]:
    """Users' text for matplotlib: on one line, shortened in the middle, and never mathtext."""
    lines = ("".join(c if c.isprintable() else " " for c in str(value)) for value in values)
    half = width // 2
    short = (text if len(text) <= width else f"{text[:half]}…{text[1 - half :]}" for text in lines)
    return [text.replace("$", r"\$") for text in short]
