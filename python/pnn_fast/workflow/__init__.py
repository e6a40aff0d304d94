"""From a table in a file to a model that can be trusted, and on to scored files.

The command line and the app are two faces of this layer. It needs the `cli` extra.
"""

from importlib import import_module

from pnn_fast.extras import require

# Names load on first use, so that scoring never waits for matplotlib, nor reading for
# scikit-learn. Type checkers read them from __init__.pyi.
_EXPORTS = {
    "evaluation.comparison": ["Comparison", "compare"],
    "design.constraints": ["Constraints"],
    "design.suggestions": ["Suggestions", "suggest"],
    "effects": ["drivers"],
    "errors": ["UserError"],
    "evaluation.importances": ["importance"],
    "scoring.table_model": ["TableModel"],
    "evaluation.plan": ["Plan"],
    "evaluation.later_cases": ["Evaluation", "evaluate"],
    "evaluation.units": ["Units", "find_units"],
    "reporting.exports": ["figure_files", "held_out_predictions"],
    "reporting.options": ["command_line"],
    "reading": ["ReadOptions", "Table", "Upload", "read_table"],
    "reporting.reports": ["evaluation_report", "report", "sweep_report"],
    "scoring.files": ["score_files"],
    "evaluation.sweeping": ["Sweep", "sweep"],
    "training": ["final_model", "train"],
    "reporting.wording": ["verdict"],
}

__all__ = sorted(name for names in _EXPORTS.values() for name in names)


def __getattr__(name: str) -> object:
    if name == "plots":
        require("cli")
        return import_module(f"{__name__}.plots")
    for module, names in _EXPORTS.items():
        if name in names:
            try:
                return getattr(import_module(f"{__name__}.{module}"), name)
            except ModuleNotFoundError:
                require("cli")
                raise
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
