"""Batch scoring: memory, speed against a pandas script, a cluster's rates, and the input checks."""

import argparse
import pickle
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC

from benches import tables
from benches.harness import ROOT, duration, peak_megabytes, publish, race
from benches.suites import SMALL_SUITE, small_folds
from pnn_fast import load_model, save_model
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.functions.threads import thread_share
from pnn_fast.workflow import score_files
from pnn_fast.workflow.scoring.monitor import UNUSUAL
from pnn_fast.workflow.scoring.parallel import Threads
from pnn_fast.workflow.scoring.table_model import TableModel

COLUMNS = [f"x{column}" for column in range(20)]
FORMATS = {"Parquet": ".parquet", "CSV": ".csv"}
SIGMA = 4.0


def cases(n_rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Four overlapping classes of standard-normal rows."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(4, size=n_rows)
    rows = rng.standard_normal((n_rows, len(COLUMNS))) + 2 * np.eye(4, len(COLUMNS))[classes]
    return pd.DataFrame(rows, columns=COLUMNS), np.array(["A", "B", "C", "D"])[classes]


def write_cases(path: Path, n_rows: int) -> Path:
    """An ID and 20 columns in full precision; Parquet in Arrow's default row groups."""
    writer_for = pq.ParquetWriter if path.suffix == ".parquet" else pyarrow.csv.CSVWriter
    schema = pa.schema([("id", pa.int64()), *((name, pa.float64()) for name in COLUMNS)])
    with writer_for(path, schema) as writer:
        for start in range(0, n_rows, 1 << 20):
            ids = np.arange(start, min(start + (1 << 20), n_rows))
            writer.write_table(pa.table({"id": ids, **cases(len(ids), start + 1)[0]}, schema))
    return path


def train(folder: Path) -> None:
    """The 384-pattern hybrid as a model file, and the same numbers in scikit-learn's steps."""
    X, y = cases(384, 0)
    model = TableModel("extended-pnn-ito-svm", params={"sigma": SIGMA}).fit(X, y)
    save_model(model, folder / "model.pnn")
    hybrid, scaler = model.estimator_, StandardScaler().fit(X.to_numpy())
    svm = make_pipeline(PolynomialFeatures(2, include_bias=False), LinearSVC())
    svm.fit(np.eye(4, len(COLUMNS) + 4), hybrid.classes_)
    svm[-1].coef_, svm[-1].intercept_ = hybrid.svm_.coef_, hybrid.svm_.intercept_
    parts = scaler, scaler.transform(X.to_numpy()), y, SIGMA, svm, hybrid.temperature_
    (folder / "model.pickle").write_bytes(pickle.dumps(parts))


def our_run(source: Path, output: Path) -> str:
    """A program that runs `pnn-fast predict`."""
    arguments = ["predict", source.with_name("model.pnn"), source, "-o", output, "--keep", "id"]
    return f"from pnn_fast.cli import main; assert main({list(map(str, arguments))}) == 0"


def read_output(path: Path) -> pa.Table:
    return pq.read_table(path) if path.suffix == ".parquet" else pyarrow.csv.read_csv(path)


def check_output(path: Path, n_rows: int) -> None:
    """Every row is there in order, and the first have the answers that a frame gets."""
    found = read_output(path)
    np.testing.assert_array_equal(found["id"], np.arange(n_rows))
    X = cases(min(n_rows, 1 << 20), 1)[0][:10_000]
    expected = load_model(path.with_name("model.pnn")).predict_proba(X)[:, 0]
    np.testing.assert_allclose(found["p_A"][: len(X)], expected, atol=1e-9)


def memory(folder: Path, n_rows: int) -> None:
    rows = []
    for name, suffix in FORMATS.items():
        peaks = {}
        for size in n_rows // 10, n_rows:
            source, output = write_cases(folder / f"new{suffix}", size), folder / f"out{suffix}"
            peaks[size] = peak_megabytes(our_run(source, output))
            check_output(output, size)
            source.unlink()
            output.unlink()
        shown = {f"{size:,} rows": f"{peak:.0f} MB" for size, peak in peaks.items()}
        growth = peaks[n_rows] / peaks[n_rows // 10] - 1
        rows.append({"from and to": name, **shown, "growth": f"{growth:+.0%}"})
    publish("batch-memory", rows)


def speed(folder: Path, n_rows: int) -> None:
    def runner(*arguments: object):
        command = [sys.executable, *map(str, arguments)]
        return lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True)

    rows, n_rows = [], n_rows // 2
    for name, suffix in FORMATS.items():
        source = write_cases(folder / f"new{suffix}", n_rows)
        ours, theirs = folder / f"out{suffix}", folder / f"rival{suffix}"
        script = "-m", "benches.pandas_script", folder / "model.pickle", source, theirs
        runners = runner("-c", our_run(source, ours)), runner(*script, "C"), runner(*script, "F")
        times = np.min([race(*runners, seconds=0) for _ in range(2)], axis=0)
        check_output(ours, n_rows)
        found, expected = read_output(ours), read_output(theirs)
        assert found["prediction"].equals(expected["prediction"].cast(pa.string()))
        np.testing.assert_allclose(found["p_A"], expected["p_A"], atol=1e-9)
        plain, tuned = (f"{duration(t)} ({t / times[0]:.1f}x)" for t in times[1:])
        rows.append(
            {
                "from and to": name,
                "rows": f"{n_rows:,}",
                "`pnn-fast predict`": duration(times[0]),
                "pandas script": plain,
                'with `order="F"`': tuned,
            }
        )
        for path in source, ours, theirs:
            path.unlink()
    publish("batch-speed", rows)


class Stopwatch(Threads):
    """Runs each job in turn on one thread, and adds up what a worker would spend."""

    max_cells = sys.maxsize
    in_jobs = 0.0

    def map(self, job, parts):
        for part in parts:
            sent = pickle.dumps(part)
            start = time.process_time()
            with blas_threads(1), thread_share(1):
                returned = pickle.dumps(job(pickle.loads(sent)))
            self.in_jobs += time.process_time() - start
            yield pickle.loads(returned)


def cluster(folder: Path, n_rows: int) -> None:
    """What a billion rows would take on 100 one-core workers, from each side's measured rate."""
    rows, n_rows = [], n_rows // 10
    hybrid = load_model(folder / "model.pnn")
    large = TableModel("pnn", params={"sigma": 0.5}).fit(*cases(50_000, 0))
    for name, suffix, model, size in (
        ("384-pattern hybrid, Parquet", ".parquet", hybrid, n_rows),
        ("384-pattern hybrid, CSV", ".csv", hybrid, n_rows),
        ("50,000-pattern PNN, Parquet", ".parquet", large, n_rows // 10),
    ):
        source, watch = write_cases(folder / f"new{suffix}", size), Stopwatch()
        start = time.process_time()
        summary = score_files(model, source, folder / f"out{suffix}", keep="id", runner=watch)
        worker, client = size / watch.in_jobs, size / (time.process_time() - start - watch.in_jobs)
        assert summary.rows == size
        rows.append(
            {
                "model and format": name,
                "one worker, rows/s": f"{float(f'{worker:.2g}'):,.0f}",
                "the writing process, rows/s": f"{float(f'{client:.2g}'):,.0f}",
                "estimate: one output file": f"{1e9 / min(100 * worker, client):,.0f} s",
                "estimate: workers write": f"{1e9 / (100 * worker):,.0f} s",
            }
        )
    publish("batch-cluster", rows)


def checks(*_: object) -> None:
    """How often a changed unit is caught on real tables, and how often nothing is amiss."""
    sizes = {"one new row": 1, "30 new rows": 30}
    caught: dict[str, dict[str, list[bool]]] = {}
    rng, unusual = np.random.default_rng(0), []
    for name in SMALL_SUITE:
        X, y, new, _ = next(small_folds(tables.read(name)))
        model = TableModel("logit").fit(X, y)
        unusual.append((model.assess(new).frame["unusual"] >= UNUSUAL).mean())
        measured = X.columns[X.nunique() > 10]
        for factor in (1, 2.54, 1 / 2.54, 10, 0.1, 1000, 0.001) if len(measured) else ():
            for size, n_rows in sizes.items():
                for column in rng.choice(measured, 8):
                    rows = new.sample(min(n_rows, len(new)), random_state=rng)
                    warnings = model.assess(rows.assign(**{column: rows[column] * factor})).warnings
                    found = any(factor == 1 or f'"{column}"' in text for text in warnings)
                    change = "none (any warning)" if factor == 1 else f"x {factor:.3g}"
                    caught.setdefault(change, {}).setdefault(size, []).append(found)
    shares = [
        {"change": change} | {size: f"{np.mean(found):.0%}" for size, found in by_size.items()}
        for change, by_size in caught.items()
    ]
    publish("batch-checks", shares)
    marked = {"mean": np.mean(unusual), "highest": np.max(unusual)}
    publish("batch-unusual", [{f"{key} share": f"{share:.1%}" for key, share in marked.items()}])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, speed, cluster, checks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="the largest file's rows")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        train(Path(scratch))
        for part in options.only or parts:
            parts[part](Path(scratch), options.rows)
