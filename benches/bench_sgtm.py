"""The hybrid with SGTM in place of its SVM, on satimage's standard split."""

from functools import partial

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC

from benches import tables
from benches.harness import duration, publish, race
from pnn_fast import make_scheme

table = tables.read("satimage")
y = table.pop("target").to_numpy()
X = table.to_numpy(float)
train, test = slice(4435), slice(4435, None)

models = {
    f"`{name}`": make_scheme(name) for name in ("extended-pnn-ito-sgtm", "extended-pnn-ito-svm")
}
for scaling, scaler in (("standardised", StandardScaler()), ("min-max", MinMaxScaler())):
    models[f"`PolynomialFeatures` + `LinearSVC`, {scaling}"] = make_pipeline(
        scaler, PolynomialFeatures(2, include_bias=False), LinearSVC(dual=False)
    )
fits = [partial(model.fit, X[train], y[train]) for model in models.values()]
times = [race(fit, seconds=4)[0] for fit in fits]
accuracies = [model.score(X[test], y[test]) for model in models.values()]
assert min(accuracies) > 0.8
publish(
    "sgtm",
    [
        {
            "model": name,
            "test accuracy": f"{accuracy:.3f}",
            "fit": duration(seconds),
            "times SGTM's": f"{seconds / times[0]:.1f}",
        }
        for name, accuracy, seconds in zip(models, accuracies, times, strict=True)
    ],
)
