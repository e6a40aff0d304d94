"""Fit both models on scikit-learn's breast-cancer data, time their scoring, and write a report."""

import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import train_test_split

from pnn_fast import PNNClassifier, PNNSVMClassifier, workflow

data = load_breast_cancer(as_frame=True)
diagnosis = data.target_names[data.target]
X, X_test, y, y_test = train_test_split(
    data.data.to_numpy(), diagnosis, stratify=diagnosis, random_state=0
)
many = X_test[np.random.default_rng(0).integers(len(X_test), size=1_000_000)]

print(f"Wisconsin breast cancer: {len(X)} rows to learn from, {len(X_test)} held out\n")
print(f"{'':28}{'accuracy':>9}{'balanced':>10}{'rows a second':>15}")
for name, model in {
    "always the commonest class": DummyClassifier(),
    "PNNClassifier": PNNClassifier(),
    "PNNSVMClassifier": PNNSVMClassifier(),
}.items():
    predicted = model.fit(X, y).predict(X_test)
    line = f"{name:28}{accuracy_score(y_test, predicted):9.1%}"
    line += f"{balanced_accuracy_score(y_test, predicted):10.1%}"
    if not isinstance(model, DummyClassifier):
        start = time.perf_counter()
        model.predict_proba(many)
        line += f"{len(many) / (time.perf_counter() - start):15,.0f}"
    print(line, flush=True)

cases = data.data.assign(diagnosis=diagnosis).to_csv(index=False)
file = workflow.Upload("breast-cancer.csv", cases.encode())
plan = workflow.Plan(positive="malignant", min_recall=0.98)
comparison = workflow.compare(workflow.read_table(file), plan)
page = Path("demo-report.html")
page.write_text(workflow.report(comparison, "make demo", files=[file]), encoding="utf-8")
print(f"\n{workflow.verdict(comparison)}\nThe report is in {page}.")
