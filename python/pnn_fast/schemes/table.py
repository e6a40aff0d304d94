"""The one table of schemes: each is a list of steps at our settings, and another as published."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pnn_fast.estimators.category_encoder import MANY_LEVELS
from pnn_fast.schemes import steps as s
from pnn_fast.schemes.hybrid import HYBRID_MENUS


class Scheme(NamedTuple):
    """A row of the table.

    Attributes
    ----------
    published
        Empty for a scheme that is from no paper.
    menus
        The choices of the scheme "hybrid", which change its steps.
    takes_codes
        Whether it weighs categories itself. Other schemes get a `CategoryEncoder` first.
    most_indicators
        That step's setting. Linear models and forests do well with more than kernels do.
    """

    description: str
    steps: Sequence[s.Step]
    published: Sequence[s.Step] = ()
    task: Literal["classification", "regression"] = "classification"
    menus: tuple[str, ...] = ()
    takes_codes: bool = False
    most_indicators: int = MANY_LEVELS

    @property
    def has_published(self) -> bool:
        return bool(self.published)


# fmt: off
SCHEMES: dict[str, Scheme] = {
    "pnn-classical": Scheme(
        "Classical PNN: every class has the same prior",
        [s.UNIT_RANGE_WITH_GAPS, s.PNN.given(priors="uniform")],
        [s.UNIT_RANGE_WITH_GAPS, s.PNN.given(priors="uniform", sigma=s.PAPER_CLASSICAL_SIGMA)]),
    "pnn": Scheme(
        "Modified PNN: priors follow the class sizes",
        [s.UNIT_RANGE_WITH_GAPS, s.PNN],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_PNN]),
    "pnn-logit": Scheme(
        "PNN outputs, then logistic regression",
        [s.UNIT_RANGE_WITH_GAPS, s.P, s.LOGIT],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_P, s.PAPER_LOGIT]),
    "pnn-svm": Scheme(
        "PNN outputs, then an RBF SVM",
        [s.UNIT_RANGE_WITH_GAPS, s.P, s.RBF_SVM],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_P, s.PAPER_RBF_SVM]),
    "pnn-ito-logit": Scheme(
        "Ito expansion of the PNN outputs, then logistic regression",
        [s.UNIT_RANGE_WITH_GAPS, s.P, s.ITO, s.LOGIT],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_P, s.ITO, s.PAPER_LOGIT]),
    "pnn-ito-svm": Scheme(
        "Ito expansion of the PNN outputs, then a linear SVM",
        [s.UNIT_RANGE_WITH_GAPS, s.P, s.ITO_SVC],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_P, s.PAPER_ITO_SVC]),
    "extended-pnn-svm": Scheme(
        "Inputs and PNN outputs, then an RBF SVM",
        [s.STANDARD_WITH_GAPS, s.X_AND_P, s.RBF_SVM],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_X_AND_P, s.PAPER_RBF_SVM]),
    "extended-pnn-ito-svm": Scheme(
        "Ito expansion of the inputs and PNN outputs, then a linear SVM",
        [s.FLAGSHIP],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_FLAGSHIP]),
    "extended-pnn-ito-sgtm": Scheme(
        "Ito expansion of the inputs and PNN outputs, then SGTM (experimental)",
        [*s.X_AND_P_FOR_SGTM, s.ITO, s.SGTM],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_X_AND_P, s.ITO, s.SGTM]),
    "hybrid": Scheme(
        "Your choice of priors, inputs, degree and classifier",
        [s.FLAGSHIP],
        [s.UNIT_RANGE_WITH_GAPS, s.PAPER_FLAGSHIP], menus=tuple(HYBRID_MENUS)),
    "ito-linear-svc": Scheme(
        "Ito expansion of the inputs, then a squared-hinge linear SVM",
        [s.STANDARD, s.ITO_SVC],
        [s.UNIT_RANGE, s.ITO, s.PAPER_LINEAR_SVC]),
    "ito-svc": Scheme(
        "Ito expansion of the inputs, then an SVM with a linear kernel",
        [s.STANDARD, s.ITO, s.LINEAR_SVM.given(C=0.3)],
        [s.UNIT_RANGE, s.ITO, s.PAPER_LINEAR_SVM.given(C=0.3)]),
    "ito-forest": Scheme(
        "Ito expansion of the inputs, then a random forest",
        [s.STANDARD, s.ITO, s.FOREST],
        [s.UNIT_RANGE, s.ITO, s.PAPER_FOREST.given(n_estimators=9)]),
    "logit": Scheme(
        "Logistic regression",
        [s.STANDARD, s.LOGIT],
        [s.UNIT_RANGE, s.PAPER_LOGIT], most_indicators=100),
    "linear-svc": Scheme(
        "Squared-hinge linear SVM",
        [s.STANDARD, s.ITO_SVC.given(degree=1)],
        [s.UNIT_RANGE, s.PAPER_LINEAR_SVC], most_indicators=100),
    "svm-linear": Scheme(
        "SVM with a linear kernel",
        [s.STANDARD, s.LINEAR_SVM],
        [s.UNIT_RANGE, s.PAPER_LINEAR_SVM.given(C=0.3)]),
    "svm-rbf": Scheme(
        "SVM with an RBF kernel",
        [s.STANDARD, s.RBF_SVM],
        [s.UNIT_RANGE, s.PAPER_RBF_SVM.given(C=0.3)]),
    "forest": Scheme(
        "Random forest",
        [s.UNCLIPPED, s.FOREST],
        [s.UNIT_RANGE, s.PAPER_FOREST], most_indicators=100),
    "backprop": Scheme(
        "One hidden layer, trained with momentum and an adaptive rate",
        [s.STANDARD, s.BACKPROP.given(error_signal="standard")],
        [s.UNIT_RANGE, s.BACKPROP.given(error_signal="exponential")]),
    "network-search": Scheme(
        "The mean of the best of many small networks",
        [s.STANDARD, s.NETWORK_SEARCH],
        [s.WIDEST_SIGNALS, s.UNIT_RANGE, s.NETWORK_SEARCH.given(n_networks=1000)]),
    "stepwise": Scheme(
        "A cascade of yes-or-no models, for ordered classes",
        [s.STANDARD, s.STEPWISE.given(estimator=s.LOGIT)],
        [s.WIDEST_SIGNALS, s.UNIT_RANGE, s.STEPWISE.given(estimator=s.NETWORK_SEARCH)]),
    "auto": Scheme(
        "A PNN that learns its kernel, with nothing to set",
        [s.AUTO], takes_codes=True),
    "auto-regression": Scheme(
        "A PNN for numbers that learns its kernel, with nothing to set",
        [s.AUTO_REGRESSION], task="regression", takes_codes=True),
    "grnn": Scheme(
        "General regression neural network",
        [s.UNIT_RANGE_WITH_GAPS, s.GRNN], task="regression"),
    "ito-sgtm": Scheme(
        "Ito expansion of the inputs, then SGTM regression (experimental)",
        [s.STANDARD, s.ITO, s.SGTM_REGRESSION], task="regression"),
    "ridge": Scheme(
        "Ridge regression",
        [s.STANDARD, s.RIDGE], task="regression", most_indicators=100),
    "forest-regression": Scheme(
        "Random forest regression",
        [s.UNCLIPPED, s.FOREST_REGRESSION], task="regression", most_indicators=100),
}
# fmt: on
