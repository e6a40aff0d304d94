"""Paper C's experiment on the Fertility data, over 50 splits, with honest figures beside it."""

import numpy as np
from sklearn.model_selection import ShuffleSplit

from benches import tables
from benches.harness import publish
from pnn_fast import PNNClassifier, sigma_sweep

SIGMAS = np.arange(1, 1001) / 100
RULES = {"uniform": ("classical", 0.83), "empirical": ("modified", 0.87)}


def figures(X, y, X_test, y_test, priors):
    on_test = sigma_sweep(X, y, SIGMAS, X_test=X_test, y_test=y_test)
    left_out = sigma_sweep(X, y, SIGMAS)
    rule = np.flatnonzero(on_test["priors"] == priors)
    peeked, nested = (rule[each["accuracy"][rule].argmax()] for each in (on_test, left_out))
    refitted = PNNClassifier(on_test["sigma"][nested], priors=priors).fit(X, y)
    assert refitted.score(X_test, y_test) == on_test["accuracy"][nested]
    return {
        "sigma picked on the test rows": on_test["accuracy"][peeked],
        "nested": on_test["accuracy"][nested],
        "always the largest class": on_test["baseline"][0],
        "nested, balanced accuracy": on_test["balanced_accuracy"][nested],
    }


table = tables.read("fertility")
y = table.pop("target").to_numpy()
X = table.to_numpy(float)
splits = list(ShuffleSplit(50, test_size=0.3, random_state=0).split(X))
rows = []
for priors, (name, paper) in RULES.items():
    runs = [figures(X[train], y[train], X[test], y[test], priors) for train, test in splits]
    means = {key: f"{np.mean([run[key] for run in runs]):.3f}" for key in runs[0]}
    rows.append({"PNN": name, "the paper (one split)": paper, **means})
publish("paper-c", rows)
