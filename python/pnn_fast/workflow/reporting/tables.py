"""Results as tables of plain text. An interval is a cell's second line."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pnn_fast.functions.checks import Codes
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.decisions import DECISIONS
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.intervals import Estimate
from pnn_fast.workflow.evaluation.metrics import hit_rate
from pnn_fast.workflow.evaluation.sweeping import Sweep
from pnn_fast.workflow.evaluation.trials import BASELINE, YARDSTICK
from pnn_fast.workflow.reporting.wording import TITLES, formatted, heading, interval

RULES = {"uniform": "pnn-classical", "empirical": "pnn"}

_MAIN = ("auc", "accuracy", "balanced_accuracy", "f1", "brier", "r2", "mae", "rmse")
_OF_THE_PAPERS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1")


def main_metrics(comparison: Comparison) -> list[str]:
    """The few that fit side by side, led by the one that ranks."""
    plan = comparison.plan
    usual = _OF_THE_PAPERS if plan.published or plan.positive else _MAIN
    return [m for m in dict.fromkeys((comparison.metric, *usual)) if m in comparison.metrics.names]


def scores(
    comparison: Comparison, metrics: Iterable[str] | None = None, *, intervals: bool = False
) -> pd.DataFrame:
    """Each scheme's held-out figures, the best first."""
    standings = {name: "unbeaten" if name == BASELINE else "ties" for name in comparison.ties}
    standings |= {comparison.best: "best", YARDSTICK: "yardstick"}
    shown, rows = list(metrics or main_metrics(comparison)), []
    for name, found in comparison.scores.items():
        show = _cell if intervals and name != BASELINE else _bare
        figures = {heading(metric): show(metric, found[metric]) for metric in shown}
        rows.append({"Scheme": name, **figures, "Standing": standings.get(name, "")})
    table = pd.DataFrame(rows)
    return table.drop(columns="Standing") if len(table) == 2 else table


def every_metric(found: dict[str, Estimate]) -> pd.DataFrame:
    """One model's figures, each with its interval."""
    return pd.DataFrame(
        {"Metric": heading(name), "Value": _bare(name, each), "95% interval": interval(name, each)}
        for name, each in found.items()
    )


def on_training_rows(comparison: Comparison) -> pd.DataFrame:
    """Each scheme's figures on rows that it was trained on."""
    shown, rows = main_metrics(comparison), []
    for name in comparison.trials:
        found = comparison.training_scores(name)
        rows.append({"Scheme": name, **{heading(m): formatted(m, found[m]) for m in shown}})
    return pd.DataFrame(rows)


def by_class(held: Holdout, predicted: Codes) -> pd.DataFrame:
    """Each class's recall and precision."""
    right = predicted == held.truth

    def share(rows: np.ndarray) -> str:
        found = held.sampling.estimate(hit_rate(right, rows))
        return _cell("recall", found) if rows.any() else "no rows"

    return pd.DataFrame(
        {
            "Class": str(label),
            "Rows": f"{(held.truth == code).sum():,}",
            "Recall": share(held.truth == code),
            "Precision": share(predicted == code),
        }
        for code, label in enumerate(held.classes)
    )


def decisions(held: Holdout, decided: Codes | None) -> pd.DataFrame | None:
    """How many rows of each class got each decision, if there are decisions."""
    if decided is None:
        return None
    counts = np.zeros((len(held.classes), len(DECISIONS)), int)
    np.add.at(counts, (held.truth, decided), 1)
    table = pd.DataFrame(counts, columns=[decision.title() for decision in DECISIONS])
    table.insert(0, "True class", [str(label) for label in held.classes])
    return table


def peaks(sweep: Sweep) -> pd.DataFrame:
    """The best sigma of each curve, with its figures."""
    return pd.DataFrame(
        {
            "Scheme": RULES.get(peak.get("priors", ""), "grnn"),
            "Sigma": f"{peak['sigma']:g}",
            **{heading(name): formatted(name, peak[name]) for name in TITLES if name in peak},
        }
        for peak in sweep.peaks.to_dict("records")
    )


def _bare(metric: str, estimate: Estimate) -> str:
    return formatted(metric, estimate.value)


def _cell(metric: str, estimate: Estimate) -> str:
    return f"{_bare(metric, estimate)}\n{interval(metric, estimate)}"
