"""The default models against CatBoost and LightGBM on large tables, from raw frames."""

import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score

from benches import suites
from benches.harness import duration, publish, race
from benches.rivals import auto, catboost, lightgbm

OURS, ALONE, THREADS = "pnn_fast", "pnn_fast, one thread", 2
MODELS = {
    OURS: auto,
    ALONE: lambda X, y, regression, _: auto(X, y, regression, 1),
    "CatBoost": catboost,
    "LightGBM, tuned": lightgbm,
    "LightGBM, defaults": partial(lightgbm, tuned=False),
}
SCORED_ROWS = 20_000


def measure_table(title, regression):
    X, y, X_test, y_test = suites.large_split(suites.table_named(title), regression)
    many, figures = X_test.sample(SCORED_ROWS, replace=True, random_state=0), {}
    for name, fit in MODELS.items():
        start = time.perf_counter()
        predict = fit(X, y, regression, THREADS)
        seconds, found = time.perf_counter() - start, predict(X_test)
        if regression:
            score = np.sqrt(np.mean((found - y_test) ** 2))
        elif title == "flight_delays":
            score = roc_auc_score(y_test, found[:, 1])
        else:
            score = 100 * np.mean(found.argmax(axis=1) == y_test)
        (all_rows,), (one_row,) = (race(partial(predict, q), seconds=0.1) for q in (many, many[:1]))
        figures[name] = {
            "score": score,
            "fit": seconds,
            "rate": len(many) / all_rows,
            "one": one_row,
        }
    print(title, pd.DataFrame(figures).T.to_string(), flush=True)
    return pd.DataFrame(figures).T


def summary_rows(results, regression):
    scores = results["score"].unstack()
    better_booster = scores[["CatBoost", "LightGBM, tuned"]].min(axis=1)
    for name, figures in results.groupby(level=1, sort=False):
        if regression:
            ratio = gmean(scores[name] / better_booster)
            quality = {"RMSE over the better booster's": f"{ratio:.3f}"}
        else:
            quality = {"accuracy": f"{scores[name].mean():.2f}"}
        yield {
            "model": name,
            **quality,
            "fit": duration(gmean(figures["fit"])),
            "rows scored a second": f"{round(gmean(figures['rate']), -3):,.0f}",
            "one row": duration(gmean(figures["one"])),
        }


def table_rows(results, measure):
    for title, figures in results.groupby(level=0, sort=False):
        figures = figures.droplevel(0).drop(ALONE)
        speed = figures["rate"][OURS] / figures["rate"]["LightGBM, tuned"]
        yield {
            "table": title,
            "measure": "AUC" if title == "flight_delays" else measure,
            **figures["score"].map(lambda score: f"{float(f'{score:.4g}'):g}"),
            "our scoring rate over tuned LightGBM's": f"{speed:.1f}",
        }


def against_boosters():
    each_table = []
    for suite, titles, regression in (
        ("classes", suites.LARGE_CLASSES, False),
        ("numbers", suites.LARGE_NUMBERS, True),
        (None, ["flight_delays", "thresholds", "category_pairs"], False),
    ):
        results = pd.concat({title: measure_table(title, regression) for title in titles})
        if suite:
            publish(f"boosting-{suite}", list(summary_rows(results, regression)))
        each_table += table_rows(results, "RMSE" if regression else "accuracy")
    publish("boosting-tables", each_table)


if __name__ == "__main__":
    against_boosters()
