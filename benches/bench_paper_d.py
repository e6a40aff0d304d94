"""Paper D's whole chain, on the Libras hand movements: two traces of 45 instants a row."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from benches import tables
from benches.harness import publish
from pnn_fast import (
    MaxRangeSelector,
    NetworkSearchClassifier,
    PNNClassifier,
    SignalDifferentiator,
    SignalIntegrator,
    StepwiseClassifier,
    ZeroCrossingTime,
)

HORIZONTAL, VERTICAL = slice(0, None, 2), slice(1, None, 2)


def on_each_trace(*steps):
    """The paper's device measures velocity, so each chain starts from that."""
    chain = make_pipeline(SignalDifferentiator(), *steps)
    return make_column_transformer((chain, HORIZONTAL), (chain, VERTICAL))


def on_ten_instants(step, classifier):
    return make_pipeline(on_each_trace(step, MaxRangeSelector(10)), MinMaxScaler(), classifier)


search = NetworkSearchClassifier(60, max_iter=100)
cascade = StepwiseClassifier(NetworkSearchClassifier(6, n_best=3), cv=3)
models = {
    ("always the largest class", ""): DummyClassifier(),
    ("tree of 15 leaves", "when each velocity turns positive"): make_pipeline(
        on_each_trace(ZeroCrossingTime()), DecisionTreeClassifier(max_leaf_nodes=15, random_state=0)
    ),
    ("network search", "10 accelerations"): on_ten_instants(SignalDifferentiator(), search),
    ("network search", "10 velocities"): on_ten_instants("passthrough", search),
    ("network search", "10 displacements"): on_ten_instants(SignalIntegrator(), search),
    ("cascade of searches", "10 displacements"): on_ten_instants(SignalIntegrator(), cascade),
    ("PNN", "10 displacements"): on_ten_instants(SignalIntegrator(), PNNClassifier()),
}

table = tables.read("ts_libras")
y = table.pop("target").to_numpy()
X = table.to_numpy(float)
folds = StratifiedKFold(6, shuffle=True, random_state=0)
rows = []
for (name, inputs), model in models.items():
    runs = cross_validate(model, X, y, cv=folds, return_estimator=True, error_score="raise")
    rows.append({"model": name, "inputs": inputs, "accuracy": f"{runs['test_score'].mean():.3f}"})
    rows[-1]["mean of `confidence_`"] = ""
    if name.startswith("cascade"):
        entries = [each for fitted in runs["estimator"] for each in fitted[-1].confidence_.values()]
        assert sum(each["verdicts"] for each in entries) == 5 * len(y)
        rows[-1]["mean of `confidence_`"] = f"{np.nanmean([e['confidence'] for e in entries]):.3f}"
publish("paper-d", rows)
