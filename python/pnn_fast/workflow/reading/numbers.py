"""Numbers as people write them."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnn_fast.workflow.errors import UserError
from pnn_fast.workflow.reading.text import NUMBER_GAPS, Cells, gap_words, quoted, to_text

OTHER_MARK = {".": ",", ",": "."}
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_TRIAL = 1000  # cells. A cast that fails is slow, and does not stop at the first fault.
_SPACERS = r"\p{Zs}'\x{2019}"  # between thousands, whatever the decimal mark


def parse_numbers(
    cells: Cells, decimal: str = ".", na: Iterable[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Read a column as numbers.

    Parameters
    ----------
    cells : Arrow array of shape (n,)
        Numbers or text. Text may have spaces around it, thousands marks, a currency sign, or a
        percent sign, which divides by 100.
    decimal : {".", ","}
        The decimal mark. The other one may stand only between groups of three digits.
    na : iterable of str
        Words or numbers that mean a gap, beyond the usual ones.

    Returns
    -------
    values : ndarray of shape (n,)
        float64, with NaN for each gap and each bad cell.
    bad : ndarray of shape (n,)
        True where a cell is neither a finite number nor a gap.

    Examples
    --------
    >>> parse_numbers(pa.array(["1.234,5", " 7 ", "NA", "1.2"]), decimal=",")
    (array([1234.5,    7. ,    nan,    nan]), array([False, False, False,  True]))
    """
    na = tuple(na)
    kind = cells.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        values = _floats(cells)
        if na and np.isinf(values).any():  # It may be one of the words for a gap.
            return parse_numbers(to_text(cells), ".", na)
    else:
        values = _parse(to_text(cells), decimal, gap_words(NUMBER_GAPS, na))
    if na:
        codes = _parse(pa.array(na, pa.string()), decimal, NUMBER_GAPS)
        values = np.where(np.isin(values, codes[np.isfinite(codes)]), np.nan, values)
    bad = np.isinf(values)
    return (np.where(bad, np.nan, values) if bad.any() else values), bad


def with_decimal_point(text: str) -> str:
    """One typed number, which has no column to show what its comma means, without a decimal comma.

    Examples
    --------
    >>> [with_decimal_point(text) for text in ("2,5", "1.500", "1,500.5", "heavy")]
    ['2.5', '1.500', '1,500.5', 'heavy']
    >>> with_decimal_point("1,500")
    Traceback (most recent call last):
    pnn_fast.workflow.errors.UserError: "1,500" may be 1500 or 1.5. Write it without a comma.
    """
    by_point, by_comma = (parse_numbers(pa.array([text]), mark)[0][0] for mark in ".,")
    if "," not in text or np.isnan(by_comma):
        return text
    if not np.isnan(by_point):
        raise UserError(
            f"{quoted(text)} may be {by_point:g} or {by_comma:g}. Write it without a comma."
        )
    return str(by_comma)


def _floats(cells: Cells) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _parse(text: pa.Array, decimal: str, gaps: frozenset[str]) -> np.ndarray:
    """The numbers in `text`, with NaN for a gap and infinity for a bad cell."""
    if decimal == "." and gaps == NUMBER_GAPS:  # Most columns are numbers and nothing else.
        with suppress(pa.ArrowInvalid):
            if len(text) > _TRIAL:
                _floats(text[:_TRIAL])
            return _floats(text)
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(gaps)), None, text)
    if decimal == ",":  # Swap the marks, so that what follows knows one convention.
        for old, new in (".", "\x01"), (",", "."), ("\x01", ","):
            text = pc.replace_substring(text, old, new)
    with suppress(pa.ArrowInvalid):
        return _floats(text)
    odd = pc.invert(pc.match_substring_regex(text, _PLAIN)).fill_null(False)
    return _floats(pc.replace_with_mask(text, odd, _make_plain(text.filter(odd))))


def _make_plain(text: pa.Array) -> pa.Array:
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, r"^([-+]?)\p{Sc}\p{Zs}?|\p{Zs}?\p{Sc}$", r"\1")
    text = pc.replace_substring_regex(text, r"\p{Zs}?%$", "e-2")
    grouped = rf"^[-+]?[1-9]\d?\d?((,\d{{3}})+|([{_SPACERS}]\d{{3}})+)(\.\d*)?(e-2)?$"
    ungrouped = pc.replace_substring_regex(text, f"[,{_SPACERS}]", "")
    text = pc.if_else(pc.match_substring_regex(text, grouped), ungrouped, text)
    return pc.if_else(pc.match_substring_regex(text, _PLAIN), text, "inf")
