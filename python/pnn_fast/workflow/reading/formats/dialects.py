"""How a text spells a table: its delimiter and its quotes.

The csv module is not used. It takes a stray quote for the start of a cell that runs on for many
rows, and its limit on a cell's length can be lifted only for the whole process.
"""

import re
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "runs of spaces"}
_NUMBER_OR_GAP = re.compile(r"[\W\d]*(e[-+]?\d+)?|n/?a|nan|null", re.I)


@dataclass(frozen=True)
class Dialect:
    """A quote is special only at the start of a cell: 5" is five inches."""

    delimiter: str  # A space stands for any run of spaces and tabs.
    spaced: bool = False  # whether spaces follow the delimiter, and are no part of a cell

    def cells(self, row: str) -> list[str]:
        row = row.strip(" \t") if self.delimiter == " " else row
        if not row or not (self.spaced or '"' in row):
            return row.split(self.delimiter) if row else []
        found = self._cell.findall(self.delimiter + row)
        return [inside.replace('""', '"') + rest for inside, rest in found]

    def row_ends(self, data: bytes, feeds: np.ndarray) -> np.ndarray:
        """Which of these line feeds end a row. None do after a quote that is never closed."""
        if b'"' not in data or not len(feeds):
            return np.arange(len(feeds))
        text = np.frombuffer(data, np.uint8, feeds[-1] + 1)
        quotes = np.flatnonzero(text == ord('"'))
        before = text[quotes - 1].tobytes()
        if not any(mark in before for mark in f"{self.delimiter}\n\t ".encode()):
            return np.arange(len(feeds))
        outside = np.append(text[quotes[::2] - 1], text[quotes[1::2] + 1])
        if not outside.tobytes().translate(None, f'{self.delimiter}\n"'.encode()):
            return np.flatnonzero(quotes.searchsorted(feeds) % 2 == 0)  # as programs write quotes
        return feeds.searchsorted([row.end() - 1 for row in self._row.finditer(data) if row[1]])

    def for_arrow(self, data: bytes) -> bytes | None:
        """Rows in a form that Arrow's parser splits as `cells` does, if they have one."""
        if self.spaced and b'"' in data:
            return None
        if self.delimiter != " ":
            return data
        text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
        is_space = text == ord(" ")
        follows_space = np.append(True, (is_space | (text == ord("\n")))[:-1])
        return text[~(is_space & follows_space)].tobytes().replace(b" \n", b"\n")

    def holds_a_row(self, cell: str, width: int, n_numbers: float) -> bool:
        """Whether a cell of several lines has a row's worth of delimiters, and of numbers."""
        fields = re.split(f"[{self._gap}\n]", cell)
        delimiters = len(fields) - 1 - cell.count("\n")
        in_prose = 0 if self.spaced else cell.count(f"{self.delimiter} ")
        numbers = sum(map(bool, map(_NUMBER_OR_GAP.fullmatch, fields)))
        has_delimiters = min(delimiters, 2 * (delimiters - in_prose)) >= width - 1
        return "\n" in cell and has_delimiters and (2 * numbers > n_numbers or not n_numbers)

    @property
    def _gap(self) -> str:
        return " \t" if self.delimiter == " " else re.escape(self.delimiter)

    @property
    def _indent(self) -> str:
        return "[ \t]*+" if self.delimiter == " " else " *+" * self.spaced

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        quote = r'(?:"([^"]*+(?:""[^"]*+)*+)")?'
        return re.compile(f"[{self._gap}]{self._indent}{quote}([^{self._gap}]*+)")

    @cached_property
    def _row(self) -> re.Pattern[bytes]:
        """It matches a row, with its line feed as the one group, or else all that is left."""
        one_line = r'"[^"\n]*+(?:""[^"\n]*+)*+"'
        # A quote left open would swallow rows up to the next one, which seldom ends its cell.
        many_lines = rf'"[^"]*+(?:""[^"]*+)*+"(?= *[{self._gap}\n])'
        cell = rf'{self._indent}(?>{one_line}|{many_lines}|(?!"))[^{self._gap}\n]*+'
        return re.compile(rf'(?:[^"\n]*+|{cell}(?:[{self._gap}]{cell})*+)(\n)|(?s:.+)'.encode())


def find_dialect(lines: list[str], given: str | None, in_training: str | None) -> Dialect:
    """The dialect of a text that starts with these lines."""
    lines = [line for line in lines if line.strip()]
    past_titles = len(lines) // 2 if len(lines) > 3 else 0
    open_quote = '"' * ("".join(lines[:past_titles]).count('"') % 2)
    sample = open_quote + "\n".join(lines[past_titles:])[:60_000]
    if given:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise UserError(f'A delimiter is one character, "tab" or "space", not {quoted(given)}.')
    else:
        marks = dict.fromkeys([in_training or "\t", *DELIMITERS])
        delimiter, *others = [mark for mark in marks if mark in sample] or [","]
        if others:
            delimiter = max(delimiter, *others, key=partial(_consistency, sample))
    spaced = sample.count(f"{delimiter} ") > 0.7 * sample.count(delimiter)
    return Dialect(delimiter, spaced or delimiter == " ")


def _consistency(sample: str, delimiter: str) -> float:
    """CleverCSV's score: high if rows are equally long and cells look like known kinds of value."""
    # Imported here because it is slow to load, and most files hold only one candidate.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    weight = 1.0
    if delimiter == " ":  # Spaces also stand inside cells, so they must win clearly.
        weight = 0.8
        sample = "\n".join(" ".join(line.split()) for line in sample.split("\n"))
    # A stray quote would spoil the score, so the sample is also tried with quotes as text.
    dialects = [SimpleDialect(delimiter, quote, "") for quote in ('"', "")[: 1 + ('"' in sample)]]
    scores = ConsistencyDetector().compute_consistency_scores(sample.replace("\0", ""), dialects)
    return weight * max(score.Q or 0.0 for score in scores.values())
