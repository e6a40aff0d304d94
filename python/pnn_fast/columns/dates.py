"""Dates and times of day as people and programs write them."""

import re
from datetime import datetime

_MONTHS = "jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz]"
_MONTH = rf"(?P<month>{_MONTHS})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_EITHER = r"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?"
_SPELLINGS = [
    re.compile(rf"(?:[a-z]+,? )??{day}(?:[T, ]+(?P<clock>\d.*))?", re.I)
    for day in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",  # always the day first
        rf"(?!\d[-.]\d+[-.]\d\d\b){_EITHER}{_YEAR}",  # 1.2.10 is a version, and 5-10-10 a mixture.
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"(?:{_DAY}[-/ ]?)?{_MONTH}[-/, ]*{_YEAR}",
    )
]
_HOUR = re.compile(r"(\d\d?)(:[\d:.,]+) ?([ap]m)?", re.I)


def date_of(text: str, form: str) -> datetime | None:
    """The moment that a text names. 03/04/24 is read only if `form` says which comes first.

    Examples
    --------
    >>> print(date_of("3-Apr-24", "date"), date_of("4/3/2024 6:05 PM", "month-first"), sep=", ")
    2024-04-03 00:00:00, 2024-04-03 18:05:00
    >>> print(date_of("03/04/24", "date"))
    None
    """
    found = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if not found or ("first" in (parts := found.groupdict("")) and form == "date"):
        return None
    if "first" in parts:
        order = ("day", "month") if form == "day-first" else ("month", "day")
        parts |= dict(zip(order, (parts["first"], parts["second"]), strict=True))
    year, month = parts["year"], parts["month"]
    if len(year) == 2:
        year = ("20" if year < "50" else "19") + year
    if not month.isdigit():
        names = enumerate(_MONTHS.split("|"), 1)
        month = next(str(number) for number, name in names if re.match(name, month, re.I))
    clock = in_24_hours(parts["clock"]).upper().replace("UTC", "Z").replace(" ", "") or "00"
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{parts['day'] or 1:0>2}T{clock}")
    except ValueError:
        return None


def in_24_hours(text: str) -> str:
    """A time of day such as 6:05 PM, as 18:05. Other text stays as it is."""
    if not (parts := _HOUR.match(text)):
        return text
    hour = int(parts[1]) % 12 + 12 * (parts[3].lower() == "pm") if parts[3] else int(parts[1])
    return f"{hour:02}{parts[2]}{text[parts.end() :]}"
