"""Probabilistic neural networks, the Ito expansion, and their hybrids with an SVM."""

from importlib import import_module

# Names load on first use, so that `pnn-fast --help` does not wait for scikit-learn.
# Type checkers read them from __init__.pyi.
_HOMES = {
    "__version__": "_pnn_fast",
    "AutoClassifier": "estimators.auto.classifier",
    "AutoRegressor": "estimators.auto.regressor",
    "BackpropClassifier": "estimators.papers.backprop",
    "CaseKFold": "estimators.folds",
    "GRNNRegressor": "estimators.kernel.grnn",
    "PNNSVMClassifier": "estimators.hybrid",
    "ItoFeatures": "estimators.ito_features",
    "ItoSVC": "estimators.ito_svc",
    "NetworkSearchClassifier": "estimators.papers.network_search",
    "PNNClassifier": "estimators.kernel.pnn",
    "SGTMClassifier": "estimators.papers.sgtm",
    "SGTMRegressor": "estimators.papers.sgtm",
    "MaxRangeSelector": "estimators.papers.signals",
    "SignalDifferentiator": "estimators.papers.signals",
    "SignalIntegrator": "estimators.papers.signals",
    "ZeroCrossingTime": "estimators.papers.signals",
    "StepwiseClassifier": "estimators.papers.stepwise",
    "PNNTransformer": "estimators.kernel.transformer",
    "ito_expand": "functions.ito",
    "class_log_sums": "functions.pnn",
    "pnn_loo_proba": "functions.pnn",
    "pnn_proba": "functions.pnn",
    "sigma_sweep": "functions.sweep",
    "SigmaSweepDisplay": "functions.sweep_display",
    "load_model": "model_file",
    "save_model": "model_file",
    "list_schemes": "schemes",
    "make_scheme": "schemes",
}
_SUBMODULES = ("dask", "workflow")

__all__ = sorted(_HOMES.keys() - {"__version__"})


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
