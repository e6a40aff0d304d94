"""Writes the tutorials' tables, which are made up: python -m docs.tutorials.invent_tables."""

from pathlib import Path

import numpy as np
import pandas as pd


def steels(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """Carbon and a fast quench give strength at the cost of ductility, and nickel restores some."""
    carbon, chromium, nickel, molybdenum = rng.uniform([0.15, 0, 0, 0], [0.55, 2, 4, 0.6], (n, 4)).T
    tempering, quench = 10 * rng.integers(35, 66, n), rng.choice(["oil", "water"], n)
    softening = 1 / (1 + np.exp((480 + 150 * molybdenum - tempering) / 45))
    hardening = 1500 * carbon**0.5 + 70 * chromium + 60 * (quench == "water")
    strength = 420 + hardening * (1 - 0.6 * softening)
    return pd.DataFrame(
        {
            "heat id": [f"H{row + 1:03}" for row in range(n)],
            "carbon": carbon.round(2),
            "chromium": chromium.round(2),
            "nickel": nickel.round(1),
            "molybdenum": molybdenum.round(2),
            "tempering": tempering,
            "quench": quench,
            "strength": rng.normal(strength, 30).round().astype(int),
            "elongation": rng.normal(15_000 / strength - 3 + 2 * np.tanh(nickel / 2), 0.6).round(1),
        }
    )


def samples(rng: np.random.Generator, first: int, n: int, each: int) -> pd.DataFrame:
    """`each` blood samples from each of `n` patients, which differ only by the assay's noise."""
    age, smoker = rng.integers(35, 86, n), rng.random(n) < 0.3
    marker, albumin, platelets = rng.normal(size=(3, n))
    risk = 2.6 * marker - 1.5 * albumin + (age - 60) / 14 + smoker - 1.2
    ill = risk + rng.logistic(size=n) > 0
    of = np.arange(n).repeat(each)
    noise = rng.normal(0, 0.2, (3, len(of)))
    frame = pd.DataFrame(
        {
            "patient": [f"P{first + patient:03}" for patient in of],
            "age": age[of],
            "smoker": np.where(smoker[of], "yes", "no"),
            "marker": np.exp(2 + 0.6 * (marker[of] + noise[0])).round(1),
            "albumin": (41 + 4 * (albumin[of] + noise[1])).round(1),
            "platelets": (260 + 55 * (platelets[of] + noise[2])).round().astype(int),
            "biopsy": np.where(ill[of], "malignant", "benign"),
        }
    )
    frame.loc[rng.random(len(frame)) < 0.05, "albumin"] = np.nan
    return frame


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, table in {
        "steels": steels(rng, 120),
        "samples": samples(rng, 1, 150, 2),
        "today": samples(rng, 151, 6, 1).drop(columns="biopsy"),
        "next-year": samples(rng, 157, 100, 1),
    }.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, lineterminator="\n")
