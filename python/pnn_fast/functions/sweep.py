"""Both class rules at many widths, from one pass over the distances."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from pnn_fast._pnn_fast import PatternSet
from pnn_fast.functions.checks import (
    Codes,
    Floats,
    as_floats,
    as_matrix,
    check_same_columns,
    encoded,
)
from pnn_fast.functions.threads import thread_count

_PRIORS = ("uniform", "empirical")
_AVERAGES = ("macro", "weighted", "micro", "binary")
_CHUNK_CELLS = 2_000_000


def sigma_sweep(
    X: ArrayLike,
    y: ArrayLike,
    sigmas: ArrayLike,
    *,
    X_test: ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    average: str = "macro",
    pos_label: Any = None,
    kernel: str = "gaussian",
    n_threads: int | None = None,
) -> dict[str, NDArray[Any]]:
    """Score the classical and the modified PNN at every sigma.

    The best figure of a sweep was picked on the rows that it describes, so it flatters.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The patterns, used as given: scale them first. Gaps are treated as in `PNNClassifier`.
    y : array-like of shape (n_samples,)
    sigmas : array-like of shape (n_sigmas,)
    X_test, y_test : array-like, optional
        The rows to score. Without them, each row of X is scored by all the others.
    groups : array-like of shape (n_samples,), optional
        Without test rows, leave a row's whole group out.
    average : {"macro", "weighted", "micro", "binary"}, default="macro"
        How precision, recall and F1 are averaged over the classes, as in `sklearn.metrics`.
    pos_label : label, optional
        Report those three for this class alone. `average="binary"` takes 1 by default.
    kernel : {"gaussian", "exponential", "laplacian"}, default="gaussian"
    n_threads : int, optional

    Returns
    -------
    dict of arrays of shape (2 * n_sigmas,)
        `sigma`, `priors` (every sigma for `"uniform"`, then for `"empirical"`), `accuracy`,
        `balanced_accuracy`, `precision`, `recall`, `f1`, and `baseline`: the accuracy of always
        answering the largest class of y. A ratio with nothing to count is 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> results = sigma_sweep(*load_iris(return_X_y=True), [0.5, 5.0])
    >>> results["priors"].tolist()
    ['uniform', 'uniform', 'empirical', 'empirical']
    >>> results["accuracy"].round(2)
    array([0.97, 0.91, 0.96, 0.87])
    """
    rows = as_matrix(X, "X")
    classes, codes = encoded(y, len(rows), "y")
    widths = _as_sigmas(sigmas)
    if X_test is None and y_test is None:
        queries, labels, truth = rows, classes.tolist(), codes
        units = _left_out_together(groups, len(rows))
    elif X_test is None or y_test is None:
        raise ValueError("Pass both X_test and y_test, or neither.")
    elif groups is not None:
        raise ValueError("groups are for leave-one-out: with X_test, keep them apart in the split.")
    else:
        queries, units = as_matrix(X_test, "X_test"), None
        check_same_columns(X_test=X_test, X=X)
        labels, truth = _test_codes(classes, y_test, len(queries))
    positive = _positive_class(labels, average, pos_label)

    # Each rule, sigma and class has a bin for the rows called that class, and for the right ones.
    shape = (len(_PRIORS) * len(widths), len(labels))
    first_bins = np.arange(shape[0]) * shape[1]
    called, hits = np.zeros((2, shape[0] * shape[1]))
    for chunk, verdicts in _verdicts(queries, rows, codes, units, widths, kernel, n_threads):
        bins = verdicts + first_bins
        called += np.bincount(bins.ravel(), minlength=len(called))
        hits += np.bincount(bins[verdicts == truth[chunk, None]], minlength=len(hits))
    actual = np.bincount(truth, minlength=len(labels))
    return {
        "sigma": np.tile(widths, len(_PRIORS)),
        "priors": np.repeat(_PRIORS, len(widths)),
        **_metrics(hits.reshape(shape), called.reshape(shape), actual, average, positive),
        "baseline": np.full(shape[0], actual[np.bincount(codes).argmax()] / len(truth)),
    }


def _verdicts(
    queries: Floats,
    rows: Floats,
    codes: Codes,
    units: Codes | None,
    sigmas: Floats,
    kernel: str,
    n_threads: int | None,
) -> Iterator[tuple[slice, Codes]]:
    """Chunks of queries, with each one's predicted class under every rule and sigma."""
    sizes = np.bincount(codes)
    n_classes, threads = len(sizes), thread_count(n_threads)
    patterns = PatternSet(
        _filled(rows),
        np.ones(rows.shape[1]),
        kernel,
        classes=codes,
        n_classes=n_classes,
        groups=units,
    )
    if units is not None:
        unit_sizes = csr_array((np.ones(len(codes)), (units, codes)))
    height = max(1, _CHUNK_CELLS // (len(sigmas) * n_classes))
    for start in range(0, len(queries), height):
        chunk = slice(start, start + height)
        left_out = None if units is None else units[chunk]
        log_sums = patterns.sweep(queries[chunk].astype(np.float64), sigmas, threads, left_out)
        log_sums = log_sums.reshape(-1, len(sigmas), n_classes)
        remaining = sizes[None] if left_out is None else sizes - unit_sizes[left_out].toarray()
        # A class with no row left has a sum of zero, whatever it is divided by.
        log_means = log_sums - np.log(remaining.clip(1))[:, None]
        yield chunk, np.hstack([log_means.argmax(axis=2), log_sums.argmax(axis=2)])


def _metrics(
    hits: Floats, called: Floats, actual: Codes, average: str, positive: int | None
) -> dict[str, Floats]:
    accuracy = hits.sum(axis=1) / actual.sum()
    by_class = {
        "precision": hits / np.maximum(called, 1),
        "recall": hits / np.maximum(actual, 1),
        "f1": 2 * hits / np.maximum(called + actual, 1),
    }
    if positive is not None:
        averaged = {name: values[:, positive] for name, values in by_class.items()}
    elif average == "micro":
        averaged = {name: accuracy.copy() for name in by_class}
    else:
        weights = actual if average == "weighted" else called + actual > 0
        averaged = {name: np.average(values, 1, weights) for name, values in by_class.items()}
    balanced = by_class["recall"][:, actual > 0].mean(axis=1)
    return {"accuracy": accuracy, "balanced_accuracy": balanced, **averaged}


def _filled(rows: Floats) -> Floats:
    patterns = rows.astype(np.float64)
    for column in np.flatnonzero(np.isnan(patterns).any(axis=0)):
        gaps = np.isnan(values := patterns[:, column])
        values[gaps] = 0.0 if gaps.all() else np.median(values[~gaps])
    return patterns


def _as_sigmas(sigmas: ArrayLike) -> Floats:
    widths = np.atleast_1d(as_floats(sigmas, "sigmas")).astype(np.float64)
    if widths.ndim != 1 or widths.size == 0:
        raise ValueError(f"sigmas must be a list of one number or more, got shape {widths.shape}.")
    if not (valid := np.isfinite(widths) & (widths > 0)).all():
        raise ValueError(f"sigmas must be finite and greater than zero, got {widths[~valid][0]}.")
    return widths


def _left_out_together(groups: ArrayLike | None, n_rows: int) -> Codes:
    units = np.arange(n_rows) if groups is None else encoded(groups, n_rows, "groups")[1]
    if not units.any():
        kind = "row" if groups is None else "group"
        raise ValueError(f"X has one {kind}, so leaving it out leaves no pattern to score it.")
    return units


def _test_codes(classes: NDArray[Any], y_test: ArrayLike, n_rows: int) -> tuple[list[Any], Codes]:
    """The training classes followed by any that only the test rows have, and the rows' codes."""
    test_classes, test_codes = encoded(y_test, n_rows, "y_test")
    known, tested = classes.tolist(), test_classes.tolist()
    if isinstance(known[0], str) != isinstance(tested[0], str):
        raise TypeError(f"y has labels like {known[0]!r}, but y_test like {tested[0]!r}.")
    codes = {label: code for code, label in enumerate(dict.fromkeys(known + tested))}
    return list(codes), np.array([codes[label] for label in tested])[test_codes]


def _positive_class(labels: list[Any], average: str, pos_label: Any) -> int | None:
    if average not in _AVERAGES:
        raise ValueError(f"average must be one of {', '.join(_AVERAGES)}, got {average!r}.")
    if pos_label is None:
        if average != "binary":
            return None
        if len(labels) > 2:
            raise ValueError(f'average="binary" needs pos_label with {len(labels)} classes.')
        pos_label = 1
    if pos_label not in labels:
        raise ValueError(f"pos_label must be one of the classes {labels}, got {pos_label!r}.")
    return labels.index(pos_label)
