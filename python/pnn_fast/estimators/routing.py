"""Handing `groups` to whichever steps of a model take them."""

from collections.abc import Iterator

from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def fit_with_groups(
    model: BaseEstimator, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
) -> BaseEstimator:
    """Fit an estimator or a pipeline, handing `groups` to every step that tunes or cross-fits."""
    routed = {
        f"{prefix}groups": groups
        for prefix, step in prefixed_steps(model)
        if groups is not None and has_fit_parameter(step, "groups")
    }
    with config_context(enable_metadata_routing=False):
        return model.fit(X, y, **routed)


def prefixed_steps(model: BaseEstimator) -> Iterator[tuple[str, BaseEstimator]]:
    """The estimators in `model`, each with the prefix of its parameters' names."""
    if not isinstance(model, Pipeline):
        yield "", model
        return
    for name, step in model.steps:
        if step not in (None, "passthrough"):
            yield from ((f"{name}__{prefix}", inner) for prefix, inner in prefixed_steps(step))
