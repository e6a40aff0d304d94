"""The PNN estimator: latency, explanations, prototypes and large fits."""

import os
import time
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from benches import tables
from benches.harness import duration, peak_megabytes, publish, race
from benches.rivals import tiled_numpy_proba
from pnn_fast import PNNClassifier


def blobs(n_rows: int, n_columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Four overlapping normal classes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 4, n_rows)
    X = rng.normal(size=(n_rows, n_columns))
    X[np.arange(n_rows), y] += 2
    return X, y


def one_row() -> None:
    X, y = blobs(384, 20)
    row = blobs(1, 20, seed=1)[0]
    ours, rival = PNNClassifier(4.0).fit(X, y), KNeighborsClassifier().fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(row), tiled_numpy_proba(row, X, y, 4.0))
    pnn, knn = race(partial(ours.predict_proba, row), partial(rival.predict_proba, row))
    times = {"`PNNClassifier`": duration(pnn), "`KNeighborsClassifier`": duration(knn)}
    publish("pnn-one-row", [times | {"ratio": f"{knn / pnn:.0f}"}])


def explanations() -> None:
    rows = []
    for n_patterns, n_columns, n_queries in [
        (384, 20, 50_000),
        (20_000, 4, 4000),
        (20_000, 20, 4000),
    ]:
        model = PNNClassifier(n_columns**0.5).fit(*blobs(n_patterns, n_columns))
        queries = blobs(n_queries, n_columns, seed=1)[0]
        votes = model.explain(queries[:1], k=n_patterns)
        np.testing.assert_allclose(
            np.bincount(model.pattern_classes_[votes[0][0]], votes[1][0]),
            model.predict_proba(queries[:1])[0],
        )
        methods = (model.predict_proba, model.score_samples, model.explain)
        proba, density, explain = race(*(partial(method, queries) for method in methods))
        rows.append(
            {
                "patterns x columns": f"{n_patterns:,} x {n_columns}",
                "`score_samples`": f"{density / proba:.2f}",
                "`explain`": f"{explain / proba:.2f}",
            }
        )
    publish("pnn-explain", rows)


def prototypes() -> None:
    rows = []
    for name in ("shuttle", "magic"):
        X, y, X_test, y_test = tables.split(name)
        with patch.dict(os.environ, PNN_FAST_SKIP="0"):
            whole = PNNClassifier().fit(X, y)
            predictions = [whole.predict(X_test)]
        few = PNNClassifier(max_patterns=2000).fit(X, y)
        predictions.append(few.predict(X_test))
        before, after = (100 * balanced_accuracy_score(y_test, p) for p in predictions)
        slow, fast = race(partial(whole.predict_proba, X_test), partial(few.predict_proba, X_test))
        rows.append(
            {
                "table": name,
                "training rows": f"{len(y):,}",
                "balanced accuracy, all": f"{before:.1f}",
                "with 2,000 prototypes": f"{after:.1f}",
                "times faster": f"{slow / fast:.1f}",
            }
        )
    publish("pnn-prototypes", rows)


def large_fits() -> None:
    rows = []
    queries, truth = blobs(2000, 10, seed=1)
    best_possible = np.mean(queries[:, :4].argmax(axis=1) == truth)
    for n_rows in (1000, 10_000, 100_000, 1_000_000):
        X, y = blobs(n_rows, 10)
        start = time.perf_counter()
        model = PNNClassifier().fit(X, y)
        seconds = time.perf_counter() - start
        assert model.score(queries, truth) > best_possible - 0.03
        peak = peak_megabytes(
            f"from benches.bench_pnn import *; PNNClassifier().fit(*blobs({n_rows}, 10))"
        )
        rows.append({"rows": f"{n_rows:,}", "fit": duration(seconds), "peak MB": f"{peak:.0f}"})
    publish("pnn-large-fits", rows)


if __name__ == "__main__":
    one_row()
    explanations()
    large_fits()
    if tables.DATA.is_dir():
        prototypes()
