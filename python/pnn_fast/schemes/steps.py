"""The steps that schemes are made of. Those named PAPER have the published settings."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator


class Step(NamedTuple):
    """An estimator with its settings. It is imported when built, so that a list loads nothing."""

    place: str
    name: str = "model"
    settings: Mapping[str, Any] = {}

    def given(self, **settings: Any) -> "Step":
        return self._replace(settings={**self.settings, **settings})

    def built(self) -> BaseEstimator:
        inner = {key: it.built() for key, it in self.settings.items() if isinstance(it, Step)}
        return resolve_name(self.place)(**{**self.settings, **inner})


STANDARD = Step("pnn_fast.estimators.column_scaler:ColumnScaler", "scale")
STANDARD_WITH_GAPS = STANDARD.given(keep_gaps=True)
UNIT_RANGE = STANDARD.given(scaling="minmax")
UNIT_RANGE_WITH_GAPS = UNIT_RANGE.given(keep_gaps=True)
# Trees split in float32, so under min-max scaling one wild value would flatten its column.
UNCLIPPED = STANDARD.given(scaling="unclipped")
WIDEST_SIGNALS = Step("pnn_fast.estimators.papers.signals:MaxRangeSelector", "select")
ITO = Step("pnn_fast:ItoFeatures", "ito").given(degree=2, include_bias=False)

# P stands for the PNN's outputs, and X for the inputs.
P = Step("pnn_fast:PNNTransformer", "pnn").given(passthrough=False)
X_AND_P = P.given(passthrough=True)
# Leaving one row out moves its p a little, by its label. A penalty hides that from the other
# classifiers, but least squares would read it, so SGTM gets whole folds left out.
P_FOR_SGTM = P.given(cv=3)
# SGTM takes wide columns first, so x must be as narrow as p. It is the quick hybrid, and a width
# for each column would take longer than all the rest.
X_AND_P_FOR_SGTM = [
    STANDARD_WITH_GAPS._replace(name="clip"),
    UNIT_RANGE_WITH_GAPS,
    P_FOR_SGTM.given(sigma="isotropic", passthrough=True),
]

AUTO = Step("pnn_fast:AutoClassifier")
AUTO_REGRESSION = Step("pnn_fast:AutoRegressor")
PNN = Step("pnn_fast:PNNClassifier")
FLAGSHIP = Step("pnn_fast:PNNSVMClassifier")
ITO_SVC = Step("pnn_fast:ItoSVC")
SGTM = Step("pnn_fast:SGTMClassifier")
BACKPROP = Step("pnn_fast:BackpropClassifier")
NETWORK_SEARCH = Step("pnn_fast:NetworkSearchClassifier")
STEPWISE = Step("pnn_fast:StepwiseClassifier")
LOGIT = Step("sklearn.linear_model:LogisticRegression").given(max_iter=1000)
FOREST = Step("sklearn.ensemble:RandomForestClassifier").given(random_state=0)
RBF_SVM = Step("sklearn.svm:SVC").given(gamma="auto", break_ties=True)
LINEAR_SVM = RBF_SVM.given(kernel="linear")

GRNN = Step("pnn_fast:GRNNRegressor")
SGTM_REGRESSION = Step("pnn_fast:SGTMRegressor")
RIDGE = Step("sklearn.linear_model:Ridge")
FOREST_REGRESSION = Step("sklearn.ensemble:RandomForestRegressor").given(random_state=0)

PAPER_SIGMA, PAPER_CLASSICAL_SIGMA = 0.12, 0.04
PAPER_P = P.given(sigma=PAPER_SIGMA, cv="in-sample")
PAPER_X_AND_P = PAPER_P.given(passthrough=True)
PAPER_PNN = PNN.given(sigma=PAPER_SIGMA)
PAPER_FLAGSHIP = FLAGSHIP.given(sigma=PAPER_SIGMA, cv="in-sample", C=1.0, scale=False)
PAPER_ITO_SVC = ITO_SVC.given(C=1.0)
PAPER_LOGIT = LOGIT.given(class_weight="balanced")
PAPER_FOREST = FOREST.given(n_estimators=10)
PAPER_RBF_SVM = RBF_SVM.given(break_ties=False)
PAPER_LINEAR_SVM = LINEAR_SVM.given(break_ties=False)
PAPER_LINEAR_SVC = Step("sklearn.svm:LinearSVC").given(dual=True, max_iter=10, random_state=0)
