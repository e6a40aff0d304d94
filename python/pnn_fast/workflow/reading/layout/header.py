"""Telling a header from data, and both from the titles and remarks above them."""

import re
from collections import Counter

import numpy as np

from pnn_fast.columns.spelling import fold
from pnn_fast.workflow.reading.layout.sample import TOP, Sample
from pnn_fast.workflow.reading.options import Schema

_UNIT = re.compile(
    r"[(\[].+[)\]]|.*[%°µμ²³$€£¥].*|\w+/\w.*|pp[mb]|rpm|psi|deg|min|sec|h|years?|days?"
    r"|[nmcdkMG]?(m|g|s|[lL]|N|Pa|Hz|V|A|W|J|K|mol|bar)"
)
_NO_UNIT = re.compile("[-\N{EN DASH}\N{EM DASH}]+")


def find_header(sample: Sample, schema: Schema | None) -> tuple[int | None, int]:
    """The indices in the sample of the header, if there is one, and of the first row of data."""
    top = _Top(sample)
    wanted = sample.options.header
    header = _row_naming(sample, schema) if schema and wanted is not False else None
    if header is None:
        header = top.likeliest_header()
        if wanted is None:
            wanted = top.is_header(header, expected=not schema or schema.header)
        if not wanted:
            return top.without_header()
    has_units = top.is_new_units(header, schema) if schema else top.is_units(header + 1)
    return header, header + 1 + has_units


class _Top:
    """The rows among which the header lies, each compared with the body of the table below."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        start = min(len(sample.rows) // 2, TOP)
        self.body = slice(start, None)
        numbers, words = sample.is_number, sample.is_word
        self.numeric = numbers[self.body].sum(axis=0) > words[self.body].sum(axis=0)
        self.numbers = (numbers[:TOP] & self.numeric).sum(axis=1)
        self.odd_words = (words[:TOP] & self.numeric).sum(axis=1)
        # For each row, how many of its cells are unlike their column, less how many are like it.
        self.votes = self.odd_words - self.numbers + self._category_votes() + self._series_votes()

        filled = sample.is_filled.sum(axis=1)
        excess = sample.lengths[:TOP] - sample.usual_length(start)
        self.misfit = (excess < 0) & (filled[:TOP] <= 2)
        self.misfit |= (excess != 0) & (sample.cells[:TOP, 0].astype("U1") == "#")
        if sample.delimiter == " ":  # Here a sentence falls into any number of cells.
            fits = (excess == 0) | ((excess == -1) & sample.has_row_names(start))
            self.misfit |= ~fits & (self.votes >= 0)
        sparse = 2 * filled[:TOP] <= np.median(filled[self.body])
        self.remark = self.misfit | (sparse & ((self.votes > 0) | (self.numbers == 0)))

    def _category_votes(self) -> np.ndarray:
        """Categories repeat, and a column's name does not."""
        cells, filled = self.sample.cells, self.sample.is_filled
        votes = np.zeros_like(self.numbers)
        for column in np.flatnonzero(~self.numeric):
            below = cells[self.body, column][filled[self.body, column]]
            if 2 * len(set(below)) <= len(below):
                counts = Counter(cells[:, column])
                alone = np.array([counts[cell] == 1 for cell in cells[:TOP, column]])
                votes += np.where(alone, 1, -1) * filled[:TOP, column]
        return votes

    def _series_votes(self) -> np.ndarray:
        """Wavelengths, years and pandas' 0, 1, 2 are names: in order, as no row below them is."""
        votes = np.zeros_like(self.numbers)
        values = self.sample.values[:, self.numeric].clip(-1e300, 1e300)
        for row in np.flatnonzero(self.numbers >= 3)[:1]:
            present = self.sample.is_number[row, self.numeric]
            series = values[row, present]
            steps = np.diff(series)
            ordered = (steps > 0).all() or (steps < 0).all()
            common = (np.sign(np.diff(values[self.body, present])) == np.sign(steps)).all(axis=1)
            if ordered and not common.any():
                if len(series) >= 10 or np.array_equal(series, range(len(self.numeric))):
                    votes[row] = 2 * len(series)
                elif np.allclose(steps, steps[0]):  # It may be chance: let the other cells decide.
                    votes[row] = len(series)
        return votes

    def likeliest_header(self) -> int:
        """The wordiest row before three in a row look like data, or else the first."""
        like_data = ~self.remark & (self.votes < 0)
        rows = range(len(self.votes))
        settled = next((row for row in rows if like_data[row : row + 3].all()), len(rows))
        candidates = [row for row in rows[: settled + 1] if not self.remark[row]] or [0]
        wordy = [row for row in candidates if self.odd_words[row] and self.votes[row] > 0]
        joined = np.append(np.diff(self.sample.rows) == 1, True)  # A blank row follows a title.
        return max(wordy, key=lambda row: (self.votes[row], joined[row]), default=candidates[0])

    def is_header(self, row: int, expected: bool) -> bool:
        """Doubt goes to a row of words, unless the model was trained on a file with no header."""
        votes, all_words = self.votes[row], not self.sample.is_number[row].any()
        if expected:
            return bool(votes > 0 or (votes == 0 and all_words))
        return bool(all_words and votes > 0 and (self.odd_words[row] or len(self.votes) > 20))

    def without_header(self) -> tuple[int | None, int]:
        """Where the data starts, if no row seems to name the columns."""
        sample = self.sample
        title = self.misfit | (self.remark & sample.is_filled[:TOP, 0] & (self.votes >= 0))
        start = int(title.argmin())
        # Two names right above four cells are more likely a header, and the rows are wrongly split.
        above = start - 1
        touches = start > 0 and sample.rows[above] + 1 == sample.rows[start]
        if touches and sample.delimiter == "," and sample.options.header is None:
            names = sample.is_word[above].sum() == sample.lengths[above] > 1
            if names and not sample.cells[above, 0].startswith("#"):
                return above, start
        return None, start

    def is_units(self, row: int) -> bool:
        if row + 1 >= len(self.votes) or self.sample.is_number[row].any():
            return False
        return bool(self.odd_words[row] and self.votes[row] > 0)

    def is_new_units(self, header: int, schema: Schema) -> bool:
        """A new case may be all words, so units must look the part, unless training had them."""
        sample, row = self.sample, header + 1
        if row + 1 >= len(sample.rows) or sample.is_number[row].any():
            return False
        names = set(map(fold, schema.numeric))
        numeric = self.numeric | [fold(name) in names for name in sample.cells[header]]
        if _NO_UNIT.fullmatch("".join(sample.cells[row])):  # A case would have at least its ID.
            return sample.is_filled[header].sum() > len(schema.features)
        words = sample.cells[row, numeric & sample.is_word[row]]
        n_units = sum(bool(_UNIT.fullmatch(word[:40])) for word in words)
        return len(words) > 0 and (schema.units or 2 * n_units >= len(words))


def _row_naming(sample: Sample, schema: Schema) -> int | None:
    """The row that names most of a model's columns, if any does."""
    known = set(map(fold, schema.columns))
    for row, cells in enumerate(sample.cells[:TOP]):
        if 2 * len(known.intersection(map(fold, cells))) > len(schema.features):
            return row
    return None
