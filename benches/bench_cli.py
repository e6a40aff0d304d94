"""The `pnn-fast` command, each run a new process, beside the scripts that it replaces."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import make_classification

from benches.harness import ROOT, duration, publish, race

RIVALS = """
import sys, pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
from benches.rivals import prepared, rivals
X = pd.read_csv(sys.argv[1])
y, folds = X.pop("grade"), StratifiedKFold(5, shuffle=True, random_state=0)
print(max(
    cross_val_score(prepared(rival), X, y, cv=folds, scoring="balanced_accuracy").mean()
    for rival in rivals(X.shape[1]).values()
))
"""


def python(*words: str) -> str:
    return subprocess.run(
        [sys.executable, *words], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout


def row(job: str, ours: list[str], rival: str, theirs: list[str], seconds: float) -> dict[str, str]:
    own, other = race(lambda: python(*ours), lambda: python(*theirs), seconds=seconds)
    return {
        "command": job,
        "time": duration(own),
        "rival": rival,
        "its time": duration(other),
        "ratio": f"{own / other:.2f}",
    }


def main() -> None:
    X, y = make_classification(480, 20, n_informative=8, n_classes=4, random_state=0)
    with TemporaryDirectory() as folder:
        file = str(Path(folder, "cases.csv"))
        pd.DataFrame(X).add_prefix("x").assign(grade=y).to_csv(file, index=False)
        usage, loading = ["-m", "pnn_fast", "--help"], ["-c", "import sklearn.svm"]
        compare, script = ["-m", "pnn_fast", "compare", file, "--json"], ["-c", RIVALS, file]

        assert "predict" in python(*usage)
        ours, theirs = json.loads(python(*compare))["schemes"][0], float(python(*script))
        assert ours["intervals"]["balanced_accuracy"][1] >= theirs, (ours, theirs)
        rows = [
            row("`--help`", usage, "`import sklearn.svm`", loading, 3),
            row("`compare`", compare, "four rivals, cross-validated", script, 12),
        ]
    publish("cli", rows)


if __name__ == "__main__":
    main()
