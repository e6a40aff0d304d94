"""Records and their values, to and from JSON with the arrays set aside."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pnn_fast.model_file.errors import ModelFileError, require

Arrays = dict[str, NDArray[Any]]

ARRAY_KINDS = "biufUMm"
"""Booleans, numbers, text, dates and durations."""


@dataclass
class Record:
    """A step as the file holds it: plain values, arrays and other records.

    Attributes
    ----------
    step
        Its name in the table of steps.
    fields
        What it stores, by key. An estimator that is not fitted has none.
    params
        The arguments of an estimator's constructor.
    output
        What `set_output` asked of a transformer, if anything.
    """

    step: str
    fields: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    output: str | None = None


def each_record(value: Any, change: Callable[[Record], Any]) -> Any:
    """`value` with each record in it replaced by its `change`, the innermost first."""
    match value:
        case list() | tuple():
            return type(value)(each_record(item, change) for item in value)
        case dict():
            return {key: each_record(item, change) for key, item in value.items()}
        case Record():
            fields, params = each_record((value.fields, value.params), change)
            return change(replace(value, fields=fields, params=params))
    return value


def encode(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON. Its arrays are added to `arrays`, and referred to by name."""
    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": encode(list(value), arrays)}
        case Mapping():
            return {"dict": encode([list(pair) for pair in value.items()], arrays)}
        case np.ndarray():
            return _encode_array(value, arrays)
        case Record():
            params, state = (
                {key: encode(item, arrays) for key, item in part.items()}
                for part in (value.params, value.fields)
            )
            output = {"output": value.output} if value.output else {}
            return {"step": value.step, "params": params, "state": state, **output}
    raise ModelFileError(f"the format has no place for a value of type {type(value).__name__}")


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
            params, state = (
                {key: decode(item, arrays) for key, item in part.items()}
                for part in (params, state)
            )
            return Record(name, state, params, node.get("output"))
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
