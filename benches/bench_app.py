"""The app in a browser, from a click to its answer, beside `pnn-fast train`."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
from playwright.sync_api import Locator
from sklearn.datasets import make_classification

from benches.browser import Visitor, chromium, serving
from benches.harness import duration, publish

ROUNDS = 3
PLOTS = ("ROC", "Calibration", "Confusion matrix", "Permutation importance")

# Timed inside the page, as Playwright's own waiting looks only now and then.
CLICK_TO_IMAGE = """async (button, title) => {
    const start = performance.now();
    button.click();
    const drawn = () => [...document.images].some(
        image => image.alt === title && image.complete && image.checkVisibility());
    while (!drawn()) await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


def train(file: Path) -> tuple[float, str]:
    words = ["train", file, "--scheme", "extended-pnn-ito-svm", "-o", file.with_suffix(".pnn")]
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "pnn_fast", *words, "--json"])
    return time.perf_counter() - start, json.loads(output)["verdict"]


def visit(visitor: Visitor, file: Path, verdict: str) -> dict[str, float]:
    def timed(button: Locator, title: str) -> float:
        seconds = button.evaluate(CLICK_TO_IMAGE, title)
        visitor.settle()
        return seconds

    def turn_to(title: str) -> float:
        return timed(visitor.page.get_by_text(title, exact=True), title)

    visitor.upload(file)
    visitor.sees("480 rows")
    visitor.click("Build", "tab")
    button = visitor.page.get_by_role("button", name="Train", exact=True)
    times = {"Train, to the result and its first plot": timed(button, "What drives it")}
    visitor.sees(verdict.partition(":")[2].partition(" It is right")[0])
    times |= {f"{title}, the first time": turn_to(title) for title in PLOTS}
    times["A plot seen before"] = turn_to("ROC")
    visitor.page.close()
    return times


def main() -> None:
    X, y = make_classification(480, 20, n_informative=8, n_classes=4, random_state=0)
    commands, visits = [], []
    with TemporaryDirectory() as folder, serving(Path(folder)) as server, chromium() as browser:
        file = Path(folder, "cases.csv")
        pd.DataFrame(X).add_prefix("x").assign(grade=y).to_csv(file, index=False)
        for _ in range(ROUNDS):
            seconds, verdict = train(file)
            commands.append(seconds)
            visits.append(visit(Visitor(browser, server.url), file, verdict))
    command = median(commands)
    times = {"`pnn-fast train`": command, **pd.DataFrame(visits).median()}
    rows = [
        {"action": action, "time": duration(seconds), "ratio": f"{seconds / command:.2f}"}
        for action, seconds in times.items()
    ]
    publish("app", rows)


if __name__ == "__main__":
    main()
