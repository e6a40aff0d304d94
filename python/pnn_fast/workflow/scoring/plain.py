"""Any fitted estimator, scored like a `TableModel` but without its checks."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

import pnn_fast
from pnn_fast.estimators.auto.classifier import AutoClassifier
from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import Schema
from pnn_fast.workflow.scoring.inputs import Inputs, schema_of
from pnn_fast.workflow.scoring.scorer import Estimates, Scorer, width_of
from pnn_fast.workflow.scoring.table_model import TableModel


def loaded(model: Any) -> Any:
    """The model itself, or the one in the file that it names."""
    return pnn_fast.load_model(model) if isinstance(model, str | os.PathLike) else model


def names_its_columns(model: Any) -> bool:
    check_is_fitted(model)
    return hasattr(model, "feature_names_in_")


def scorer_of(
    model: Any, columns: Sequence[str] = (), kept: Sequence[str] = (), *, header: bool = True
) -> Scorer:
    """How to score with `model`. One fitted without names takes the `columns` that are not kept."""
    if isinstance(model, TableModel):
        return model.scorer()
    offered = tuple(name for name in columns if name not in kept)
    if names_its_columns(model):
        schema = schema_of(list(model.feature_names_in_))
    elif len(offered) == model.n_features_in_:
        schema = Schema(tuple(columns), offered, (), "", header)
    else:
        raise UserError(
            f"The model was fitted on {model.n_features_in_} columns without names, but there are "
            f"{len(offered)} that are not kept. Keep the others, or fit it on a data frame."
        )
    classes = np.asarray(model.classes_) if is_classifier(model) else None
    encoder = model.encoder_ if isinstance(model, AutoClassifier) else None
    estimate = partial(_estimate_auto if encoder else _estimate, model)
    return Scorer(Inputs.of(schema, encoder), estimate, classes, width_of(model, encoder))


def _estimate_auto(model: AutoClassifier, coded: Floats) -> Estimates:
    proba = model.proba_of_encoded(model.encoder_.expand(coded))
    return proba.argmax(axis=1), proba


def _estimate(model: Any, coded: Floats) -> Estimates:
    X: Any = coded
    if hasattr(model, "feature_names_in_"):
        X = pd.DataFrame(coded, columns=model.feature_names_in_, copy=False)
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
