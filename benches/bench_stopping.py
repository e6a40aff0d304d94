"""How long Ctrl-C takes to stop work on large tables, and whether it leaves anything behind."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benches.commands import table
from benches.harness import publish
from pnn_fast import load_model, save_model
from pnn_fast.cli.terminal import STOPPED
from pnn_fast.workflow import TableModel
from pnn_fast.workflow.evaluation.plan import SHORT_LISTS

ROWS = 100_000
COPIES = 40
"""`predict` is given the table this many times over."""

FIT = """
import sys, numpy as np
from pnn_fast import ItoSVC, PNNSVMClassifier
from sklearn.datasets import make_classification
X, y = make_classification({rows}, {columns}, n_informative=10, n_classes=3, random_state=0)
X *= np.logspace(0, 4, X.shape[1])
print("Fitting", file=sys.stderr, flush=True)
{estimator}.fit(X, y)
"""


class Case(NamedTuple):
    name: str
    words: list[str]
    cue: str
    """What the process shows when the work in question starts."""
    moments: tuple[float, ...]
    """The seconds from then to Ctrl-C, with a new process for each."""


def cases() -> Iterator[Case]:
    def command(name: str, line: str, cue: str, *moments: float) -> Case:
        return Case(name, ["-m", "pnn_fast", *line.split()], cue, moments)

    train = "train {}.parquet -o model.pnn --report report.html --scheme {}".format
    yield command("`train --report`, before any fit", train("regression", "ridge"), "Reading", 0, 1)
    for task, schemes in SHORT_LISTS.items():
        for scheme in schemes:
            moments = (0.1,) if scheme in ("logit", "ridge") else (0.5, 3)
            yield command(f"`train --report`, {scheme}", train(task, scheme), "Testing", *moments)
    yield command("`train --report`, svm-rbf", train("classification", "svm-rbf"), "Testing", 2)
    yield command("`train --report`, the report", train("regression", "ridge"), "Weighing", 0, 0.4)

    compare = "compare classification.parquet --report report.html --schemes logit,linear-svc"
    yield command("`compare`, boosting", compare, "Testing boosting", 0.2, 1)

    predict = "predict trained.pnn" + " classification.parquet" * COPIES
    for options, cue, *moments in (
        ("-o out.parquet", "Scored", 0.1, 0.5),
        ("-o out.csv", "Scored", 0.1, 0.5),
        ("-o out.csv --explain 3", "Reading", 4),
        ("-o out.csv --workers 2", "Scored", 0.2),
    ):
        yield command(f"`predict {options}`", f"{predict} {options}", cue, *moments)

    for estimator, rows, columns in (
        ("PNNSVMClassifier()", 20_000, 80),
        ("ItoSVC(C=1)", 10_000, 80),
        ("ItoSVC(C=1)", 3000, 100),
    ):
        code = FIT.format(estimator=estimator, rows=rows, columns=columns)
        yield Case(f"`{estimator}.fit`, {rows:,} x {columns}", ["-c", code], "Fitting", (2, 6))


def wait_after_ctrl_c(case: Case, moment: float, folder: Path) -> float:
    """The seconds from Ctrl-C to the end of the process, which must leave nothing half written."""
    before, shown, deadline = set(folder.iterdir()), b"", time.monotonic() + 60
    as_terminal = os.environ | {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(
        [sys.executable, *case.words],
        cwd=folder,
        env=as_terminal,
        bufsize=0,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        while case.cue.encode() not in shown:
            more = process.stderr.read(1 << 16)
            if not more or time.monotonic() > deadline:
                process.terminate()
                raise RuntimeError(f"{case.name} never showed {case.cue!r}: {shown[-1000:]}")
            shown += more
        time.sleep(moment)
        start = time.perf_counter()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does, to any workers too
        shown = process.communicate()[1]
        seconds = time.perf_counter() - start
    assert process.returncode in (STOPPED, -signal.SIGINT), (case.name, shown[-1000:])
    for path in set(folder.iterdir()) - before:
        assert path.name == "model.pnn", path  # It is saved before the report starts.
        load_model(path)
        path.unlink()
    return seconds


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A child would inherit "ignore".
    with TemporaryDirectory() as scratch:
        folder, X = Path(scratch), table(ROWS, classes=3)
        X.to_parquet(folder / "classification.parquet")
        table(ROWS).to_parquet(folder / "regression.parquet")
        y = X.pop("grade")
        save_model(TableModel().fit(X[:10_000], y[:10_000]), folder / "trained.pnn")
        rows = []
        for case in cases():
            waits = [wait_after_ctrl_c(case, moment, folder) for moment in case.moments]
            rows.append(
                {"work": case.name, "stopped after": ", ".join(f"{w:.2f} s" for w in waits)}
            )
    publish("stopping", rows)


if __name__ == "__main__":
    main()
