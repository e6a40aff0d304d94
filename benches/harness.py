"""Timing, and writing a result into the docs."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]


def race(*runners: Callable[[], object], seconds: float = 1.0) -> list[float]:
    """Each runner's best time. They take turns for `seconds`, so noise falls on all alike."""
    best = [float("inf")] * len(runners)
    deadline = time.perf_counter() + seconds
    while True:
        for index, run in enumerate(runners):
            start = time.perf_counter()
            run()
            best[index] = min(best[index], time.perf_counter() - start)
        if time.perf_counter() > deadline:
            return best


def peak_megabytes(code: str) -> float:
    """The peak resident memory of a fresh interpreter that runs `code` (Linux)."""
    report = "\nprint(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", code + report], text=True, cwd=ROOT)
    return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[-1]) * 1024 / 1e6


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def publish(name: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Print a table, and put it between `<!-- table: name -->` and `<!-- end -->` in docs/."""
    columns = list(rows[0])
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(f"{name}\n{table}", flush=True)
    slot = re.compile(rf"(<!-- table: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in (ROOT / "docs").rglob("*.md"):
        text, found = slot.subn(lambda m: m[1] + table + m[2], page.read_text(encoding="utf-8"))
        if found:
            page.write_text(text, encoding="utf-8")
            return
    raise LookupError(f"No page under docs/ has a place for the table {name!r}.")
