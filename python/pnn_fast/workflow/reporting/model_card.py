"""What a saved model is, what it takes, and how it scored."""

from typing import Any

import numpy as np

from pnn_fast.wording import counted, listed
from pnn_fast.workflow.scoring.reasons import cell_text
from pnn_fast.workflow.scoring.table_model import TableModel


def summary(model: Any) -> dict[str, Any]:
    """The model as plain values, for JSON. One that was saved from Python knows less of itself."""
    from_table = isinstance(model, TableModel)
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    specs = getattr(getattr(model, "encoder_", None), "specs_", ())
    categories = {spec.name: spec.categories for spec in specs if spec.categories}
    ranges = training_ranges(model) if from_table else {}
    return {
        "scheme": " and ".join(dict.fromkeys(model.schemes_))
        if from_table
        else type(model).__name__,
        "target": model.target_ if from_table else None,
        "targets": list(model.targets_) if from_table else [],
        "classes": [str(label) for label in getattr(model, "classes_", ())],
        "n_features": model.n_features_in_,
        "columns": [
            {"name": name, "kind": "category", "in training": listed(categories[name])}
            if name in categories
            else {"name": name, "kind": "number", "in training": " to ".join(ranges.get(name, ()))}
            for name in names
        ],
        "decides": from_table and model.thresholds_ is not None,
        "evidence": getattr(model, "evidence_", None),
    }


def training_ranges(model: TableModel) -> dict[str, tuple[str, str]]:
    """The lowest and highest past value of each numeric input, as text."""
    if (profile := model.profile_) is None:
        return {}
    ends = model.scorer().inputs.frame_of(np.array([profile.low, profile.high])).map(cell_text)
    return {name: (low, high) for name, (low, high) in ends.items() if low}


def introduction(file: str, card: dict[str, Any]) -> str:
    target = listed(card["targets"]) if card["targets"] else "its target"
    classes = f" ({listed(card['classes'])})" if card["classes"] else ""
    decides = " It also decides: pass, review or fail." if card["decides"] else ""
    inputs = counted(card["n_features"], "input")
    return f"{file}: {card['scheme']}, which predicts {target}{classes} from {inputs}.{decides}"


def how_it_scored(card: dict[str, Any]) -> list[str]:
    if not (evidence := card["evidence"]):
        advice = ' "pnn-fast evaluate" can test it.' if card["targets"] else ""
        return [f"The file does not say how the model scored.{advice}"]
    parts = evidence.get("targets", [evidence])
    return list(dict.fromkeys(part[what] for part in parts for what in ("method", "verdict")))
