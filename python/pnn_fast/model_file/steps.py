"""The one table of steps: the classes that a model file may name, and what each of them stores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from pnn_fast.model_file.errors import ModelFileError, require

COLUMNS = ("n_features_in_", "feature_names_in_")
"""Stored for every estimator that has them."""


@dataclass(frozen=True)
class Step:
    """What a file keeps of one class. Each string of keys is separated by spaces.

    Attributes
    ----------
    place
        The class, as `module:name`. It is imported on demand.
    stores
        Its fitted attributes or, for a dataclass, its fields. They must hold every constant that
        its answers depend on, so that a new recipe leaves old files as they were.
    optional
        Those that a fitted step may lack.
    rows, targets
        Those that give away the values, or the targets, of single training rows, unless None.
    renamed
        For a key that is no longer its attribute's name, that name.
    tolerance
        How far its answers may differ between machines, as a share of their size.
    """

    place: str
    stores: str = ""
    optional: str = ""
    rows: str = ""
    targets: str = ""
    renamed: Mapping[str, str] = field(default_factory=dict)
    tolerance: float = 1e-6

    @property
    def is_ours(self) -> bool:
        return self.place.startswith("pnn_fast.")

    @property
    def attributes(self) -> dict[str, str]:
        """Each key in the file, with the attribute that it fills."""
        return {key: self.renamed.get(key, key) for key in (*COLUMNS, *self.stores.split())}


_PATTERNS = (
    "sigma_ kernel_ fill_ patterns_ pattern_rows_ pattern_weights_ pattern_classes_ n_classes_ "
    "pattern_values_ pattern_groups_"
)
_TABLES = "output_names_ categories_ tables_ unknown_"
_TREES = "roots_ children_ features_ thresholds_ gaps_go_left_ values_"
_AUTO = "pnn_fast.estimators.auto"
_CASES = "encoder_ cases_ case_positions_ case_targets_ background_ networks_"

STEPS = {
    # The default models, which sum in float32.
    "auto": Step(
        f"{_AUTO}.classifier:AutoClassifier",
        f"{_CASES} classes_ class_columns_ temperature_ n_donors_",
        rows="cases_",
        targets="case_targets_",
        tolerance=2e-4,
    ),
    "auto-regression": Step(
        f"{_AUTO}.regressor:AutoRegressor",
        f"{_CASES} ranges_ blind_spots_",
        rows="cases_",
        targets="case_targets_",
        tolerance=2e-4,
    ),
    "auto-curves": Step(
        f"{_AUTO}.curves:Curves",
        "sources sizes knots heights gaps fills grid given given_positions",
    ),
    "auto-experts": Step(f"{_AUTO}.experts:Experts", "geometry axes cuts patterns votes"),
    "auto-geometry": Step(f"{_AUTO}.geometry:Geometry", "warps shapes heights scales rotation"),
    "auto-network": Step(
        f"{_AUTO}.network:Network",
        "curves rows members share trend offset unit neighbourhood n_fillers",
    ),
    "auto-ranges": Step(f"{_AUTO}.ranges:Ranges", "height floor spread errors"),
    "auto-trend": Step(f"{_AUTO}.trend:Trend", "coef intercept"),
    # The steps before a model.
    "column-scaler": Step("pnn_fast.estimators.column_scaler:ColumnScaler", "columns_ tails_"),
    "column-scaling": Step("pnn_fast.estimators.scaling:ColumnScaling", "centre scale median"),
    "tails": Step("pnn_fast.estimators.tails:Tails", "limit starts knots images"),
    "ito-features": Step("pnn_fast.estimators.ito_features:ItoFeatures", "n_output_features_"),
    "frame-encoder": Step("pnn_fast.estimators.frame_encoder:FrameEncoder", "specs_"),
    "column-spec": Step("pnn_fast.columns.spec:ColumnSpec", "name kind categories form reading"),
    "category-encoder": Step(
        "pnn_fast.estimators.category_encoder:CategoryEncoder",
        "expansion_ averaged_",
        targets="averaged_",
    ),
    "expansion": Step("pnn_fast.estimators.category_encoder:Expansion", "tables"),
    # The kernel models and the hybrid.
    "grnn": Step(
        "pnn_fast.estimators.kernel.grnn:GRNNRegressor",
        f"{_PATTERNS} target_shape_ target_units_",
        rows="patterns_",
        targets="pattern_values_",
    ),
    "pnn": Step(
        "pnn_fast.estimators.kernel.pnn:PNNClassifier",
        f"{_PATTERNS} classes_ class_factors_ n_samples_seen_ n_samples_tuned_ group_names_",
        rows="patterns_",
        targets="pattern_classes_",
    ),
    "pnn-transformer": Step(
        "pnn_fast.estimators.kernel.transformer:PNNTransformer",
        f"{_PATTERNS} classes_ class_factors_",
        rows="patterns_",
        targets="pattern_classes_",
    ),
    "ito-svc": Step(
        "pnn_fast.estimators.ito_svc:ItoSVC",
        "classes_ C_ degree_ n_iter_ support_vectors_ intercept_ weights_",
        rows="support_vectors_",
        targets="support_vectors_",
    ),
    "pnn-svm": Step(
        "pnn_fast.estimators.hybrid:PNNSVMClassifier",
        "scaling_ tails_ pnn_ svm_ classes_ sigma_ C_ temperature_",
    ),
    # The other methods of the papers.
    "backprop": Step(
        "pnn_fast.estimators.papers.backprop:BackpropClassifier",
        "classes_ layers_ n_iter_ loss_curve_ learning_rates_",
    ),
    "network": Step(
        "pnn_fast.estimators.papers.network_search:Network", "activation coefs intercepts"
    ),
    "network-search": Step(
        "pnn_fast.estimators.papers.network_search:NetworkSearchClassifier",
        "classes_ networks_ validation_losses_ n_iter_",
    ),
    "sgtm": Step(
        "pnn_fast.estimators.papers.sgtm:SGTMClassifier", "n_components_ classes_ coef_ intercept_"
    ),
    "sgtm-regression": Step(
        "pnn_fast.estimators.papers.sgtm:SGTMRegressor", "n_components_ coef_ intercept_"
    ),
    "stepwise": Step(
        "pnn_fast.estimators.papers.stepwise:StepwiseClassifier",
        "confidence_ classes_ ranks_ estimators_",
    ),
    "max-range-selector": Step(
        "pnn_fast.estimators.papers.signals:MaxRangeSelector", "ranges_ support_"
    ),
    "signal-differentiator": Step("pnn_fast.estimators.papers.signals:SignalDifferentiator"),
    "signal-integrator": Step("pnn_fast.estimators.papers.signals:SignalIntegrator"),
    "zero-crossing-time": Step("pnn_fast.estimators.papers.signals:ZeroCrossingTime"),
    # These of scikit-learn's answer from their public attributes, which are all stored.
    "linear-svc": Step("sklearn.svm:LinearSVC"),
    "logit": Step("sklearn.linear_model:LogisticRegression"),
    "min-max-scaler": Step("sklearn.preprocessing:MinMaxScaler"),
    "pipeline": Step("sklearn.pipeline:Pipeline"),
    "ridge": Step("sklearn.linear_model:Ridge"),
    "robust-scaler": Step("sklearn.preprocessing:RobustScaler"),
    "standard-scaler": Step("sklearn.preprocessing:StandardScaler"),
    # These do not: once fitted, they are stored as their stand-ins.
    "unfitted-forest": Step("sklearn.ensemble:RandomForestClassifier"),
    "unfitted-svc": Step("sklearn.svm:SVC"),
    "unfitted-imputer": Step("sklearn.impute:SimpleImputer"),
    "column-transformer": Step(
        "pnn_fast.model_file.stand_ins.column_transformer:StoredColumnTransformer",
        "output_names_ sparse_output_ transformers_ widths_ weights_",
    ),
    "imputer": Step(
        "pnn_fast.model_file.stand_ins.preparation:StoredImputer",
        "output_names_ statistics_ markers_ averages_ kept_ flagged_",
    ),
    "one-hot-encoder": Step(
        "pnn_fast.model_file.stand_ins.preparation:StoredOneHotEncoder",
        f"{_TABLES} n_outputs_ sparse_ dtype_",
    ),
    "ordinal-encoder": Step(
        "pnn_fast.model_file.stand_ins.preparation:StoredOrdinalEncoder", _TABLES
    ),
    "target-encoder": Step(
        "pnn_fast.model_file.stand_ins.preparation:StoredTargetEncoder", _TABLES, targets="tables_"
    ),
    "forest": Step(
        "pnn_fast.model_file.stand_ins.forest:StoredForestClassifier", f"classes_ {_TREES}"
    ),
    "forest-regression": Step(
        "pnn_fast.model_file.stand_ins.forest:StoredForestRegressor", _TREES, targets="values_"
    ),
    "svc": Step(
        "pnn_fast.model_file.stand_ins.svc:StoredSVC",
        "classes_ support_vectors_ n_support_ dual_coef_ intercept_ kernel_ break_ties_ gamma_ "
        "degree_ coef0_",
        rows="support_vectors_",
        targets="dual_coef_",
    ),
    # These need the cli extra.
    "column-profile": Step(
        "pnn_fast.workflow.scoring.column_profile:ColumnProfile",
        "low median high least_size small_size large_size n_sizes gap_share",
    ),
    "monitor": Step(
        "pnn_fast.workflow.scoring.monitor:Monitor",
        "profile expansion centres weights widths percentiles",
    ),
    "table-model": Step(
        "pnn_fast.workflow.scoring.table_model:TableModel",
        "target_ schema_ thresholds_ cut_offs_ temperature_ encoder_ estimator_ classes_ monitor_ "
        "background_ extent_ uncertainty_ evidence_ past_",
        optional="classes_",
        rows="past_",
        targets="past_",
    ),
    "per-target": Step("pnn_fast.workflow.scoring.per_target:PerTarget", "estimators positions"),
    "uncertainty": Step(
        "pnn_fast.workflow.scoring.uncertainty:Uncertainty",
        "spreads blind_spots guessing errors covered reach",
    ),
    "blind-spots": Step("pnn_fast.estimators.blind_spots:BlindSpots", "low high fills"),
    "spread": Step("pnn_fast.estimators.spread:Spread", "level curves"),
    "spread-curve": Step("pnn_fast.estimators.spread:Curve", "column knots logs gap_log"),
    "extent": Step("pnn_fast.workflow.scoring.extent:Extent", "decimals totals lowest highest"),
    "total": Step("pnn_fast.workflow.scoring.extent:Total", "columns value"),
    "schema": Step(
        "pnn_fast.workflow.reading.options:Schema",
        "columns features numeric target header classes na units forms more_targets "
        "encoding delimiter decimal",
    ),
    "thresholds": Step("pnn_fast.workflow.evaluation.decisions:Thresholds", "good pass_above"),
}
"""A step's name and keys are part of the format, wherever its class may move."""


def step_name(kind: type) -> str | None:
    """The name of exactly this class, if it is in the table."""
    for name, step in STEPS.items():
        if step.place.endswith(f":{kind.__name__}") and step_class(name) is kind:
            return name
    return None


def step_class(name: str) -> Any:
    require(name in STEPS, f"it has the unknown step {name!r}. It may be from a newer pnn-fast")
    try:
        return resolve_name(STEPS[name].place)
    except ModuleNotFoundError as error:
        raise ModelFileError(
            f"it was trained on a table, which needs {error.name}. Install pnn-fast's cli extra"
        ) from error
