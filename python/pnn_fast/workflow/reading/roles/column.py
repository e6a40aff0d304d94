"""A column of a file, and the slips that keep it from being read."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from math import isfinite

import numpy as np
import pyarrow as pa

from pnn_fast.columns import Cells, ColumnSpec
from pnn_fast.columns.cells import TRIAL_CELLS, cells_of
from pnn_fast.columns.inference import Survey
from pnn_fast.columns.notation import BOUND_SIGNS, DATE_FORMS, USUAL, Form
from pnn_fast.columns.spelling import TEXT_GAPS, fold, gap_words, tidy
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.layout import unnamed
from pnn_fast.workflow.reading.layout.sample import mark_in_doubt, suggests_thousands
from pnn_fast.workflow.reading.numbers import OTHER_MARK
from pnn_fast.workflow.reading.text import holding, is_plain, is_text, may_hold, to_text

_NAMES_A_DATE = re.compile(r"(.* )?(?<!to )(date|datum|fecha|datetime|timestamp|dob)( .*)?|when")
_WITH_UNIT = re.compile(r"[-+<>~]? ?\d+([.,]\d+ ?| |(?=[°a-zµ]{2}))[^\d\s.,][^\s]{0,9}")
_NEGATIVE = re.compile(r"\W?\(\W?\d[\d., ]*\W?\)|\W?\d[\d., ]*-")  # as accountants write them
_WRITTEN_FORMS: tuple[Form, ...] = (*DATE_FORMS, "duration")
_EXAMPLES = 500  # cells from all along a column, to judge what its words look like
_MOST = 0.7  # of them, so that a few slips change no judgement


class Unreadable(UserError):
    """A column that should hold numbers has a cell that cannot be taken as one."""

    def __init__(self, column: "FileColumn", index: int, fault: str, remedy: str) -> None:
        super().__init__(f"{column.batch.where(index, column.name)}{fault}.\n{remedy}")
        self.column, self.row = column, int(column.batch.rows[index])


class FileColumn(Survey):
    """One column of a whole table, with its place in the file."""

    def __init__(self, batch: Batch, name: str, position: int) -> None:
        self.batch, self.name, self.position = batch, name, position
        self.has_name = name != unnamed(position)
        self.kind, self.notation = batch.cells[name].type, batch.notation(name)
        self.is_plain = is_plain(self.kind)
        self.place = f"{batch.layout.file}, column {quoted(name)}"

    @cached_property
    def cells(self) -> Cells:  # type: ignore[override]
        as_words = pa.types.is_boolean(self.kind) or not self.is_plain  # as in any other format
        return cells_of(pa.chunked_array([self.text])) if as_words else self.batch.column(self.name)

    @cached_property
    def typed_form(self) -> Form | None:
        return None if is_text(self.kind) else super().typed_form

    @cached_property
    def _plain(self) -> np.ndarray:
        # Wrapping a short column as `cells` takes longer than casting it, as they would.
        if is_text(self.kind) and self.notation == USUAL and len(self.batch) <= TRIAL_CELLS:
            with suppress(pa.ArrowInvalid):
                return self.text.cast(pa.float64()).to_numpy()
        return super()._plain

    @cached_property
    def text(self) -> pa.Array:
        return to_text(self.batch.cells[self.name])

    @cached_property
    def name_words(self) -> str:
        """Its name in lower case, with one space between words: "PatientID" is "patient id"."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return " ".join(re.findall(r"[^\W_]+|#", spaced)).lower()

    @property
    def names_a_date(self) -> bool:
        return bool(_NAMES_A_DATE.fullmatch(self.name_words))

    @cached_property
    def form(self) -> Form:
        """In a file, a stray word among dates is a slip, as it is among numbers."""
        if self.typed_form or not (n_words := np.count_nonzero(np.isinf(self._plain))):
            return self.typed_form or "plain"
        if n_words <= 2 * np.isfinite(self._plain).sum():
            return "plain"
        forms = _WRITTEN_FORMS
        if len(self._examples) <= 10 and not self.names_a_date:
            forms = forms[:1]  # A few such as 1:10 or 10-10-10 may as well be ratios.
        read = {form: self._read_examples(form) for form in forms}
        # Of two orders that both fit, the wrong one scatters the dates.
        best = max(forms, key=lambda form: (len(read[form]), -np.ptp(read[form] or 0)))
        return best if len(read[best]) > _MOST * len(self._examples) else "plain"

    @property
    def holds_quantities(self) -> bool:
        """Whether it is numbers, and not codes such as 01 that repeat as categories do."""
        most_codes = min(len(self.numbers) // 2, limits.CATEGORIES.most)
        return self.is_numeric and (len(self.distinct_numbers) > most_codes or not self.is_padded)

    def words(self, gaps: frozenset[str] = TEXT_GAPS) -> tuple[list[str], np.ndarray]:
        return super().words(gap_words(gaps, self.batch.layout.na))

    @property
    def is_margin(self) -> bool:
        """Whether it is a few remarks beside a table, under no name in its header."""
        nameless = self.batch.layout.header and not self.has_name
        return nameless and 2 * int((self.words()[1] >= 0).sum()) < len(self.batch)

    @property
    def is_index(self) -> bool:
        """Whether it is the row names that pandas or R wrote."""
        first_unnamed = self.position == 0 and self.batch.layout.header and not self.has_name
        return first_unnamed or self.name.startswith("__index_level_")

    @property
    def hides_numbers(self) -> bool:
        """Whether its words are measurements in a form that is not read: (3), 3- or 5 mg."""
        return not self.is_numeric and (self._most_are(_NEGATIVE) or self._has_units)

    @property
    def has_limits(self) -> bool:
        """Whether some cells are written like the detection limit <0.3."""
        signs = "".join(BOUND_SIGNS)
        maybe = is_text(self.kind) and may_hold(self.text, signs)
        return maybe and bool((holding(self.text, f"[{signs}]") & np.isfinite(self._plain)).any())

    @property
    def stray_words(self) -> list[str]:
        """The words among its numbers that have no digit, and so may stand for a gap."""
        words = self.written(np.flatnonzero(self.is_word)) if self.is_numeric else []
        return [word for word in words if word.isprintable() and not re.search(r"\d|.{40}", word)]

    def written(self, indices: np.ndarray) -> list[str]:
        """The distinct texts in these cells."""
        texts = self.text.take(indices).unique().to_pylist() if len(indices) else []
        return [text for text in dict.fromkeys(map(tidy, texts)) if text]

    def checked_numbers(self, form: Form | None = None) -> np.ndarray:
        """The column as numbers, in its own form or in that of a model."""
        spec = ColumnSpec(self.name, form=form or self.form)
        values = self.values if spec.form == self.form else self.batch.codes(spec)
        if len(bad := np.flatnonzero(np.isinf(values))):
            if self._has_units:
                fault = f" has units in its cells, like {quoted(self._examples[0])}"
                raise Unreadable(self, bad[0], fault, "Move them to the header.")
            more = f", like {counted(len(bad) - 1, 'more cell')}" if len(bad) > 1 else ""
            fault = f": {self.batch.why_bad(bad[:1].tolist(), spec)[0]}{more}"
            raise Unreadable(self, bad[0], fault, "Correct it.")
        if is_text(self.kind) and spec.form == "plain":
            self._check_marks(abs(values))
        if is_text(self.kind) and spec.form == "duration":
            self._check_minutes(values)
        if not form and self.form.endswith("-first"):
            self._check_order()
        return values

    def _check_marks(self, sizes: np.ndarray) -> None:
        """Refuse the slips that leave a cell a number, but a hundred or a thousand times off."""
        other = OTHER_MARK[self.notation.decimal]
        if not self.batch.layout.decimal and may_hold(self.text, self.notation.decimal):
            self._check_thousands(sizes)  # The first rows had no mark to judge by.
        if not may_hold(self.text, f"%{other}"):
            return
        percent = holding(self.text, "%")
        if percent.any() and (bare := ~percent & (sizes > 1)).any():
            fault = " has no percent sign, but other cells of the column do"
            raise Unreadable(self, int(bare.argmax()), fault, "Write it in all, or in none.")
        marked = holding(self.text, f"[{other}]") & (sizes > 0)
        usual = sizes[~marked & (sizes > 0)]
        if len(usual) > marked.sum() > 0 and sizes[marked].min() > 100 * usual.max():
            first = int(marked.argmax())
            fault = f": {quoted(self.text[first].as_py())} would be {sizes[first]:g}, far too much"
            raise Unreadable(self, first, fault, "Write it with the decimal mark of the others.")

    def _check_thousands(self, sizes: np.ndarray) -> None:
        marked = holding(self.text, "[.,]")
        grouped = holding(self.text, r"^\s*-?[1-9]\d?\d?[.,]\d{3}\s*$")
        if (marked == grouped).all() and suggests_thousands(self.values, ~marked & (sizes > 0)):
            first = int(marked.argmax())
            raise mark_in_doubt(self.batch.where(first, self.name), self.text[first].as_py())

    def _check_minutes(self, values: np.ndarray) -> None:
        """Beside 1:02:03, a time like 59:30 is minutes, but it would be read as hours."""
        short, full = holding(self.text, r"^\s*\d+:\d+\s*$"), holding(self.text, ":.*:")
        if short.any() and full.any() and np.median(values[short]) > 10 * np.median(values[full]):
            fault = " may be in minutes or in hours"
            raise Unreadable(self, int(short.argmax()), fault, "Write all the times like 0:59:30.")

    def _check_order(self) -> None:
        day_first, month_first = map(self._read_examples, DATE_FORMS[1:])
        if len(day_first) == len(month_first) and day_first != month_first:
            fault = " may have the day or the month first, and so may all the others"
            first = int(np.isfinite(self.values).argmax())
            raise Unreadable(self, first, fault, "Write the dates like 2024-12-31.")

    @cached_property
    def _examples(self) -> list[str]:
        """Distinct texts that are neither gaps nor plain numbers."""
        places = np.flatnonzero(np.isinf(self._plain))
        return [text[:60] for text in self.written(places[:: len(places) // _EXAMPLES + 1])]

    @property
    def _has_units(self) -> bool:
        return len(self._examples) > 12 and self._most_are(_WITH_UNIT)  # not a few named sizes

    def _read_examples(self, form: Form) -> list[float]:
        return list(filter(isfinite, (self.notation.number(text, form) for text in self._examples)))

    def _most_are(self, pattern: re.Pattern[str]) -> bool:
        return sum(map(bool, map(pattern.fullmatch, self._examples))) > _MOST * len(self._examples)


def merge_spellings(
    name: str, texts: list[str], codes: np.ndarray, case: str | None
) -> tuple[list[str], list[str], list[list[str]]]:
    """Respell each rare look-alike of a common text, such as one "pass" among many "Pass".

    Returns the texts as respelled, a note on each change, and the sets of look-alikes that are
    all too common to be slips. `case` overrides the judgement, as --case does.
    """
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    alike = defaultdict(list)
    for index in np.argsort(-counts, kind="stable"):
        alike[fold(texts[index])].append(index)
    merged, notes, rivals = list(texts), [], []
    for usual, *others in alike.values() if case != "keep" else ():
        rare = max(min(3, counts[usual] / 4), counts[usual] / 50)
        if case != "merge" and others and counts[others[0]] > rare:
            rivals.append([texts[index] for index in (usual, *others)])
        elif others:
            notes.append(
                f"In {quoted(name)}, read {listed([texts[index] for index in others])} as "
                f"{quoted(texts[usual])} in {counted(counts[others].sum(), 'row')} (--case keep)."
            )
            for index in others:
                merged[index] = texts[usual]
    return merged, notes, rivals
