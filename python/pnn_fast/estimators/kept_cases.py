"""The training cases that a fitted scheme holds as its patterns, read back as coded rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from pnn_fast.estimators.category_encoder import CategoryEncoder
from pnn_fast.estimators.column_scaler import ColumnScaler
from pnn_fast.estimators.routing import prefixed_steps
from pnn_fast.functions.checks import Codes, Floats


class KeptCases(NamedTuple):
    """Positions in the training data, coded rows, and targets. A cell that was lost is NaN."""

    positions: Codes
    rows: Floats
    targets: NDArray[Any]


def kept_cases(model: Any) -> KeptCases | None:
    """The cases in a scheme, or None if it has none, or only prototypes.

    A step that keeps them in a way of its own has a method `kept_cases`.
    """
    undoings: list[Callable[[Floats], Floats]] = []
    for _, step in prefixed_steps(model):
        if isinstance(step, CategoryEncoder):
            undoings.append(step.expansion_.restored)
        elif isinstance(step, ColumnScaler):
            undoings += [step.columns_.restored, step.tails_.let_out]
        elif hasattr(step, "pnn_"):
            undoings += [step.scaling_.restored, step.tails_.let_out]
            step = step.pnn_
            break
        else:
            break
    found = step.kept_cases() if hasattr(step, "kept_cases") else _patterns(step)
    for undo in reversed(undoings if found else []):
        found = found and found._replace(rows=undo(found.rows))
    return found


def _patterns(step: Any) -> KeptCases | None:
    if not hasattr(step, "pattern_rows_") or (step.pattern_weights_ != 1).any():
        return None
    if hasattr(step, "classes_"):
        targets = step.classes_[step.pattern_classes_]
    else:
        units = 1 if step.target_units_ is None else step.target_units_
        targets = (step.pattern_values_ * units).reshape(-1, *step.target_shape_)
    return KeptCases(step.pattern_rows_, step.patterns_, targets)
