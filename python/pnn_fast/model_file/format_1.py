"""Format 1, read as format 2. This works on records alone, before anything is built.

The numbers here are those of the recipes that wrote format 1, so they never change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pnn_fast.model_file.codec import Record, each_record

Migration = Callable[[Record], Any]

_MIGRATIONS: dict[str, Migration] = {}
_DATACLASSES = {
    "blend",
    "column-profile",
    "column-scaling",
    "network",
    "novelty",
    "schema",
    "thresholds",
}


def migrated(model: Record, probes: dict[str, Any]) -> tuple[Record, dict[str, Any]]:
    """The model and the probes of a format-1 file, as format 2 would hold them."""
    return each_record(model, _migrated), _probes_as_cells(model, probes)


def migrates(*steps: str) -> Callable[[Migration], Migration]:
    """Register the migration of these fitted steps. The records inside one are migrated first."""

    def register(migration: Migration) -> Migration:
        _MIGRATIONS.update(dict.fromkeys(steps, migration))
        return migration

    return register


def _migrated(old: Record) -> Any:
    if old.step in _DATACLASSES:
        old = Record(old.step, fields=old.params)
    return _MIGRATIONS[old.step](old) if old.fields and old.step in _MIGRATIONS else old


def _probes_as_cells(model: Record, probes: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept encoded probe rows, and made cells of them by a fixed rule."""
    while model.step == "pipeline":
        model = next(step for _, step in model.params["steps"] if isinstance(step, Record))
    first = model.fields.get("encoder_", model).fields
    numbers, categories = probes["rows"], {}
    if "kinds_" in first:
        widths = [
            (1 if len(names) == 2 else len(names)) if kind == "category" else kind != "ignored"
            for kind, names in zip(first["kinds_"], first["categories_"], strict=True)
        ]
        numbers = np.full((len(numbers), len(widths)), np.nan)
        numbers[:, np.repeat(np.arange(len(widths)), widths)] = probes["rows"]
        categories = {
            column: [names[(row + column) % len(names)] for row in range(len(numbers))]
            for column, names in enumerate(first["categories_"])
            if names
        }
    return {
        "names": first.get("feature_names_in_"),
        "numbers": numbers,
        "categories": categories,
        "output": "default",
        "answers": probes["answers"],
    }


@migrates("column-scaler")
def _column_scaler(old: Record) -> Record:
    clips = {"standard": 6.0, "unclipped": 1e30, "minmax": np.inf}
    old.fields["clip_"] = clips[old.params["scaling"]]
    return old


@migrates("grnn")
def _grnn(old: Record) -> Record:
    old.fields.setdefault("target_units_", None)
    return old


@migrates("schema")
def _schema(old: Record) -> Record:
    old.fields["forms"] = {}
    return old
