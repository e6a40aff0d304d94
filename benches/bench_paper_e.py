"""What paper E's exponential error signal and adaptive rate do to learning."""

import numpy as np

from benches import tables
from benches.harness import publish
from benches.suites import small_folds
from pnn_fast import make_scheme

TABLES = ("banknote", "breast_wisconsin", "sonar", "seeds", "vehicle", "segment")
GOAL = 0.1


def figures(name, **settings):
    accuracies, passes = [], []
    for X, y, X_test, y_test in small_folds(tables.read(name)):
        model = make_scheme("backprop", **settings).fit(X, y)
        accuracies.append(model.score(X_test, y_test))
        reached = np.flatnonzero(model[-1].loss_curve_ <= GOAL)
        passes.append(reached[0] + 1 if len(reached) else np.inf)
    typical = np.median(passes)
    return f"{np.mean(accuracies):.3f} ({f'{typical:.0f}' if typical < np.inf else 'never'})"


variants = {
    f"{signal}, {rate} rate": {"error_signal": signal, "adaptive": rate == "adaptive"}
    for rate in ("adaptive", "fixed")
    for signal in ("standard", "exponential")
}
publish(
    "paper-e",
    [
        {"table": name, **{title: figures(name, **each) for title, each in variants.items()}}
        for name in TABLES
    ],
)
