"""How the default models' time and memory grow with the rows, and shrink with the threads."""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benches.harness import duration, peak_megabytes, publish, race
from benches.rivals import auto

SIZES = 10_000, 100_000, 1_000_000


def cases(n_rows, regression, seed):
    """Twenty columns, of which six matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:6].max(axis=1)
    y += 0.3 * rng.normal(size=n_rows)
    return X, y if regression else (y > 0.8).astype(int)


def measure(n_rows, regression, threads, path):
    X, y = cases(n_rows, regression, 0)
    start = time.perf_counter()
    predict = auto(X, y, regression, threads)
    seconds, (queries, truth) = time.perf_counter() - start, cases(200_000, regression, 1)
    found = predict(queries)
    error = np.std(found - truth) if regression else np.mean(found.argmax(axis=1) != truth)
    (scoring,) = race(lambda: predict(queries), seconds=0.1)
    Path(path).write_text(json.dumps([seconds, len(queries) / scoring, error]))


def row(n_rows, regression, threads):
    with TemporaryDirectory() as folder:
        arguments = n_rows, regression, threads, f"{folder}/figures"
        peak = peak_megabytes(f"from benches.bench_auto_growth import measure; measure{arguments}")
        seconds, rate, error = json.loads(Path(arguments[-1]).read_text())
    return {
        "target": "a number" if regression else "two classes",
        "rows": f"{n_rows:,}",
        "threads": threads,
        "fit": duration(seconds),
        "peak memory": f"{peak:,.0f} MB",
        "rows scored a second": f"{round(rate, -3):,.0f}",
        "RMSE or error rate": f"{error:.3f}",
    }


if __name__ == "__main__":
    runs = [(SIZES[0], 1), *((n_rows, 2) for n_rows in SIZES)]
    rows = [
        row(n_rows, regression, threads) for regression in (False, True) for n_rows, threads in runs
    ]
    publish("auto-growth", rows)
