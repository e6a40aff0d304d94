"""Whole models. The two sides are different models, so their answers differ."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, LinearSVC

import pnn_fast as pnn
from benches.survey import Contest, problem


def calls(
    method: str, on: str, ours: BaseEstimator, name: str, rival: BaseEstimator, *args: np.ndarray
) -> Contest:
    own, other = (partial(getattr(model, method), *args) for model in (ours, rival))
    return f"{type(ours).__name__}.{method}", on, own, name, other


def fit_and_predict() -> Iterator[Contest]:
    liblinear = make_pipeline(PolynomialFeatures(), LinearSVC())
    # The same network, and the same 200 passes of one step each.
    mlp = MLPClassifier(20, "logistic", solver="sgd", batch_size=10**6, n_iter_no_change=200)
    for ours, name, rival, shapes in [
        (pnn.ItoSVC(C=1), "expansion + LinearSVC", liblinear, [(60, 4), (40, 500), (50_000, 8)]),
        (pnn.PNNClassifier(), "random forest", RandomForestClassifier(), [(150, 7), (8000, 25)]),
        (pnn.PNNSVMClassifier(), "SVC", SVC(), [(150, 7), (8000, 25)]),
        (pnn.AutoClassifier(), "random forest", RandomForestClassifier(), [(150, 7), (8000, 25)]),
        (pnn.GRNNRegressor(), "KernelRidge", KernelRidge(kernel="rbf"), [(3000, 9)]),
        (pnn.SGTMRegressor(), "LinearRegression", LinearRegression(), [(20_000, 60)]),
        (pnn.SGTMClassifier(), "RidgeClassifierCV", RidgeClassifierCV(), [(3000, 200)]),
        (pnn.BackpropClassifier(tol=0), "MLPClassifier", mlp, [(3000, 25)]),
    ]:
        for n, d in shapes:
            queries, X, y = problem(min(5000, 500_000 // d), n, d)
            on = f"{n:,} x {d:,}"
            # Timing the fits leaves both models fitted.
            yield calls("fit", on, ours, name, rival, X, y)
            for rows in (queries[:1], queries):
                yield calls("predict", f"{len(rows):,} by {on}", ours, name, rival, rows)


def other_fits() -> Iterator[Contest]:
    neighbours = KNeighborsClassifier()
    _, X, y = problem(1, 100_000, 10)
    yield calls(
        "fit", "100,000 x 10, sigma given", pnn.PNNClassifier(1.0), "KNeighbors", neighbours, X, y
    )
    _, X, y = problem(1, 20_000, 60)
    yield calls(
        "fit",
        "20,000 x 60, full rank",
        pnn.SGTMRegressor(None),
        "LinearRegression",
        LinearRegression(),
        X,
        y,
    )

    _, X, y = problem(1, 10_000, 10)
    ends = range(200, len(X) + 1, 200)

    def streamed() -> None:
        model = pnn.PNNClassifier(1.0)
        for end in ends:
            model.partial_fit(X[end - 200 : end], y[end - 200 : end], classes=[0, 1, 2])

    def refitted() -> None:
        for end in ends:
            neighbours.fit(X[:end], y[:end])

    on = "10,000 x 10, sigma given"
    yield (
        "PNNClassifier.partial_fit",
        f"{on}, 50 batches",
        streamed,
        "KNeighbors, refitted",
        refitted,
    )
    ours = partial(pnn.PNNTransformer(1.0).fit_transform, X, y)
    rival = partial(cross_val_predict, neighbours, X, y, method="predict_proba")
    yield "PNNTransformer.fit_transform", on, ours, "KNeighbors, cross-fitted", rival


def scores() -> Iterator[Contest]:
    queries, X, y = problem(3000, 1500, 12, 5)
    on, svc = "3,000 by 1,500 x 12, 5 classes", SVC().fit(X, y)
    calibrated = CalibratedClassifierCV(SVC(), cv=2, ensemble=False).fit(X, y)
    hybrid, auto, ito = (
        kind().fit(X, y) for kind in (pnn.PNNSVMClassifier, pnn.AutoClassifier, pnn.ItoSVC)
    )
    liblinear = make_pipeline(PolynomialFeatures(), LinearSVC()).fit(X, y)
    yield calls("decision_function", on, hybrid, "SVC", svc, queries)
    yield calls("decision_function", on, ito, "expansion + LinearSVC", liblinear, queries)
    for ours in (hybrid, auto):
        yield calls("predict_proba", on, ours, "SVC, calibrated", calibrated, queries)


def network_search() -> Iterator[Contest]:
    """The rival trains networks of the same sizes and activations, on as many rows."""
    queries, X, y = problem(5000, 1000, 15)
    ours = pnn.NetworkSearchClassifier(10).fit(X, y)
    shapes = [(len(network.coefs[1]), network.activation) for network in ours.networks_]
    networks = [
        MLPClassifier(*shape, solver="lbfgs", max_iter=50, random_state=0) for shape in shapes
    ]
    rival = VotingClassifier([(str(i), mlp) for i, mlp in enumerate(networks)], voting="soft")
    on, name = "1,000 x 15, 10 networks", "VotingClassifier"
    yield (
        "NetworkSearchClassifier.fit",
        on,
        partial(ours.fit, X, y),
        name,
        partial(rival.fit, X[:800], y[:800]),
    )
    yield calls("predict_proba", f"5,000 by {on}", ours, name, rival, queries)


def cascade() -> Iterator[Contest]:
    """Our fit includes the confidence table, so the rival's includes held-out predictions."""
    queries, X, y = problem(5000, 2000, 15, 9)
    ours, rival = (
        kind(LogisticRegression()) for kind in (pnn.StepwiseClassifier, OneVsRestClassifier)
    )

    def fit_rival() -> None:
        cross_val_predict(clone(rival), X, y)
        rival.fit(X, y)

    on, name = "2,000 x 15, 9 classes", "OneVsRestClassifier"
    yield "StepwiseClassifier.fit", on, partial(ours.fit, X, y), name, fit_rival
    yield calls("predict", f"5,000 by {on}", ours, name, rival, queries)
