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
    clips = {"standard": 6.0, "unclipped": 1e30, "minmax": 1e12}
    return _clipped_at(clips[old.params["scaling"]], old)


@migrates("pnn-svm")
def _hybrid(old: Record) -> Record:
    return _clipped_at(old.fields.pop("clip_"), old)


def _clipped_at(limit: float, old: Record) -> Record:
    # The count of columns is not checked yet, so it must not size an array.
    scaling = old.fields.get("columns_") or old.fields["scaling_"]
    starts = np.zeros(len(scaling.fields["centre"]) + 1, np.intp)
    maps = {"starts": starts, "knots": np.empty(0), "images": np.empty(0)}
    old.fields["tails_"] = Record("tails", {"limit": limit, **maps})
    return old


@migrates("grnn")
def _grnn(old: Record) -> Record:
    old.fields.setdefault("target_units_", None)
    return old


@migrates("schema")
def _schema(old: Record) -> Record:
    old.fields |= {"forms": {}, "more_targets": ()}
    old.fields |= dict.fromkeys(("encoding", "delimiter", "decimal"))
    return old


@migrates("frame-encoder")
def _frame_encoder(old: Record) -> Record:
    """It gave indicators, which are now a second step. Its category "" stood for the gaps."""
    kinds, categories = old.fields.pop("kinds_"), old.fields.pop("categories_")
    names = old.fields.get("feature_names_in_", map(str, range(len(kinds))))
    specs, tables = [], []
    for name, kind, levels in zip(names, kinds, categories, strict=True):
        spec = {"name": name, "kind": kind, "categories": tuple(filter(None, levels))}
        specs.append(Record("column-spec", spec | {"form": "plain"}))
        table = np.eye(len(levels), dtype=np.float32)[:, int(len(levels) == 2) :]
        if "" in levels:
            table = np.roll(table, -1, axis=0)
        else:
            table = np.vstack([table, np.full(table.shape[1], np.nan, np.float32)])
        tables.append(None if kind.startswith("number") else table)
    old.fields["specs_"] = tuple(specs)
    fields = {
        "n_features_in_": len(specs),
        "expansion_": Record("expansion", {"tables": tables}),
        "averaged_": None,
    }
    indicators = Record("category-encoder", fields, {"columns": tuple(specs)})
    return Record("pipeline", {}, {"steps": [("codes", old), ("categories", indicators)]})


def _split_encoder(old: Record) -> Record:
    """Leave the step that gives codes in `encoder_`, and return the one that gives indicators."""
    (_, old.fields["encoder_"]), (_, indicators) = old.fields["encoder_"].params["steps"]
    return indicators


@migrates("auto")
def _auto(old: Record) -> Record:
    old.fields["expansion_"] = _split_encoder(old).fields["expansion_"]
    return old


@migrates("table-model")
def _table_model(old: Record) -> Record:
    fields, indicators = old.fields, _split_encoder(old)
    if (scheme := fields["estimator_"]).step != "auto":
        steps = scheme.params["steps"] if scheme.step == "pipeline" else [("model", scheme)]
        fields["estimator_"] = Record(
            "pipeline", {}, {"steps": [("categories", indicators), *steps]}
        )
    del fields["past_"]
    fields |= dict.fromkeys(("background_", "extent_", "uncertainty_"))
    profile, novelty = fields.pop("profile_"), fields.pop("novelty_")
    parts = {"profile": profile, "expansion": indicators.fields["expansion_"]}
    fields["monitor_"] = novelty and Record("monitor", novelty.fields | parts)
    fields["cut_offs_"] = fields["evidence_"] = None
    return old
