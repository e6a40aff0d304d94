"""Any fitted estimator, scored like a `TableModel` but without its checks."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

import pnn_fast
from pnn_fast.columns import CodedRows, ColumnSpec
from pnn_fast.columns.spec import Reading
from pnn_fast.estimators.frame_encoder import FrameEncoder
from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.scoring.inputs import Faults, Inputs, schema_of
from pnn_fast.workflow.scoring.scorer import Estimates, Scorer, width_of
from pnn_fast.workflow.scoring.table_model import TableModel
from pnn_fast.workflow.scoring.uncertainty import COVERAGE

_HUGE = 1e150
"""A value whose square would be near to overflowing."""


def loaded(model: Any) -> Any:
    """The model itself, or the one in the file that it names."""
    return pnn_fast.load_model(model) if isinstance(model, str | os.PathLike) else model


def names_its_columns(model: Any) -> bool:
    check_is_fitted(model)
    return hasattr(model, "feature_names_in_")


def scorer_of(
    model: Any,
    columns: Sequence[str] = (),
    kept: Sequence[str] = (),
    *,
    header: bool = True,
    coverage: float = COVERAGE,
    explain: int = 0,
) -> Scorer:
    """How to score with `model`. One fitted without names takes the `columns` that are not kept."""
    if isinstance(model, TableModel):
        return model.scorer(coverage, explain)
    offered = tuple(name for name in columns if name not in kept)
    if names_its_columns(model):
        columns = offered = tuple(model.feature_names_in_)
        header = True
    elif len(offered) != model.n_features_in_:
        raise UserError(
            f"The model was fitted on {model.n_features_in_} columns without names, but there are "
            f"{len(offered)} that are not kept. Keep the others, or fit it on a data frame."
        )
    classes = np.asarray(model.classes_) if is_classifier(model) else None
    specs = tuple(map(ColumnSpec, offered))
    if own := _specs_of(model):
        # Only an old estimator's own methods took text literally: scoring never did.
        reading: Reading = "full" if own[0].reading == "full" else "no-limits"
        pairs = zip(own, offered, strict=True)
        specs = tuple(replace(spec, name=name, reading=reading) for spec, name in pairs)
    inputs = Inputs(replace(schema_of(specs), columns=tuple(columns), header=header), specs)
    estimate, refusals = partial(_estimate, model), None if own else partial(_refusals, model)
    scorer = Scorer(inputs, estimate, classes, width_of(model), refusals=refusals)
    if own and hasattr(model, "predict_with_interval"):
        scorer = replace(scorer, bounds=partial(_bounds, model, coverage))
    return scorer.explaining(partial(_contributions, model) if own else None, explain)


def _bounds(model: Any, coverage: float, rows: CodedRows, _: object) -> tuple[Floats, Floats]:
    return model.predict_with_interval(CodedRows(rows.values, _specs_of(model)), coverage)


def _contributions(model: Any, rows: CodedRows) -> tuple[Floats, Any]:
    return model.contributions(CodedRows(rows.values, _specs_of(model)))


def _specs_of(model: Any) -> tuple[ColumnSpec, ...]:
    """Those of a model that reads raw tables. Others take numbers, and have none."""
    encoder = getattr(model, "encoder_", None)
    return encoder.specs_ if isinstance(encoder, FrameEncoder) else ()


def _refusals(model: Any, rows: CodedRows) -> Faults:
    """The rows with a huge value, or with a gap in a column where the model takes none."""
    gaps, huge = np.isnan(rows.values), abs(rows.values) > _HUGE
    for column in np.flatnonzero(gaps.any(axis=0)):
        first = rows.values[[gaps[:, column].argmax()]]
        trial = np.where(abs(first) <= _HUGE, first, 0)  # Its other gaps must not be blamed.
        trial[0, column] = np.nan
        gaps[:, column] &= not _takes_gap(model, CodedRows(trial, rows.specs))
    faults: Faults = {}
    for marks, reason in (
        (huge, "the value is too large for the model"),
        (gaps, "the value is missing, and the model takes no gaps"),
    ):
        for row in np.flatnonzero(marks.any(axis=1)).tolist():
            faults[row] = rows.specs[marks[row].argmax()].name, reason
    return faults


def _takes_gap(model: Any, row: CodedRows) -> bool:
    if get_tags(model).input_tags.allow_nan:
        return True
    try:  # A pipeline's tags do not tell whether it fills gaps, nor in which columns.
        predicted, proba = _estimate(model, row)
    except ValueError:
        return False
    return bool(np.isfinite(predicted if proba is None else proba).all())


def _estimate(model: Any, rows: CodedRows) -> Estimates:
    X: Any = rows.values
    if specs := _specs_of(model):
        X = CodedRows(X, specs)
    elif hasattr(model, "feature_names_in_"):
        X = pd.DataFrame(X, columns=model.feature_names_in_, copy=False)
    if not is_classifier(model):
        predicted = np.asarray(model.predict(X))
        return predicted[:, 0] if predicted.shape[1:] == (1,) else predicted, None
    proba = model.predict_proba(X) if hasattr(model, "predict_proba") else None
    if proba is not None and _predicts_the_likeliest(model):
        return proba.argmax(axis=1), proba
    return pd.Index(model.classes_).get_indexer(model.predict(X)), proba


def _predicts_the_likeliest(model: Any) -> bool:
    """Ours all do, which saves a second pass. Others may not: a tuned threshold, for one."""
    if isinstance(model, Pipeline):
        return _predicts_the_likeliest(model[-1])
    return type(model).__module__.startswith("pnn_fast.")
