"""`predict_proba` against the fastest rivals, on random shapes and on real tables."""

import os
import subprocess
from functools import partial
from statistics import geometric_mean
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose
from probabilisticnn.pnn import PNN
from scipy.spatial.distance import cdist
from scipy.special import softmax

from benches import chart, tables
from benches.harness import ROOT, duration, peak_megabytes, publish, race
from benches.rivals import tiled_numpy_proba
from pnn_fast import PNNClassifier
from pnn_fast.functions.threads import thread_count

SHAPES = [(384, 20), (20_000, 4), (20_000, 20), (20_000, 64), (10_000, 256)]
TABLES = ["shuttle", "pendigits", "dry_bean", "magic", "letter"]
TOLERANCE = {"float64": 1e-9, "float32": 1e-4}
# Multiply-adds in the polynomial for one exponential, with the one that adds it to the sum.
EXP_COST = {"float64": 9, "float32": 5}


def random_problem(
    n_queries: int, n_patterns: int, n_columns: int, dtype: str = "float64"
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    queries = rng.standard_normal((n_queries, n_columns), dtype)
    patterns = rng.standard_normal((n_patterns, n_columns), dtype)
    return queries, patterns, rng.integers(0, 4, n_patterns)


def check(model: PNNClassifier, queries: np.ndarray, X: np.ndarray, y: np.ndarray) -> None:
    sample, widths = queries[:200], model.sigma_
    votes = softmax(-cdist(sample / widths, X / widths, "sqeuclidean"), axis=1)
    expected = votes @ (y[:, None] == model.classes_)
    assert_allclose(model.predict_proba(sample), expected, 0, TOLERANCE[queries.dtype.name])


def shapes() -> dict[str, float]:
    command = ["cargo", "run", "--quiet", "--release", "--package", "pnn-core", "--example", "peak"]
    peak = float(subprocess.check_output(command, cwd=ROOT)) * thread_count(None)
    rows, ratios = [], {}
    for n_patterns, n_columns in SHAPES:
        for dtype, tolerance in TOLERANCE.items():
            n_queries, sigma = 20_000 if n_patterns > 1000 else 200_000, n_columns**0.5
            queries, X, y = random_problem(n_queries, n_patterns, n_columns, dtype)
            model = PNNClassifier(sigma).fit(X, y)
            rival = partial(tiled_numpy_proba, patterns=X, labels=y, sigma=sigma)
            check(model, queries, X, y)
            assert_allclose(model.predict_proba(queries[:200]), rival(queries[:200]), 0, tolerance)
            ours, theirs = race(
                partial(model.predict_proba, queries), partial(rival, queries), seconds=5
            )
            rate = n_queries * n_patterns / ours / 1e9
            share = rate * (n_columns + EXP_COST[dtype]) * X.itemsize / 8 / peak
            ratios[f"{n_patterns:,} x {n_columns}, {dtype}"] = theirs / ours
            rows.append(
                {
                    "patterns x columns": f"{n_patterns:,} x {n_columns}",
                    "dtype": dtype,
                    "ours": f"{rate:.2f}",
                    "tiled NumPy": f"{rate * ours / theirs:.2f}",
                    "ratio": f"{theirs / ours:.1f}",
                    "share of peak": f"{share:.0%}",
                }
            )
    mean = f"**{geometric_mean(ratios.values()):.1f}**"
    rows.append({"patterns x columns": "geometric mean", "ratio": mean})
    rows.append({"patterns x columns": f"peak: {2 * peak:.0f} GFLOP/s in float64"})
    publish("scoring-shapes", rows)
    return {name: ratio for name, ratio in ratios.items() if name.endswith("float64")}


def real_tables() -> dict[str, float]:
    rows, ratios = [], {}
    problems = {name: tables.split(name)[:3] for name in TABLES}
    queries, X, y = random_problem(5000, 20_000, 64)
    problems["random, 64 columns"] = (X, y, queries)
    for name, (X, y, queries) in problems.items():
        model = PNNClassifier("auto" if name in TABLES else 1.0).fit(X, y)
        check(model, queries, X, y)
        with mock.patch.dict(os.environ, PNN_FAST_SKIP="0"):
            plain = PNNClassifier(model.sigma_).fit(X, y)
            check(plain, queries, X, y)
        with np.errstate(all="ignore"):  # The rival divides zero by zero on far rows.
            ours, unskipped, theirs = race(
                partial(model.predict_proba, queries),
                partial(plain.predict_proba, queries),
                partial(tiled_numpy_proba, queries / model.sigma_, X / model.sigma_, y, 1.0),
                seconds=4,
            )
        if name in TABLES:
            ratios[f"{name}, tuned widths"] = theirs / ours
        rows.append(
            {
                "table": name,
                "patterns x columns": f"{len(X):,} x {X.shape[1]}",
                "rows a second": f"{len(queries) / ours:,.0f}",
                "times tiled NumPy": f"{theirs / ours:.1f}",
                "gain from skipping": f"{unskipped / ours:.2f}",
            }
        )
    mean = f"**{geometric_mean(ratios.values()):.1f}**"
    rows.append({"table": "geometric mean of the real tables", "times tiled NumPy": mean})
    publish("scoring-tables", rows)
    return ratios


def labels() -> None:
    problems = {}
    for n_patterns, n_columns in SHAPES:
        queries, X, y = random_problem(
            5000 if n_patterns > 1000 else 200_000, n_patterns, n_columns
        )
        problems[f"{n_patterns:,} x {n_columns}"] = PNNClassifier(n_columns**0.5).fit(X, y), queries
    for name in TABLES:
        X, y, queries, _ = tables.split(name)
        problems[name] = PNNClassifier().fit(X, y), queries
    rows = []
    for name, (model, queries) in problems.items():
        likeliest = model.classes_[model.predict_proba(queries).argmax(axis=1)]
        assert (model.predict(queries) == likeliest).all()
        runners = (partial(method, queries) for method in (model.predict, model.predict_proba))
        winners, proba = race(*runners, seconds=1.5)
        rows.append(
            {
                "patterns": name,
                "rows a second": f"{len(queries) / winners:,.0f}",
                "times `predict_proba`": f"{proba / winners:.2f}",
            }
        )
    publish("scoring-labels", rows)


def slowest_sigma(n_patterns: int, n_columns: int) -> float:
    queries, X, y = random_problem(60_000_000 // n_patterns, n_patterns, n_columns)
    sigmas = [n_columns**0.5, *10.0 ** np.r_[-100, -8, -6, -4:1:0.5, 8, 160]]
    models = [PNNClassifier(sigma).fit(X, y) for sigma in sigmas]
    wide, *others = race(*(partial(model.predict_proba, queries) for model in models), seconds=5)
    return max(others) / wide


def details() -> None:
    queries, X, y = random_problem(20_000, 20_000, 20)
    models = [PNNClassifier(20**0.5, n_threads=n).fit(X, y) for n in (2, 1)]
    package = PNN(bandwidth=10**0.5, normalize=False).fit(X, y)
    # It counts each class's share twice, as a prior and in its sum.
    squared = PNNClassifier(20**0.5, priors=np.bincount(y) ** 2).fit(X, y)
    assert_allclose(package.predict_proba(queries[:50]), squared.predict_proba(queries[:50]), 1e-6)
    # Apart, as the package's BLAS threads spin on after it and would slow the next runner.
    two, one = race(*(partial(model.predict_proba, queries) for model in models), seconds=6)
    (theirs,) = race(partial(package.predict_proba, queries), seconds=12)

    query, X, y = random_problem(1, 1_000_000, 20)
    models = [PNNClassifier(20**0.5, n_threads=n).fit(X, y) for n in (2, 1)]
    lone_two, lone_one = race(*(partial(model.predict_proba, query) for model in models), seconds=3)

    setup = """
from benches.bench_scoring import *
queries, X, y = random_problem(1_000_000, 20_000, 20)
model = PNNClassifier(20**0.5).fit(X, y)
"""
    held = peak_megabytes(setup + "np.ones((len(queries), 4))")
    extra = peak_megabytes(setup + "model.predict_proba(queries)") - held
    slowest = max(slowest_sigma(*shape) for shape in SHAPES[:4])
    results = {
        "times probabilisticnn, the fastest PNN package, at 20,000 x 20": f"{theirs / two:.0f}",
        "two threads against one, at 20,000 x 20": f"{one / two:.2f}",
        "one query against 1,000,000 x 20, on one thread and on two": (
            f"{duration(lone_one)}, {duration(lone_two)}"
        ),
        "memory beyond input and output, for 1,000,000 queries at 20,000 x 20": f"{extra:.0f} MB",
        "time at the slowest sigma from 1e-100 to 1e160, over that at a wide one": f"{slowest:.2f}",
    }
    publish("scoring-details", [{"float64": k, "measured": v} for k, v in results.items()])


if __name__ == "__main__":
    ratios = shapes()
    if tables.DATA.is_dir():
        chart.draw(ratios, real_tables())
        labels()
    details()
