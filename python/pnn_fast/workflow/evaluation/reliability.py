"""Whether stated probabilities come true as often as they say."""

from typing import NamedTuple

import numpy as np

from pnn_fast.functions.checks import Floats
from pnn_fast.workflow.evaluation.holdout import Holdout
from pnn_fast.workflow.evaluation.intervals import Estimate, share_of

_MATERIAL = 0.05
"""The mean gap, over all rows, from which probabilities should not be taken as they stand."""


class Band(NamedTuple):
    """Rows with about the same `stated` probability, and how often it came true."""

    stated: float
    happened: Estimate
    n_rows: int


def bands(held: Holdout, proba: Floats, focus: int | None) -> list[Band]:
    """For the probability of the class `focus`, or if there is none, of each row's likeliest."""
    if focus is None:
        stated, happened = proba.max(axis=1), proba.argmax(axis=1) == held.truth
    else:
        stated, happened = proba[:, focus], held.truth == focus
    n_bands = 10 if len(stated) >= 500 else 5
    places = np.minimum(stated * n_bands, n_bands - 1).astype(int)
    return [
        Band(float(stated[own].mean()), share_of(happened[own], held.units[own]), int(own.sum()))
        for own in places == np.unique(places)[:, None]
    ]


def miscalibration(held: Holdout, proba: Floats, focus: int | None) -> Band | None:
    """The worst band, if the probabilities are off materially and beyond chance."""
    found = bands(held, proba, focus)
    gaps = np.array([abs(band.stated - band.happened.value) * band.n_rows for band in found])
    # Only what lies outside a band's interval is surely not luck.
    sure = np.array(
        [max(b.happened.low - b.stated, b.stated - b.happened.high, 0) * b.n_rows for b in found]
    )
    is_off = gaps.sum() > _MATERIAL * len(proba) and sure.sum() > _MATERIAL / 3 * len(proba)
    return found[sure.argmax()] if is_off else None
