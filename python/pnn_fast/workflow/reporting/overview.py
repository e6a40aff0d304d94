"""A model for someone who reads no statistics: what it predicts, how well, and the cautions."""

import numpy as np
import pandas as pd

from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.digits import rough
from pnn_fast.workflow.evaluation.comparison import Comparison
from pnn_fast.workflow.evaluation.trials import BASELINE
from pnn_fast.workflow.reading import Table
from pnn_fast.workflow.reporting import cautions, wording
from pnn_fast.workflow.scoring.table_model import TableModel
from pnn_fast.workflow.scoring.uncertainty import COVERAGE

ERRORS = (
    "The errors are in each outcome's own unit, on past cases that were kept out of training. "
    f"Every prediction comes with a range that should hold the true value {COVERAGE:.0%} of the "
    "time, and is wider where the model is less sure."
)


def purpose(table: Table) -> str:
    classes = f" ({listed([str(label) for label in table.classes])})" if table.classes else ""
    return (
        f"The model predicts {listed(table.targets, 20)}{classes} from "
        f"{counted(table.features.shape[1], 'input')}. It learned from "
        f"{counted(len(table.y), 'past case')} in {table.name}."
    )


def errors(model: TableModel) -> pd.DataFrame | None:
    """A row for each numeric target. None for classes, or if the model was never tested."""
    if hasattr(model, "classes_") or not model.evidence_:
        return None
    rows, ranges = [], model.uncertainty_
    for index, (target, evidence) in enumerate(
        zip(model.targets_, model.target_evidence(), strict=True)
    ):
        row = {
            "Outcome": target,
            "Usually off by": rough(evidence["usually"]),
            "Guessing the average is off by": rough(evidence["guessing"]),
        }
        if ranges and np.isfinite(ranges.covered[index]):
            row["A typical range"] = f"± {rough(ranges.reach[index])}"
            row["Test cases inside their range"] = f"{ranges.covered[index]:.0%}"
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


def remarks(comparison: Comparison) -> list[str]:
    """What bears on the figures, beyond the recommendation and the usual error."""
    return wording.merged(comparison, lambda part: wording.verdict_sentences(part)[2:])


def suspects(comparison: Comparison) -> tuple[list[str], list[str]]:
    """The inputs that seem to give an answer away, and the numbers that seem to mean a gap."""
    parts = comparison.per_target
    columns = (name for part in parts if part.giveaway for name in part.giveaway.columns)
    codes = (f"{code.value:g}" for part in parts for code in part.gap_codes)
    return list(dict.fromkeys(columns)), list(dict.fromkeys(codes))


def doubts(comparison: Comparison) -> list[str]:
    """The cautions, led by any outcome that the model cannot predict."""
    useless = [
        f"Do not rely on its predictions of {quoted(part.table.target)}: they are not clearly "
        "better than guessing."
        for part in comparison.per_target
        if BASELINE in part.ties
    ]
    return useless + cautions.of_comparison(comparison)
