"""Finding the rows that belong together: what it says of real tables, and how long it takes."""

import time

import numpy as np
import pandas as pd

from benches.harness import duration, publish
from benches.tables import DATA
from pnn_fast.workflow import Plan, Table, Upload, compare, find_units, read_table, train
from pnn_fast.workflow.evaluation.suspects import telling_columns
from pnn_fast.workflow.reporting import cautions, findings

MAX_BYTES = 3_000_000
SIZES, COLUMNS = (1000, 200_000), 20


def alarms() -> list[dict[str, object]]:
    rows = []
    files = [file for file in sorted(DATA.glob("tables/*.csv")) if file.stat().st_size < MAX_BYTES]
    for file in files:
        table = read_table(file)
        units = find_units(table)
        said = [findings.bond_phrase(bond) for bond in units.bonds]
        said += ["split by time"] * (units.time is not None)
        noted = findings.cautions(table, units)
        if telling_columns(table, units)[0]:
            scheme = Plan().scheme_names(table)[0]
            noted += cautions.on_giveaway(compare(table, Plan((scheme,))))
        small = sum(count < 10 for count in table.classes.values())
        noted = [text.split(", but")[0].split(". ")[0] for text in noted]
        noted += [f"classes of under 10 rows: {small}"] * (small > 0)
        if said or noted:
            found = {"kept together": "; ".join(said), "cautions": "; ".join(noted)}
            rows.append({"table": file.stem, "rows": f"{len(table.y):,}", **found})
    return [*rows, {"table": f"{len(files) - len(rows)} others", "kept together": "nothing"}]


def simulated(kind: str, n_rows: int) -> Table:
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(n_rows, COLUMNS + 1))
    if kind == "measured four times":
        inputs = inputs[::4].repeat(4, axis=0) + 0.02 * inputs
    frame = pd.DataFrame(inputs[:, 1:].round(3)).add_prefix("x")
    frame["y"] = np.where(inputs[:, :3].sum(axis=1) > 0, "ill", "well")
    return read_table(Upload("cases.csv", frame.to_csv(index=False).encode()))


def timing(kind: str, n_rows: int) -> dict[str, object]:
    table = simulated(kind, n_rows)
    start = time.process_time()
    assert find_units(table).related == (kind != "independent rows")
    finding = time.process_time() - start
    train(table)
    whole = time.process_time() - start - finding
    return {
        "table": kind,
        "rows": f"{n_rows:,}",
        "finding the units": duration(finding),
        "all of `train`": duration(whole),
        "share": f"{finding / whole:.0%}",
    }


def main() -> None:
    publish("alarms", alarms())
    kinds = ("independent rows", "measured four times")
    publish("units", [timing(kind, n_rows) for n_rows in SIZES for kind in kinds])


if __name__ == "__main__":
    main()
