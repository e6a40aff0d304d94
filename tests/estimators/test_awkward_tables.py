"""Ordinary tables on which naive defaults go wrong. Each bound is for the mean over four seeds."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from benches.tables import split
from pnn_fast import AutoClassifier, PNNClassifier, PNNSVMClassifier

SEEDS = range(100, 104)


def real(name, rng):
    X, y, X_test, y_test = split(name, n_train=220, seed=rng.integers(2**31))
    return X.copy(), y, X_test[:1000].copy(), y_test[:1000]


def shifted_normals(rows, columns, informative, shift, rng):
    y = np.arange(rows + 500) % 2
    X = rng.normal(size=(len(y), columns))
    X[:, :informative] += shift * y[:, None]
    return X[:rows], y[:rows], X[rows:], y[rows:]


def parity(rng):
    X = rng.integers(0, 2, (700, 3)).astype(float)
    y = X.sum(axis=1).astype(int) % 2
    return X[:200], y[:200], X[200:], y[200:]


def repeated_recipes(rng):
    recipes, grades = rng.normal(size=(40, 12)), rng.integers(0, 4, 40)
    train, test = np.split(rng.integers(0, 40, 1480), [480])
    return recipes[train], grades[train], recipes[test], grades[test]


def one_row_class(rng):
    centres = np.zeros((3, 5))
    centres[1, 0], centres[2, 1] = 2.5, 6
    y, y_test = np.r_[np.arange(200) % 2, 2], np.arange(600) % 3
    X, X_test = (rng.normal(centres[labels]) for labels in (y, y_test))
    return X, y, X_test, y_test


def doubled(rng):
    X, y, X_test, y_test = real("magic", rng)
    return np.r_[X, X], np.r_[y, y], X_test, y_test


def bootstrapped(rng):
    X, y, X_test, y_test = real("magic", rng)
    picks = rng.integers(0, len(y), len(y))
    return X[picks], y[picks], X_test, y_test


def sorted_by_class(rng):
    X, y, X_test, y_test = real("vehicle", rng)
    order = np.argsort(y, kind="stable")
    return X[order], y[order], X_test, y_test


def sentinels(rng):
    X, y, X_test, y_test = real("banknote", rng)
    for part in (X, X_test):
        part[rng.random(part.shape) < 0.02] = 99999
    return X, y, X_test, y_test


def heavy_tails(rng):
    X, y, X_test, y_test = real("banknote", rng)
    mean, std = X.mean(axis=0), X.std(axis=0)
    return np.exp(3 * (X - mean) / std), y, np.exp(3 * (X_test - mean) / std), y_test


# name: (maker, the PNN's Brier score at most, the hybrid's accuracy at least)
SYNTHETIC = {
    "noise labels": (partial(shifted_normals, 100, 30, 0, 0), 0.55, None),
    "weak signal": (partial(shifted_normals, 100, 30, 30, 0.35), 0.49, 0.66),
    "100 noise columns": (partial(shifted_normals, 220, 103, 3, 0.9), 0.44, 0.63),
    "40 rows, 2000 columns": (partial(shifted_normals, 40, 2000, 20, 1.5), 0.45, 0.79),
    "parity of 3 bits": (parity, 0.02, 0.99),
    "40 recipes, 12 repeats": (repeated_recipes, 0.02, 0.99),
    "a class of one row": (one_row_class, 0.4, 0.62),
}
REAL = {
    "every row twice": (doubled, 0.35, 0.78),
    "bootstrap sample": (bootstrapped, 0.37, 0.76),
    "sorted by class": (sorted_by_class, 0.45, 0.72),
    "2% of cells are 99999": (sentinels, 0.12, 0.93),
    "heavy tails": (heavy_tails, 0.25, 0.92),
}
CASES = SYNTHETIC | REAL
NAMES = [*SYNTHETIC, *(pytest.param(name, marks=pytest.mark.real_data) for name in REAL)]


def brier(model, X, y, X_test, y_test):
    proba = model.fit(X, y).predict_proba(X_test)
    return brier_score_loss(y_test, proba, labels=model.classes_, scale_by_half=False)


def accuracy(model, X, y, X_test, y_test):
    return model.fit(X, y).score(X_test, y_test)


def mean_over_seeds(measure, model, make):
    return np.mean([measure(model, *make(np.random.default_rng(seed))) for seed in SEEDS])


@pytest.mark.parametrize("name", NAMES)
def test_pnn_probabilities_hold_up(name):
    make, most, _ = CASES[name]
    assert mean_over_seeds(brier, PNNClassifier(), make) <= most


@pytest.mark.parametrize("name", [name for name in NAMES if name != "noise labels"])
def test_hybrid_accuracy_holds_up(name):
    make, _, least = CASES[name]
    assert mean_over_seeds(accuracy, PNNSVMClassifier(), make) >= least


@pytest.mark.parametrize("name", [name for name in NAMES if name != "noise labels"])
def test_the_default_model_comes_near_the_hybrids_bounds(name):
    make, _, least = CASES[name]
    assert mean_over_seeds(accuracy, AutoClassifier(), make) >= least - 0.02
