"""How many rows a scheme can be given in a comparison, without holding up all the others.

The limit follows from the table's shape and never from a clock, so a run repeats exactly. The
costs are rough CPU times, fitted to tables of 500 to 10,000 rows, up to 200 columns and classes.
"""

from math import inf, sqrt

from pnn_fast.schemes import find_scheme
from pnn_fast.workflow.evaluation.trials import YARDSTICK
from pnn_fast.workflow.reading import Table

_MICROSECONDS = 12e6
"""What one fit may take."""

_NUMBERS = 40e6
"""How many numbers one fit may hold in its largest array or model."""


def affordable_rows(name: str, table: Table) -> int:
    """The rows to train on. It is zero if the columns or classes alone cost too much."""
    n_outputs = len(table.classes) if len(table.classes) > 2 else 1
    if name == YARDSTICK:  # A hundred trees for each class, however few the rows.
        spare = _MICROSECONDS / n_outputs - 250_000
        rows = max(spare, 0) / (0.5 * table.features.shape[1])
    else:
        scheme, rows = find_scheme(name), inf
        width = _width(table, scheme.most_indicators, n_outputs)
        for step in scheme.steps:
            kind = step.place.rpartition(":")[2]
            if kind == "PNNTransformer":
                width = len(table.classes) + width * step.settings.get("passthrough", 0)
            elif kind == "ItoFeatures":
                width = _terms(width)
                rows = min(rows, _NUMBERS / 2 / width if width <= 5000 else 0)
            elif not (kind == "ItoSVC" and step.settings.get("degree") == 1):
                rows = min(rows, _rows_for(kind, width, n_outputs))
    return int(min(rows, len(table.y)))


def _rows_for(kind: str, width: float, n_outputs: int) -> float:
    match kind:
        case "PNNSVMClassifier" | "ItoSVC":
            terms = _terms(width + n_outputs)
            return _MICROSECONDS / (100 + min(0.05 * n_outputs * terms, 3000 + 65 * n_outputs))
        case "RandomForestClassifier":  # Each node of each tree holds a share for each class.
            return min(
                _MICROSECONDS / (70 * sqrt(width) + 8 * n_outputs), _NUMBERS / 130 / n_outputs
            )
        case "RandomForestRegressor":
            return _MICROSECONDS / (50 * width)
        case "SGTMClassifier" | "SGTMRegressor":
            return _MICROSECONDS / (0.5 * width)
        case "SVC":
            return sqrt(_MICROSECONDS / (0.005 * (20 + width)))
        case "BackpropClassifier" | "NetworkSearchClassifier":
            return 5000
    return inf


def _width(table: Table, most_indicators: int, n_outputs: int) -> float:
    """The columns that a scheme sees: indicators for few categories, target means for many."""
    levels = [
        len(each.cat.categories) for _, each in table.features.select_dtypes("category").items()
    ]
    widths = [count if count <= most_indicators else n_outputs for count in levels]
    return table.features.shape[1] - len(levels) + sum(widths)


def _terms(width: float) -> float:
    """The size of an Ito expansion of degree 2."""
    return width * (width + 3) / 2
