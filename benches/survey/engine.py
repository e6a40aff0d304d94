"""Kernel sums and the Ito expansion."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.neighbors import KernelDensity, NearestNeighbors
from sklearn.preprocessing import PolynomialFeatures

import pnn_fast as pnn
from benches.rivals import tiled_numpy_proba
from benches.survey import Contest, problem, same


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


def sweeps() -> Iterator[Contest]:
    def loop(queries, truth, X, y, sigmas):
        return [np.mean(tiled_numpy_proba(queries, X, y, s).argmax(1) == truth) for s in sigmas]

    def sweep(queries, truth, X, y, sigmas):
        return pnn.sigma_sweep(X, y, sigmas, X_test=queries, y_test=truth)["accuracy"][
            -len(sigmas) :
        ]

    for m, n, d, classes, count in [
        (30, 70, 9, 2, 100),
        (2000, 4000, 40, 3, 1),
        (500, 2000, 5, 200, 20),
    ]:
        queries, X, y = problem(m, n, d, classes)
        job = queries, y[:m], X, y, np.linspace(1, 3, count) * d**0.5
        on = f"{m:,} by {n:,} x {d}, {classes} classes, {count} of sigma"
        yield same(
            "sigma_sweep", on, partial(sweep, *job), "tiled NumPy, looped", partial(loop, *job)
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
        on, name = f"{n:,} x {d:,}, degree {degree}", "PolynomialFeatures"
        ours, rival = (
            pnn.ItoFeatures(degree).fit(X),
            partial(PolynomialFeatures(degree).fit(X).transform, X),
        )
        yield same("ItoFeatures.transform", on, partial(ours.transform, X), name, rival)
        if d in (3, 10):
            yield same("ito_expand", on, partial(pnn.ito_expand, X, degree), name, rival)
