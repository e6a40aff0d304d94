"""The steps of each scheme, at our settings or the published ones.

Estimators are imported on demand, so that listing the schemes loads none of them.
"""

from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator

Steps = list[tuple[str, BaseEstimator]]

HYBRID_MENUS: dict[str, dict[Any, str]] = {
    "priors": {"empirical": "Modified", "uniform": "Basic"},
    "inputs": {"both": "Inputs and PNN outputs", "x": "Inputs", "p": "PNN outputs"},
    "degree": {2: "Ito expansion, degree 2", 1: "No expansion", 3: "Ito expansion, degree 3"},
    "classifier": {
        "linear-svc": "Linear SVM",
        "svm-rbf": "SVM, RBF kernel",
        "svm-linear": "SVM, linear kernel",
        "logit": "Logistic regression",
        "forest": "Random forest",
        "sgtm": "SGTM",
        "pnn": "PNN alone",
    },
}
"""The choices of the `hybrid` scheme, with their labels. The first of each is the default."""


def hybrid(
    published: bool,
    *,
    priors: Any = "empirical",
    inputs: str = "both",
    degree: int = 2,
    classifier: str = "linear-svc",
) -> Steps:
    """Papers A to C: the inputs x, the PNN outputs p or both, then Ito, then a classifier."""
    from pnn_fast.estimators.hybrid import PNNSVMClassifier
    from pnn_fast.estimators.ito_features import ItoFeatures
    from pnn_fast.estimators.ito_svc import ItoSVC
    from pnn_fast.estimators.kernel.pnn import PNNClassifier
    from pnn_fast.estimators.kernel.transformer import PNNTransformer

    _check_choices(inputs, degree, classifier)
    sigma: Any = "auto"
    if published:
        sigma = 0.04 if isinstance(priors, str) and priors == "uniform" else 0.12
    if classifier == "pnn":
        return [_scale("minmax", keep_gaps=True), ("model", PNNClassifier(sigma, priors=priors))]

    scaling = "unclipped" if (inputs, degree, classifier) == ("x", 1, "forest") else "standard"
    steps = [_scale("minmax" if published or inputs == "p" else scaling, keep_gaps=inputs != "x")]
    # Leaving one row out moves its p a little, by its label. A penalty hides that from the other
    # classifiers, but least squares would read it, so SGTM gets whole folds left out.
    honest = 3 if classifier == "sgtm" else "auto"
    pnn: dict[str, Any] = {"priors": priors, "cv": "in-sample" if published else honest}
    C: Any = 1.0 if published else "auto"
    if inputs == "both" and classifier == "linear-svc":
        flagship = (
            "model",
            PNNSVMClassifier(sigma, degree=degree, C=C, scale=not published, **pnn),
        )
        return [*steps, flagship] if published else [flagship]
    if inputs == "both" and classifier == "sgtm" and not published:
        # SGTM takes wide columns first, so x must be as narrow as p. It is the quick hybrid, and
        # a width for each column would take longer than all the rest.
        steps, sigma = [("clip", steps[0][1]), _scale("minmax", keep_gaps=True)], "isotropic"
    if inputs != "x":
        steps.append(("pnn", PNNTransformer(sigma, passthrough=inputs == "both", **pnn)))
    # Paper B is the one without a PNN, and the only one that lists its classifiers' settings.
    paper_b = published and inputs == "x"
    if classifier == "linear-svc" and not paper_b:
        return [*steps, ("model", ItoSVC(degree, C=C))]
    if degree > 1:
        steps.append(("ito", ItoFeatures(degree, include_bias=False)))
    return [*steps, ("model", _classifier(classifier, published, paper_b, degree > 1))]


def backprop(published: bool) -> Steps:
    from pnn_fast.estimators.papers.backprop import BackpropClassifier

    network = BackpropClassifier(error_signal="exponential" if published else "standard")
    return [_scale("minmax" if published else "standard"), ("model", network)]


def network_search(published: bool) -> Steps:
    from pnn_fast.estimators.papers.network_search import NetworkSearchClassifier

    search = NetworkSearchClassifier(1000) if published else NetworkSearchClassifier()
    return [*_signal_inputs(published), ("model", search)]


def stepwise(published: bool) -> Steps:
    from sklearn.linear_model import LogisticRegression

    from pnn_fast.estimators.papers.network_search import NetworkSearchClassifier
    from pnn_fast.estimators.papers.stepwise import StepwiseClassifier

    step = NetworkSearchClassifier() if published else LogisticRegression(max_iter=1000)
    return [*_signal_inputs(published), ("model", StepwiseClassifier(step))]


def auto(published: bool) -> Steps:
    from pnn_fast.estimators.auto.classifier import AutoClassifier

    return [("model", AutoClassifier())]


def grnn(published: bool) -> Steps:
    from pnn_fast.estimators.kernel.grnn import GRNNRegressor

    return [_scale("minmax", keep_gaps=True), ("model", GRNNRegressor())]


def ito_sgtm(published: bool) -> Steps:
    from pnn_fast.estimators.ito_features import ItoFeatures
    from pnn_fast.estimators.papers.sgtm import SGTMRegressor

    return [_scale(), ("ito", ItoFeatures(2, include_bias=False)), ("model", SGTMRegressor())]


def ridge(published: bool) -> Steps:
    from sklearn.linear_model import Ridge

    return [_scale(), ("model", Ridge())]


def forest_regression(published: bool) -> Steps:
    from sklearn.ensemble import RandomForestRegressor

    # Trees split in float32, so under min-max scaling one wild value would flatten its column.
    return [_scale("unclipped"), ("model", RandomForestRegressor(random_state=0))]


def _scale(scaling: str = "standard", *, keep_gaps: bool = False) -> tuple[str, BaseEstimator]:
    from pnn_fast.estimators.column_scaler import ColumnScaler

    return "scale", ColumnScaler(scaling, keep_gaps=keep_gaps)


def _signal_inputs(published: bool) -> Steps:
    from pnn_fast.estimators.papers.signals import MaxRangeSelector

    return [("select", MaxRangeSelector()), _scale("minmax")] if published else [_scale()]


def _classifier(name: str, published: bool, paper_b: bool, expanded: bool) -> BaseEstimator:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC, LinearSVC

    match name:
        case "logit":
            return LogisticRegression(class_weight="balanced" if published else None, max_iter=1000)
        case "linear-svc":
            return LinearSVC(C=1.0, dual=True, max_iter=10, random_state=0)
        case "svm-rbf" | "svm-linear":
            kernel = name.removeprefix("svm-")
            C = 0.3 if paper_b or (expanded and kernel == "linear") else 1.0
            return SVC(C=C, kernel=kernel, gamma="auto", break_ties=not published)
        case "forest":
            published_trees = 9 if expanded else 10
            return RandomForestClassifier(published_trees if published else 100, random_state=0)
        case _:
            from pnn_fast.estimators.papers.sgtm import SGTMClassifier

            return SGTMClassifier()


def _check_choices(inputs: str, degree: int, classifier: str) -> None:
    for menu, choice in (("inputs", inputs), ("classifier", classifier)):
        if choice not in list(HYBRID_MENUS[menu]):
            raise ValueError(
                f"{menu} must be one of {', '.join(HYBRID_MENUS[menu])}, got {choice!r}."
            )
    if not isinstance(degree, Integral) or degree < 1:
        raise ValueError(f"degree must be 1 (no expansion) or a larger integer, got {degree!r}.")
