"""What can be said of a table before any model is fitted: its units, and its suspect values."""

from dataclasses import asdict
from typing import Any

from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.evaluation.suspects import GapCode, Slip, gap_codes, slips
from pnn_fast.workflow.evaluation.units import Bond, Units
from pnn_fast.workflow.reading import Table


def kept_together(units: Units, *, tested: bool = True) -> list[str]:
    """What was found to belong together, and whether the rows drift."""
    sentences = []
    if units.bonds:
        where = "" if tested else " in tuning"
        sentences.append(f"Kept together{where}: {'; '.join(map(bond_phrase, units.bonds))}.")
    if units.time is not None and tested:
        sentences.append(
            f"The rows follow one another in time, by {time_source(units)}, so a model is "
            "tested on later rows than it was trained on."
        )
    return sentences


def time_source(units: Units) -> str:
    return "their order in the file" if units.time_column is None else quoted(units.time_column)


def as_values(units: Units) -> dict[str, Any]:
    return {
        "count": int(units.groups.max()) + 1,
        "kept_together": [asdict(bond) for bond in units.bonds],
        "forward": units.time is not None,
        "time_column": units.time_column if units.time is not None else None,
    }


def summary(table: Table, units: Units) -> dict[str, Any]:
    """For the JSON of `inspect`."""
    return {"units": as_values(units), "cautions": cautions(table, units)}


def cautions(table: Table, units: Units) -> list[str]:
    return on_values(table) + on_units(units)


def on_values(table: Table) -> list[str]:
    return [*map(on_gap_code, gap_codes(table)), *(on_slip(table, slip) for slip in slips(table))]


def on_gap_code(code: GapCode) -> str:
    return (
        f"{code.value:g} in {listed(code.columns)} looks like a code for a gap, but was read as a "
        f"number. If it means that nothing was measured, say so (--na={code.value:g})."
    )


def on_units(units: Units) -> list[str]:
    found = [
        f"{quoted(key.columns[0])} seems to put the rows in {counted(key.n_groups, 'group')}, such "
        "as patients or batches, which could not be kept together. If new cases will come from "
        "other groups, the figures may be too high: to test that, name it (--group)."
        for key in units.loose_keys
    ]
    if units.untested_drift:
        found.append(
            f"The outcome changes with time, by {time_source(units)}, so much that later rows "
            "cannot be tested from earlier ones. The model may only have learnt when a row is from."
        )
    return found


def on_slip(table: Table, slip: Slip) -> str:
    return (
        f"Row {slip.row} has {slip.value:g} for {quoted(table.target)}, and the nearest other "
        f"value is {slip.nearest:g}. If that is a slip, correct it: it distorts the model and its "
        "figures."
    )


def bond_phrase(bond: Bond) -> str:
    if bond.kind == "key":
        return f"the rows of each {quoted(bond.columns[0])} ({counted(bond.n_groups, 'group')})"
    if bond.kind == "runs":
        return f"neighbouring rows of the file, which are alike ({counted(bond.n_groups, 'run')})"
    kind = "identical rows" if bond.kind == "copies" else "nearly identical rows"
    apart = f", apart from {listed(bond.columns, 3)}" if bond.columns else ""
    return f"{kind}{apart} ({bond.n_rows:,} rows in {counted(bond.n_groups, 'group')})"
