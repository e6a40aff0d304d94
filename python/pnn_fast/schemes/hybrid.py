"""The scheme "hybrid": the inputs x, the PNN outputs p or both, then Ito, then a classifier."""

from numbers import Integral
from typing import Any

from pnn_fast.schemes import steps as s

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
"""The choices, with their labels. The first of each is the default."""


def hybrid_steps(
    published: bool,
    priors: Any = "empirical",
    inputs: str = "both",
    degree: int = 2,
    classifier: str = "linear-svc",
) -> list[s.Step]:
    """The steps for one choice from each menu."""
    for menu, choice in (("inputs", inputs), ("classifier", classifier)):
        if choice not in (choices := list(HYBRID_MENUS[menu])):
            raise ValueError(f"{menu} must be one of {', '.join(choices)}, got {choice!r}.")
    if not isinstance(degree, Integral) or degree < 1:
        raise ValueError(f"degree must be 1 (no expansion) or a larger integer, got {degree!r}.")
    pnn = {"priors": priors}
    if published and isinstance(priors, str) and priors == "uniform":
        pnn["sigma"] = s.PAPER_CLASSICAL_SIGMA
    choices_by_place = {
        s.P.place: pnn,
        s.PNN.place: pnn,
        s.FLAGSHIP.place: pnn | {"degree": degree},
        s.ITO.place: {"degree": degree},
        s.ITO_SVC.place: {"degree": degree},
    }
    steps = (_published if published else _ours)(inputs, classifier, degree > 1)
    return [step.given(**choices_by_place.get(step.place, {})) for step in steps]


def _ours(inputs: str, classifier: str, expanded: bool) -> list[s.Step]:
    ito = [s.ITO] if expanded else []
    match inputs, classifier:
        case _, "pnn":
            return [s.UNIT_RANGE_WITH_GAPS, s.PNN]
        case "both", "linear-svc":
            return [s.FLAGSHIP]
        case "both", "sgtm":
            return [*s.X_AND_P_FOR_SGTM, *ito, s.SGTM]
        case "p", "sgtm":
            return [s.UNIT_RANGE_WITH_GAPS, s.P_FOR_SGTM, *ito, s.SGTM]
        case "x", "forest" if not expanded:
            return [s.UNCLIPPED, s.FOREST]
    first = {
        "x": [s.STANDARD],
        "p": [s.UNIT_RANGE_WITH_GAPS, s.P],
        "both": [s.STANDARD_WITH_GAPS, s.X_AND_P],
    }
    last = {
        "linear-svc": [s.ITO_SVC],
        "svm-rbf": [*ito, s.RBF_SVM],
        "svm-linear": [*ito, s.LINEAR_SVM.given(C=0.3 if expanded else 1.0)],
        "logit": [*ito, s.LOGIT],
        "forest": [*ito, s.FOREST],
        "sgtm": [*ito, s.SGTM],
    }
    return first[inputs] + last[classifier]


def _published(inputs: str, classifier: str, expanded: bool) -> list[s.Step]:
    ito = [s.ITO] if expanded else []
    match inputs, classifier:
        case _, "pnn":
            return [s.UNIT_RANGE_WITH_GAPS, s.PAPER_PNN]
        case "both", "linear-svc":
            return [s.UNIT_RANGE_WITH_GAPS, s.PAPER_FLAGSHIP]
    first = {
        "x": [s.UNIT_RANGE],
        "p": [s.UNIT_RANGE_WITH_GAPS, s.PAPER_P],
        "both": [s.UNIT_RANGE_WITH_GAPS, s.PAPER_X_AND_P],
    }
    # Paper B is the one without a PNN, and the only one that lists its classifiers' settings.
    paper_b = inputs == "x"
    last = {
        "linear-svc": [*ito, s.PAPER_LINEAR_SVC] if paper_b else [s.PAPER_ITO_SVC],
        "svm-rbf": [*ito, s.PAPER_RBF_SVM.given(C=0.3 if paper_b else 1.0)],
        "svm-linear": [*ito, s.PAPER_LINEAR_SVM.given(C=0.3 if paper_b or expanded else 1.0)],
        "logit": [*ito, s.PAPER_LOGIT],
        "forest": [*ito, s.PAPER_FOREST.given(n_estimators=9 if expanded else 10)],
        "sgtm": [*ito, s.SGTM],
    }
    return first[inputs] + last[classifier]
