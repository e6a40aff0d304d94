"""Our classifiers and their rivals on the same folds. Fit times are CPU time on one thread."""

import time

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from threadpoolctl import threadpool_limits

from benches import tables
from benches.harness import duration, publish
from benches.rivals import MIXED_SUITE, SMALL_SUITE, prepared, rivals, small_folds
from pnn_fast import AutoClassifier, PNNClassifier, PNNSVMClassifier

AUTO = "`AutoClassifier`"
SUITES = {
    "small": SMALL_SUITE,
    "mixed": MIXED_SUITE,
    "other": [
        "satimage",
        "letter",
        "pendigits",
        "magic",
        "shuttle",
        "wine_quality_white",
        "ts_libras",
    ],
}


def models(n_features):
    others = {"`PNNSVMClassifier`": PNNSVMClassifier(), "`PNNClassifier`": PNNClassifier()}
    others |= rivals(n_features)
    return {AUTO: AutoClassifier()} | {name: prepared(model) for name, model in others.items()}


def measure(model, X, y, X_test, y_test):
    start = time.process_time()
    fitted = clone(model).fit(X, y)
    seconds = time.process_time() - start
    predicted, brier = fitted.predict(X_test), np.nan
    if hasattr(fitted, "predict_proba"):
        proba = fitted.predict_proba(X_test)
        np.testing.assert_allclose(proba.sum(axis=1), 1)
        brier = ((proba - (y_test[:, None] == fitted.classes_)) ** 2).sum(axis=1).mean()
    return {
        "accuracy": 100 * accuracy_score(y_test, predicted),
        "balanced": 100 * balanced_accuracy_score(y_test, predicted),
        "brier": brier,
        "seconds": seconds,
    }


def measure_table(title):
    """Each model's means over the folds."""
    table = tables.read(title)
    folds = list(small_folds(table))
    means = {
        name: pd.DataFrame([measure(model, *fold) for fold in folds]).mean()
        for name, model in models(table.shape[1] - 1).items()
    }
    print(title, *(f"{figures.accuracy:.1f}" for figures in means.values()), flush=True)
    return pd.DataFrame(means).T


def shown(name, figures):
    return {
        "model": name,
        "accuracy": f"{figures['accuracy']:.2f}",
        "balanced accuracy": f"{figures['balanced']:.2f}",
        "Brier": "" if np.isnan(figures["brier"]) else f"{figures['brier']:.3f}",
        "fit": duration(figures["seconds"]),
    }


def suite_rows(titles):
    results = pd.concat({title: measure_table(title) for title in titles})
    accuracy = results["accuracy"].unstack()
    for name, figures in results.groupby(level=1, sort=False).mean().iterrows():
        lead = (accuracy[AUTO] - accuracy[name]).round(6)
        record = f"{(lead > 0).sum()}, {(lead == 0).sum()}, {(lead < 0).sum()}"
        error = f"{lead.mean():.2f} ± {lead.sem():.2f}"
        against = {f"{AUTO}'s lead": error, "tables it wins, ties, loses": record}
        yield shown(name, figures) | (dict.fromkeys(against, "") if name == AUTO else against)


def letter_rows():
    X, y, X_test, y_test = tables.split("letter", 16_000)
    for name, model in models(X.shape[1]).items():
        if name != "tuned SVC":  # Its search takes minutes at this size.
            yield shown(name, measure(model, pd.DataFrame(X), y, pd.DataFrame(X_test), y_test))


with threadpool_limits(1):
    for suite, titles in SUITES.items():
        publish(f"accuracy-{suite}", list(suite_rows(titles)))
    publish("accuracy-letter", list(letter_rows()))
