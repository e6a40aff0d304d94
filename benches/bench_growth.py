"""`train` and `compare` at ten times the rows, columns, categories or classes of a table."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benches.commands import Run, table
from benches.harness import duration, publish

NUMBERS = {"rows": 2000, "columns": 20, "categories": 5}
BASES = {"classes": NUMBERS | {"classes": 3}, "numbers": NUMBERS}


def runs(shape: dict[str, int]) -> tuple[float, Run, Run]:
    """The seconds until `train --report` has saved its model; that whole run; and `compare`."""
    with TemporaryDirectory() as folder:
        cases, model, report = (Path(folder, name) for name in ("cases.csv", "m.pnn", "r.html"))
        table(**shape).to_csv(cases, index=False)
        start = time.time()
        train = Run.of_module("pnn_fast", "train", cases, "-o", model, "--report", report)
        assert "</html>" in report.read_text(encoding="utf-8")
        return model.stat().st_mtime - start, train, Run.of_module("pnn_fast", "compare", cases)


def growth(target: str) -> None:
    base, rows, firsts = BASES[target], [], {}
    shapes = {"2,000 x 20": base} | {f"10 x {key}": base | {key: 10 * base[key]} for key in base}
    for name, shape in shapes.items():
        saved, train, compare = runs(shape)
        row = {"table": name}
        for command, (seconds, megabytes) in ("`train --report`", train), ("`compare`", compare):
            factor = seconds / firsts.setdefault(command, seconds)
            row[command] = f"{duration(seconds)} ({factor:.1f}x), {megabytes:.0f} MB"
        rows.append(row | {"the report adds": f"{train.seconds / saved - 1:.0%}"})
    publish(f"growth-{target}", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=BASES, action="append", help="one kind of target")
    for target in parser.parse_args().only or BASES:
        growth(target)
