from pnn_fast.estimators.auto.classifier import AutoClassifier as AutoClassifier
from pnn_fast.estimators.auto.regressor import AutoRegressor as AutoRegressor
from pnn_fast.estimators.folds import CaseKFold as CaseKFold
from pnn_fast.estimators.hybrid import PNNSVMClassifier as PNNSVMClassifier
from pnn_fast.estimators.ito_features import ItoFeatures as ItoFeatures
from pnn_fast.estimators.ito_svc import ItoSVC as ItoSVC
from pnn_fast.estimators.kernel.grnn import GRNNRegressor as GRNNRegressor
from pnn_fast.estimators.kernel.pnn import PNNClassifier as PNNClassifier
from pnn_fast.estimators.kernel.transformer import PNNTransformer as PNNTransformer
from pnn_fast.estimators.papers.backprop import BackpropClassifier as BackpropClassifier
from pnn_fast.estimators.papers.network_search import (
    NetworkSearchClassifier as NetworkSearchClassifier,
)
from pnn_fast.estimators.papers.sgtm import SGTMClassifier as SGTMClassifier
from pnn_fast.estimators.papers.sgtm import SGTMRegressor as SGTMRegressor
from pnn_fast.estimators.papers.signals import MaxRangeSelector as MaxRangeSelector
from pnn_fast.estimators.papers.signals import SignalDifferentiator as SignalDifferentiator
from pnn_fast.estimators.papers.signals import SignalIntegrator as SignalIntegrator
from pnn_fast.estimators.papers.signals import ZeroCrossingTime as ZeroCrossingTime
from pnn_fast.estimators.papers.stepwise import StepwiseClassifier as StepwiseClassifier
from pnn_fast.functions.ito import ito_expand as ito_expand
from pnn_fast.functions.pnn import class_log_sums as class_log_sums
from pnn_fast.functions.pnn import pnn_loo_proba as pnn_loo_proba
from pnn_fast.functions.pnn import pnn_proba as pnn_proba
from pnn_fast.functions.sweep import sigma_sweep as sigma_sweep
from pnn_fast.functions.sweep_display import SigmaSweepDisplay as SigmaSweepDisplay
from pnn_fast.model_file import load_model as load_model
from pnn_fast.model_file import save_model as save_model
from pnn_fast.schemes import list_schemes as list_schemes
from pnn_fast.schemes import make_scheme as make_scheme

__version__: str
