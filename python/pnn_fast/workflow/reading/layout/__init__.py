"""Where a table starts, what its columns are called, and how it writes numbers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.layout.header import find_header
from pnn_fast.workflow.reading.layout.sample import Sample
from pnn_fast.workflow.reading.options import Schema
from pnn_fast.workflow.reading.text import rows_named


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
    only_inputs: bool = False  # whether a model takes every column
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None  # the mark that was given, or that the file proves

    @property
    def columns(self) -> list[str]:
        return list(self.decimals)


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


def find_layout(sample: Sample, schema: Schema | None) -> tuple[Layout, list[str]]:
    """The layout of rows of text, and a note on each guess in it."""
    if not sample.rows:
        raise UserError(f"{sample.file} is empty.")
    options, notes = sample.options, []
    header, start = find_header(sample, schema)
    if skipped := [number for index, number in enumerate(sample.rows[:start]) if index != header]:
        notes.append(f"Skipped {rows_named(skipped)}, above the data: a title, remarks or units.")
    if header is None:
        names = [unnamed(index) for index in range(_width(sample, start, schema))]
        if options.header is None:
            notes.append("Found no header, so the columns are numbered (--header if there is one).")
    else:
        names = name_columns(_header_cells(sample, header, start))
        if sample.is_number[header].any() and options.header is None and not schema:
            notes.append(
                f"Took row {sample.rows[header]} as the header, although it holds numbers "
                "(--no-header if it is data)."
            )
    decimals, decimal = sample.decimals(start, names, schema)
    if "," in decimals.values() and not options.decimal:
        notes.append("Read commas in numbers as decimal marks (--decimal to change).")
    layout = Layout(
        sample.file,
        decimals,
        options.na,
        header=header is not None,
        first_row=sample.rows[start - 1] + 1 if start else 1 + options.skip_rows,
        padding=max(0, sample.usual_length(start) - len(names)),
        units=header is not None and start > header + 1,
        delimiter=sample.delimiter,
        decimal=decimal,
    )
    return layout, notes


def _width(sample: Sample, start: int, schema: Schema | None) -> int:
    """How many columns a table with no header has. Empty ones count only if a model has them."""
    usual = sample.usual_length(start)
    return usual if schema and schema.order_of(usual) else min(usual, sample.used_width(start))


def _header_cells(sample: Sample, header: int, start: int) -> list[str]:
    cells = list(sample.cells[header, : sample.lengths[header]])
    one_longer = sample.usual_length(start) == sample.used_width(start) == len(cells) + 1
    if one_longer and sample.has_row_names(start):
        return ["", *cells]  # R gives no name to its column of row names.
    return cells[: sample.used_width(header)]
