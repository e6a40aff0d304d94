"""When two texts mean the same, and which ones mean a gap."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

# Words for a gap, in lower case. The more a column's real values could look like one, the fewer.
_SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
LABEL_GAPS = frozenset({"", "?", "nan", "<na>", *_SHEET_ERRORS})
TEXT_GAPS = LABEL_GAPS | {"na", "n/a", "n.a.", "null", "\\n"}
NUMBER_GAPS = TEXT_GAPS | {"none", "missing", "nat", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
COMMON_GAPS = ["", "?", "NA", "N/A", "NULL", "null", "None", "#N/A"]
"""Those that programs write, as they write them, for a library's parser to look for."""

_INVISIBLE = re.compile("[\0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}]")
_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0{1,2}$")
_CODE = re.compile(r"\+?0{0,20}(\d{1,20})(?:[.,](\d{1,20}))?")


def spelled(cell: object) -> str:
    """A cell as text, which is the same whether code 3 arrives as 3 or 3.0. A gap is empty."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return "" if (text := str(cell)) in ("None", "nan", "NaN", "NaT", "<NA>") else text


def tidy(text: str) -> str:
    """One spelling for texts that differ only in spaces, the storing of accents, or a final .0."""
    words = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split()
    return _WHOLE_NUMBER.sub(r"\1", " ".join(words))


def fold(text: str) -> str:
    """What is left of a text without its case, width, underscores or a full stop after it."""
    return unicodedata.normalize("NFKC", tidy(text.replace("_", " "))).casefold().rstrip(".")


def resaved(text: str) -> str:
    """`fold`, and without what another program changes in a code: 01 and TRUE both give 1."""
    text = fold(text)
    if code := _CODE.fullmatch(text):
        if not (code[2] or "").strip("0"):
            return code[1]
        # A code such as 100.1 gains digits on its way through float32.
        return str(np.float32(f"{code[1]}.{code[2]}"))
    return {"true": "1", "false": "0"}.get(text, text)


def gap_words(usual: frozenset[str], na: Iterable[str]) -> frozenset[str]:
    return usual | {tidy(word).lower() for word in na}


def look_alikes(known: Sequence[str], plain: Callable[[str], str]) -> dict[str, int]:
    """The index in `known` for each `plain` spelling, or -1 where several have it."""
    alike: dict[str, int] = {}
    for index, key in enumerate(map(plain, known)):
        alike[key] = -1 if key in alike else index
    return alike


def match_spellings(texts: Iterable[str], known: Sequence[str]) -> list[int]:
    """Each text's index in `known`: its own, else that of its only look-alike, else -1."""
    exact, alike = {text: index for index, text in enumerate(known)}, look_alikes(known, fold)
    return [exact[text] if text in exact else alike.get(fold(text), -1) for text in texts]
