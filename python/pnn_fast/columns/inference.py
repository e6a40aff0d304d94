"""What a column holds, where nobody has said."""

import re
from functools import cached_property

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from pnn_fast.columns.cells import Cells, is_categorical, is_text, numbers_of, texts_of
from pnn_fast.columns.notation import BOUND_SIGNS, USUAL, Form, Notation, form_of
from pnn_fast.columns.spec import ColumnSpec, Kind
from pnn_fast.columns.spelling import spelled, tidy
from pnn_fast.functions.checks import Codes, Floats

_FEW = 10
"""Text with no more distinct values than this is never an ID, and in a frame never a quantity."""
_FEW_BANDS = 5
_ID_DIGITS = 9
_ROWS_PER_CODE = 10
"""With so many rows to each value, even a quantity can be learned as categories."""
_PADDED = re.compile(r"0\d+")
_SAMPLE = 1000


class Survey:
    """The evidence on one column's cells. Each view is worked out when it is first needed."""

    def __init__(self, cells: Cells, notation: Notation = USUAL) -> None:
        self.cells, self.notation = cells, notation

    @cached_property
    def typed_form(self) -> Form | None:
        """The form of cells that are numbers, booleans or times by their type, and not text."""
        return None if is_text(self.cells) or is_categorical(self.cells) else _form(self.cells)

    @cached_property
    def form(self) -> Form:
        """What its numbers stand for. Text is dates or durations if every cell is one."""
        if self.typed_form or np.isfinite(self._plain).any() or np.isnan(self._plain).all():
            return self.typed_form or "plain"
        for form in ("date", "duration"):
            parts = self.cells[:_SAMPLE], self.cells
            if not any(np.isinf(numbers_of(part, form, self.notation)).any() for part in parts):
                # A few texts like 1:10 and 1:20 may as well be ratios.
                return form if form == "date" or len(self.words()[0]) > _FEW else "plain"
        return "plain"

    @cached_property
    def values(self) -> Floats:
        """Each cell as a number, with NaN for a gap and infinity for a word."""
        is_written = self.form != "plain" and not self.typed_form
        return numbers_of(self.cells, self.form, self.notation) if is_written else self._plain

    @cached_property
    def is_word(self) -> NDArray[np.bool_]:
        return np.isinf(self.values)

    @cached_property
    def numbers(self) -> Floats:
        return self.values[np.isfinite(self.values)]

    @cached_property
    def distinct_numbers(self) -> Floats:
        return np.unique(self.numbers)

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.numbers == np.rint(self.numbers)).all())

    @property
    def is_empty(self) -> bool:
        return not len(self.numbers) and not self.is_word.any()

    @property
    def is_varied(self) -> bool:
        """Whether it has too many distinct numbers for them to be codes."""
        count = len(self.distinct_numbers)
        return count > 12 or (count > _FEW_BANDS and not self.is_whole)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is meant to hold numbers, so that a word in it is a slip.

        A few codes beside a common word or a band (2, 3, 4, "more" or ">4") are categories.
        """
        n_numbers, n_words = len(self.numbers), int(self.is_word.sum())
        if n_numbers == 0:
            return False
        if self.is_varied or self.form != "plain":
            return n_words <= 3 * n_numbers or len(self._distinct(self.is_word)) <= 3
        if len(self.distinct_numbers) <= _FEW_BANDS:
            texts = () if self.typed_form else self._texts[0]
            has_bands = any(text.startswith(BOUND_SIGNS) for text in texts)
            return not has_bands and n_words <= min(2, n_numbers // 3)
        return n_words <= max(2, n_numbers // 20)

    @cached_property
    def is_padded(self) -> bool:
        """Whether it is codes such as 01, whose zeros no quantity would have."""
        if self.typed_form or not len(self.numbers) or not self.is_whole:
            return False
        # Padding shows on the smallest number, so the other cells need not be spelled out.
        smallest = self._distinct(self.values == self.distinct_numbers[0])
        return all(_PADDED.fullmatch(text.strip()) for text in smallest)

    def words(self, gaps: frozenset[str] = frozenset({""})) -> tuple[list[str], Codes]:
        """Its distinct tidied texts that are not `gaps`, and each cell's index among them or -1."""
        texts, codes = self._texts
        used = np.zeros(len(texts), bool)
        used[codes] = True
        index: dict[str, int] = {}
        places = [
            index.setdefault(text, len(index)) if is_used and text.lower() not in gaps else -1
            for text, is_used in zip(texts, used.tolist(), strict=True)
        ]
        return list(index), np.array(places, np.intp)[codes]

    @cached_property
    def _plain(self) -> Floats:
        return numbers_of(self.cells, "plain", self.notation)

    @cached_property
    def _texts(self) -> tuple[list[str], Codes]:
        texts, codes = texts_of(self.cells)
        return list(map(tidy, texts)), codes

    def _distinct(self, marks: NDArray[np.bool_]) -> set[str]:
        return set(texts_of(self.cells[np.flatnonzero(marks)])[0]) - {""}


def infer_spec(name: str, cells: Cells) -> ColumnSpec:
    """The spec for a column of a frame or an array: by its type, or for text by what it says.

    Examples
    --------
    >>> infer_spec("oven", np.array(["02", "01", "02"])).categories
    ('01', '02')
    >>> infer_spec("lead", np.array(["<0.3", *map(str, range(1, 20))])).kind
    'number'
    """
    survey = Survey(cells)
    if survey.typed_form:
        kind: Kind = "ignored" if np.isnan(survey.values).all() else "number"
        return ColumnSpec(name, kind, (), survey.form)
    texts, codes = survey.words()
    n_present = int(np.count_nonzero(codes >= 0))
    may_be_numbers = len(texts) > _FEW and not is_categorical(cells)
    if may_be_numbers and survey.is_numeric and not _are_codes(survey, texts, n_present):
        kind = "number-or-word" if survey.is_word.any() else "number"
        return ColumnSpec(name, kind, (), survey.form)
    # A declared category is believed, unless no two rows share one.
    most = n_present - 1 if is_categorical(cells) else n_present / 2
    if not texts or len(texts) > max(_FEW, most):
        return ColumnSpec(name, "ignored")
    return ColumnSpec(name, "category", tuple(sorted(texts)))


def declared_spec(name: str, cells: Cells, form: Form | None) -> ColumnSpec:
    """The spec for a column that is known to hold numbers of this form, or with None categories."""
    if form:
        return ColumnSpec(name, form=form)
    return ColumnSpec(name, "category", tuple(sorted(Survey(cells).words()[0])))


def _are_codes(survey: Survey, texts: list[str], n_rows: int) -> bool:
    """Whether digits were kept as text for a reason: they are padded, long, or often repeated."""
    are_long = min(map(len, texts)) >= _ID_DIGITS
    repeat = n_rows >= _ROWS_PER_CODE * len(texts)
    return survey.is_padded or ((are_long or repeat) and all(map(str.isdecimal, texts)))


def _form(cells: Cells) -> Form | None:
    if isinstance(cells, nw.Series) and cells.dtype != nw.Object:
        if cells.dtype.is_nested():
            return None
        cells = cells.drop_nulls()[:1].to_numpy()
    array = cells.to_numpy() if isinstance(cells, nw.Series) else cells
    if array.dtype.kind != "O":
        return form_of(np.zeros((), array.dtype)[()]) if array.dtype.kind in "biufMm" else None
    examples = {
        type(cell): cell for cell in array.tolist() if isinstance(cell, str) or spelled(cell)
    }
    if any(isinstance(cell, str) or _is_no_number(cell) for cell in examples.values()):
        return None
    forms = set(map(form_of, examples.values()))
    return forms.pop() if len(forms) == 1 else "plain"


def _is_no_number(cell: object) -> bool:
    return not isinstance(cell, float | int) and np.isinf(USUAL.number(cell))
