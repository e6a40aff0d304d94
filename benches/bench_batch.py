"""Batch scoring: time and memory against LightGBM, a cluster's rates, and the input checks."""

import argparse
import filecmp
import os
import pickle
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benches import tables
from benches.commands import Run
from benches.harness import duration, publish
from benches.rivals import Predict, lightgbm
from benches.suites import SMALL_SUITE, small_folds
from pnn_fast import load_model
from pnn_fast.estimators.blas import blas_threads
from pnn_fast.functions.threads import thread_share
from pnn_fast.workflow import score_files
from pnn_fast.workflow.scoring.monitor import UNUSUAL
from pnn_fast.workflow.scoring.parallel import Threads
from pnn_fast.workflow.scoring.table_model import TableModel

TABLE = "flight_delays"
FORMATS = {"Parquet": ".parquet", "CSV": ".csv"}
OURS, TUNED, PLAIN = "`pnn-fast predict`", "LightGBM, tuned", "LightGBM at its defaults"
CHECKED_ROWS = 2000


class Race:
    """The three models, trained on the flights and saved in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.flights = folder, tables.read(TABLE)
        y, classes = pd.factorize(self.flights.pop("target"), sort=True)
        self.files = {OURS: folder / "m.pnn", TUNED: folder / "tuned", PLAIN: folder / "plain"}
        training = tables.DATA / "tables" / f"{TABLE}.csv"
        Run.of_module("pnn_fast", "train", training, "-o", self.files[OURS])
        self.models: dict[str, Predict] = {OURS: load_model(self.files[OURS]).predict_proba}
        for name in TUNED, PLAIN:
            self.models[name] = lightgbm(
                self.flights, y, False, os.cpu_count(), tuned=name == TUNED
            )
            self.files[name].write_bytes(cloudpickle.dumps((self.models[name], classes)))

    def new_cases(self, n_rows: int, suffix: str) -> Path:
        """Flights drawn at random, with an ID, as pandas saves them."""
        path = self.folder / f"new-{n_rows}{suffix}"
        cases = self.flights.sample(n_rows, replace=True, random_state=0, ignore_index=True)
        save = getattr(cases.reset_index(names="id"), f"to_{suffix[1:]}")
        save(path, index=False)
        return path

    def run(self, name: str, source: Path, output: Path, *options: str) -> Run:
        """One program's run. Every row must be there in order, the last with the right answers."""
        if name == OURS:
            words = "predict", self.files[name], source, "-o", output, "--keep", "id", *options
            run = Run.of_module("pnn_fast", *words)
        else:
            run = Run.of_module("benches.pandas_script", self.files[name], source, output)
        cases, found = read(source), read(output)
        assert found["id"].equals(cases["id"])
        expected = self.models[name](cases[-CHECKED_ROWS:].drop("id").to_pandas())
        np.testing.assert_allclose(found["p_late"][-CHECKED_ROWS:], expected[:, 0], atol=1e-9)
        return run


def read(path: Path) -> pa.Table:
    return pq.read_table(path) if path.suffix == ".parquet" else pyarrow.csv.read_csv(path)


def speed(race: Race, n_rows: int, *, whole: bool) -> None:
    rows, sizes = [], (10, n_rows // 10, n_rows)
    for file_format, suffix in FORMATS.items():
        sources = [race.new_cases(size, suffix) for size in sizes]
        output, spread = race.folder / f"out{suffix}", race.folder / f"spread{suffix}"
        for name in OURS, TUNED, PLAIN:
            scaled = name == TUNED and not whole
            runs = [race.run(name, source, output) for source in sources[: 2 if scaled else 3]]
            cells, seconds = list(map(str, runs)), runs[-1].seconds
            if scaled:
                seconds = runs[0].seconds + 10 * (seconds - runs[0].seconds)
                cells.append(f"about {duration(seconds)} (scaled)")
            if name == OURS:
                ours = seconds
                race.run(name, sources[-1], spread, "--workers", "2")
                assert read(spread).equals(read(output))
                assert suffix != ".csv" or filecmp.cmp(spread, output, shallow=False)
            rows.append(
                {"from and to": file_format, "program": name}
                | {f"{size:,} rows": cell for size, cell in zip(sizes, cells, strict=True)}
                | {"its time over ours": f"{seconds / ours:.1f}"}
            )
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
                returned = pickle.dumps(list(job(pickle.loads(sent))))
            self.in_jobs += time.process_time() - start
            yield pickle.loads(returned)


def cluster(race: Race, n_rows: int) -> None:
    """What a billion rows would take on 100 one-core workers, from each side's measured rate."""
    rows, model = [], load_model(race.files[OURS])
    for file_format, suffix in FORMATS.items():
        source, output = race.new_cases(n_rows, suffix), race.folder / f"out{suffix}"
        watch, start = Stopwatch(), time.process_time()
        assert score_files(model, source, output, keep="id", runner=watch).rows == n_rows
        writing = time.process_time() - start - watch.in_jobs
        worker, writer = n_rows / watch.in_jobs, n_rows / writing
        rows.append(
            {
                "from and to": file_format,
                "one worker, rows/s": f"{float(f'{worker:.2g}'):,.0f}",
                "the writing process, rows/s": f"{float(f'{writer:.2g}'):,.0f}",
                "estimate: one output file": f"{1e9 / min(100 * worker, writer):,.0f} s",
                "estimate: workers write": f"{1e9 / (100 * worker):,.0f} s",
            }
        )
    publish("batch-cluster", rows)


def checks() -> None:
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="the largest file's rows")
    parser.add_argument(
        "--whole", action="store_true", help="give the tuned LightGBM that file too"
    )
    parser.add_argument("--only", choices=["speed", "checks"])
    options = parser.parse_args()
    if options.only != "checks":
        with TemporaryDirectory() as scratch:
            race = Race(Path(scratch))
            speed(race, options.rows, whole=options.whole)
            cluster(race, options.rows // 5)
    if options.only != "speed":
        checks()
