"""The public functions and methods beside their rivals, on awkward shapes. Worst ratio first."""

import warnings

from benches.harness import duration, publish, race
from benches.survey import Contest, design, engine, estimators, files, signals

PARTS = (
    engine.scoring,
    engine.layouts,
    engine.reductions,
    engine.sweeps,
    engine.expansions,
    estimators.fit_and_predict,
    estimators.other_fits,
    estimators.scores,
    estimators.network_search,
    estimators.cascade,
    signals.steps,
    files.model_files,
    design.design,
)


def timed(contest: Contest) -> dict[str, str]:
    what, on, ours, name, rival = contest
    own, other = race(ours, rival, seconds=0.4)
    return {
        "call": what,
        "queries by patterns x columns": on,
        "ours": duration(own),
        "rival": name,
        "ratio": f"{other / own:.2g}" if other < 9.95 * own else f"{other / own:.0f}",
    }


if __name__ == "__main__":
    # The rivals warn of many classes and of slow convergence.
    warnings.simplefilter("ignore")
    rows = [timed(contest) for part in PARTS for contest in part()]
    publish("survey", sorted(rows, key=lambda row: float(row["ratio"])))
