"""The signs that a column names or dates its rows, and so is no measurement.

In doubt a column is kept. Its name may support what its values show, but is never enough.
"""

import re

import numpy as np
import pyarrow as pa

from pnn_fast.columns.notation import DATE_FORMS
from pnn_fast.workflow.reading.roles.column import FileColumn
from pnn_fast.workflow.reading.text import holding

_SUBJECTS = "patient|subject|participant|person|donor|animal|mouse|customer|user"
_BATCHES = "batch|lot|heat|melt|wafer|plate|run|session|site|cent(er|re)|hospital"
_CASES = f"{_SUBJECTS}|sample|specimen|case|record|row|serial|part|item|test|obs|observation"
_NUMBER = "id|no|nr|num|number|code|name|#"
# These match `FileColumn.name_words`.
_NAMES_A_CASE = re.compile(rf"(.* )?({_CASES})( ?({_NUMBER}))+|{_SUBJECTS}")
_NAMES_AN_ID = re.compile(r"(.* )?(id|uuid|guid|mrn|identifier|barcode)|id .*|unnamed 0")
_MAY_NAME_AN_ID = re.compile(f"{_CASES}|(s[lr]? ?)?({_NUMBER})|index|idx|key")
_NAMES_A_KEY = re.compile(f"({_SUBJECTS}|{_BATCHES})( ?({_NUMBER}))*")
_HAS_A_UNIT = re.compile(r".+[(\[].+[)\]]|.*[°%].*")
_HOUR = 3600


def names_a_key(column: FileColumn) -> bool:
    named = _NAMES_A_KEY.fullmatch(column.name_words) or _NAMES_AN_ID.fullmatch(column.name_words)
    return bool(named) and not _HAS_A_UNIT.fullmatch(column.name)


def why_an_id(column: FileColumn) -> str | None:
    """Why it looks like a name or a number for each row, if it does. No cell is quoted."""
    if column.is_index:
        return "row names"
    if column.is_numeric:
        may_be = column.form == "plain" and column.is_whole and column.distinct_numbers[0] >= 0
        return _why_numbers(column) if may_be and not _HAS_A_UNIT.fullmatch(column.name) else None
    texts, codes = column.words()
    count, distinct = int((codes >= 0).sum()), len(texts)
    named = _NAMES_A_CASE.fullmatch(column.name_words) or _NAMES_AN_ID.fullmatch(column.name_words)
    if named and distinct > min(5, count // 2):  # not an "animal" that is a cat or a dog
        return "an ID, by its name"
    unique = distinct == count >= 5 or (distinct > 20 and 2 * distinct > count)
    return "an ID or free text, as most of its cells differ" if unique else None


def _why_numbers(column: FileColumn) -> str | None:
    name, numbers, distinct = column.name_words, column.numbers, column.distinct_numbers
    unique, seldom_repeat = len(distinct) == len(numbers), 5 * len(distinct) > 4 * len(numbers)
    rising = (np.diff(numbers) > 0).all()
    # The rows may have been sorted since they were numbered, or some deleted.
    steps_of_one = np.count_nonzero(np.diff(distinct) == 1) / max(len(distinct) - 1, 1)
    counts = steps_of_one >= 0.7 if rising else len(distinct) >= 10 and steps_of_one >= 0.95
    counts_from_one = counts and distinct[0] <= 1
    if _NAMES_AN_ID.fullmatch(name):  # The ID of a pipe is its inner diameter.
        in_runs = np.count_nonzero(np.diff(numbers)) < 1.5 * len(distinct)
        fits_name = unique or in_runs or counts_from_one or distinct[0] >= 1000
    else:
        fits_name = _MAY_NAME_AN_ID.fullmatch(name) and unique and (rising or counts)
    if (fits_name or _NAMES_A_CASE.fullmatch(name)) and len(distinct) > min(5, len(numbers) // 2):
        return "an ID, by its name"
    if unique and len(numbers) >= 5 and counts_from_one:
        return "a row counter"
    # No quantity is written to so many digits, nor would it come first in a file with no names.
    digits = 15 if column.has_name or column.position else 6
    is_long = seldom_repeat and np.quantile(numbers, 0.1) >= 10 ** (digits - 1)
    if is_long and holding(column.text, "[.,eE]").mean() < 0.5:
        return "an ID, by its long numbers that seldom repeat"
    return None


def holds_dates(column: FileColumn) -> bool:
    """Whether it is dates: typed or written, as 20241231, or as a count of days or seconds."""
    if column.form != "plain" or not column.is_numeric:
        return column.form in DATE_FORMS
    low, high = column.distinct_numbers[[0, -1]]
    if 19_000_000 < low <= high < 21_000_000:
        return holding(column.text, r"^\d{4}(0[1-9]|1[012])[0-3]\d$").sum() >= len(column.numbers)
    return column.names_a_date and (10_000 < low <= high < 60_000 or low > 1e8)


def holds_times_of_day(column: FileColumn) -> bool:
    """These are written as durations are, but they reach the afternoon and stop at midnight."""
    if column.form != "duration" or pa.types.is_duration(column.kind):
        return False
    like_a_clock = 12 * _HOUR <= column.numbers.max(initial=0) < 24 * _HOUR
    return like_a_clock or pa.types.is_time(column.kind) or column.names_a_date
