"""Numbers, dates and durations as people and programs write them, one cell at a time."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from math import inf, isfinite, isinf, nan
from typing import Any, Literal

import numpy as np

from pnn_fast.columns.dates import date_of, in_24_hours
from pnn_fast.columns.spelling import NUMBER_GAPS, gap_words, spelled

Form = Literal["plain", "boolean", "date", "day-first", "month-first", "duration"]
"""What a column's numbers stand for. Dates and durations are in seconds, dates from 1970 in UTC.

"day-first" and "month-first" are dates among which some are written like 03/04/24.
"""
DATE_FORMS: tuple[Form, ...] = ("date", "day-first", "month-first")

BAD = inf
"""The value of a cell that is neither a finite number nor a gap."""

PLAIN_NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"
BOUND_SIGNS = ("<", ">", "≤", "≥")

_PLAIN = re.compile(PLAIN_NUMBER)
_CURRENCY = "[$¢-¥֏؋৳฿៛\u20a0-\u20c0﷼\uff04\uffe0\uffe1\uffe5\uffe6]"
_SPACER = r"[\s'\u2019]"  # between thousands, whatever the decimal mark
_DRESSED = re.compile(
    rf"(?:[<>]=?|[≤≥])?\s?(?P<sign>[-+]?)(?:{_CURRENCY}\s?)?"
    rf"(?:(?P<grouped>[1-9]\d?\d?(?:(?:,\d{{3}})+|(?:{_SPACER}\d{{3}})+)(?:\.\d*)?)"
    rf"|(?P<bare>[-+]?[\d.]+(?:[eE][-+]?\d+)?))(?:\s?(?P<percent>%)|\s?{_CURRENCY})?"
)
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_CLOCK = re.compile(r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?")


@dataclass(frozen=True)
class Notation:
    """How a source writes its cells.

    Attributes
    ----------
    decimal : {".", ","}
        The decimal mark. The other one may stand only between groups of three digits.
    na : tuple of str
        Words or numbers that mean a gap, beyond the usual ones.
    """

    decimal: str = "."
    na: tuple[str, ...] = ()

    def number(self, cell: Any, form: Form = "plain") -> float:
        """A cell's value, NaN for a gap, or `BAD`. The caller applies `gap_codes`.

        Text may have spaces around it, thousands marks, a currency sign, or a percent sign, which
        divides by 100. A detection limit is read as the limit.

        Examples
        --------
        >>> [Notation(",").number(cell) for cell in ("1.234,5", " 7% ", "<0,3", "NA", "1.2")]
        [1234.5, 0.07, 0.3, nan, inf]
        >>> Notation().number("1 days 00:00:30", "duration")
        86430.0
        """
        if not isinstance(cell, str):
            value = _value_of_object(cell)
            return nan if isinf(value) and str(cell) in self._gap_words else value
        text = cell.strip()
        if text.lower() in self._gap_words:
            return nan
        if form in DATE_FORMS:  # A bare number may count days, seconds or years.
            return _written_date(form, text)
        value = _written_number(text.translate(_SWAPPED_MARKS) if self.decimal == "," else text)
        return value if isfinite(value) or form == "plain" else _FORM_READERS[form](text)

    @cached_property
    def gap_codes(self) -> list[float]:
        """The numbers among `na`, such as -999, which are gaps however they are written."""
        # A limit such as "<0.3" stands for itself, and not for every measured 0.3.
        exact = (word for word in self.na if not word.lstrip().startswith(BOUND_SIGNS))
        return list(filter(isfinite, map(Notation(self.decimal).number, exact)))

    @cached_property
    def _gap_words(self) -> frozenset[str]:
        return gap_words(NUMBER_GAPS, self.na)


USUAL = Notation()


def form_of(cell: object) -> Form:
    """The form that a cell's type gives it."""
    if isinstance(cell, bool | np.bool_):
        return "boolean"
    if isinstance(cell, date | np.datetime64):
        return "date"
    return "duration" if isinstance(cell, timedelta | time | np.timedelta64) else "plain"


def seconds(times: Any) -> Any:
    """NumPy dates or durations of any resolution, in seconds."""
    origin = np.datetime64(0, "s") if times.dtype.kind == "M" else np.timedelta64(0, "s")
    return (times - origin) / np.timedelta64(1, "s")


def _value_of_object(cell: Any) -> float:
    if type(cell) is float:
        return cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return seconds(cell)
    with suppress(TypeError, ValueError, OverflowError):
        return float(cell)
    if not spelled(cell):
        return nan
    if isinstance(cell, timedelta):
        return cell / timedelta(seconds=1)
    if isinstance(cell, time):
        return datetime.combine(date(1970, 1, 1), cell, UTC).timestamp()
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return BAD


def _written_number(text: str) -> float:
    if not _PLAIN.match(text):
        if not (parts := _DRESSED.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
            return BAD
        digits = parts["bare"] or re.sub(r"[^\d.]", "", parts["grouped"])
        text = parts["sign"] + digits + ("e-2" if parts["percent"] else "")
    return float(text) if _PLAIN.match(text) else BAD


def _written_date(form: Form, text: str) -> float:
    return _value_of_object(moment) if (moment := date_of(text, form)) else BAD


def _written_duration(text: str) -> float:
    if not (parts := _CLOCK.fullmatch(in_24_hours(text))):
        return BAD
    days, sign, hours, minutes, rest = parts.groups("0")
    clock = 3600 * float(hours) + 60 * float(minutes) + float(rest)
    return 86400 * float(days) + (-clock if sign == "-" else clock)


def _written_boolean(text: str) -> float:
    return {"true": 1.0, "false": 0.0}.get(text.lower(), BAD)


_FORM_READERS: dict[Form, Callable[[str], float]] = {
    "boolean": _written_boolean,
    "duration": _written_duration,
}
