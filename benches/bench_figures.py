"""Whether the headline of `train` holds on new cases, over many simulated tables of each kind."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score

from benches.harness import publish
from benches.related_rows import KINDS
from pnn_fast.workflow import Plan, Upload, read_table, train

N_TABLES, N_ROWS, N_NEW = 100, 400, 3000
MAX_ESCAPE = 0.05


def one_table(kind: str, seed: int) -> list[dict[str, object]]:
    """For each metric: what `train` announced, and what its model scored on new cases."""
    past, new = KINDS[kind](np.random.default_rng([seed, len(kind)]), N_ROWS, N_NEW)
    file = Upload("past.csv", past.to_csv(index=False).encode())
    table, more = read_table(file), {}
    if table.classes:
        model, result = train(table, Plan(pass_class="well", max_escape=MAX_ESCAPE))
        answers, ill = model.assess(new).frame, new["y"] == "ill"
        truths = {
            "auc": roc_auc_score(ill, answers["p_ill"]),
            "accuracy": np.mean(answers["prediction"] == new["y"]),
        }
        more["escaped"] = np.mean(answers["decision"][ill] == "pass")
    else:
        model, result = train(table)
        predicted = model.predict(new)
        truths = {
            "r2": r2_score(new["y"], predicted),
            "mae": mean_absolute_error(new["y"], predicted),
        }
    more["related"] = result.units.related
    announced = result.scores[result.best] | {result.metric: result.headline}
    return [
        {"kind": kind, "metric": metric, "truth": truth, **more, **vars(announced[metric])}
        for metric, truth in truths.items()
    ]


def summary(runs: pd.DataFrame) -> list[dict[str, object]]:
    rows = []
    for (kind, metric), own in runs.groupby(["kind", "metric"], sort=False):
        digits, leads = 1 if metric == "mae" else 3, metric in ("auc", "r2")
        covered = (own["low"] <= own["truth"]) & (own["truth"] <= own["high"])
        rows.append(
            {
                "table": kind if leads else "",
                "found related": own["related"].sum() if leads else "",
                "metric": metric,
                "announced": f"{own['value'].mean():.{digits}f}",
                "on new cases": f"{own['truth'].mean():.{digits}f}",
                "covered": f"{covered.sum()} of {len(own)}",
                "interval's width": f"{(own['high'] - own['low']).median():.{digits}f}",
                "escaped": f"{own['escaped'].mean():.1%}" if metric == "auc" else "",
            }
        )
    return rows


def main() -> None:
    tables = Parallel(n_jobs=-1, verbose=1)(
        delayed(one_table)(kind, seed) for kind in KINDS for seed in range(N_TABLES)
    )
    publish("figures", summary(pd.DataFrame([run for runs in tables for run in runs])))


if __name__ == "__main__":
    main()
