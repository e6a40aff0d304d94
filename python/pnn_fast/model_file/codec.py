"""Estimators and their values, to and from JSON with the arrays set aside."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from pnn_fast.model_file.consistency import check_state
from pnn_fast.model_file.errors import ModelFileError, require
from pnn_fast.model_file.stand_ins import storable
from pnn_fast.model_file.steps import is_ours, step_class, step_name

Arrays = dict[str, NDArray[Any]]

ARRAY_KINDS = "biufUMm"
"""Booleans, numbers, text, dates and durations."""


def encode(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON. Its arrays are added to `arrays`, and referred to by name."""
    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list() | range():
            return [encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": encode(list(value), arrays)}
        case Mapping():
            return {"dict": encode([list(pair) for pair in value.items()], arrays)}
        case _ if hasattr(value, "__array__"):
            return _encode_array(np.asarray(value), arrays)
    step = storable(value)
    return {
        "step": step_name(type(step)),
        "params": {key: encode(item, arrays) for key, item in _parameters(step).items()},
        "state": {key: encode(item, arrays) for key, item in vars(step).items() if _is_state(key)},
    }


def decode(node: Any, arrays: Arrays) -> Any:
    """The value that `encode` was given; its arrays are taken out of `arrays`."""
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [decode(item, arrays) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(decode(items, arrays))
        case {"dict": list(pairs)}:
            return dict(decode(pairs, arrays))
        case {"array": str(name)}:
            return arrays.pop(name)  # Used twice, it could make a small file slow to check.
        case {"objects": list(items)}:
            return np.fromiter(decode(items, arrays), object, len(items))
        case {"step": str(name), "params": dict(params), "state": dict(state)}:
            kind = step_class(name)
            params, state = (
                {key: decode(item, arrays) for key, item in part.items()}
                for part in (params, state)
            )
            return _built(kind, params, state)
    raise ModelFileError(f"its manifest holds {node!r:.80}, which is no value of the format")


def _encode_array(array: NDArray[Any], arrays: Arrays) -> dict[str, Any]:
    if array.dtype.kind in "OT" and array.ndim == 1:
        return {"objects": encode(array.tolist(), arrays)}
    require(
        array.dtype.kind in ARRAY_KINDS and array.ndim <= 2,
        f"the format has no place for an array of dtype {array.dtype} and shape {array.shape}",
    )
    name = f"{len(arrays)}.npy"
    arrays[name] = array
    return {"array": name}


def _parameters(step: Any) -> dict[str, Any]:
    if is_dataclass(step):
        return {field.name: getattr(step, field.name) for field in fields(step)}
    params = step.get_params(deep=False)
    # A splitter or a generator matters only to a new fit, which will then quote this note.
    for key in params.keys() & {"cv", "random_state"}:
        if not isinstance(params[key], str | int | np.integer | None):
            params[key] = f"<{type(params[key]).__name__}, not saved>"
    if is_ours(type(step)):
        return params
    # scikit-learn's defaults include markers that only one of its versions understands.
    declared = signature(type(step)).parameters
    return {key: item for key, item in params.items() if repr(item) != repr(declared[key].default)}


def _built(kind: type, params: dict[str, Any], state: dict[str, Any]) -> Any:
    if not is_ours(kind):
        # A pipeline's `memory` is a folder of pickles, which a new fit would read.
        known = ["steps"] if kind is Pipeline else signature(kind).parameters
        params = {key: item for key, item in params.items() if key in known}
    step = kind(**params)
    for key, item in state.items():
        require(_is_state(key), f"{key!r} is not the name of a fitted attribute")
        setattr(step, key, item)
    if state:
        check_state(step)
    return step


def _is_state(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")
