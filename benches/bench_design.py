"""Intervals, reasons and suggestions: how well they hold, and what they cost beside rivals."""

import sys
import time
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold

from benches import tables
from benches.harness import duration, publish
from benches.rivals import prepared
from benches.suites import REGRESSION_SUITE, small_folds
from pnn_fast import AutoRegressor
from pnn_fast.columns import CodedRows
from pnn_fast.workflow import Constraints, TableModel, suggest

DEFAULT = "auto-regression"
SEEDS = 20
FOLDS = KFold(5, shuffle=True, random_state=0)
SMALL = [f"reg_{name}" for name in ("concrete", "energy", "yacht", "mpg", "servo", "no2")]


def regression(name: str) -> tuple[pd.DataFrame, pd.Series]:
    table = tables.read(name)
    if name == "steels":
        return table.drop(columns=["yield", "tensile", "elongation"]), table["yield"]
    return table.drop(columns="target"), table["target"]


def exact_values(model, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    import shap

    masker = shap.maskers.Independent(background, len(background))
    return shap.explainers.Exact(model, masker)(rows, silent=True).values


def contributions(name: str, scheme: str = DEFAULT, n_rows: int = 10) -> dict[str, object]:
    """The truth is exact against up to 1,000 training rows.

    shap gets the cheapest of its settings whose error is no more than a tenth above ours.
    """
    import shap

    X, y = regression(name)
    X, y = X.iloc[(kept := np.random.default_rng(0).permutation(len(X))[:1000])], y.iloc[kept]
    fitted = TableModel(scheme).fit(X, y)
    coded = fitted.coded(X)
    rows, d = coded.values[:n_rows], X.shape[1]

    def model(rows: np.ndarray) -> np.ndarray:
        return fitted.estimator_.predict(CodedRows(rows, coded.specs))

    truth = exact_values(model, rows, coded.values)

    def timed(explain) -> tuple[float, float, np.ndarray]:
        explain(1)  # shap compiles its loops on first use.
        start = time.process_time()
        values = explain(n_rows)
        error = np.sqrt(((values - truth) ** 2).mean() / (truth**2).mean())
        return (time.process_time() - start) / n_rows, error, values

    ours, our_error, values = timed(lambda n: fitted.contributions(X[:n])[0])
    settings = [(size, walks) for size in (100, 300, 1000) for walks in (1, 3, 10, 30)]
    for size, walks in sorted(settings, key=np.prod):
        masker = shap.maskers.Independent(coded.values, size)
        explainer = shap.explainers.Permutation(model, masker, seed=0)
        options = {"max_evals": walks * (2 * d + 1), "silent": True}
        theirs, error, _ = timed(lambda n, e=explainer, o=options: e(rows[:n], **o).values)
        if error <= 1.1 * our_error:
            break
    return {
        "table": f"{name}, {d} columns",
        "correlation with exact": f"{np.corrcoef(values.ravel(), truth.ravel())[0, 1]:.4f}",
        "our error": f"{our_error:.1%}",
        "ours, a row": duration(ours),
        "shap's setting": f"{min(size, len(X)):,} rows, {walks} permutations",
        "its error": f"{error:.1%}",
        "shap, a row": duration(theirs),
        "times faster": f"{theirs / ours:.1f}",
    }


def rounds_to_the_best(X: pd.DataFrame, y: pd.Series, scheme: str, seed: int) -> int:
    top = (y >= y.quantile(0.98)).to_numpy()
    known = list(np.random.default_rng(seed).choice(np.flatnonzero(~top), 20, replace=False))
    listed = X.assign(position=range(len(X)))
    while not top[known[-1]]:
        model = TableModel(scheme).fit(X.iloc[known], y.iloc[known])
        found = suggest(model, maximise=y.name, candidates=listed.drop(index=known), count=1)
        known.append(found.recipes["position"][0])
    return len(known) - 20


def replay(name: str, scheme: str = DEFAULT, seeds: int = SEEDS) -> dict[str, object]:
    X, y = regression(name)
    rounds = [rounds_to_the_best(X, y, scheme, seed) for seed in range(seeds)]
    at_random = (len(X) - 20 + 1) / ((y >= y.quantile(0.98)).sum() + 1)
    return {
        "table": name,
        "mean rounds": f"{np.mean(rounds):.1f}",
        "most": max(rounds),
        "random picks": f"{at_random:.1f}",
        "ratio": f"{np.mean(rounds) / at_random:.2f}",
    }


def mixture_job(n: int, scheme: str, seed: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """Five parts and a curing time, with two outcomes from random quadratic blends and noise."""
    rng = np.random.default_rng(seed)
    parts, slopes, pairs = list("abcde"), rng.normal(size=(6, 2)), rng.normal(0, 2, (2, 6, 6))

    def formula(X: pd.DataFrame) -> np.ndarray:
        x = X.to_numpy() / [*[100] * 5, 60]
        return x @ slopes + np.einsum("ni,tij,nj->nt", x, np.triu(pairs, 1), x)

    X = pd.DataFrame(100 * rng.dirichlet([2] * 5, n), columns=parts)
    X["days"] = rng.integers(1, 29, n)
    noise = 0.25 * formula(X).std(axis=0)
    y = pd.DataFrame(formula(X) + noise * rng.normal(size=(n, 2)), columns=["strength", "cost"])
    least, most = y["strength"].quantile(0.9), y["cost"].quantile(0.3)
    limits = Constraints({"a": (5, 40)}, sums=[(parts, 100)])
    model = TableModel(scheme).fit(X, y)
    found = suggest(model, [f"strength>={least}", f"cost<={most}"], constraints=limits)
    recipes = found.recipes
    made = formula(recipes) + noise * rng.normal(size=(4000, len(recipes), 2))
    kept = (
        np.allclose(recipes[parts].sum(axis=1), 100)
        and recipes["a"].between(5, 40).all()
        and (recipes["days"] % 1 == 0).all()
        and ((recipes >= X.min()) & (recipes <= X.max())).drop(columns="a").all(axis=None)
    )
    met = ((made[..., 0] >= least) & (made[..., 1] <= most)).mean(axis=0)
    return found.outlook["chance"].to_numpy(), met, bool(kept)


def mixtures(n: int, scheme: str = DEFAULT, seeds: int = SEEDS) -> dict[str, object]:
    chances, met, kept = zip(*(mixture_job(n, scheme, seed) for seed in range(seeds)), strict=True)
    chances, met = np.concatenate(chances), np.concatenate(met)
    return {
        "past cases": n,
        "jobs with every limit kept": f"{sum(kept)} of {seeds}",
        "mean chance": f"{chances.mean():.0%}",
        "met": f"{met.mean():.0%}",
        "mean gap for one recipe": f"{100 * abs(chances - met).mean():.0f} points",
    }


def forest_width(X: pd.DataFrame, y: np.ndarray) -> float:
    """Twice the 90th percentile of a random forest's out-of-bag errors."""
    forest = prepared(RandomForestRegressor(oob_score=True, random_state=0)).fit(X, y)[-1]
    return 2 * np.quantile(abs(forest.oob_prediction_ - y), 0.9)


@cache
def mean_forest_width(name: str) -> float:
    X, y = regression(name)
    return np.mean([forest_width(X.iloc[train], y.iloc[train]) for train, _ in FOLDS.split(X)])


def intervals(scheme: str, names: list[str]) -> dict[str, object]:
    covered, ratios = [], []
    for name in names:
        X, y = regression(name)
        inside, ours = [], []
        for train, test in FOLDS.split(X):
            model = TableModel(scheme).fit(X.iloc[train], y.iloc[train])
            low, high = model.predict_interval(X.iloc[test]).T
            inside.extend((low <= y.iloc[test]) & (y.iloc[test] <= high))
            ours.extend(high - low)
        covered.append(np.mean(inside))
        ratios.append(np.mean(ours) / mean_forest_width(name))
    return {"scheme": scheme} | interval_figures(covered, ratios)


def interval_figures(covered: Sequence[float], ratios: Sequence[float]) -> dict[str, str]:
    return {
        "mean coverage": f"{np.mean(covered):.1%}",
        "least": f"{min(covered):.1%}",
        "width against the forest's": f"{gmean(ratios):.2f}",
    }


def own_intervals(name: str) -> tuple[float, float]:
    """`AutoRegressor`'s coverage of a table, and its width over the forest's."""
    inside, ours, theirs = [], [], []
    for X, y, X_test, y_test in small_folds(tables.read(name), regression=True):
        low, high = AutoRegressor(n_threads=1).fit(X, y).predict_interval(X_test).T
        inside.extend((low <= y_test) & (y_test <= high))
        ours.append(np.mean(high - low))
        theirs.append(forest_width(X, y))
    return np.mean(inside), np.mean(ours) / np.mean(theirs)


def own_intervals_row() -> dict[str, object]:
    covered, ratios = np.transpose(Parallel(-1)(map(delayed(own_intervals), REGRESSION_SUITE)))
    return {"model": "`AutoRegressor`"} | interval_figures(covered, ratios)


def main(parts: list[str]) -> None:
    """Run these parts, or all of them."""
    measures = {
        "intervals": lambda: [intervals(scheme, SMALL) for scheme in (DEFAULT, "grnn", "ridge")],
        "own-intervals": lambda: [own_intervals_row()],
        "contributions": lambda: [contributions(f"reg_{name}") for name in ("concrete", "airfoil")],
        "replay": lambda: [replay(name) for name in ("reg_concrete", "steels")],
        "mixtures": lambda: [mixtures(n) for n in (60, 300)],
    }
    for part in parts or measures:
        publish(f"design-{part}", measures[part]())


if __name__ == "__main__":
    main(sys.argv[1:])
