"""The steps of `TableModel.fit`: its arguments as arrays, and copies of a scheme on folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone

from pnn_fast.columns import CodedRows, column_names
from pnn_fast.columns.cells import columns_of, is_frame
from pnn_fast.columns.inference import declared_spec
from pnn_fast.estimators.calibration import fit_temperature
from pnn_fast.estimators.folds import CaseKFold
from pnn_fast.estimators.frame_encoder import FrameEncoder
from pnn_fast.estimators.held_out import folds_to_fit, held_out
from pnn_fast.functions.checks import Codes, Floats, as_floats, encoded
from pnn_fast.schemes import fit_scheme
from pnn_fast.wording import listed
from pnn_fast.workflow.reading import Schema
from pnn_fast.workflow.scoring.inputs import Inputs, features_of, schema_of
from pnn_fast.workflow.scoring.per_target import PerTarget, own_forecast
from pnn_fast.workflow.scoring.uncertainty import Forecast

_CALIBRATION_FOLDS = 3
_CALIBRATION_ROWS = 1000
"""This many held-out rows settle a temperature or an interval, so further folds are not fitted."""


def target_names(y: Any) -> list[str]:
    if names := column_names(y) if is_frame(y) else None:
        return names
    if np.shape(y)[1:] > (1,):
        return [str(number) for number in range(1, np.shape(y)[1] + 1)]
    return [str(getattr(y, "name", None) or "target")]


def groups_by_target(groups: ArrayLike | None, n_rows: int, n_targets: int) -> list[Codes | None]:
    if np.shape(groups)[1:] == (n_targets,):  # type: ignore[arg-type]
        return [encoded(column, n_rows, "groups")[1] for column in np.asarray(groups).T]
    return [None if groups is None else encoded(groups, n_rows, "groups")[1]] * n_targets


def numbers_by_target(y: Any, n_rows: int, names: Sequence[str]) -> Floats:
    """The targets as floats, of shape (n_rows, n_targets)."""
    numbers = as_floats(y, "y").astype(float)
    if len(numbers) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(numbers):,}.")
    numbers = numbers.reshape(n_rows, len(names))
    if empty := [name for name, y in zip(names, numbers.T, strict=True) if np.isnan(y).all()]:
        raise ValueError(f"y has no value for {listed(empty)}.")
    return numbers


def coded_table(X: Any, schema: Schema | None) -> CodedRows:
    """X under the specs that its file's reader decided, or else that its cells suggest."""
    if schema is None:
        specs = FrameEncoder().fit(X).specs_
        schema = schema_of(specs)
    else:
        columns = zip(schema.features, columns_of(features_of(X, schema)), strict=True)
        forms = {name: schema.forms.get(name, "plain") for name in schema.numeric}
        specs = tuple(declared_spec(name, cells, forms.get(name)) for name, cells in columns)
    batch = Inputs(schema, specs).coded(X)
    batch.refuse_faults()
    return CodedRows(batch.codes, specs)


def held_out_temperature(
    scheme: BaseEstimator, rows: CodedRows, y: NDArray[Any], groups: Codes | None
) -> float:
    """The temperature for a scheme's scores, from copies of it that did not see the rows."""

    def scores(train: Codes, test: Codes) -> Floats:
        kept_groups = None if groups is None else groups[train]
        copy = fit_scheme(clone(scheme), rows[train], y[train], kept_groups)
        return copy.decision_function(rows[test])

    classes = encoded(y, len(y), "y")[1]
    splits = CaseKFold(_CALIBRATION_FOLDS).deal(rows.values, classes, groups).splits()
    held = held_out(scores, folds_to_fit(splits, classes, _CALIBRATION_ROWS))
    return fit_temperature(held.answers, classes[held.rows]) if held.folds else 1.0


def fitted_to_numbers(
    schemes: Sequence[BaseEstimator],
    rows: CodedRows,
    numbers: Floats,
    groups: Sequence[Codes | None],
) -> Any:
    """A copy of each target's scheme, fitted to the rows that have that target."""
    if len(schemes) == 1:
        return fit_scheme(clone(schemes[0]), rows, numbers[:, 0], groups[0])
    estimators, positions = [], [np.flatnonzero(~np.isnan(y)) for y in numbers.T]
    for scheme, y, own, units in zip(schemes, numbers.T, positions, groups, strict=True):
        own_groups = None if units is None else units[own]
        estimators.append(fit_scheme(clone(scheme), rows[own], y[own], own_groups))
    return PerTarget(estimators, positions)


def held_out_forecast(
    schemes: Sequence[BaseEstimator], rows: CodedRows, numbers: Floats, groups: Codes | None
) -> Forecast:
    """For some of the rows, a forecast by copies that did not see them. The others get NaN."""
    found = np.full((2, *numbers.shape), np.nan)
    splits = CaseKFold().deal(rows.values, None, groups).splits()
    for train, test in folds_to_fit(splits, enough=_CALIBRATION_ROWS):
        if (np.isfinite(numbers[train]).sum(axis=0) > 1).all():
            kept_groups = [None if groups is None else groups[train]] * len(schemes)
            copy = fitted_to_numbers(schemes, rows[train], numbers[train], kept_groups)
            found[:, test] = own_forecast(copy, rows[test])
    return Forecast(*found)
