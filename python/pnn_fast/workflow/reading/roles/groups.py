"""Rows that come from one patient or batch, and so must stay on one side of every split."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pnn_fast.columns.spelling import LABEL_GAPS, fold
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.roles.column import FileColumn
from pnn_fast.workflow.reading.roles.signs import names_a_key

_STEM = r"^(.+)[-_./ ][^-_./ ]+$"  # all but the last part of an ID such as S01_3


@dataclass(frozen=True)
class Key:
    """A column whose values, or the part of them that `pattern` picks, look like groups."""

    column: str
    pattern: str | None
    n_groups: int
    codes: np.ndarray = field(repr=False, compare=False)  # each row's group, or -1 for a gap


def read_groups(column: FileColumn, pattern: str | None) -> np.ndarray:
    """Each row's group: its cell, or what the pattern's first brackets match in it."""
    texts, codes = column.words(LABEL_GAPS)
    if (codes < 0).any():
        place = column.batch.where(int(codes.argmin()), column.name)
        raise UserError(f"{place} names no group. Fill it in, or remove the row.")
    if pattern is not None:
        stems = _stems(texts, pattern)
        if "" in stems:
            index = stems.index("")
            place = column.batch.where(int((codes == index).argmax()), column.name)
            raise UserError(f"{place}: {quoted(texts[index])} does not match --group-pattern.")
        texts = stems
    # Joining two groups by mistake costs little. Splitting one leaks.
    spelled: dict[str, str] = {}
    texts = [spelled.setdefault(fold(text), text) for text in texts]
    return np.array(texts, object)[codes]


def _stems(texts: Iterable[str], pattern: str) -> list[str]:
    try:
        regex = re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise UserError(f"--group-pattern is not a regular expression: {error}.") from None
    matches = map(regex.search, texts)
    return [(match and match[min(regex.groups, 1)]) or "" for match in matches]


def column_matching(pattern: str, ids: Sequence[FileColumn]) -> FileColumn:
    """The ID column that a pattern given without --group is meant for."""
    if not ids:
        raise UserError("--group-pattern needs --group, to name the column that it applies to.")
    return next((column for column in ids if all(_stems(column.words()[0], pattern))), ids[0])


def find_keys(ids: Iterable[FileColumn], features: Iterable[FileColumn]) -> list[Key]:
    """The columns that look like groups."""
    keys = []
    for column in ids:
        texts, codes = column.words()
        if _repeats(codes):
            keys.append(Key(column.name, None, len(texts), codes))
        elif names_a_key(column) and codes[0] >= 0 and 3 * (codes < 0).sum() >= len(codes):
            # Written once for each run of rows, as a merged cell is when it is saved as text.
            keys.append(
                Key(column.name, None, len(texts), codes[codes >= 0][(codes >= 0).cumsum() - 1])
            )
        elif all(stems := _stems(texts, _STEM)) and texts:
            names, places = np.unique(stems, return_inverse=True)
            if len(names) >= 5 and 2 * len(names) <= len(texts):
                keys.append(Key(column.name, _STEM, len(names), np.append(places, -1)[codes]))
    for column in features:
        # Round numbers are settings, like a "heat" of 850 or 900 degrees.
        if names_a_key(column) and (
            not column.is_numeric or (column.is_whole and (column.numbers % 5).any())
        ):
            texts, codes = column.words()
            if len(texts) > 2 and _repeats(codes):
                keys.append(Key(column.name, None, len(texts), codes))
    return keys


def _repeats(codes: np.ndarray) -> bool:
    """Whether enough rows share a value with another row to matter."""
    counts = np.bincount(codes[codes >= 0])
    return len(counts) > 1 and 20 * counts[counts > 1].sum() >= len(codes)
