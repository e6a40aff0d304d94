"""A column of a file: its slips, and the signs that no model should learn from it."""

import re
from collections import defaultdict
from functools import cached_property

import numpy as np
import pyarrow as pa

from pnn_fast.columns import ColumnSpec
from pnn_fast.columns.cells import cells_of
from pnn_fast.columns.inference import Survey
from pnn_fast.columns.notation import Form
from pnn_fast.columns.spelling import TEXT_GAPS, fold, gap_words, tidy
from pnn_fast.wording import counted, listed, quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.batch import Batch
from pnn_fast.workflow.reading.layout import unnamed
from pnn_fast.workflow.reading.numbers import OTHER_MARK
from pnn_fast.workflow.reading.text import holding, is_plain, is_text, to_text

_SUBJECTS = "patient|subject|participant|person|donor|animal|mouse|customer|user"
_BATCHES = "batch|lot|heat|melt|wafer|plate|run|session|site|cent(er|re)|hospital"
_CASES = (
    f"{_SUBJECTS}|sample|specimen|case|record|row|serial|part|item|test|obs|observation|sl|sr|s"
)
_NUMBER = "id|no|nr|num|number|code|name|#"
# These match a name as `_words` writes it.
_NAMES_A_CASE = re.compile(rf"(.* )?({_CASES})( ?({_NUMBER}))+|{_SUBJECTS}")
_NAMES_AN_ID = re.compile(r"(.* )?(id|uuid|guid|mrn|identifier|barcode)|id .*|unnamed 0")
_MAY_NAME_AN_ID = re.compile(f"{_CASES}|{_NUMBER}|index|idx|key")
_NAMES_A_KEY = re.compile(f"({_SUBJECTS}|{_BATCHES})( ?({_NUMBER}))*")
_NAMES_A_DATE = re.compile(r"(.* )?(date|datum|fecha|datetime|timestamp|dob)( .*)?")

_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d\d?:[0-5]\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|[-+]\d\d:?\d*))?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d\d|\d{4})"
    rf"|\d\d?[a-z]*\.?[-/ ]?{_MONTH}[-/, ]*\d{{2,4}}|{_MONTH}( \d\d?[a-z]*,?)?[- ]\d{{2,4}}"
)
_DATE = re.compile(
    rf"([a-z]+,? )?({_DAY})([t, ]+{_TIME})?|{_TIME}|(19|20)\d\d(0[1-9]|1[012])[0-3]\d", re.I
)
_WITH_UNIT = re.compile(r"[-+<>~]? ?\d+([.,]\d+ ?| |(?=[°a-zµ]{2}))[^\d\s.,][^\s]{0,9}")
_NEGATIVE = re.compile(r"\W?\(\W?\d[\d., ]*\W?\)|\W?\d[\d., ]*-")  # as accountants write them
_ENOUGH = 200  # distinct texts, to judge what a column's look like


def _words(name: str) -> str:
    """A name in lower case, with one space between words: "PatientID" gives "patient id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


class FileColumn(Survey):
    """One column of a whole table, with its place in the file."""

    def __init__(self, batch: Batch, name: str, position: int) -> None:
        self.batch, self.name, self.position = batch, name, position
        self.has_name = name != unnamed(position)
        self.is_plain = is_plain(batch.cells[name].type)
        self.place = f"{batch.layout.file}, column {quoted(name)}"
        cells = batch.cells[name]
        if pa.types.is_boolean(cells.type) or not self.is_plain:  # words, as in any other format
            cells = pa.chunked_array([self.text])
        super().__init__(cells_of(cells), batch.notation(name))

    @cached_property
    def text(self) -> pa.Array:
        return to_text(self.batch.cells[self.name])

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

    def checked_numbers(self, advice: str, form: Form | None = None) -> np.ndarray:
        """The column as numbers, in its own form or another. An error ends with `advice`."""
        spec = ColumnSpec(self.name, form=form or self.form)
        values = self.values if spec.form == self.form else self.batch.codes(spec)
        if (bad := np.isinf(values)).any():
            raise self.bad_cell(advice, bad, spec.form)
        if is_text(self.batch.cells[self.name].type) and spec.form == "plain":
            self._check_marks(abs(values))
        return values

    def _check_marks(self, sizes: np.ndarray) -> None:
        """Refuse the slips that leave a cell a number, but a hundred or a thousand times off."""
        other = OTHER_MARK[self.batch.layout.decimals[self.name]]
        written = bytes(self.text.buffers()[2] or b"")  # far quicker to search than each cell
        if b"%" not in written and other.encode() not in written:
            return
        percent = holding(self.text, "%")
        if percent.any() and (bare := ~percent & (sizes > 1)).any():
            raise UserError(
                f"{self.batch.where(int(bare.argmax()), self.name)} has no percent sign, but "
                "other cells of the column do. Write it in all of them, or in none."
            )
        marked = holding(self.text, f"[{other}]") & (sizes > 0)
        usual = sizes[~marked & (sizes > 0)]
        if len(usual) > marked.sum() > 0 and sizes[marked].min() > 100 * usual.max():
            first = int(marked.argmax())
            raise UserError(
                f"{self.batch.where(first, self.name)}: {quoted(self.text[first].as_py())} would "
                f"be {sizes[first]:g}, far beyond the others.\n"
                "Write it with their decimal mark, or with no thousands mark."
            )

    def bad_cell(self, advice: str, bad: np.ndarray, form: Form = "plain") -> UserError:
        """The error that names the first of its `bad` cells."""
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        (reason,) = self.batch.why_bad([first], ColumnSpec(self.name, form=form))
        more = f", like {counted(others, 'more cell')}" if others else ""
        return UserError(
            f"{self.batch.where(first, self.name)}: {reason}{more}.\n"
            f"Correct it, or name it as a gap with --na{advice}."
        )

    def gaps_written(self, missing: np.ndarray) -> set[str]:
        """The words, if any, that stand in the `missing` cells."""
        if not missing.any():
            return set()
        return set(map(tidy, self.text.filter(missing).unique().to_pylist())) - {""}

    @property
    def names_a_key(self) -> bool:
        return bool(_NAMES_A_KEY.fullmatch(_words(self.name)))

    def why_an_id(self) -> str | None:
        """Why it looks like a name or a number for each row, if it does."""
        if self.is_index:
            return "row names"
        if self.form != "plain":
            return None
        name = _words(self.name)
        if self.is_numeric:
            if not self.is_whole:  # The ID of a pipe is its inner diameter.
                return "an ID, by its name" if _NAMES_A_CASE.fullmatch(name) else None
            count, distinct = len(self.numbers), len(self.distinct_numbers)
        else:
            texts, codes = self.words()
            count, distinct = int((codes >= 0).sum()), len(texts)
        if _NAMES_AN_ID.fullmatch(name) or _NAMES_A_CASE.fullmatch(name):
            if distinct > min(5, count // 2):  # not an "animal" that is a cat or a dog
                return "an ID, by its name"
        elif _MAY_NAME_AN_ID.fullmatch(name) and distinct == count:
            return "an ID, by its name"
        if not self.is_numeric:
            unique = distinct == count >= 5 or (distinct > 20 and 2 * distinct > count)
            return f"an ID or free text, like {quoted(texts[0])}" if unique else None
        if self._is_counter():
            return "a row counter"
        # Measurements seldom have so many digits, least of all in the first column.
        digits = 12 if self.position else 7 if self.has_name else 6
        if 5 * distinct > 4 * count and np.quantile(self.numbers, 0.1) >= 10 ** (digits - 1):
            return "an ID, by its long numbers that seldom repeat"
        return None

    def _is_counter(self) -> bool:
        """Whether it counts the rows, even if they have since been sorted or some deleted."""
        count, distinct = len(self.numbers), self.distinct_numbers
        if len(distinct) < count or count < 5:
            return False
        in_order = (np.diff(self.numbers) > 0).all()
        consecutive = np.mean(np.diff(distinct) == 1)
        return consecutive >= 0.7 if in_order else count >= 10 and consecutive >= 0.95

    def holds_dates(self) -> bool:
        if self.form == "date" or pa.types.is_duration(self.batch.cells[self.name].type):
            return self.form == "date"
        if self.form == "duration":  # A time of day is written as a duration is.
            return self._share_like(_DATE) > 0.7
        if self.is_numeric:
            low, high = self.numbers.min(), self.numbers.max()
            if low > 10_000 and _NAMES_A_DATE.fullmatch(_words(self.name)):
                return True  # a spreadsheet's count of days, or a clock's of seconds
            if not 19_000_000 < low <= high < 21_000_000:
                return False
        return self._share_like(_DATE) > (0.95 if self.is_numeric else 0.7)

    def hides_numbers(self) -> bool:
        """Whether its words, however many, are numbers in a form not read: (3) or 3-."""
        if self.is_numeric:
            return False
        words = self.text.filter(self.is_word).unique()[:_ENOUGH].to_pylist()
        found = sum(bool(_NEGATIVE.fullmatch(tidy(word[:60]))) for word in words)
        return found > 0.7 * len(words)

    def holds_units(self) -> bool:
        """Whether it is a measurement with the unit in each cell, and not a few named sizes."""
        return (
            not self.is_numeric and len(self.words()[0]) > 12 and self._share_like(_WITH_UNIT) > 0.7
        )

    def _share_like(self, pattern: re.Pattern[str]) -> float:
        texts = self.words()[0][:_ENOUGH]
        return sum(bool(pattern.fullmatch(text[:60])) for text in texts) / max(1, len(texts))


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
