"""Handing `groups` to whichever steps of a model take them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pnn_fast.functions.threads import thread_count


def fit_with_groups(
    model: BaseEstimator, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
) -> BaseEstimator:
    """Fit an estimator or a pipeline, handing `groups` to every step that tunes or cross-fits."""
    routed = {
        f"{prefix}groups": groups
        for prefix, step in prefixed_steps(model)
        if groups is not None and has_fit_parameter(step, "groups")
    }
    with config_context(enable_metadata_routing=False), _cores_for_forests(model):
        return model.fit(X, y, **routed)


@contextmanager
def _cores_for_forests(model: BaseEstimator) -> Iterator[None]:
    """Grow trees side by side. With `n_jobs`, predictions would also be summed in no set order."""
    if not any(hasattr(step, "n_estimators") for _, step in prefixed_steps(model)):
        yield
        return
    # scikit-learn's threads swap the warning filters, and may leave one another's behind.
    with warnings.catch_warnings(), parallel_config("threading", n_jobs=thread_count(None)):
        yield


def prefixed_steps(model: BaseEstimator) -> Iterator[tuple[str, BaseEstimator]]:
    """The estimators in `model`, each with the prefix of its parameters' names."""
    if not isinstance(model, Pipeline):
        yield "", model
        return
    for name, step in model.steps:
        if step not in (None, "passthrough"):
            yield from ((f"{name}__{prefix}", inner) for prefix, inner in prefixed_steps(step))
