"""Format 1, read as format 2. This works on records alone, before anything is built.

The numbers here are those of the recipes that wrote format 1, so they never change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pnn_fast.functions.memory import check_fits
from pnn_fast.model_file.codec import Record, each_record
from pnn_fast.model_file.errors import require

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
        specs.append(Record("column-spec", spec | {"form": "plain", "reading": "literal"}))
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
    """One expert of two kernels, on standardised rows that are their own positions."""
    tables = _split_encoder(old).fields["expansion_"].fields["tables"]
    fields = old.fields
    curves = _auto_curves(tables, fields.pop("scaling_").fields, fields.pop("gappy_"))
    patterns, votes, blend = (
        fields.pop("patterns_"),
        fields.pop("votes_"),
        fields.pop("blend_").fields,
    )
    n_patterns, width = patterns.shape
    require(len(curves["sources"]) == width >= len(blend["axes"]), "its kernel is out of range")
    check_fits(32 * width**2, f"A kernel on {width:,} columns", "train the model again")
    stretching = np.eye(width) + blend["axes"].T * (blend["stretches"] - 1) @ blend["axes"]
    geometry = {
        "warps": np.tile([0.0, 1.0], (width, 1)),
        "shapes": ("laplacian", "exponential"),
        "heights": np.array([0.5, 0.5]),
        "scales": np.array([1 / blend["widths"], np.ones(width)]),
        "rotation": stretching / blend["radii"][:, None],
    }
    expert = {
        "geometry": Record("auto-geometry", geometry),
        "axes": np.empty((0, width)),
        "cuts": np.empty(0),
        "patterns": np.arange(n_patterns, dtype=np.uint32)[None],
        "votes": votes,
    }
    curves |= {"grid": 1, "given": np.arange(width), "given_positions": patterns}
    network = {
        "curves": Record("auto-curves", curves),
        "rows": None,
        "members": (Record("auto-experts", expert),),
        "share": 1.0,
        "trend": None,
        # Its kernel had no constant term.
        "offset": fields.pop("priors_") - votes.sum(axis=0),
        "unit": 1.0,
        "neighbourhood": 0.04 * blend["widths"],
        "n_fillers": n_patterns,
    }
    fields |= {
        "networks_": (Record("auto-network", network),),
        "class_columns_": np.arange(len(fields["classes_"])),
        "n_donors_": 0,
        "cases_": np.empty((0, len(tables))),
        "case_positions_": np.empty(0, np.intp),
        "case_targets_": np.empty(0),
        "background_": None,
    }
    return old


def _auto_curves(tables: list[Any], scaling: dict[str, Any], gappy: Any) -> dict[str, Any]:
    """Each output was standardised and clipped at 6, and a gap's flag was 1.2 high."""
    lines: list[tuple[int, Any, Any, float]] = []
    measures = zip(scaling["centre"], scaling["scale"], strict=True)
    for source, table in enumerate(tables):
        for column in [None] if table is None else table.T:
            centre, scale = next(measures)
            if column is not None:
                *heights, gap = ((column - centre) / scale).clip(-6, 6)
                lines.append((source, range(len(heights) or 1), heights or [0.0], gap))
            elif np.isfinite(scale):
                lines.append((source, [centre - 6 * scale, centre + 6 * scale], [-6, 6], np.nan))
            else:
                lines.append((source, [0.0], [0.0], 0.0))
    lines += [(lines[output][0], [0.0], [0.0], 1.2) for output in gappy]
    sources, knots, heights, gaps = zip(*lines, strict=True)
    return {
        "sources": np.array(sources, np.intp),
        "sizes": np.array(list(map(len, knots))),
        "knots": np.concatenate(knots, dtype=float),
        "heights": np.concatenate(heights, dtype=float),
        "gaps": np.array(gaps, float),
        "fills": np.zeros(len(gaps)),
    }


@migrates("table-model")
def _table_model(old: Record) -> Record:
    fields, indicators = old.fields, _split_encoder(old)
    encoders = [fields["encoder_"]]
    if (scheme := fields["estimator_"]).step == "auto":
        encoders.append(scheme.fields["encoder_"])
    else:
        steps = scheme.params["steps"] if scheme.step == "pipeline" else [("model", scheme)]
        fields["estimator_"] = Record(
            "pipeline", {}, {"steps": [("categories", indicators), *steps]}
        )
    for encoder in encoders:  # It read new cases as a file's, and not as its encoder would.
        for spec in encoder.fields["specs_"]:
            spec.fields["reading"] = "no-limits"
    if past := fields["past_"]:  # Where gaps were a category, theirs was the first code.
        tables = indicators.fields["expansion_"].fields["tables"]
        had_gaps = [
            table is not None and table.size > 0 and not np.isnan(table[-1, 0]) for table in tables
        ]
        rows = past["rows"] - had_gaps
        past["rows"] = np.where(had_gaps & (rows < 0), np.nan, rows)
    fields |= dict.fromkeys(("background_", "extent_", "uncertainty_"))
    profile, novelty = fields.pop("profile_"), fields.pop("novelty_")
    parts = {"profile": profile, "expansion": indicators.fields["expansion_"]}
    fields["monitor_"] = novelty and Record("monitor", novelty.fields | parts)
    fields["cut_offs_"] = fields["evidence_"] = None
    return old
