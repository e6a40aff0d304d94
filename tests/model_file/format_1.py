"""Writes the format-1 fixture, from synthetic data: python -m tests.model_file.format_1

Every later release must load these files, so once released they are never written again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline

import pnn_fast as pf
from pnn_fast.workflow.evaluation.decisions import Thresholds
from pnn_fast.workflow.scoring.table_model import TableModel

FOLDER = Path(__file__).with_name("format_1_files")


def cases(n_rows, start):
    """Rows from a formula, since a random generator's stream may change with NumPy."""
    steps = np.arange(start, start + n_rows)
    X = pd.DataFrame(np.sin(np.outer(steps, [1.0, 2.3, 4.7])), columns=["a", "b", "c"])
    y = np.array(["low", "mid", "high"])[steps % 3]
    return X.add(steps % 3, axis=0).assign(site=np.where(steps % 4, "east", "west")), y


def inputs(name, table):
    return table if name.startswith("table") else table.drop(columns="site")


def models():
    table, y = cases(30, 0)
    named = {
        "table-auto": TableModel("auto"),
        "table-hybrid": TableModel("extended-pnn-ito-svm"),
        "pnn-ito-logit": pf.make_scheme("pnn-ito-logit"),
        "extended-pnn-svm": pf.make_scheme("extended-pnn-svm"),
        "extended-pnn-ito-sgtm": pf.make_scheme("extended-pnn-ito-sgtm"),
        "forest": pf.make_scheme("forest", n_estimators=3),
        "backprop": pf.make_scheme("backprop"),
        "network-search": pf.make_scheme("network-search", n_networks=2, n_best=2),
        "stepwise": pf.make_scheme("stepwise", order=["low", "mid", "high"]),
        "signals": make_pipeline(pf.SignalIntegrator(), pf.MaxRangeSelector(2), pf.PNNClassifier()),
        "grnn": pf.make_scheme("grnn"),
        "ridge": pf.make_scheme("ridge"),
        "ito-sgtm": pf.make_scheme("ito-sgtm"),
        "forest-regression": pf.make_scheme("forest-regression", n_estimators=3),
    }
    for name, model in named.items():
        model.fit(inputs(name, table), y if is_classifier(model) else table["a"] * table["b"])
    named["table-hybrid"].thresholds_ = Thresholds((1,), 0.6)
    return named


def answers(name, model):
    queries = inputs(name, cases(6, 100)[0])
    method = next(m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m))
    return getattr(model, method)(queries).tolist()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    expected = {}
    for name, model in models().items():
        pf.save_model(model, FOLDER / f"{name}.pnn")
        expected[name] = answers(name, model)
    (FOLDER / "answers.json").write_text(json.dumps(expected) + "\n")
