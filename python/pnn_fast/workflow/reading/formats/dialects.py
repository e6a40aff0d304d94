"""How a text file spells a table: its encoding, its delimiter and its quotes."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading import limits
from pnn_fast.workflow.reading.options import ReadOptions

# What Windows and spreadsheets write. A longer list only adds wrong guesses.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 932, 949)),
    *("gb18030", "big5"),
]
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "runs of spaces"}
_ARFF_ATTRIBUTE = re.compile(
    r"""^\s*@attribute\s+(?:(["'])(.*?)(?<!\\)\1|([^\s{]+))""", re.I | re.M
)


def find_encoding(head: bytes, file: str, given: str | None) -> str:
    """Python's name for the codec of a file that starts with `head`."""
    if not given and head.isascii() and b"\0" not in head:
        return "utf-8"
    if not given:
        import chardet

        # Digits would drown the few words that tell one code page from another. UTF-16 has nulls.
        words = (word for word in re.split(rb"[\n\r,; ]", head) if not word.isascii())
        telling = head if b"\0" in head else b" ".join(words)
        guess = chardet.detect(telling, prefer_superset=True, include_encodings=_ENCODINGS)
        given = guess["encoding"] or "utf-8"
    try:
        "".encode(given)
    except (LookupError, ValueError):
        raise UserError(f"There is no encoding {quoted(given)}. Try utf-8 or cp1252.") from None
    name = codecs.lookup(given).name
    return "utf-8-sig" if name == "utf-8" and head.startswith(codecs.BOM_UTF8) else name


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # A space stands for any run of spaces and tabs.
    spaced: bool = False  # whether spaces follow the delimiter, and are no part of a cell
    arff_quote: str | None = None  # ARFF has two kinds of quote, escapes, and comments.

    @property
    def name(self) -> str:
        return _DELIMITERS.get(self.delimiter, quoted(self.delimiter))

    def reader(self, data: bytes) -> Any:
        """A csv reader, with one line for each line of some UTF-8."""
        # The module's own limit, which only a process can lift, would refuse what Arrow takes.
        csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES.most))
        lines: Any = map(bytes.decode, io.BytesIO(data))
        if self.arff_quote:
            lines = ("" if line.lstrip().startswith("%") else line for line in lines)
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.arff_quote or '"',
            escapechar=self.arff_quote and "\\",
            skipinitialspace=self.spaced,
        )

    def for_arrow(self, data: bytes) -> bytes | None:
        """Rows in a form that Arrow's parser splits as `reader` does, if they have one."""
        special = b"\"'%\\" if self.arff_quote else b'"' if self.spaced else b""
        if any(byte in data for byte in special):
            return None
        if self.delimiter != " ":
            return data
        text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
        is_space = text == ord(" ")
        follows_space = np.append(True, (is_space | (text == ord("\n")))[:-1])
        return text[~(is_space & follows_space)].tobytes().replace(b" \n", b"\n")

    def end_of_rows(self, data: bytes) -> int:
        """The length of the whole rows at the start of `data`."""
        end = data.rfind(b"\n") + 1
        if self.arff_quote or b'"' not in data:
            return end
        if (ends := self.row_ends(memoryview(data)[:end])) is not None:
            return int(ends.max(initial=-1)) + 1
        # A quote is special only at the start of a cell: 5" is five inches.
        gap = " \t" if self.delimiter == " " else re.escape(self.delimiter)
        starts = rf"(?<![^{gap}\n{' ' * self.spaced}])"
        one_line = r'"[^"\n]*+(?:""[^"\n]*+)*+"'
        # A quote left open would swallow rows up to the next one, which seldom ends its cell.
        many_lines = rf'"[^"]*+(?:""[^"]*+)*+"(?= *[{gap}\n])'
        quote = rf'{starts}(?:{one_line}|{many_lines})|(?!{starts})"'
        rows = re.match(rf'(?:[^"\n]*+(?:(?:{quote})[^"\n]*+)*+\n)*+'.encode(), data)
        return rows.end() if rows else 0

    def row_ends(self, lines: bytes | memoryview) -> np.ndarray | None:
        """Where the line feeds outside quotes are. None, unless quotes only enclose whole cells."""
        text = np.frombuffer(lines, np.uint8)
        quotes, ends = np.flatnonzero(text == ord('"')), np.flatnonzero(text == ord("\n"))
        outside = np.append(text[quotes[::2] - 1], text[quotes[1::2] + 1])
        if not np.isin(outside, list(f'{self.delimiter}\n"'.encode())).all():
            return None
        return ends[np.searchsorted(quotes, ends) % 2 == 0]

    def may_have_blank_row(self, lines: bytes) -> bool:
        """Whether some line is not empty, but may hold only spaces, quotes and delimiters."""
        blank = rf"\n(?:[^!#-~\n]|{re.escape(self.delimiter)})++\n"
        return bool(re.search(blank.encode(), b"\n" + lines))


def find_dialect(text: str, options: ReadOptions) -> tuple[Dialect, int]:
    """The dialect of a text, and how many of its first lines to skip."""
    skip_rows, given = options.skip_rows, options.delimiter
    if for_excel := re.match(r'"?sep=(.)"?\n', text):
        skip_rows, given = max(skip_rows, 1), given or for_excel[1]
    lines = [line for line in text.split("\n", skip_rows + 100)[skip_rows:-1] if line.strip()]
    past_titles = len(lines) // 2 if len(lines) > 3 else 0
    sample = "\n".join(lines[past_titles:])[:60_000] or text[:60_000]
    if given:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise UserError(f'A delimiter is one character, "tab" or "space", not {quoted(given)}.')
    else:
        delimiter, *others = [mark for mark in _DELIMITERS if mark in sample] or [","]
        if others:
            delimiter = max(delimiter, *others, key=partial(_consistency, sample))
    spaced = sample.count(f"{delimiter} ") > 0.7 * sample.count(delimiter)
    return Dialect(delimiter, spaced or delimiter == " "), skip_rows


def _consistency(sample: str, delimiter: str) -> float:
    """CleverCSV's score: high if rows are equally long and cells look like known kinds of value."""
    # Imported here because it is slow to load, and most files hold only one candidate.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    weight = 1.0
    if delimiter == " ":  # Spaces also stand inside cells, so they must win clearly.
        weight = 0.8
        sample = "\n".join(" ".join(line.split()) for line in sample.split("\n"))
    dialect = SimpleDialect(delimiter, '"', "")
    scores = ConsistencyDetector().compute_consistency_scores(sample.replace("\0", ""), [dialect])
    return weight * (scores[dialect].Q or 0.0)


def arff_header(text: str, file: str) -> tuple[list[str], Dialect, int] | None:
    """The column names, dialect and first line of data of an ARFF text. None for other text."""
    if not re.match(r"(?:\s|%.*+)*+@relation\b", text, re.I):
        return None
    header, *data = re.split(r"^[ \t]*@data\b.*", text, maxsplit=1, flags=re.I | re.M)
    names = [found[2] or found[3] or "" for found in _ARFF_ATTRIBUTE.finditer(header)]
    if not data or not names:
        raise UserError(f"{file} starts as ARFF, but has no @attribute or no @data line.")
    rows = re.sub(r"(?m)^[ \t]*%.*", "", data[0][:100_000])
    if rows.lstrip().startswith("{"):
        raise UserError(f"{file} is sparse ARFF, which is not supported. Save it dense, or as CSV.")
    quote = re.search("[\"']", rows)
    dialect = Dialect("," if "," in rows else " ", True, quote[0] if quote else "'")
    return names, dialect, header.count("\n") + 2
