"""Fitted steps of scikit-learn's as plain arrays, taken from their public attributes.

Their own classes answer from private state that changes between versions. These cannot be fitted.
"""

from pkgutil import resolve_name
from typing import Any

from pnn_fast.model_file.stand_ins.base import StandIn
from pnn_fast.model_file.steps import step_class

_STEPS = {
    "ColumnTransformer": ("sklearn.compose", "column-transformer"),
    "OneHotEncoder": ("sklearn.preprocessing", "one-hot-encoder"),
    "OrdinalEncoder": ("sklearn.preprocessing", "ordinal-encoder"),
    "SimpleImputer": ("sklearn.impute", "imputer"),
    "TargetEncoder": ("sklearn.preprocessing", "target-encoder"),
    "RandomForestClassifier": ("sklearn.ensemble", "forest"),
    "RandomForestRegressor": ("sklearn.ensemble", "forest-regression"),
    "SVC": ("sklearn.svm", "svc"),
}


def stand_in_for(step: Any) -> type[StandIn] | None:
    """The class that is stored in place of this step, if it is fitted and needs one."""
    name = type(step).__name__
    if name not in _STEPS or not hasattr(step, "n_features_in_"):
        return None
    module, stored_as = _STEPS[name]
    return step_class(stored_as) if type(step) is resolve_name(f"{module}:{name}") else None
