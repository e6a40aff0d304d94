"""What a model's input columns look like, and tables of made-up rows that it can take."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from numbers import Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.pipeline import Pipeline

from pnn_fast.estimators.category_encoder import CategoryEncoder
from pnn_fast.estimators.frame_encoder import FrameEncoder
from pnn_fast.estimators.scaling import ColumnScaling
from pnn_fast.functions.checks import Floats
from pnn_fast.model_file.stand_ins import stand_in_for
from pnn_fast.model_file.stand_ins.column_transformer import PASSTHROUGH, StoredColumnTransformer
from pnn_fast.model_file.stand_ins.preparation import StoredEncoder, StoredImputer

_MEASURED_ROWS = 200


class Typical(NamedTuple):
    """One input column: numbers around a centre, or else its categories."""

    centre: float = 0.0
    spread: float = 1.0
    categories: Sequence[Any] = ()


def typical_columns(model: Any, after: Sequence[Typical] = ()) -> Sequence[Typical]:
    """The columns that a fitted model takes, as far as it knows them.

    A step that hands columns on unchanged learns of them from the steps that come `after` it.
    """
    if isinstance(model, Pipeline):
        for step in reversed(_steps(model)):
            after = typical_columns(step, after)
        return after
    step = getattr(model, "encoder_", model)
    if hasattr(step, "transform") and (stand_in := stand_in_for(step)):
        step = stand_in.of(step)
    match step:
        case FrameEncoder():
            columns = zip(*_centres_and_spreads(model, step), step.categories_, strict=True)
            return [Typical(at, by, [*names, ""] if names else ()) for at, by, names in columns]
        case CategoryEncoder():
            return [Typical(categories=range(len(spec.categories))) for spec in step.columns]
        case StoredEncoder():
            known = ([each for each in names if each == each] for names in step.categories_)
            return [Typical(np.nan, categories=names) for names in known]
        case StoredImputer():
            return _before_imputer(step, after)
        case StoredColumnTransformer():
            return _before_parts(step, after)
    return list(map(Typical, *_centres_and_spreads(step, step)))


def column_names(model: Any) -> Sequence[str] | None:
    if isinstance(model, Pipeline):
        return column_names(_steps(model)[0])
    return getattr(getattr(model, "encoder_", model), "feature_names_in_", None)


def one_row(model: Any) -> Any:
    columns = typical_columns(model)
    return table(*cells(columns, np.zeros((1, len(columns)))), column_names(model))


def cells(columns: Sequence[Typical], offsets: Floats) -> tuple[Floats, dict[int, Any]]:
    """Numbers that lie `offsets` spreads from their centres, and categories by column."""
    centres, spreads = np.array([column[:2] for column in columns], float).T
    categories = {
        position: _column([names[(row + position) % len(names)] for row in range(len(offsets))])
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


def _column(cells: list[Any]) -> Any:
    """A list of plain values; dates are an array, which alone a file can hold."""
    return np.array(cells) if isinstance(cells[0], np.datetime64 | np.timedelta64) else cells


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, PASSTHROUGH)]


def _centres_and_spreads(model: Any, first: Any) -> tuple[Floats, Floats]:
    """For the columns of the `first` step of a model, from whatever the model keeps of them."""

    def kept(*names: str, default: Any = None) -> Any:
        found = (getattr(model, name, None) for name in names)
        return next((each for each in found if each is not None), default)

    if (rows := kept("cases_", "patterns_")) is not None and len(rows):
        scaling = ColumnScaling.of(rows[:: len(rows) // _MEASURED_ROWS + 1])
        return scaling.centre, scaling.scale
    if scaling := kept("scaling_", "columns_"):
        return scaling.centre, scaling.scale
    if (profile := kept("profile_")) and len(profile.median) == first.n_features_in_:
        # The nearer end of the range, since the other may be a stray.
        halves = np.abs([profile.low, profile.high] - profile.median)
        return profile.median, np.where(
            halves.all(axis=0), halves.min(axis=0), halves.max(axis=0)
        ) / 2
    zeros = np.zeros(first.n_features_in_)
    centres = kept("mean_", "center_", "data_min_", default=zeros)
    return centres, kept("data_range_", "scale_", default=zeros + 1)


def _before_imputer(imputer: StoredImputer, after: Sequence[Typical]) -> list[Typical]:
    columns = [
        Typical(np.nan_to_num(float(fill)))
        if isinstance(fill, Real)
        else Typical(categories=[fill])
        for fill in imputer.statistics_
    ]
    for position, later in zip(imputer.kept_, after, strict=False):
        if len(later.categories) or not len(columns[position].categories):
            columns[position] = later
    return columns


def _before_parts(whole: StoredColumnTransformer, after: Sequence[Typical]) -> list[Typical]:
    columns, start = [Typical()] * whole.n_features_in_, 0
    for (_, step, positions), width in zip(whole.transformers_, whole.widths_, strict=True):
        later, start = after[start : start + width], start + width
        found = later if step == PASSTHROUGH else typical_columns(step, later)
        for position, column in zip(positions, found, strict=False):
            # Where two parts share a column, an encoder is the harder to please.
            if not len(columns[position].categories):
                columns[position] = column
    return columns
