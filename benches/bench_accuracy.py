"""Our models and their rivals on the same folds of small tables, each on one thread."""

import time
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean

from benches import suites
from benches.harness import duration, publish
from benches.rivals import auto, catboost, lightgbm, prepared, rivals
from pnn_fast import PNNClassifier, PNNSVMClassifier

OURS = "pnn_fast's default"
# Stopped early on a tenth of so few rows, LightGBM would be at the mercy of those rows.
DEFAULTS = {OURS: auto, "CatBoost": catboost, "LightGBM": partial(lightgbm, tuned=False)}


def of_estimator(make):
    def fit(X, y, regression):
        model = prepared(make(X.shape[1])).fit(X, y)
        return getattr(model, "predict_proba", model.predict)

    return fit


WITH_SVC = DEFAULTS | {"tuned SVC": of_estimator(lambda width: rivals(width)["tuned SVC"])}
# On the small suite, these two are among the schemes of bench_schemes.
WITH_OUR_OTHERS = WITH_SVC | {
    "`PNNSVMClassifier`": of_estimator(lambda _: PNNSVMClassifier(n_threads=1)),
    "`PNNClassifier`": of_estimator(lambda _: PNNClassifier(n_threads=1)),
}


def measure(fit, regression, X, y, X_test, y_test):
    start = time.process_time()
    predict = fit(X, y, regression)
    figures = {"seconds": time.process_time() - start}
    found = predict(X_test)
    if regression:
        return figures | {"RMSE": np.sqrt(np.mean((found - y_test) ** 2))}
    if found.ndim == 1:
        return figures | {"accuracy": 100 * np.mean(found == y_test), "Brier": np.nan}
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-6)
    brier = ((found - np.eye(found.shape[1])[y_test]) ** 2).sum(axis=1).mean()
    return figures | {"accuracy": 100 * np.mean(found.argmax(axis=1) == y_test), "Brier": brier}


def measure_table(title, regression, models):
    """Each model's means over the folds."""
    folds = list(suites.small_folds(suites.table_named(title), regression))
    means = {
        name: pd.DataFrame([measure(fit, regression, *fold) for fold in folds]).mean()
        for name, fit in models.items()
    }
    print(title, *(f"{figures.iloc[1]:.4g}" for figures in means.values()), flush=True)
    return pd.DataFrame(means).T


def measure_suite(titles, regression, models):
    jobs = (delayed(measure_table)(title, regression, models) for title in titles)
    return pd.concat(dict(zip(titles, Parallel(-1)(jobs), strict=True)))


def class_rows(results):
    accuracy = results["accuracy"].unstack()
    for name, figures in results.groupby(level=1, sort=False):
        lead, brier = (accuracy[OURS] - accuracy[name]).round(6), figures["Brier"].mean()
        record = f"{(lead > 0).sum()}, {(lead == 0).sum()}, {(lead < 0).sum()}"
        yield {
            "model": name,
            "accuracy": f"{figures['accuracy'].mean():.2f}",
            "Brier": "" if np.isnan(brier) else f"{brier:.3f}",
            "fit": duration(gmean(figures["seconds"])),
            "our lead": "" if name == OURS else f"{lead.mean():.2f} ± {lead.sem():.2f}",
            "tables we win, tie, lose": "" if name == OURS else record,
        }


def number_rows(results):
    errors = results["RMSE"].unstack()
    for name, figures in results.groupby(level=1, sort=False):
        yield {
            "model": name,
            "RMSE over CatBoost's": f"{gmean(errors[name] / errors['CatBoost']):.3f}",
            "on its worst table": f"{(errors[name] / errors['CatBoost']).max():.2f}",
            "fit": duration(gmean(figures["seconds"])),
            "tables we win": ""
            if name == OURS
            else f"{(errors[OURS] < errors[name]).sum()} of {len(errors)}",
        }


def lost_rows(results, metric):
    """The tables on which either booster is better."""
    scores = results[metric].unstack()[list(DEFAULTS)].round(9)
    best = scores.idxmin(axis=1) if metric == "RMSE" else scores.idxmax(axis=1)
    for title, row in scores[best != OURS].iterrows():
        yield {"table": title, "measure": metric, **row.map("{:.4g}".format)}


if __name__ == "__main__":
    lost = []
    for suite, titles in {"numbers": suites.REGRESSION_SUITE, "steels": suites.STEELS}.items():
        results = measure_suite(titles, True, DEFAULTS)
        publish(f"accuracy-{suite}", list(number_rows(results)))
        lost += lost_rows(results, "RMSE")
    for suite, titles, models in (
        ("small", suites.SMALL_SUITE, WITH_SVC),
        ("mixed", suites.MIXED_SUITE, WITH_OUR_OTHERS),
        ("hard", suites.HARD_SUITE, DEFAULTS),
    ):
        results = measure_suite(titles, False, models)
        publish(f"accuracy-{suite}", list(class_rows(results)))
        lost += lost_rows(results, "accuracy")
    publish("accuracy-lost", lost)
