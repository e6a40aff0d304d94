"""What a model's input columns look like, and tables of made-up rows that it can take."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.pipeline import Pipeline

from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.functions.checks import Floats

_MEASURED_PATTERNS = 200


class Typical(NamedTuple):
    """One input column: numbers around a centre, or else its categories."""

    centre: float = 0.0
    spread: float = 1.0
    categories: Sequence[Any] = ()


def typical_columns(model: Any) -> list[Typical]:
    """The columns that a fitted model takes, as far as it knows them."""
    step = _first_step(model)
    if hasattr(step, "kinds_"):
        return [Typical(categories=[*names, ""] if names else ()) for names in step.categories_]
    if scaling := getattr(step, "scaling_", getattr(step, "columns_", None)):
        return list(map(Typical, scaling.centre, scaling.scale))
    if hasattr(step, "patterns_"):
        scaling = ColumnScaling.of(step.patterns_[:: len(step.patterns_) // _MEASURED_PATTERNS + 1])
        return list(map(Typical, scaling.centre, scaling.scale))
    return [Typical()] * step.n_features_in_


def column_names(model: Any) -> Sequence[str] | None:
    return getattr(_first_step(model), "feature_names_in_", None)


def cells(columns: Sequence[Typical], offsets: Floats) -> tuple[Floats, dict[int, list[Any]]]:
    """Numbers that lie `offsets` spreads from their centres, and categories by column."""
    centres, spreads = np.array([column[:2] for column in columns], float).T
    categories = {
        position: [names[(row + position) % len(names)] for row in range(len(offsets))]
        for position, (_, _, names) in enumerate(columns)
        if len(names)
    }
    return centres + offsets * np.where(np.isfinite(spreads), spreads, 0), categories


def table(
    numbers: Floats, categories: Mapping[int, Sequence[Any]], names: Sequence[str] | None
) -> Any:
    """A new array of these cells or, given names, a frame, since scikit-learn warns without one."""
    backend: Any = next(filter(find_spec, ("pandas", "polars", "pyarrow")), None)
    if names is not None and backend:
        columns = [categories.get(j, column) for j, column in enumerate(numbers.T.copy())]
        return nw.from_dict(dict(zip(names, columns, strict=True)), backend=backend).to_native()
    array = numbers.astype(object if categories else float)
    for position, column in categories.items():
        array[:, position] = column
    return array


def _first_step(model: Any) -> Any:
    """The step that meets the input. A model of raw tables begins with its encoder."""
    if not isinstance(model, Pipeline):
        return getattr(model, "encoder_", model)
    return _first_step(next(step for _, step in model.steps if step not in (None, "passthrough")))
