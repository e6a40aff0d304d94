"""Columns that name the patient, batch or alloy that a row came from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pnn_fast.functions.checks import Codes, Floats
from pnn_fast.workflow.evaluation.units.likeness import likeness, unexplained
from pnn_fast.workflow.reading import Table

MIN_GUESSED = 15
"""A column of fewer values, with no telling name, sorts rows into kinds, and not into cases."""

_FINGERPRINT = 0.6
_MAX_VALUES, _MAX_ROWS = 400, 4000


class KeyColumn(NamedTuple):
    """A column, each row's group by it, and whether its name or role marks it as a key."""

    name: str
    groups: Codes
    declared: bool


def key_columns(table: Table, inputs: pd.DataFrame, target: Floats) -> Iterator[KeyColumn]:
    """The keys that the reader saw by their names, and the inputs that prove to be keys.

    An input is a key if its rows are much alike in the other inputs. How well it predicts the
    target does not count: a supplier may do that.
    """
    wanted = {*table.options.feature, *table.options.categorical}
    for key in table.keys:
        groups = _with_gaps_apart(key.codes)
        # A part of an ID may be any prefix, so it must show that it means something.
        sides = (inputs.to_numpy(), target)
        if key.column not in wanted and (
            key.pattern is None or any(likeness(side, groups).above(0) for side in sides)
        ):
            yield KeyColumn(key.column, groups, True)
    settled = wanted | {key.column for key in table.keys}
    for name, column in table.features.items():
        is_text = column.dtype == "category"
        if name in settled or not (is_text or (name in inputs and not (column % 1).any())):
            continue
        codes = pd.factorize(column, sort=True)[0]
        if MIN_GUESSED <= codes.max() + 1 <= 0.75 * np.count_nonzero(codes >= 0):
            rows = np.flatnonzero((codes >= 0) & (codes < _MAX_VALUES))[:_MAX_ROWS]
            others = inputs.iloc[rows].drop(columns=name, errors="ignore").to_numpy()
            if _fingerprints(codes[rows], unexplained(others, target[rows]), is_text):
                yield KeyColumn(name, _with_gaps_apart(codes), False)


def _fingerprints(codes: Codes, others: Floats, is_text: bool) -> bool:
    if others.shape[1] < 2 or not (alike := likeness(others, codes)).above(_FINGERPRINT):
        return False
    # Rows with neighbouring values of a quantity are alike too. Those of two keys are not.
    return is_text or likeness(others, codes // 4).value < alike.value / 2


def _with_gaps_apart(codes: Codes) -> Codes:
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
