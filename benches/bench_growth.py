"""`train` and `compare` at ten times the rows, columns, classes or categories of a table."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benches.harness import duration, peak_megabytes, publish

BASE = {"rows": 2000, "columns": 20, "classes": 3, "categories": 5}
COMMANDS = {
    "`train`": ["train", "-o", "model.pnn"],
    "`train --report`": ["train", "-o", "model.pnn", "--report", "report.html"],
    "`compare`": ["compare"],
}


def table(rows: int, columns: int, classes: int, categories: int) -> pd.DataFrame:
    """Three of the columns are categories."""
    X, y = make_classification(rows, columns, n_informative=10, n_classes=classes, random_state=0)
    frame = pd.DataFrame(X.round(3)).add_prefix("x")
    for name in frame.columns[:3]:
        frame[name] = np.char.add("L", pd.qcut(frame[name].rank(), categories, False).astype(str))
    return frame.assign(grade=np.char.add("G", y.astype(str)))


def run(shape: dict[str, int], words: list[str]) -> tuple[float, float]:
    """The megabytes and CPU seconds of one command, in a new process."""
    with TemporaryDirectory() as folder:
        table(**shape).to_csv(Path(folder, "cases.csv"), index=False)
        code = f"import os, pnn_fast.cli as c; os.chdir({folder!r}); "
        code += f"assert c.main({[*words, 'cases.csv', '--json']!r}) == 0"
        before = os.times()
        megabytes, after = peak_megabytes(code), os.times()
    seconds = after.children_user + after.children_system
    return megabytes, seconds - before.children_user - before.children_system


def main() -> None:
    shapes = {"2,000 x 20": BASE} | {f"10 x {key}": BASE | {key: 10 * BASE[key]} for key in BASE}
    rows, firsts = [], {}
    for name, shape in shapes.items():
        row = {"table": name}
        for command, words in COMMANDS.items():
            megabytes, seconds = run(shape, words)
            growth = seconds / firsts.setdefault(command, seconds)
            row[command] = f"{duration(seconds)} ({growth:.1f}x), {megabytes:.0f} MB"
        rows.append(row)
    publish("growth", rows)


if __name__ == "__main__":
    main()
