"""ARFF, split as Weka splits it."""

import re
from dataclasses import dataclass

import numpy as np

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.formats.dialects import Dialect

# Commas count as spaces. Either kind of quote takes escapes. A comment runs to the end of its line.
_TOKEN = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|%.*|[^ \t,%]++""")
_SIMPLE = re.compile(rb"""(?:(?:[^\s,'"%]++|'[^\n,'"\\]*+')[,\n]|(?<=\n)\n)*+""")  # as Weka writes
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Arff(Dialect):
    delimiter: str = " "

    def cells(self, row: str) -> list[str]:
        tokens = _TOKEN.findall(row)
        return [_unquoted(each) if each[0] in "'\"" else each for each in tokens if each[0] != "%"]

    def row_ends(self, data: bytes, feeds: np.ndarray) -> np.ndarray:
        return np.arange(len(feeds))

    def for_arrow(self, data: bytes) -> bytes | None:
        if not any(byte in data for byte in b"\"'%"):
            return super().for_arrow(data.replace(b",", b" "))
        return data.translate(bytes.maketrans(b",'", b' "')) if _SIMPLE.fullmatch(data) else None


def _unquoted(token: str) -> str:
    text = token[1:-1] if token[1:].endswith(token[0]) else token
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), text) if "\\" in text else text


def arff_header(text: str, file: str) -> tuple[list[str], int] | None:
    """The column names and the first line of data of an ARFF text. None for other text."""
    if not re.match(r"(?:\s|%.*+)*+@relation\b", text, re.I):
        return None
    header, *data = re.split(r"^[ \t]*@data\b.*", text, maxsplit=1, flags=re.I | re.M)
    declared = re.findall(r"""^[ \t]*@attribute[ \t]+(['"].*|[^\s{%,]+)""", header, re.I | re.M)
    if not data or not declared:
        raise UserError(f"{file} starts as ARFF, but has no @attribute or no @data line.")
    if re.match(r"(?:\s|%.*+)*+\{", data[0]):
        raise UserError(f"{file} is sparse ARFF, which is not supported. Save it dense, or as CSV.")
    return [Arff().cells(line)[0] for line in declared], header.count("\n") + 2
