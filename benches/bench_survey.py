"""The public functions and methods beside their rivals, on awkward shapes. Worst ratio first."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, LinearSVC

import pnn_fast as pnn
from benches.harness import duration, publish, race
from benches.rivals import tiled_numpy_proba

Call = Callable[[], object]
# What is timed, on what, our call, the rival's name, and its call.
Contest = tuple[str, str, Call, str, Call]


def problem(m: int, n: int, d: int, classes: int = 3) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    y = np.arange(n) % classes
    centres = rng.normal(size=(classes, d)) * (3 / d) ** 0.5
    return rng.normal(size=(m, d)), centres[y] + rng.normal(size=(n, d)), y


def same(what: str, on: str, ours: Call, name: str, rival: Call) -> Contest:
    """A contest in which both sides must give the same answer."""
    assert_allclose(ours(), rival(), rtol=1e-6, atol=1e-8, err_msg=f"{what} on {on}")
    return what, on, ours, name, rival


def scoring() -> Iterator[Contest]:
    for m, n, d, classes in [
        (1, 100, 5, 2),
        (1, 1_000_000, 10, 3),
        (1_000_000, 50, 1, 2),
        (1_000_000, 10, 30, 2),
        (500, 40, 2000, 2),
        (500, 3000, 2000, 3),
        (3000, 5000, 13, 1000),
        (3000, 1000, 13, 1000),
    ]:
        queries, X, y = problem(m, n, d, classes)
        on, sigma = f"{m:,} by {n:,} x {d:,}, {classes:,} classes", d**0.5
        rival = partial(tiled_numpy_proba, queries, X, y, sigma)
        model = pnn.PNNClassifier(sigma).fit(X, y)
        yield same("predict_proba", on, partial(model.predict_proba, queries), "tiled NumPy", rival)
        function = partial(pnn.pnn_proba, queries, X, y, sigma)
        yield same("pnn_proba", on, function, "tiled NumPy", rival)


def layouts() -> Iterator[Contest]:
    queries, X, y = problem(100_000, 700, 17)
    gappy = np.where(np.random.default_rng(2).random(queries.shape) < 0.1, np.nan, queries)
    rival = partial(tiled_numpy_proba, queries, X, y, 3.0)
    for name, rows, sigma in [
        ("Fortran order", np.asfortranarray(queries), 3.0),
        ("a data frame", pd.DataFrame(queries), 3.0),
        ("10% gaps", gappy, 3.0),
        ("sigma 1e-8", queries, 1e-8),
        ("sigma 1e160", queries, 1e160),
    ]:
        ours = partial(pnn.PNNClassifier(sigma).fit(X, y).predict_proba, rows)
        yield "predict_proba", f"100,000 by 700 x 17, {name}", ours, "tiled NumPy, plain", rival


def reductions() -> Iterator[Contest]:
    queries, X, y = problem(2000, 4000, 11)
    on, one_hot = "2,000 by 4,000 x 11", np.eye(3)[y]
    model = pnn.PNNClassifier(2.0).fit(X, y)

    def shares(kernel: np.ndarray, values: np.ndarray = one_hot) -> np.ndarray:
        return kernel @ values / kernel.sum(axis=1, keepdims=True)

    def log_sums() -> np.ndarray:
        logs = cdist(queries, X, "sqeuclidean") / -4
        return np.column_stack([logsumexp(logs[:, y == k], axis=1) for k in range(3)])

    def left_out() -> np.ndarray:
        kernel = rbf_kernel(X, gamma=0.25)
        np.fill_diagonal(kernel, 0)
        return shares(kernel)

    yield same(
        "class_log_sums", on, partial(pnn.class_log_sums, queries, X, y, 2), "SciPy", log_sums
    )
    yield same(
        "pnn_loo_proba", "4,000 x 11", partial(pnn.pnn_loo_proba, X, y, 2), "rbf_kernel", left_out
    )
    yield "predict_log_proba", on, partial(model.predict_log_proba, queries), "SciPy", log_sums
    for kernel, name, matrix in [
        ("laplacian", "laplacian_kernel", partial(laplacian_kernel, queries, X, gamma=0.5)),
        ("exponential", "SciPy", lambda: np.exp(cdist(queries, X) / -2)),
    ]:
        ours = partial(pnn.PNNClassifier(2.0, kernel=kernel).fit(X, y).predict_proba, queries)
        yield same(f"predict_proba, {kernel}", on, ours, name, lambda m=matrix: shares(m()))
    density = partial(KernelDensity(bandwidth=2**0.5).fit(X).score_samples, queries)
    yield same("score_samples", on, partial(model.score_samples, queries), "KernelDensity", density)
    neighbours = partial(NearestNeighbors().fit(X).kneighbors, queries, return_distance=False)
    yield same("explain", on, lambda: model.explain(queries)[0], "NearestNeighbors", neighbours)
    grnn = partial(pnn.GRNNRegressor(2.0).fit(X, X[:, :2]).predict, queries)
    yield same(
        "GRNNRegressor.predict",
        on,
        grnn,
        "rbf_kernel",
        lambda: shares(rbf_kernel(queries, X, gamma=0.25), X[:, :2]),
    )
    transform = partial(pnn.PNNTransformer(2.0).fit(X, y).transform, queries)
    yield same(
        "PNNTransformer.transform",
        on,
        transform,
        "tiled NumPy",
        partial(tiled_numpy_proba, queries, X, y, 2.0),
    )


def expansions() -> Iterator[Contest]:
    for n, d, degree in [
        (1, 10, 2),
        (1_000_000, 1, 2),
        (1_000_000, 3, 3),
        (5, 2000, 2),
        (2000, 6, 7),
    ]:
        X = problem(n, 1, d, 1)[0]
        ours, rival = pnn.ItoFeatures(degree).fit(X), PolynomialFeatures(degree).fit(X)
        on = f"{n:,} x {d:,}, degree {degree}"
        yield same(
            "ItoFeatures.transform",
            on,
            partial(ours.transform, X),
            "PolynomialFeatures",
            partial(rival.transform, X),
        )


def models() -> Iterator[Contest]:
    """Different models, so the answers differ; each side has its default settings."""
    liblinear = make_pipeline(PolynomialFeatures(), LinearSVC())
    for ours, name, rival, shapes in [
        (pnn.ItoSVC(C=1), "expansion + LinearSVC", liblinear, [(60, 4), (40, 500), (50_000, 8)]),
        (pnn.PNNClassifier(), "random forest", RandomForestClassifier(), [(150, 7), (8000, 25)]),
        (pnn.PNNSVMClassifier(), "SVC", SVC(), [(150, 7), (8000, 25)]),
        (pnn.AutoClassifier(), "random forest", RandomForestClassifier(), [(150, 7), (8000, 25)]),
        (pnn.GRNNRegressor(), "KernelRidge", KernelRidge(kernel="rbf"), [(3000, 9)]),
        (pnn.SGTMRegressor(), "LinearRegression", LinearRegression(), [(20_000, 60)]),
    ]:
        for n, d in shapes:
            queries, X, y = problem(min(5000, 500_000 // d), n, d)
            kind, on = type(ours).__name__, f"{n:,} x {d:,}"
            yield f"{kind}.fit", on, partial(ours.fit, X, y), name, partial(rival.fit, X, y)
            for rows in (queries[:1], queries):
                calls = partial(ours.predict, rows), partial(rival.predict, rows)
                yield f"{kind}.predict", f"{len(rows):,} by {on}", calls[0], name, calls[1]
    _, X, y = problem(1, 100_000, 10)
    fits = (partial(model.fit, X, y) for model in (pnn.PNNClassifier(1.0), KNeighborsClassifier()))
    yield "PNNClassifier.fit, sigma given", "100,000 x 10", next(fits), "KNeighbors", next(fits)


if __name__ == "__main__":
    # The rivals warn of many classes and of slow convergence.
    warnings.simplefilter("ignore")
    results = []
    for contests in (scoring, layouts, reductions, expansions, models):
        for what, on, ours, name, rival in contests():
            own, other = race(ours, rival, seconds=0.4)
            row = {"call": what, "queries by patterns x columns": on, "ours": duration(own)}
            results.append(
                (
                    other / own,
                    row
                    | {
                        "rival": name,
                        "ratio": f"{other / own:.2g}" if other < 10 * own else f"{other / own:.0f}",
                    },
                )
            )
    publish("survey", [row for _, row in sorted(results, key=lambda result: result[0])])
