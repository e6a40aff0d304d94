"""Every scheme's accuracy and fit time. The times are CPU time on one thread."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, balanced_accuracy_score, r2_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benches import tables
from benches.harness import duration, publish
from benches.suites import SMALL_SUITE, small_folds
from pnn_fast import make_scheme
from pnn_fast.schemes import SCHEMES

REGRESSION_TABLES = ("reg_concrete", "reg_airfoil", "reg_energy")
BASELINE = "always the largest class"
FOR_TRACES = ("network-search", "stepwise")
"""Their published settings keep one column in ten, which only suits a trace."""


def measure(model, folds, *metrics):
    """Each metric's mean over the folds, then the mean fit time."""
    runs = []
    for X, y, X_test, y_test in folds:
        start = time.process_time()
        fitted = clone(model).fit(X, y)
        seconds = time.process_time() - start
        predicted = fitted.predict(X_test)
        runs.append([*(metric(y_test, predicted) for metric in metrics), seconds])
    return np.mean(runs, axis=0)


def classifier_figures(name, folds):
    """Accuracy, balanced accuracy, fit time, and accuracy at the published settings or NaN."""
    model = DummyClassifier() if name == BASELINE else make_scheme(name)
    figures = measure(model, folds, accuracy_score, balanced_accuracy_score)
    if name in (BASELINE, *FOR_TRACES) or not SCHEMES[name].has_published:
        return [*figures, np.nan]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [*figures, measure(make_scheme(name, published=True), folds, accuracy_score)[0]]


def classifier_row(name, folds):
    accuracy, balanced, seconds, published = classifier_figures(name, folds)
    return {
        "scheme": name,
        "accuracy": f"{100 * accuracy:.1f}",
        "balanced accuracy": f"{100 * balanced:.1f}",
        "fit": duration(seconds),
        "accuracy, published settings": "" if np.isnan(published) else f"{100 * published:.1f}",
    }


def regressor_row(name, model):
    row, times = {"scheme": name}, []
    for title in REGRESSION_TABLES:
        table = tables.read(title)
        y, X = table.pop("target").to_numpy(), table.to_numpy(float)
        splits = KFold(5, shuffle=True, random_state=0).split(X)
        folds = [(X[train], y[train], X[test], y[test]) for train, test in splits]
        r2, seconds = measure(model, folds, r2_score)
        row[title] = f"{r2:.3f}"
        times.append(seconds)
    return {**row, "fit": duration(np.mean(times))}


def numeric(table):
    return pd.get_dummies(table.drop(columns="target"), dtype=float).assign(target=table["target"])


def names_for(task):
    # With nothing chosen, `hybrid` is `extended-pnn-ito-svm`. `auto` has the accuracy benchmark.
    left_out = "hybrid", "auto"
    return [name for name, each in SCHEMES.items() if each.task == task and name not in left_out]


with threadpool_limits(1):
    regressors = {name: make_scheme(name) for name in names_for("regression")}
    regressors["nearest neighbours"] = make_pipeline(StandardScaler(), KNeighborsRegressor())
    publish("regression-schemes", [regressor_row(*each) for each in regressors.items()])
    folds = [fold for name in SMALL_SUITE for fold in small_folds(numeric(tables.read(name)))]
    names = *names_for("classification"), BASELINE
    publish("schemes", [classifier_row(name, folds) for name in names])
