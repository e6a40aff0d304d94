"""ItoSVC and the hybrid beside scikit-learn: python -m benches.bench_hybrid [TABLE ...].

liblinear is slow, so each rival's fit is timed once. With tables named, nothing is published.
"""

import sys
import time
import warnings
from functools import partial
from multiprocessing import TimeoutError, get_context
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC

from benches.harness import duration, peak_megabytes, publish, race
from benches.rivals import rivals, tiled_numpy_proba
from benches.tables import split
from pnn_fast import ItoSVC, PNNSVMClassifier

# name: (training rows, sigma on standardised columns)
TABLES = {
    "satimage": (4435, 0.8),
    "pendigits": (8000, 0.6),
    "dry_bean": (10_000, 0.5),
    "letter": (16_000, 0.55),
}
# name: (training rows, columns, classes)
SHAPES = {
    "384 x 20": (384, 20, 4),
    "384 x 24": (384, 24, 4),
    "40 x 2,000": (40, 2000, 2),
    "200,000 x 10": (200_000, 10, 2),
}


def load(name):
    """Standardised X, y, X_test, y_test."""
    if name in TABLES:
        X, y, X_test, y_test = split(name, TABLES[name][0])
    else:
        n, d, k = SHAPES[name]
        X, y = make_classification(n + 500, d, n_informative=8, n_classes=k, random_state=0)
        X, y, X_test, y_test = X[:n], y[:n], X[n:], y[n:]
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


def timed(run):
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def fit_liblinear(X, y, dual):
    """The time and the pipeline; an infinite time if it does not converge."""
    svm = LinearSVC(dual=dual, max_iter=10_000, random_state=0)
    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), svm)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        pipeline.fit(X, y)
    return time.perf_counter() - start if svm.n_iter_ < svm.max_iter else np.inf, pipeline


def liblinear(X, y):
    """The faster of LinearSVC's modes that converge. The dual is stopped once it has lost."""
    primal = fit_liblinear(X, y, dual=False)
    with get_context("fork").Pool(1) as pool:
        try:
            dual = pool.apply_async(fit_liblinear, (X, y, True)).get(min(primal[0] + 0.5, 3600))
        except TimeoutError:
            return primal
    return min(primal, dual, key=lambda fit: fit[0])


def objective_and_floor(svm, X, y):
    """The objective at C=1 on the explicit expansion, and a floor under its minimum.

    The objective is strongly convex, so it is at most |gradient|^2 / 2 above that minimum.
    """
    terms, coef = PolynomialFeatures().fit_transform(X), np.c_[svm.intercept_, svm.coef_]
    signs = np.where(y == svm.classes_[-len(coef) :, None], 1, -1)
    slack = np.maximum(1 - signs * (coef @ terms.T), 0)
    objective = (coef**2).sum() / 2 + (slack**2).sum()
    return objective, objective - ((coef - 2 * (signs * slack) @ terms) ** 2).sum() / 2


def solver_row(name, X, y, rival_time, rival):
    _, floor = objective_and_floor(ItoSVC(C=1, tol=1e-14).fit(X, y), X, y)
    ours, theirs = (
        objective_and_floor(svm, X, y)[0] / floor - 1 for svm in (ItoSVC(C=1).fit(X, y), rival)
    )
    assert ours < 1e-4, f"{name}: the objective is {ours:.1e} above its minimum"
    (our_time,) = race(partial(ItoSVC(C=1).fit, X, y))
    mode = "dual" if rival.dual else "primal"
    return {
        "table": name,
        "`ItoSVC`": duration(our_time),
        "`LinearSVC`": f"{duration(rival_time)} ({mode})",
        "times faster": rival_time / our_time,
        "our excess": f"{max(ours, 0):.0e}",
        "its excess": f"{max(theirs, 0):.0e}",
    }


def pipeline_row(name, X, y, X_test, y_test):
    sigma = TABLES[name][1]

    def cross_fitted():
        outputs = np.empty((len(y), len(np.unique(y))))
        for train, test in StratifiedKFold(5).split(X, y):
            outputs[test] = tiled_numpy_proba(X[test], X[train], y[train], sigma)
        return np.c_[X, outputs]

    def their_predict():
        return svm.predict(np.c_[X_test, tiled_numpy_proba(X_test, X, y, sigma)])

    pnn_time, inputs = timed(cross_fitted)
    svm_time, svm = liblinear(inputs, y)
    inputs[:, : X.shape[1]] /= np.sqrt(X.shape[1])
    shrunk_time, _ = liblinear(inputs, y)
    model = PNNSVMClassifier(sigma, C=1).fit(X, y)
    accuracies = model.score(X_test, y_test), np.mean(their_predict() == y_test)
    assert accuracies[0] > accuracies[1] - 0.015, f"{name}: accuracies {accuracies}"
    (fit_time,) = race(partial(model.fit, X, y))
    predict_time, their_predict_time = race(partial(model.predict, X_test), their_predict)
    return {
        "table": name,
        "fit": duration(fit_time),
        "rival's fit": duration(pnn_time + svm_time),
        "fit, times faster": (pnn_time + svm_time) / fit_time,
        "against shrunk inputs, times faster": (pnn_time + shrunk_time) / fit_time,
        "predict": duration(predict_time),
        "rival's predict": duration(their_predict_time),
        "predict, times faster": their_predict_time / predict_time,
        "accuracy, ours / rival's": "{:.3f} / {:.3f}".format(*accuracies),
    }


def defaults_row(name, X, y, X_test, y_test, rival_name, rival_time, rival):
    model = PNNSVMClassifier()
    (our_time,) = race(partial(model.fit, X, y))
    fit_alone = (
        "from benches.bench_hybrid import PNNSVMClassifier, load\n"
        f"PNNSVMClassifier().fit(*load({name!r})[:2])"
    )
    accuracies = model.score(X_test, y_test), rival.score(X_test, y_test)
    return {
        "table": name,
        "`PNNSVMClassifier()`": duration(our_time),
        "peak memory": f"{peak_megabytes(fit_alone):.0f} MB",
        "rival": rival_name,
        "rival's fit": duration(rival_time),
        "accuracy, ours / rival's": "{:.3f} / {:.3f}".format(*accuracies),
    }


def with_mean(rows):
    """The rows, with the geometric mean of each ratio over the real tables."""
    ratios = [key for key in rows[0] if key.endswith("times faster")]
    if ratios and (real := [row for row in rows if row["table"] in TABLES]):
        mean = {key: geometric_mean(row[key] for row in real) for key in ratios}
        rows = [*real, {"table": "geometric mean", **mean}, *rows[len(real) :]]
    return [row | {key: f"{row[key]:.1f}" for key in ratios} for row in rows]


def main(names):
    results = {"hybrid-solver": [], "hybrid-pipeline": [], "hybrid-defaults": []}
    solver, pipeline, defaults = results.values()
    for name in names or [*TABLES, *SHAPES]:
        data = X, y, _, _ = load(name)
        if name == "384 x 20":
            search = rivals(X.shape[1])["tuned SVC"]
            (seconds,) = race(partial(search.fit, X, y))
            defaults.append(defaults_row(name, *data, "tuned SVC", seconds, search))
            continue
        seconds, plain = liblinear(X, y)
        solver.append(solver_row(name, X, y, seconds, plain[-1]))
        if name in TABLES:
            pipeline.append(pipeline_row(name, *data))
            defaults.append(defaults_row(name, *data, "one `LinearSVC`", seconds, plain))
    for title, rows in results.items():
        if names:
            print(*rows, sep="\n")
        else:
            publish(title, with_mean(rows))


def many_classes() -> None:
    seconds = {}
    for n_classes in (3, 10, 30):
        X, y = make_classification(2000, 20, n_informative=10, n_classes=n_classes, random_state=0)
        (seconds[n_classes],) = race(partial(PNNSVMClassifier().fit, X, y))
    rows = [
        {"classes": k, "fit": duration(time), "times 3 classes": f"{time / seconds[3]:.1f}"}
        for k, time in seconds.items()
    ]
    publish("hybrid-classes", rows)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {*TABLES, *SHAPES}:
        sys.exit(f"Unknown table {unknown.pop()!r}: choose from {[*TABLES, *SHAPES]}.")
    main(sys.argv[1:])
    if not sys.argv[1:]:
        many_classes()
