"""Plain text that needs no comparison: what was read or scored, and how to read the results."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.reading import Table

if TYPE_CHECKING:
    from pnn_fast.workflow.scoring.files import Summary

CAPTIONS = {
    "The schemes side by side": (
        "Blue marks the best and those that tie with it: their difference could be chance."
    ),
    "Confusion matrix": "Counts of rows; those on the diagonal were right.",
    "ROC": (
        "The rows of a class that are found, against false alarms, as the threshold moves. "
        "Guessing follows the dotted line, with an area under the curve (AUC) of 0.5."
    ),
    "ROC of each scheme": (
        "The cases that are found, against false alarms, as the threshold moves. With several "
        "classes, a curve is the mean of each class's against the rest."
    ),
    "Calibration": (
        "Rows are grouped by their stated probability. Where the bars (95% intervals) cross the "
        "dotted line, the probabilities can be taken as they stand."
    ),
    "Predictions and errors": (
        "Each dot is a held-out row (a sample, in a large table). Exact predictions lie on the "
        "dotted lines."
    ),
    "Permutation importance": (
        "The loss on held-out rows when one column is shuffled, with its 95% interval, "
        "for the leading columns. Columns that carry the same information hide each "
        "other, and none is shown to be a cause."
    ),
    "What drives it": (
        "Each input's share in moving the predictions up and down. An input that matters to the "
        "model is not thereby shown to be a cause."
    ),
    "Effect of each input": (
        "The average prediction as one input changes and the others stay as they were in past "
        "cases. The ticks along the bottom show where the data lie."
    ),
    "Reasons": "How much each input moves this prediction away from the average one.",
    "Sigma curves": "The plain PNN (for a quantity, the GRNN), with one width for all columns.",
}

DECISION_RULE = (
    "A row fails if its predicted class is a bad one. It passes if the probability that it is good "
    "is above a threshold, and otherwise goes to review. Each row above was decided by a threshold "
    "chosen on other rows. In use, a row that is unusual, or lacks a value that all past cases "
    "had, never passes, so more may go to review."
)

_MAX_COUNTS = 30


def glossary(table: Table) -> str:
    """What the metrics for this table mean."""
    if not table.classes:
        return (
            "R² is the share of the target's variance that is explained. The mean absolute error "
            "and the RMSE, which weighs large errors more, are in the target's unit. The baseline "
            "always answers the mean."
        )
    return (
        "AUC is the chance that a case of a class gets a higher probability of it than a case of "
        "another: 0.5 is guessing, and 1 is perfect. Accuracy is the share of rows predicted "
        "correctly. Recall, or sensitivity, is that share within one class, and specificity within "
        "the other. Balanced accuracy is the mean recall, so a rare class counts as much as a "
        "common one. Precision, or PPV, is the share of a class's predictions that were right, and "
        "NPV is that of the other class. F1 is the harmonic mean of precision and recall, and "
        "average precision is the mean precision over all thresholds. The Brier score and the log "
        "loss are errors of the probabilities, so lower is better. The baseline always answers the "
        "commonest class."
    )


def introduction(table: Table) -> str:
    kind = {0: "a quantity", 1: "1 class"}.get(n := len(table.classes), f"{n:,} classes")
    targets = f"target {quoted(table.target)} ({kind})"
    if len(table.targets) > 1:
        targets = f"targets {listed(table.targets)} (quantities)"
    return (
        f"{table.name}: {counted(len(table.y), 'row')}, "
        f"{counted(table.features.shape[1], 'input')}, {targets}."
    )


def counts(by_label: Mapping[Any, int]) -> str:
    shown = [f"{label} ({count:,})" for label, count in by_label.items()]
    more = len(shown) - _MAX_COUNTS
    return ", ".join(shown[:_MAX_COUNTS]) + (f" and {more:,} more" if more > 0 else "")


def tallies(summary: "Summary") -> list[str]:
    """What a scoring run predicted and decided, and how many rows deserve a look."""
    checks = {
        "with a missing input": summary.rows_with_gaps,
        "unusual": summary.unusual_rows,
        "bad, with no prediction": summary.bad_rows,
    }
    found = {
        "Predictions": summary.counts,
        "Decisions": summary.decisions,
        "Rows to look at": {kind: count for kind, count in checks.items() if count},
    }
    return [f"{title}: {counts(each)}." for title, each in found.items() if each]


def on_sharing(model: object) -> list[str]:
    """What the model's file gives away about the training rows, if anything."""
    from pnn_fast.model_file import reveals  # Not above: reading a table needs no scikit-learn.

    if not (revealed := reveals(model)):
        return []
    contents = "the training values" if "rows" in revealed else "the training rows' targets"
    return [f"The model file contains {contents}: share it as you would the table."]
