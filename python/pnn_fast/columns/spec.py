"""What was decided about a column when a model was fitted."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Literal

from pnn_fast.columns.notation import BOUND_SIGNS, PLAIN_NUMBER, Form
from pnn_fast.columns.spelling import TEXT_GAPS, look_alikes, resaved, tidy
from pnn_fast.wording import quoted

Kind = Literal["number", "number-or-word", "category", "ignored"]
Reading = Literal["full", "no-limits", "literal"]

_WANTED = {
    "plain": "a number",
    "boolean": "true or false",
    "date": "a date like 2024-12-31",
    "day-first": "a date like 31/12/2024",
    "month-first": "a date like 12/31/2024",
    "duration": "a duration like 1:30:00",
}


@dataclass(frozen=True)
class ColumnSpec:
    """How to read one column, whatever type it arrives in later.

    Attributes
    ----------
    name : str
        A column without one is called by its position, from "0".
    kind : {"number", "number-or-word", "category", "ignored"}
        In a "number" column a word is a bad cell, and in a "number-or-word" column it is a gap.
        An "ignored" column was empty, or held IDs or free text. Its code is always 0.
    categories : tuple of str
        Sorted, so that a category's code does not depend on the order of the rows.
    form : {"plain", "boolean", "date", "day-first", "month-first", "duration"}
        What the numbers stand for. Dates and durations are in seconds.
    reading : {"full", "no-limits", "literal"}
        How much is made of text. A new fit reads it in full; a model from format 1 keeps the
        reading that it had. With "no-limits", "<0.3" is a word in a "number-or-word" column. With
        "literal", so is all but a plain number, and a category has no look-alikes.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    form: Form = "plain"
    reading: Reading = "full"

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "number-or-word")

    def position(self, text: str) -> float:
        """The code of a category, or of its only look-alike; NaN for a gap or a new category."""
        if self.reading == "literal":
            return self._positions.get(text.strip(), nan)
        if (found := self._positions.get(text)) is None:
            found = self._positions.get(text := tidy(text))
        if found is None and text.lower() not in TEXT_GAPS:
            found = self._look_alikes.get(resaved(text))
        return nan if found is None or found < 0 else found

    def overlooks(self, text: str) -> bool:
        """Whether a reading that is less than full takes this text for a word."""
        if self.reading == "literal":
            return not re.match(PLAIN_NUMBER, text.strip())
        return text.lstrip().startswith(BOUND_SIGNS)

    def refusal(self, text: str) -> str:
        """Why a bad cell is one."""
        return f"{quoted(text)} is not {_WANTED[self.form]}"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.categories)}

    @cached_property
    def _look_alikes(self) -> dict[str, int]:
        return look_alikes(self.categories, resaved)
