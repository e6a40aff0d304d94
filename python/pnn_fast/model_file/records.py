"""Models to and from records, as the table of steps declares."""

from collections.abc import Mapping
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from pnn_fast.model_file import samples
from pnn_fast.model_file.codec import Record
from pnn_fast.model_file.consistency import check_state
from pnn_fast.model_file.errors import ModelFileError, require
from pnn_fast.model_file.stand_ins import stand_in_for
from pnn_fast.model_file.stand_ins.column_transformer import container_of
from pnn_fast.model_file.steps import COLUMNS, STEPS, Step, step_class, step_name


def recorded(value: Any) -> Any:
    """`value` with a record in place of each step."""
    match value:
        case None | bool() | int() | float() | str() | np.generic():
            return value
        case list() | range():
            return [recorded(item) for item in value]
        case tuple():
            return tuple(map(recorded, value))
        case Mapping():
            return {key: recorded(item) for key, item in value.items()}
        case _ if hasattr(value, "__array__"):
            return np.asarray(value)
    step = stand_in.of(value) if (stand_in := stand_in_for(value)) else value
    if (name := step_name(type(step))) is None:
        raise ModelFileError(
            f"it has a part of type {type(step).__name__}, and a model file holds only pnn_fast's "
            "estimators, the steps of its schemes, and the usual scalers, imputer and encoders"
        )
    declared = STEPS[name]
    fields = _fields(step, declared)
    if declared.is_ours:
        kept = declared.attributes.values()
        for attribute in filter(_is_state, vars(step)):
            require(attribute in kept, f"the step {name!r} has no place for its {attribute}")
    return Record(name, recorded(fields), recorded(_parameters(step, declared)), _output(value))


def built(record: Record) -> Any:
    """The step of a record whose inner records have been built."""
    kind, declared = step_class(record.step), STEPS[record.step]
    attributes = _attributes(record, declared)
    if not issubclass(kind, BaseEstimator):
        step = kind(**attributes)
    else:
        # A pipeline's `memory` is a folder of pickles, which a new fit would read.
        known = ["steps"] if kind is Pipeline else signature(kind).parameters
        params = record.params.items()
        step = kind(**{key: item for key, item in params if declared.is_ours or key in known})
        vars(step).update(attributes)
    if attributes:
        check_state(step)
    if record.output:
        step.set_output(transform=record.output)
    return step


def reveals(model: Any) -> set[str]:
    """What the file of a fitted model gives away about single training rows.

    The result holds "rows" if it has their values, and "targets" if it has their targets.
    """
    if isinstance(model, list | tuple | dict):
        return set().union(*map(reveals, model.values() if isinstance(model, dict) else model))
    if not hasattr(model, "__dict__"):
        return set()
    stand_in = stand_in_for(model)
    if (name := step_name(stand_in or type(model))) is None:
        return set()
    declared = STEPS[name]
    fields = _fields(model, declared)
    found = {
        part
        for part, keys in (("rows", declared.rows), ("targets", declared.targets))
        if any(stand_in or fields.get(key) is not None for key in keys.split())
    }
    return found | reveals([fields, model.steps if isinstance(model, Pipeline) else ()])


def _fields(step: Any, declared: Step) -> dict[str, Any]:
    state = vars(step)
    if not declared.is_ours:
        return {key: item for key, item in state.items() if _is_state(key)}
    return {key: state[name] for key, name in declared.attributes.items() if name in state}


def _attributes(record: Record, declared: Step) -> dict[str, Any]:
    """The record's fields under their attributes' names, if they are the declared ones."""
    names = declared.attributes
    for key in record.fields:
        known = key in names if declared.is_ours else _is_state(key)
        require(known, f"{key!r} is not the name of a fitted attribute of {record.step!r}")
    if declared.is_ours and record.fields:
        lacking = names.keys() - {*record.fields, *COLUMNS, *declared.optional.split()}
        require(not lacking, f"its step {record.step!r} lacks {', '.join(sorted(lacking))}")
    return {names.get(key, key): item for key, item in record.fields.items()}


def _parameters(step: Any, declared: Step) -> dict[str, Any]:
    if not isinstance(step, BaseEstimator):
        return {}
    params = step.get_params(deep=False)
    # A splitter or a generator matters only to a new fit, which will then quote this note.
    for key in params.keys() & {"cv", "random_state"}:
        if not isinstance(params[key], str | int | np.integer | None):
            params[key] = f"<{type(params[key]).__name__}, not saved>"
    if declared.is_ours:
        return params
    # scikit-learn's defaults include markers that only one of its versions understands.
    defaults = signature(type(step)).parameters
    return {key: item for key, item in params.items() if repr(item) != repr(defaults[key].default)}


def _output(step: Any) -> str | None:
    """What `set_output` asked of a fitted transformer. It is private, so a row is tried."""
    fitted = hasattr(step, "set_output") and "n_features_in_" in vars(step)
    for setting in {"default", get_config()["transform_output"]} if fitted else ():
        with (
            config_context(transform_output=setting),
            np.errstate(all="ignore"),
            suppress(ValueError),
        ):
            if (found := container_of(step.transform(samples.one_row(step)))) != setting:
                return found
    return None


def _is_state(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")
