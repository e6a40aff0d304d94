"""The one table of classes that a model file may name."""

from pkgutil import resolve_name

from pnn_fast.model_file.errors import ModelFileError, require

STEPS = {
    "auto": "pnn_fast.estimators.auto.classifier:AutoClassifier",
    "backprop": "pnn_fast.estimators.papers.backprop:BackpropClassifier",
    "blend": "pnn_fast.estimators.auto.blend:Blend",
    "column-scaler": "pnn_fast.estimators.column_scaler:ColumnScaler",
    "column-scaling": "pnn_fast.estimators.scaling:ColumnScaling",
    "frame-encoder": "pnn_fast.estimators.frames:FrameEncoder",
    "grnn": "pnn_fast.estimators.kernel.grnn:GRNNRegressor",
    "ito-features": "pnn_fast.estimators.ito_features:ItoFeatures",
    "ito-svc": "pnn_fast.estimators.ito_svc:ItoSVC",
    "max-range-selector": "pnn_fast.estimators.papers.signals:MaxRangeSelector",
    "network": "pnn_fast.estimators.papers.network_search:Network",
    "network-search": "pnn_fast.estimators.papers.network_search:NetworkSearchClassifier",
    "pnn": "pnn_fast.estimators.kernel.pnn:PNNClassifier",
    "pnn-svm": "pnn_fast.estimators.hybrid:PNNSVMClassifier",
    "pnn-transformer": "pnn_fast.estimators.kernel.transformer:PNNTransformer",
    "sgtm": "pnn_fast.estimators.papers.sgtm:SGTMClassifier",
    "sgtm-regression": "pnn_fast.estimators.papers.sgtm:SGTMRegressor",
    "signal-differentiator": "pnn_fast.estimators.papers.signals:SignalDifferentiator",
    "signal-integrator": "pnn_fast.estimators.papers.signals:SignalIntegrator",
    "stepwise": "pnn_fast.estimators.papers.stepwise:StepwiseClassifier",
    "zero-crossing-time": "pnn_fast.estimators.papers.signals:ZeroCrossingTime",
    # These of scikit-learn's predict from their public attributes alone.
    "linear-svc": "sklearn.svm:LinearSVC",
    "logit": "sklearn.linear_model:LogisticRegression",
    "min-max-scaler": "sklearn.preprocessing:MinMaxScaler",
    "pipeline": "sklearn.pipeline:Pipeline",
    "ridge": "sklearn.linear_model:Ridge",
    "robust-scaler": "sklearn.preprocessing:RobustScaler",
    "standard-scaler": "sklearn.preprocessing:StandardScaler",
    # These do not: once fitted, they are stored as their stand-ins.
    "unfitted-forest": "sklearn.ensemble:RandomForestClassifier",
    "unfitted-svc": "sklearn.svm:SVC",
    "forest": "pnn_fast.model_file.stand_ins:StoredForestClassifier",
    "forest-regression": "pnn_fast.model_file.stand_ins:StoredForestRegressor",
    "svc": "pnn_fast.model_file.stand_ins:StoredSVC",
    # These need the cli extra.
    "column-profile": "pnn_fast.workflow.scoring.column_checks:ColumnProfile",
    "novelty": "pnn_fast.workflow.scoring.novelty:Novelty",
    "schema": "pnn_fast.workflow.reading.options:Schema",
    "table-model": "pnn_fast.workflow.scoring.table_model:TableModel",
    "thresholds": "pnn_fast.workflow.evaluation.decisions:Thresholds",
}
"""A step's name is part of the format, wherever its class may move. Each is imported on demand."""


def step_name(kind: type) -> str:
    for name, place in STEPS.items():
        if place.endswith(f":{kind.__name__}") and step_class(name) is kind:
            return name
    raise ModelFileError(
        f"it has a part of type {kind.__name__}, and a model file holds only pnn_fast's "
        "estimators, the steps of its schemes, and standard, min-max and robust scalers"
    )


def step_class(name: str) -> type:
    require(name in STEPS, f"it has the unknown step {name!r}. It may be from a newer pnn-fast")
    try:
        return resolve_name(STEPS[name])
    except ModuleNotFoundError as error:
        raise ModelFileError(
            f"it was trained on a table, which needs {error.name}. Install pnn-fast's cli extra"
        ) from error


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("pnn_fast.")
