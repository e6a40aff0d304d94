"""Every method of the papers, and the baselines, by name."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from pnn_fast.columns import ColumnSpec
from pnn_fast.estimators.category_encoder import CategoryEncoder
from pnn_fast.estimators.routing import fit_with_groups as fit_scheme
from pnn_fast.estimators.routing import prefixed_steps
from pnn_fast.schemes.hybrid import HYBRID_MENUS, hybrid_steps
from pnn_fast.schemes.table import SCHEMES, Scheme
from pnn_fast.wording import suggestion

__all__ = [
    "HYBRID_MENUS",
    "SCHEMES",
    "Scheme",
    "find_scheme",
    "fit_scheme",
    "list_schemes",
    "make_scheme",
    "scheme_parameters",
]

_SET_IN_EVERY_STEP = ("n_threads", "random_state")


def list_schemes() -> dict[str, str]:
    """Each name that `make_scheme` takes, with a description.

    Examples
    --------
    >>> list_schemes()["pnn-ito-svm"]
    'Ito expansion of the PNN outputs, then a linear SVM'
    """
    return {name: scheme.description for name, scheme in SCHEMES.items()}


def make_scheme(
    name: str, *, published: bool = False, columns: Sequence[ColumnSpec] = (), **params: Any
) -> BaseEstimator:
    """An unfitted scikit-learn estimator for a scheme, with its scaling and filling of gaps.

    Parameters
    ----------
    name : str
        One of `list_schemes()`.
    published : bool, default=False
        Use the papers' settings in place of ours. They are for comparing with the papers: under
        them, each training row helps to compute its own PNN outputs.
    columns : sequence of ColumnSpec, optional
        For rows from `FrameEncoder`, its `specs_`. By default, every column is a number.
    **params
        Parameters of the steps. A short name, such as `sigma` or `C`, goes to the first step that
        has it (`n_threads` and `random_state` to all), and `step__name` to that step. `"hybrid"`
        also takes `priors`, `inputs`, `degree` and `classifier`, which choose its steps.

    Returns
    -------
    estimator
        A `Pipeline`, or the estimator itself where there is one step.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = make_scheme("pnn-ito-logit", sigma=0.2, C=10).fit(X, y)
    >>> list(model.named_steps)
    ['scale', 'pnn', 'ito', 'model']
    >>> model.predict(X[::50])
    array([0, 1, 2])
    """
    scheme = find_scheme(name)
    if published and not scheme.has_published:
        raise ValueError(f"The scheme {name!r} is from no paper, so it has no published settings.")
    listed = scheme.published if published else scheme.steps
    if choices := {key: params.pop(key) for key in scheme.menus if key in params}:
        listed = hybrid_steps(published, **choices)
    steps = [(step.name, step.built()) for step in listed]
    if not scheme.takes_codes and not all(spec.is_number for spec in columns):
        task = None if published else scheme.task
        encoder = CategoryEncoder(columns, task, most_indicators=scheme.most_indicators)
        steps.insert(0, ("categories", encoder))
    model = Pipeline(steps) if len(steps) > 1 else steps[0][1]
    paths = _parameter_paths(model)
    for key, value in params.items():
        if key not in paths:
            short = [known for known in (*scheme.menus, *paths) if "__" not in known]
            hint = suggestion(key, short, len(short))
            raise ValueError(f"The scheme {name!r} has no parameter {key!r}. {hint}")
        for path in paths[key]:
            if alpha := _alpha_for(model, path):
                model.set_params(**{alpha: _reciprocal(value)})
            else:
                model.set_params(**{path: value})
    return model


def find_scheme(name: str) -> Scheme:
    """The table's entry for `name`, or an error that lists the near matches."""
    if name not in SCHEMES:
        raise ValueError(f"There is no scheme {name!r}. {suggestion(name, SCHEMES, len(SCHEMES))}")
    return SCHEMES[name]


def scheme_parameters(model: BaseEstimator) -> dict[str, Any]:
    """The short names that `make_scheme` takes for this model's steps, with their values."""
    values = model.get_params()
    firsts = {key: paths[0] for key, paths in _parameter_paths(model).items() if "__" not in key}
    return {
        key: 1 / values[alpha] if (alpha := _alpha_for(model, path)) else values[path]
        for key, path in firsts.items()
    }


def _parameter_paths(model: BaseEstimator) -> dict[str, list[str]]:
    """For each short or full name, the `set_params` keys that it stands for."""
    paths: dict[str, list[str]] = {}
    for prefix, step in prefixed_steps(model):
        for key in sorted(step.get_params(), key=lambda key: "__" in key):
            short = key.rpartition("__")[2]
            # SVC's degree belongs to a kernel that no scheme uses, and would pass for Ito's.
            misleading = short == "degree" and hasattr(step, "coef0")
            if not misleading and (short not in paths or short in _SET_IN_EVERY_STEP):
                paths.setdefault(short, []).append(prefix + key)
            paths.setdefault(prefix + key, [prefix + key])
    return paths


def _alpha_for(model: BaseEstimator, path: str) -> str | None:
    """The key that replaces a C: from scikit-learn 1.10, logistic regression takes alpha = 1/C."""
    alpha = path.removesuffix("C") + "alpha"
    return alpha if path.endswith("C") and alpha in model.get_params() else None


def _reciprocal(C: object) -> float:
    if not (isinstance(C, Real) and float(C) > 0):
        raise ValueError(f"C must be a number above zero, got {C!r}.")
    return 1 / float(C)
