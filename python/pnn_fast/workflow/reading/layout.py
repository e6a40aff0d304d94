"""Where the table starts, what its columns are called, and how it writes numbers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high, median_low

import numpy as np
import pyarrow as pa

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.numbers import OTHER_MARK, parse_numbers
from pnn_fast.workflow.reading.options import ReadOptions, Schema
from pnn_fast.workflow.reading.text import counted, fold, listed, quoted, rows_named

Row = tuple[int, list[str]]  # its number in the file, and its cells

_SAMPLE_ROWS, _SAMPLE_CELLS = 1_000, 200_000
_TOP = 60  # The header is among this many rows.


@dataclass(frozen=True)
class Layout:
    """All that is needed to read any part of a file."""

    file: str
    decimals: dict[str, str]  # each column, in order, with its decimal mark
    na: tuple[str, ...]
    header: bool
    first_row: int = 1  # of the data
    padding: int = 0  # empty cells that rows usually have after the last column
    units: bool = False  # whether a row of units stands under the header

    @property
    def columns(self) -> list[str]:
        return list(self.decimals)


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def unnamed(index: int) -> str:
    return f"column_{index + 1}"


def name_columns(header: Iterable[str]) -> list[str]:
    """Distinct names on one line each. A repeat of x becomes "x (2)"."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for index, cell in enumerate(header):
        name = stem = " ".join(cell.strip().splitlines()) or unnamed(index)
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


class Sample:
    """The first rows of a file that are not blank, with each cell read under both decimal marks."""

    def __init__(self, file: str, rows: Iterable[Row], options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.rows = list(self._take(rows))
        self.lengths = np.array([len(cells) for _, cells in self.rows], int)
        width = self.lengths.max(initial=0)
        padded = [[*map(str.strip, cells), *[""] * (width - len(cells))] for _, cells in self.rows]
        self.cells = np.array(padded, object).reshape(len(padded), width)
        text = pa.array(self.cells.ravel(), pa.string()).dictionary_encode()
        codes = text.indices.to_numpy().reshape(self.cells.shape)
        self.values, self.bad = {}, {}
        for mark in OTHER_MARK:
            values, bad = parse_numbers(text.dictionary, mark, options.na)
            self.values[mark], self.bad[mark] = values[codes], bad[codes]
        self.is_word = self.bad["."] & self.bad[","]
        self.is_number = np.isfinite(self.values["."]) | np.isfinite(self.values[","])
        self.is_filled = self.cells != ""

    def _take(self, rows: Iterable[Row]) -> Iterator[Row]:
        count = width = 0
        for number, cells in rows:
            if number > self.options.skip_rows and not is_blank(cells):
                limits.COLUMNS.check(len(cells), self.file)
                yield number, cells
                count, width = count + 1, max(width, len(cells))
                if count >= _SAMPLE_ROWS or (count >= _TOP and count * width > _SAMPLE_CELLS):
                    return

    def decimals(self, start: int, names: list[str], usual: str = ".") -> dict[str, str]:
        """Each column's decimal mark: the one its cells prove, else the one the file's do.

        Failing both it is the `usual` mark for this kind of file, which must then not turn a
        cell such as 1,234 into a thousand times what it may mean.
        """
        if self.options.decimal:
            return dict.fromkeys(names, self.options.decimal)
        other = OTHER_MARK[usual]
        first, second = (self.values[mark][start:, : len(names)] for mark in (usual, other))
        either = np.isfinite(first + second) & (first != second)
        as_thousands = either & (abs(first) > abs(second))
        for_usual = (np.isfinite(first) & np.isnan(second)).sum(axis=0)
        for_other = (np.isnan(first) & np.isfinite(second)).sum(axis=0)
        if not for_usual.any() and not for_other.any() and as_thousands.any():
            row, column = np.argwhere(as_thousands)[0]
            raise UserError(
                f"{self.file}, row {self.rows[start + row][0]}, column {quoted(names[column])}: "
                f"{quoted(self.cells[start + row, column])} may have a decimal or a thousands "
                'mark. Name the decimal mark with --decimal "." or --decimal ",".'
            )
        lead = for_other - for_usual
        lead = np.where(lead == 0, lead.sum(), lead)
        return dict(zip(names, np.where(lead > 0, other, usual).tolist(), strict=True))


def find_layout(
    sample: Sample, schema: Schema | None, usual_mark: str = "."
) -> tuple[Layout, list[str]]:
    """The layout of rows of text, and a note on each guess in it."""
    if not sample.rows:
        raise UserError(f"{sample.file} is empty.")
    header, start = _find_start(sample, schema)
    notes = []
    skipped = [number for index, (number, _) in enumerate(sample.rows[:start]) if index != header]
    if skipped:
        notes.append(f"Skipped {rows_named(skipped)}, above the data: a title, remarks or units.")
    if header is None:
        names = [unnamed(index) for index in range(_width(sample, start, schema))]
        if sample.options.header is None:
            notes.append("Found no header, so the columns are numbered (--header if there is one).")
    else:
        names = name_columns(_header_cells(sample, header, start))
        if sample.is_number[header].any() and sample.options.header is None and not schema:
            notes.append(
                f"Took row {sample.rows[header][0]} as the header, although it holds numbers "
                "(--no-header if it is data)."
            )
    first_row = sample.rows[start][0] if start < len(sample.rows) else sample.rows[-1][0] + 1
    decimals = sample.decimals(start, names, usual_mark)
    if "," in decimals.values() and not sample.options.decimal:
        notes.append("Read commas in numbers as decimal marks (--decimal to change).")
    padding = max(0, _usual_length(sample, start) - len(names))
    has_header = header is not None
    units = header is not None and start > header + 1
    na = sample.options.na
    return Layout(sample.file, decimals, na, has_header, first_row, padding, units), notes


def _find_start(sample: Sample, schema: Schema | None) -> tuple[int | None, int]:
    """The indices in the sample of the header, if there is one, and of the first row of data."""
    count = min(len(sample.rows), _TOP)
    body = slice(min(len(sample.rows) // 2, _TOP), None)
    numeric = sample.is_number[body].sum(axis=0) > sample.is_word[body].sum(axis=0)
    odd_words = (sample.is_word & numeric).sum(axis=1)[:count]
    votes = _votes_for_header(sample, body, numeric)[:count]
    filled = sample.is_filled.sum(axis=1)
    sparse = (2 * filled <= median_high(filled[body]))[:count]
    short = (sample.lengths < median_high(sample.lengths[body]))[:count]
    remark = sparse & (short | (votes > 0) | ~(sample.is_number & numeric).any(axis=1)[:count])
    remark |= short & (filled[:count] <= 2)

    # The header comes before the first three rows in a row that look like data.
    like_data = ~remark & (votes < 0)
    settled = next((i for i in range(count) if like_data[i : i + 3].all()), count)
    candidates = [i for i in range(min(settled + 1, count)) if not remark[i]] or [0]
    header = max(candidates, key=lambda index: (odd_words[index] > 0) * votes[index])
    if odd_words[header] == 0 or votes[header] <= 0:
        header = candidates[0]

    found = sample.options.header
    if schema and found is not False and (named := _row_naming(sample, schema)) is not None:
        header, found = named, True
    elif found is None:
        # With nothing to compare it to, a row of words is a header unless training had none.
        all_words = not sample.is_number[header].any() and (not schema or schema.header)
        found = votes[header] > 0 or (votes[header] == 0 and all_words)
    if not found:
        title = remark & (short | (sample.is_filled[:count, 0] & (votes >= 0)))
        return None, int(title.argmin())
    # New cases have units only if training had: a row of words may be a case, not to be lost.
    below = header + 1
    units = below + 1 < count and odd_words[below] and not sample.is_number[below].any()
    return header, below + bool(units and votes[below] > 0 and (not schema or schema.units))


def _votes_for_header(sample: Sample, body: slice, numeric: np.ndarray) -> np.ndarray:
    """For each top row, how many cells are unlike their column, less how many are like it."""
    top = slice(_TOP)
    numbers = (sample.is_number[top] & numeric).sum(axis=1)
    votes = (sample.is_word[top] & numeric).sum(axis=1) - numbers
    for column in np.flatnonzero(~numeric):
        below = sample.cells[body, column][sample.is_filled[body, column]]
        if 2 * len(set(below)) <= len(below):  # Categories repeat, and a name does not.
            counts = Counter(sample.cells[:, column])
            like = np.array([counts[cell] > 1 for cell in sample.cells[top, column]])
            votes += np.where(like, -1, 1) * sample.is_filled[top, column]

    # Wavelengths, years and pandas' 0, 1, 2 are names too: they run in order, as no row below does.
    values = np.where(sample.bad["."], sample.values[","], sample.values["."])[:, numeric]
    for row in np.flatnonzero(numbers >= 3):
        present = np.isfinite(values[row])
        steps = np.diff(values[row, present])
        even = steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05)
        if even or (len(steps) > 8 and (steps * steps[0] > 0).all()):
            others = np.diff(values[body][:, present]) * steps > 0
            if not others.all(axis=1).any():
                counting = values[row, present][0] == 0 and (steps == 1).all() and present.all()
                votes[row] += numbers[row] + (counting or len(steps) > 8)
        break
    return votes


def _row_naming(sample: Sample, schema: Schema) -> int | None:
    """The top row that names most of a model's columns, if any does."""
    known = set(map(fold, schema.columns))
    named = [
        len(known.intersection(map(fold, cells[words])))
        for cells, words in zip(sample.cells[:_TOP], sample.is_filled, strict=False)
    ]
    best = int(np.argmax(named))
    return best if 2 * named[best] > len(schema.features) else None


def _last_filled(sample: Sample, rows: slice) -> int:
    return int(np.flatnonzero(sample.is_filled[rows].any(axis=0)).max(initial=-1)) + 1


def _usual_length(sample: Sample, start: int) -> int:
    return median_low(sample.lengths[start:].tolist() or [0])


def _width(sample: Sample, start: int, schema: Schema | None) -> int:
    """How many columns a table with no header has, less empty ones at the end."""
    usual = _usual_length(sample, start)
    if schema and any(len(names) == usual for names in _orders(schema)):
        return usual
    return min(usual, _last_filled(sample, slice(start, None)))


def _header_cells(sample: Sample, header: int, start: int) -> list[str]:
    cells = list(sample.cells[header, : sample.lengths[header]])
    body = sample.cells[start:]
    one_longer = len(body) > 1 and (sample.lengths[start:] == len(cells) + 1).all()
    if one_longer and all(body[:, len(cells)]) and len(set(body[:, 0])) == len(body):
        return ["", *cells]  # R gives no name to its column of row names.
    return cells[: _last_filled(sample, slice(header, None))]


def _orders(schema: Schema) -> list[list[str]]:
    """The columns that a file of new cases may have, if it does not name them."""
    unlabelled = [name for name in schema.columns if name != schema.target]
    return [list(schema.columns), unlabelled, list(schema.features)]


def names_by_position(layout: Layout, schema: Schema) -> list[str]:
    """A model's names for the columns of a file, when either of the two has none."""
    for names in _orders(schema):
        if len(names) == len(layout.columns):
            return names
    raise UserError(
        f"{layout.file} has {counted(len(layout.columns), 'column')}, and no names to match them "
        f"by. The model needs {len(schema.features)}, in this order: {listed(schema.features)}."
    )
