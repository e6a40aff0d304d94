"""The one table of schemes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from pnn_fast.schemes import steps


@dataclass(frozen=True)
class Scheme:
    """A row of the table.

    Attributes
    ----------
    steps
        Builds the named steps, from `published` and the choices named in `menus`.
    has_published
        Whether `published=True` is allowed.
    takes_codes
        Whether it weighs categories itself. Other schemes get a `CategoryEncoder` first.
    """

    description: str
    steps: Callable[..., steps.Steps]
    task: Literal["classification", "regression"] = "classification"
    has_published: bool = True
    menus: tuple[str, ...] = ()
    takes_codes: bool = False


def _hybrid(description: str, inputs: str, degree: int, classifier: str, **fixed: Any) -> Scheme:
    build = partial(steps.hybrid, inputs=inputs, degree=degree, classifier=classifier, **fixed)
    return Scheme(description, build)


_regression = partial(Scheme, task="regression", has_published=False)

# fmt: off
SCHEMES: dict[str, Scheme] = {
    "pnn-classical": _hybrid(
        "Classical PNN: every class has the same prior", "p", 1, "pnn", priors="uniform"),
    "pnn": _hybrid(
        "Modified PNN: priors follow the class sizes", "p", 1, "pnn"),
    "pnn-logit": _hybrid(
        "PNN outputs, then logistic regression", "p", 1, "logit"),
    "pnn-svm": _hybrid(
        "PNN outputs, then an RBF SVM", "p", 1, "svm-rbf"),
    "pnn-ito-logit": _hybrid(
        "Ito expansion of the PNN outputs, then logistic regression", "p", 2, "logit"),
    "pnn-ito-svm": _hybrid(
        "Ito expansion of the PNN outputs, then a linear SVM", "p", 2, "linear-svc"),
    "extended-pnn-svm": _hybrid(
        "Inputs and PNN outputs, then an RBF SVM", "both", 1, "svm-rbf"),
    "extended-pnn-ito-svm": _hybrid(
        "Ito expansion of the inputs and PNN outputs, then a linear SVM", "both", 2, "linear-svc"),
    "extended-pnn-ito-sgtm": _hybrid(
        "Ito expansion of the inputs and PNN outputs, then SGTM (experimental)", "both", 2, "sgtm"),
    "hybrid": Scheme(
        "Your choice of priors, inputs, degree and classifier", steps.hybrid,
        menus=tuple(steps.HYBRID_MENUS)),
    "ito-linear-svc": _hybrid(
        "Ito expansion of the inputs, then a squared-hinge linear SVM", "x", 2, "linear-svc"),
    "ito-svc": _hybrid(
        "Ito expansion of the inputs, then an SVM with a linear kernel", "x", 2, "svm-linear"),
    "ito-forest": _hybrid(
        "Ito expansion of the inputs, then a random forest", "x", 2, "forest"),
    "logit": _hybrid(
        "Logistic regression", "x", 1, "logit"),
    "linear-svc": _hybrid(
        "Squared-hinge linear SVM", "x", 1, "linear-svc"),
    "svm-linear": _hybrid(
        "SVM with a linear kernel", "x", 1, "svm-linear"),
    "svm-rbf": _hybrid(
        "SVM with an RBF kernel", "x", 1, "svm-rbf"),
    "forest": _hybrid(
        "Random forest", "x", 1, "forest"),
    "backprop": Scheme(
        "One hidden layer, trained with momentum and an adaptive rate", steps.backprop),
    "network-search": Scheme(
        "The mean of the best of many small networks", steps.network_search),
    "stepwise": Scheme(
        "A cascade of yes-or-no models, for ordered classes", steps.stepwise),
    "auto": Scheme(
        "A PNN with solved pattern weights, and nothing to set", steps.auto,
        has_published=False, takes_codes=True),
    "grnn": _regression(
        "General regression neural network", steps.grnn),
    "ito-sgtm": _regression(
        "Ito expansion of the inputs, then SGTM regression (experimental)", steps.ito_sgtm),
    "ridge": _regression(
        "Ridge regression", steps.ridge),
    "forest-regression": _regression(
        "Random forest regression", steps.forest_regression),
}
# fmt: on
