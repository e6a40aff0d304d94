"""How honest `compare`'s headline is where there is nothing to learn."""

import numpy as np
import pandas as pd

from benches.harness import publish
from pnn_fast import workflow

SEEDS, ROWS, COLUMNS = 20, 100, 10


def scores(seed: int) -> tuple[float, float, bool]:
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame(rng.normal(size=(ROWS, COLUMNS))).add_prefix("x")
    cases["label"] = rng.permutation(np.arange(ROWS) % 2)
    file = workflow.Upload("noise.csv", cases.to_csv(index=False).encode())
    result = workflow.compare(workflow.read_table(file))
    own = result.scores[result.best][result.metric].value
    return own, result.headline.value, "baseline" not in result.ties


def main() -> None:
    own, headline, endorsed = np.mean([scores(seed) for seed in range(SEEDS)], axis=0)
    row = {
        "chance": "50%",
        "the winner's own score": f"{own:.1%}",
        "the headline": f"{headline:.1%}",
        "called better than the baseline": f"{endorsed * SEEDS:.0f} of {SEEDS}",
    }
    publish("headline", [row])


if __name__ == "__main__":
    main()
