"""The plot of a sigma sweep."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pnn_fast.functions.sweep import sigma_sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The two rules often agree, and a solid line would then hide the other.
_RULES = {
    "uniform": {"label": "Classical (uniform priors)", "linestyle": "-"},
    "empirical": {"label": "Modified (empirical priors)", "linestyle": "--"},
}
_TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}


class SigmaSweepDisplay:
    """Curves of `sigma_sweep`: a panel for each metric, and a line for each class rule.

    Parameters
    ----------
    results : dict of arrays
        What `sigma_sweep` returned.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : ndarray of matplotlib Axes, of shape (n_metrics,)
    lines_ : ndarray of matplotlib Line2D, of shape (n_metrics, 2)

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> display = SigmaSweepDisplay.from_data(X, y, [0.1, 1, 10], ax=Figure().subplots())
    >>> display.ax_[0].get_ylabel()
    'Accuracy'
    """

    def __init__(self, results: Mapping[str, ArrayLike]) -> None:
        self.results = results

    @classmethod
    def from_data(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        sigmas: ArrayLike,
        *,
        ax: "Axes | Sequence[Axes] | None" = None,
        metrics: str | Sequence[str] | None = None,
        **sweep_options: Any,
    ) -> Self:
        """Run `sigma_sweep`, which takes `sweep_options`, and `plot` it."""
        return cls(sigma_sweep(X, y, sigmas, **sweep_options)).plot(ax, metrics=metrics)

    def plot(
        self,
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        metrics: str | Sequence[str] | None = None,
        **line_options: Any,
    ) -> Self:
        """Draw the curves, with the majority-class baseline beside accuracy.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each metric, optional
            Without it, a new pyplot figure is made.
        metrics : str or list of str, optional
            By default, as many as there are axes of accuracy, balanced_accuracy, precision,
            recall and f1.
        **line_options
            Properties of each `Line2D`, as for `Axes.plot`.
        """
        results = {name: np.asarray(values) for name, values in self.results.items()}
        available = [name for name in _TITLES if name in results]
        if metrics is None:
            metrics = available if ax is None else available[: np.size(np.asarray(ax))]
        names = [metrics] if isinstance(metrics, str) else list(metrics)
        if not names or not set(names) <= set(available):
            raise ValueError(f"metrics must be among {', '.join(available)}, got {metrics!r}.")
        panels = _new_panels(len(names)) if ax is None else np.asarray(ax).ravel()
        if len(panels) != len(names):
            raise ValueError(f"ax has {len(panels)} axes but there are {len(names)} metrics.")

        sigma = results["sigma"]
        ascending = np.argsort(sigma, kind="stable")
        self.lines_ = np.empty((len(names), len(_RULES)), object)
        for name, panel, lines in zip(names, panels, self.lines_, strict=True):
            for rule, (priors, style) in enumerate(_RULES.items()):
                points = ascending[results["priors"][ascending] == priors]
                (lines[rule],) = panel.plot(sigma[points], results[name][points], **style)
                lines[rule].set(**{"marker": "o" if len(points) < 20 else "", **line_options})
            if name == "accuracy" and "baseline" in results:
                panel.axhline(results["baseline"][0], c="0.4", ls=":", label="Largest class")
            scale = "log" if sigma.max() > 30 * sigma.min() else "linear"
            panel.set(xlabel="sigma", ylabel=_TITLES[name], xscale=scale)
        panels[0].legend(fontsize="small")
        self.ax_, self.figure_ = panels, panels[0].figure
        return self


def _new_panels(count: int) -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("SigmaSweepDisplay needs matplotlib: pip install matplotlib") from error
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(4 * columns, 3.2 * rows), layout="constrained")
    return np.array([figure.add_subplot(rows, columns, cell + 1) for cell in range(count)])
