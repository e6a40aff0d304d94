"""The README's chart of scoring speed."""

from matplotlib import rc_context
from matplotlib.figure import Figure

from benches.harness import ROOT


def draw(shapes: dict[str, float], tables: dict[str, float]) -> None:
    """Bars for how many times faster than tiled NumPy each problem is scored."""
    figure = Figure(figsize=(8.5, 2.5), layout="constrained")
    panels = {"Random patterns x columns, wide sigma": shapes, "Real tables, tuned widths": tables}
    for axes, (title, ratios) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        names = [name.rpartition(", ")[0] for name in ratios]
        bars = axes.barh(names, list(ratios.values()), height=0.65, color="#1f6fb2")
        axes.bar_label(bars, fmt="{:.1f}x", padding=3)
        axes.set(xticks=[], xmargin=0.15)
        axes.set_title(title, fontsize=10, loc="left")
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("predict_proba against a PNN on tiled, threaded NumPy (float64)", weight="bold")
    with rc_context({"svg.hashsalt": "fixed"}):
        figure.savefig(ROOT / "docs" / "images" / "scoring.svg", metadata={"Date": None})
