"""Which decimal mark a text proves."""

import math
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pnn_fast.columns import Notation
from pnn_fast.columns.cells import cells_of, numbers_of
from pnn_fast.wording import quoted
from pnn_fast.workflow.errors import UserError

OTHER_MARK = {".": ",", ",": "."}


def parse_numbers(
    cells: pa.Array, decimal: str = ".", na: Iterable[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number or NaN, and whether it is neither a number nor a gap."""
    values = numbers_of(cells_of(pa.chunked_array([cells])), "plain", Notation(decimal, tuple(na)))
    bad = np.isinf(values)
    return np.where(bad, np.nan, values), bad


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
    by_point, by_comma = (Notation(mark).number(text) for mark in ".,")
    if "," not in text or not math.isfinite(by_comma):
        return text
    if math.isfinite(by_point):
        raise UserError(
            f"{quoted(text)} may be {by_point:g} or {by_comma:g}. Write it without a comma."
        )
    return str(by_comma)
