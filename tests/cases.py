"""Small synthetic tables for the tests of comparing, training and the command line."""

import csv

import numpy as np
import pandas as pd

from pnn_fast.workflow import ReadOptions, Upload, read_table


def parts(n_rows=90, labels=("good", "scrap"), gap=3.0, seed=0):
    """Classes in turn, `gap` standard deviations apart in `width`; `noise` says nothing."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_rows) % len(labels)
    return pd.DataFrame(
        {
            "width": (rng.normal(size=n_rows) + gap * codes).round(4),
            "noise": rng.normal(size=n_rows).round(4),
            "grade": np.array(labels)[codes],
        }
    )


def cases(n, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 3)), columns=["a", "b", "c"])
    return X, np.where(X["a"] > X["b"], "yes", "no")


def text_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def table_of(frame, schema=None, name="cases.csv", **options):
    file = Upload(name, frame.to_csv(index=False).encode())
    return read_table(file, ReadOptions(**options), schema)
