"""Ranges, reasons, several targets and suggestions, on a small and a large table."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.multioutput import MultiOutputRegressor

from benches.survey import Contest
from pnn_fast.workflow import TableModel, suggest


def table(n: int, d: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.random((n, d))).add_prefix("x")
    y = np.sin(X.to_numpy() @ rng.normal(size=(d, 2))) + 0.1 * rng.normal(size=(n, 2))
    return X, pd.DataFrame(y, columns=["a", "b"])


def quantile_ends(models: list, X: pd.DataFrame) -> list:
    return [model.predict(X) for model in models]


def by_permutations(model: TableModel, X: pd.DataFrame) -> object:
    import shap

    def predict(rows: np.ndarray) -> np.ndarray:
        return model.predict(pd.DataFrame(rows, columns=X.columns))

    return shap.explainers.Permutation(predict, X[:100].to_numpy())(X[:2].to_numpy(), silent=True)


def by_evolution(model: TableModel, X: pd.DataFrame) -> object:
    """One recipe, with no chance and no constraints, at SciPy's defaults but for vectorising."""

    def cost(points: np.ndarray) -> np.ndarray:
        return -model.predict(pd.DataFrame(points.T, columns=X.columns))

    box = [(0, 1)] * X.shape[1]
    return differential_evolution(
        cost, box, vectorized=True, updating="deferred", polish=False, seed=0
    )


def design() -> Iterator[Contest]:
    for n, d in (300, 6), (10_000, 16):
        (X, y), new, on = table(n, d), table(10_000, d)[0], f"{n:,} x {d}"
        model = TableModel("auto-regression").fit(X, y["a"])
        boosters = [
            HistGradientBoostingRegressor(loss="quantile", quantile=q) for q in (0.05, 0.95)
        ]
        ends = partial(quantile_ends, [booster.fit(X, y["a"]) for booster in boosters], new)
        yield (
            "predict_interval",
            f"10,000 by {on}",
            partial(model.predict_interval, new),
            "two quantile boosters",
            ends,
        )
        by_permutations(model, X)  # shap compiles its loops on first use.
        yield (
            "contributions",
            f"2 by {on}",
            partial(model.contributions, X[:2]),
            "shap's permutation explainer",
            partial(by_permutations, model, X),
        )
        shuffles = partial(permutation_importance, model, X, y["a"], scoring="r2")
        yield (
            "feature_importances_",
            on,
            partial(getattr, model, "feature_importances_"),
            "permutation_importance",
            shuffles,
        )
        yield (
            "suggest, five recipes",
            on,
            partial(suggest, model, maximise="a"),
            "differential_evolution, one recipe",
            partial(by_evolution, model, X),
        )
        ours, rival = (
            TableModel("auto-regression"),
            MultiOutputRegressor(HistGradientBoostingRegressor()),
        )
        yield (
            "TableModel.fit, two targets",
            on,
            partial(ours.fit, X, y),
            "a booster for each",
            partial(rival.fit, X, y),
        )
