import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.metrics import accuracy_score, precision_recall_fscore_support, recall_score
from sklearn.model_selection import LeaveOneGroupOut

from pnn_fast import PNNClassifier, SigmaSweepDisplay, sigma_sweep
from pnn_fast.functions import sweep

SIGMAS = [1.0, 1e-3, 0.3, 30.0]


@pytest.fixture
def data(rng):
    codes = rng.choice(3, 70, p=[0.6, 0.3, 0.1])
    return rng.normal(size=(70, 3)) + codes[:, None], np.array(["a", "b", "c"])[codes]


def assert_scores(results, truth, predict, **averaging):
    for at, (sigma, priors) in enumerate(zip(results["sigma"], results["priors"], strict=True)):
        predicted = predict(PNNClassifier(sigma, priors=str(priors)))
        expected = [
            accuracy_score(truth, predicted),
            recall_score(truth, predicted, labels=np.unique(truth), average="macro"),
            *precision_recall_fscore_support(truth, predicted, zero_division=0, **averaging)[:3],
        ]
        names = ("accuracy", "balanced_accuracy", "precision", "recall", "f1")
        assert_allclose([results[name][at] for name in names], expected)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_the_sweep_equals_separate_fits(data, average):
    X, y = data
    X[::9, 1] = np.nan
    truth = np.where(y[40:] == "c", "B, never trained on", y[40:])
    results = sigma_sweep(X[:40], y[:40], SIGMAS, X_test=X[40:], y_test=truth, average=average)
    assert_array_equal(results["sigma"], SIGMAS * 2)
    assert_array_equal(results["baseline"], np.mean(truth == "a"))
    assert_scores(
        results, truth, lambda pnn: pnn.fit(X[:40], y[:40]).predict(X[40:]), average=average
    )


@pytest.mark.parametrize("size", [1, 5])
def test_leaving_out_equals_refitting_without_the_row_or_group(data, size):
    X, y = (part[:25] for part in data)
    y[0] = "d"
    groups = np.arange(25) // size

    def refitted(pnn):
        splits = LeaveOneGroupOut().split(X, y, groups)
        return np.concatenate([pnn.fit(X[rest], y[rest]).predict(X[out]) for rest, out in splits])

    results = sigma_sweep(X, y, SIGMAS, groups=groups if size > 1 else None)
    assert_scores(results, y, refitted, average="macro")


@pytest.mark.parametrize(
    ("options", "positive"), [({"pos_label": 0}, 0), ({"average": "binary"}, 1)]
)
def test_a_positive_class_is_scored_alone(data, options, positive):
    X, y = data[0], (data[1] != "a").astype(int)
    results = sigma_sweep(X[:40], y[:40], SIGMAS, X_test=X[40:], y_test=y[40:], **options)
    assert_scores(
        results,
        y[40:],
        lambda pnn: pnn.fit(X[:40], y[:40]).predict(X[40:]),
        average="binary",
        pos_label=positive,
    )


def test_chunks_change_nothing(data, monkeypatch):
    whole = sigma_sweep(*data, SIGMAS)
    monkeypatch.setattr(sweep, "_CHUNK_CELLS", 100)
    assert_equal(sigma_sweep(*data, SIGMAS), whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigmas": []}, "sigmas must be a list"),
        ({"sigmas": [1, 0]}, "greater than zero"),
        ({"X_test": [[0, 0, 0]]}, "both X_test and y_test"),
        ({"X_test": [[0, 0]], "y_test": ["a"]}, "columns"),
        ({"X_test": [[0, np.inf, 0]], "y_test": ["a"]}, "column 1"),
        ({"X_test": [[0, 0, 0]], "y_test": [1]}, "labels like"),
        ({"groups": np.zeros(70)}, "one group"),
        ({"pos_label": "z"}, "pos_label must be"),
        ({"average": "binary"}, "needs pos_label"),
        ({"average": "mean"}, "average must be"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sigma_sweep(*data, **{"sigmas": SIGMAS, **options})


def test_the_plot_draws_each_rule_in_order_of_sigma(data):
    panels = Figure().subplots(1, 2)
    display = SigmaSweepDisplay.from_data(*data, SIGMAS, ax=panels, metrics=["accuracy", "f1"])
    modified = display.lines_[1, 1]
    assert_array_equal(modified.get_xdata(), sorted(SIGMAS))
    assert_array_equal(modified.get_ydata(), display.results["f1"][4:][np.argsort(SIGMAS)])
    legend = [text.get_text().split()[0] for text in panels[0].get_legend().get_texts()]
    assert legend == ["Classical", "Modified", "Largest"]


def test_matplotlib_is_imported_only_to_plot():
    code = "import sys; from pnn_fast import SigmaSweepDisplay; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
