"""Simulated tables whose rows are related in each of the ways that flatter a score.

Each function gives `n_rows` past rows and `n_new` rows of new cases, with the target last as "y".
A case's outcome is part a function of its inputs, and part luck that all its rows share.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

Tables = tuple[pd.DataFrame, pd.DataFrame]
INPUTS = list("abcdef")


def _outcome(inputs: np.ndarray, luck: np.ndarray, signal: float) -> np.ndarray:
    return np.where(signal * (inputs[:, 0] + inputs[:, 1] / 2) + luck > 0, "ill", "well")


def cases(
    rng: np.random.Generator, n_rows: int, repeats: int = 1, jitter: float = 0, signal: float = 1
) -> pd.DataFrame:
    """Each case in `repeats` rows, one after another, with its inputs measured to `jitter`."""
    inputs = rng.normal(size=(n_rows // repeats, len(INPUTS)))
    outcomes = _outcome(inputs, rng.normal(size=len(inputs)), signal).repeat(repeats)
    rows = inputs.repeat(repeats, axis=0) + jitter * rng.normal(size=(len(outcomes), len(INPUTS)))
    return pd.DataFrame(rows.round(3), columns=INPUTS).assign(y=outcomes)


def _with(table: pd.DataFrame, name: str, values: object) -> pd.DataFrame:
    table.insert(0, name, values)
    return table


def _shuffled(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.iloc[rng.permutation(len(table))]


def independent(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    return cases(rng, n_rows), cases(rng, n_new)


def coin_tosses(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    return cases(rng, n_rows, signal=0), cases(rng, n_new, signal=0)


def joined_copies(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    return _shuffled(cases(rng, n_rows, 5), rng), cases(rng, n_new)


def numbered_copies(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    past, new = cases(rng, n_rows, 3), cases(rng, n_new)
    return tuple(_with(each, "replicate", np.arange(len(each)) % 3 + 1) for each in (past, new))


def measured_again(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    return _shuffled(cases(rng, n_rows, 3, 0.03), rng), cases(rng, n_new, 1, 0.03)


def visits(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    past = cases(rng, n_rows, 4, 0.3)
    past = _with(past, "patient", [f"P{row // 4}" for row in range(len(past))])
    return _shuffled(past, rng), cases(rng, n_new, 1, 0.3)


def log(rng: np.random.Generator, n_rows: int, n_new: int, signal: float = 1) -> Tables:
    """Sensors and luck that wander, by the hour. The new cases are the hours that follow."""
    memory = 0.97
    steps = rng.normal(size=(200 + n_rows + n_new, len(INPUTS) + 1)) * np.sqrt(1 - memory**2)
    series = lfilter([1], [1, -memory], steps, axis=0)[200:]
    table = pd.DataFrame(series[:, :-1].round(3), columns=INPUTS)
    table["y"] = _outcome(series, series[:, -1], signal)
    return table[:n_rows].copy(), table[n_rows:]


def dated_log(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    past, new = log(rng, n_rows, n_new)
    hours = pd.date_range("2024-01-01", periods=n_rows, freq="h")
    return _shuffled(_with(past, "timestamp", hours), rng), new


def log_of_luck(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    return log(rng, n_rows, n_new, signal=0)


def lognormal(rng: np.random.Generator, n_rows: int, n_new: int) -> Tables:
    """A quantity whose logarithm is normal, with a standard deviation of 1."""
    table = cases(rng, n_rows + 10 * n_new)  # R² settles slowly with so long a tail.
    logs = 0.7 * table["a"] + 0.35 * table["b"] + 0.62 * rng.normal(size=len(table))
    table["y"] = (100 * np.exp(logs)).round(2)
    return table[:n_rows], table[n_rows:]


KINDS: dict[str, Callable[[np.random.Generator, int, int], Tables]] = {
    "independent rows": independent,
    "independent rows, coin-toss labels": coin_tosses,
    "five copies, as after a join": joined_copies,
    "three copies, with a replicate number": numbered_copies,
    "measured three times": measured_again,
    "four visits of each patient": visits,
    "a drifting log, shuffled, with dates": dated_log,
    "a drifting log with no dates, that nothing predicts": log_of_luck,
    "a lognormal quantity": lognormal,
}
