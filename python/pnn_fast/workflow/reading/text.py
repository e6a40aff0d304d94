"""Text in cells and headers: when two spellings mean the same, and how a message shows them."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnn_fast.workflow.errors import UserError

Cells: TypeAlias = pa.Array | pa.ChunkedArray

# Words for a gap, in lower case. The more a column's real values could look like one, the fewer.
_SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
LABEL_GAPS = frozenset({"", "?", "nan", "<na>", *_SHEET_ERRORS})
TEXT_GAPS = LABEL_GAPS | {"na", "n/a", "n.a.", "null", "\\n"}
NUMBER_GAPS = TEXT_GAPS | {"none", "missing", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}

_INVISIBLE = re.compile("[\0\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}]")
_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0{1,2}$")
_CODE = re.compile(r"\+?0{0,20}(\d{1,20})(?:\.(\d{0,20}?)0{0,20})?")


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_plain(kind: pa.DataType) -> bool:
    """Whether it is numbers, text, booleans or times, and not bytes, lists or the like."""
    types = pa.types
    return is_text(kind) or types.is_primitive(kind) or types.is_decimal(kind) or kind == pa.null()


def to_text(cells: Cells) -> pa.Array:
    """Cells of any type as text. Text stays as it is, and a null becomes empty."""
    if not is_plain(cells.type):
        return pa.array(map(_spelled, cells.to_pylist()), pa.string())
    if pa.types.is_floating(cells.type):  # Arrow would write a long ID as 1.2e+15.
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 1e18))
        digits = pc.if_else(whole, wide, None).cast(pa.int64()).cast(pa.string())
        cells = pc.coalesce(digits, cells.cast(pa.string()))
    elif pa.types.is_boolean(cells.type):  # as a workbook gives them, and pandas writes them
        cells = pc.if_else(cells, "True", "False")
    text = cells if cells.type == pa.string() else cells.cast(pa.string())
    text = text.fill_null("") if text.null_count else text
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def _spelled(value: object) -> str:
    """Bytes in hexadecimal, and lists and records as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_spelled)
    return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)


def holding(text: pa.Array, pattern: str) -> np.ndarray:
    """Whether a regular expression is found in each text."""
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def tidy(text: str) -> str:
    """One spelling for texts that differ only in spaces, the storing of accents, or a final .0."""
    words = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split()
    return _WHOLE_NUMBER.sub(r"\1", " ".join(words))


def fold(text: str) -> str:
    """What is left of a text without its case, width, underscores or a full stop after it."""
    return unicodedata.normalize("NFKC", tidy(text.replace("_", " "))).casefold().rstrip(".")


def gap_words(usual: frozenset[str], na: Iterable[str]) -> frozenset[str]:
    return usual | {tidy(word).lower() for word in na}


def spellings(cells: Cells) -> tuple[list[str], np.ndarray]:
    """The distinct texts in a column, tidied, and each cell's index among them."""
    encoded = to_text(cells).dictionary_encode()
    index: dict[str, int] = {}
    codes = [index.setdefault(tidy(text), len(index)) for text in encoded.dictionary.to_pylist()]
    return list(index), np.array(codes, np.int32)[encoded.indices.to_numpy()]


def _resaved(text: str) -> str:
    """`fold`, and without what another program changes in a code: 01 and TRUE both give 1."""
    text = fold(text)
    if code := _CODE.fullmatch(text):
        return f"{code[1]}.{code[2] or ''}".rstrip(".")
    return {"true": "1", "false": "0"}.get(text, text)


def match_spellings(
    texts: Iterable[str], known: Sequence[str], plain: Callable[[str], str] = fold
) -> list[int]:
    """Each text's index in `known`: its own, else that of its only look-alike, else -1."""
    exact = {text: index for index, text in enumerate(known)}
    alike: dict[str, int] = {}
    for index, key in enumerate(map(plain, known)):
        alike[key] = -1 if key in alike else index
    return [exact[text] if text in exact else alike.get(plain(text), -1) for text in texts]


def match_categories(cells: Cells, categories: Sequence[str], na: Iterable[str] = ()) -> np.ndarray:
    """Each cell's index in `categories`, or -1 for a gap or a category that is not there."""
    texts, codes = spellings(cells)
    matches = np.array(match_spellings(texts, categories, _resaved), np.int32)
    gaps = gap_words(TEXT_GAPS, na) - {name.lower() for name in categories if name}
    matches[[index for index, text in enumerate(texts) if text.lower() in gaps]] = -1
    return matches[codes]


def find_column(wanted: str | int, names: Sequence[str], what: str = "column") -> str:
    """The one of `names` that a user means by a name, or by a position from 1."""
    wanted = str(wanted)
    (index,) = match_spellings([wanted], names)
    if index >= 0:
        return names[index]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise UserError(f"There is no {what} {quoted(wanted)}. {suggestion(wanted, names)}")


def suggestion(wanted: str, names: Sequence[str]) -> str:
    """A sentence that offers the name nearest to `wanted`, or else lists the names."""
    key, folded = fold(wanted), {fold(name): name for name in names}
    near = get_close_matches(key, folded, n=1) or [name for name in folded if key and key in name]
    return f"Did you mean {quoted(folded[near[0]])}?" if near else f"Found {listed(names)}."


def quoted(text: str) -> str:
    """A user's text inside a message: short, on one line, and with no control characters."""
    shown = text if len(text) <= 60 else text[:57] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + '"'


def listed(items: Sequence[str] | Sequence[int], most: int = 6) -> str:
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_named(rows: Sequence[int]) -> str:
    return f"row{'' if len(rows) == 1 else 's'} {listed(rows)}"
