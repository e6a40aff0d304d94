"""Writes a file of every step in format 2, from synthetic data: python -m tests.model_file.format_2

Every later release must load these files, so once released they are never written again.
"""

import copy
import shutil
import warnings
from dataclasses import replace

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, LinearSVC

import pnn_fast as pf
from pnn_fast.estimators.auto.trend import Trend
from pnn_fast.functions.ito import count_terms
from pnn_fast.workflow.evaluation.decisions import Thresholds
from pnn_fast.workflow.scoring.table_model import TableModel
from tests.model_file.released import FORMAT_2_FOLDER, cases
from tests.model_file.tampering import quickened

SCHEMES = (
    "backprop extended-pnn-ito-sgtm forest forest-regression grnn ito-sgtm network-search "
    "pnn-ito-logit ridge"
)


def models():
    table, labels = cases(36, 0)
    table.loc[::5, "c"] = np.geomspace(1e2, 1e4, 8)
    numbers, quantity = table.drop(columns="site"), table["a"] * table["b"]
    order = ["low", "mid", "high"]
    parts = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["a", "b"]),
        (make_pipeline(MinMaxScaler(), RobustScaler()), ["c"]),
        (OneHotEncoder(sparse_output=False), ["site"]),
        (OrdinalEncoder(), ["site"]),
        (TargetEncoder(), ["site"]),
    ).set_output(transform="pandas")
    signals = pf.SignalIntegrator(), pf.SignalDifferentiator(), pf.MaxRangeSelector(1)
    of_tables = {
        "table-auto": TableModel("auto"),
        "table-auto-regression": TableModel("auto-regression"),
        "table-hybrid": TableModel("extended-pnn-ito-svm"),
        "prepared": make_pipeline(parts, pf.PNNClassifier()),
    }
    of_numbers = {name: quickened(pf.make_scheme(name)) for name in SCHEMES.split()} | {
        "signals": make_pipeline(*signals, pf.ZeroCrossingTime(), LinearSVC()),
        "stepwise-svc": pf.StepwiseClassifier(make_pipeline(SimpleImputer(), SVC(gamma=1)), order),
        "stepwise-forest": pf.StepwiseClassifier(RandomForestClassifier(2, random_state=0), order),
    }
    for named, X in ((of_tables, table), (of_numbers, numbers)):
        for model in named.values():
            model.fit(X, labels if is_classifier(model) else quantity)
    of_tables["table-hybrid"].thresholds_ = Thresholds((1,), 0.6)
    return of_tables | of_numbers | {"mixture-table": mixture(), "trend": with_trend(numbers)}


def mixture():
    """Two targets of a recipe whose parts sum to one, with errors that grow along a column."""
    table, _ = cases(150, 0)
    table["a"], table["b"] = np.linspace(0, 1, 150), np.linspace(1, 0, 150)
    noisy = np.sin(np.arange(150) ** 2) * table["a"] ** 3
    return TableModel("ridge").fit(table, table[["c"]].assign(noisy=noisy).add_prefix("y"))


def with_trend(numbers):
    """Only a large table earns a trend, so one is put in."""
    model = pf.AutoRegressor().fit(numbers, numbers["a"])
    (network,) = model.networks_
    n_terms = count_terms(len(network.neighbourhood), 2) - 1
    trend = Trend(np.full((1, n_terms), 0.1), np.ones(1))
    model.networks_ = [replace(network, trend=trend)]
    return copy.copy(model)  # Without the packed form of the old network.


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    fitted = models()
    shutil.rmtree(FORMAT_2_FOLDER, ignore_errors=True)
    FORMAT_2_FOLDER.mkdir()
    for name, model in fitted.items():
        pf.save_model(model, FORMAT_2_FOLDER / f"{name}.pnn")
