"""A sweep of 1,000 sigmas, against a loop over the fastest NumPy PNN and `sklearn.metrics`."""

import numpy as np
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from benches.harness import duration, publish, race
from benches.rivals import tiled_numpy_proba
from pnn_fast import sigma_sweep

# Below this range the rival underflows, which slows it down and gives it NaN.
SIGMAS = np.linspace(0.5, 10, 1000)
METRICS = ("accuracy", "precision", "recall", "f1")


def compare(n_columns, n_classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=1000)
    centres = rng.normal(scale=0.5, size=(n_classes, n_columns))
    points = rng.normal(centres[labels])
    X, y, X_test, y_test = points[:700], labels[:700], points[700:], labels[700:]

    def loop(sigmas=SIGMAS):
        scores = []
        for sigma in sigmas:
            predicted = tiled_numpy_proba(X_test, X, y, sigma).argmax(axis=1)
            *averages, _ = precision_recall_fscore_support(
                y_test, predicted, average="macro", zero_division=0
            )
            scores.append([accuracy_score(y_test, predicted), *averages])
        return scores

    def sweep():
        return sigma_sweep(X, y, SIGMAS, X_test=X_test, y_test=y_test)

    results = sweep()
    found = np.column_stack([results[name] for name in METRICS])[results["priors"] == "empirical"]
    np.testing.assert_allclose(found[::20], loop(SIGMAS[::20]))
    (theirs,), (ours,) = race(loop, seconds=0), race(sweep, seconds=0.5)
    return {
        "columns, classes": f"{n_columns}, {n_classes}",
        "loop, one rule": duration(theirs),
        "`sigma_sweep`, both rules": duration(ours),
        "speed-up": f"{theirs / ours:.0f}x",
    }


publish("sweep", [compare(9, 2), compare(20, 4)])
