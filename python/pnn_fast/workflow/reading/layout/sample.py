"""The first rows of a file, from which everything about its layout is judged."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low

import numpy as np
import pyarrow as pa

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.numbers import OTHER_MARK, parse_numbers
from pnn_fast.workflow.reading.options import ReadOptions, Schema
from pnn_fast.workflow.reading.text import holding

Row = tuple[int, list[str]]  # its number in the file, and its cells

TOP = 60  # The header is among this many rows.
SAMPLE_ROWS = 1_000
_SAMPLE_CELLS = 200_000


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


class Sample:
    """Rows that are not blank, padded to a grid, with each cell read under both decimal marks."""

    def __init__(
        self, file: str, rows: Iterable[Row], options: ReadOptions, delimiter: str | None = None
    ) -> None:
        self.file, self.options, self.delimiter = file, options, delimiter
        taken = list(self._take(rows))
        self.rows = [number for number, _ in taken]
        self.lengths = np.array([len(cells) for _, cells in taken], int)
        width = self.lengths.max(initial=0)
        padded = [[*map(str.strip, cells), *[""] * (width - len(cells))] for _, cells in taken]
        self.cells = np.array(padded, object).reshape(len(padded), width)

        text = pa.array(self.cells.ravel(), pa.string()).dictionary_encode()
        codes = text.indices.to_numpy().reshape(self.cells.shape)
        point, bad_for_point = parse_numbers(text.dictionary, ".", options.na)
        # Most cells need no second reading: with no mark they are the same, and 2.5 is no number.
        doubt = holding(text.dictionary, r",|\.\d{3}(\D|$)")
        bad_for_comma = bad_for_point | (holding(text.dictionary, r"\.") & np.isfinite(point))
        comma = np.where(bad_for_comma, np.nan, point)
        again = text.dictionary.filter(doubt)
        comma[doubt], bad_for_comma[doubt] = parse_numbers(again, ",", options.na)
        self._by_mark = {".": point[codes], ",": comma[codes]}
        self.values = np.where(bad_for_point, comma, point)[codes]
        self.is_number = np.isfinite(self.values)
        self.is_word = (bad_for_point & bad_for_comma)[codes]
        self.is_filled = self.cells != ""

    def _take(self, rows: Iterable[Row]) -> Iterator[Row]:
        count = width = 0
        for number, cells in rows:
            if number > self.options.skip_rows and not is_blank(cells):
                limits.COLUMNS.check(len(cells), self.file)
                count, width = count + 1, max(width, len(cells))
                if count > SAMPLE_ROWS or (count > TOP and count * width > _SAMPLE_CELLS):
                    return
                yield number, cells

    def usual_length(self, start: int) -> int:
        """How many cells the rows have, from this one on."""
        return median_low(self.lengths[start:].tolist() or [0])

    def used_width(self, start: int) -> int:
        """How many columns there are up to the last filled cell, from this row on."""
        return int(np.flatnonzero(self.is_filled[start:].any(axis=0)).max(initial=-1)) + 1

    def has_row_names(self, start: int) -> bool:
        """Whether the first column, from this row on, is names or a count such as R writes."""
        names = self.cells[start:, 0]
        counts = (np.diff(self.values[start:, 0].clip(0, 1e300)) == 1).all()
        return len(set(names)) == len(names) > 1 and bool(counts or self.is_word[start:, 0].all())

    def decimals(
        self, start: int, names: list[str], schema: Schema | None
    ) -> tuple[dict[str, str], str | None]:
        """Each column's decimal mark, and the file's, if that is known.

        A column takes the mark that its cells prove, else the one that the file's do, else the one
        that a model's training file had. Failing all, it is the usual mark for this delimiter.
        """
        if self.options.decimal:
            return dict.fromkeys(names, self.options.decimal), self.options.decimal
        known = schema.decimal if schema and schema.delimiter == self.delimiter else None
        usual = known or ("," if self.delimiter == ";" else ".")
        other = OTHER_MARK[usual]
        first, second = (self._by_mark[mark][start:, : len(names)] for mark in (usual, other))
        for_usual = (np.isfinite(first) & np.isnan(second)).sum(axis=0)
        for_other = (np.isnan(first) & np.isfinite(second)).sum(axis=0)
        as_thousands, by_other = abs(first) > abs(second), abs(second) > abs(first)
        lead = for_other - for_usual
        # One slip, such as 1,02 among many like 1.015, must not make thousands of the others.
        lead[abs(lead) < np.where(lead > 0, by_other, as_thousands).sum(axis=0)] = 0
        in_doubt = as_thousands & (not lead.any())
        if lead.sum() <= 0:
            in_doubt |= by_other & (for_usual == 0) & suggests_thousands(first, first == second)
        if in_doubt.any() and not known:
            row, column = np.argwhere(in_doubt)[0]
            place = f"{self.file}, row {self.rows[start + row]}, column {quoted(names[column])}"
            raise mark_in_doubt(place, self.cells[start + row, column])
        marks = np.where(np.where(lead == 0, lead.sum(), lead) > 0, other, usual).tolist()
        proven = other if lead.sum() > 0 else usual if lead.any() else known
        return dict(zip(names, marks, strict=True)), proven


def suggests_thousands(values: np.ndarray, unmarked: np.ndarray) -> np.ndarray:
    """For each column, whether its numbers with no mark lead up to a thousand, as 500 to 9.000."""
    largest = np.max(values, axis=0, where=unmarked, initial=0)
    return (largest >= 10) & (largest < 1000)


def mark_in_doubt(place: str, text: str) -> UserError:
    return UserError(
        f"{place}: {quoted(text)} may have a decimal or a thousands mark.\n"
        'Name the decimal mark with --decimal "." or --decimal ",".'
    )
