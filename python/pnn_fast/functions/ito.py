"""The Ito (Wiener, Kolmogorov-Gabor) expansion."""

import math
from numbers import Integral

from numpy.typing import ArrayLike

from pnn_fast._pnn_fast import expand
from pnn_fast.functions.checks import Floats, as_matrix
from pnn_fast.functions.memory import check_fits
from pnn_fast.functions.threads import thread_count

MAX_TERMS = 100_000_000


def ito_expand(
    X: ArrayLike,
    degree: int = 2,
    *,
    include_bias: bool = True,
    interaction_only: bool = False,
    n_threads: int | None = None,
) -> Floats:
    """Every product of up to `degree` columns: those of `PolynomialFeatures`, in its order.

    Parameters
    ----------
    X : array-like of shape (n, d)
        All finite.
    degree : int
    include_bias : bool
        Whether the first column is the constant 1.
    interaction_only : bool
        Whether to leave out products in which a column repeats.
    n_threads : int, optional

    Returns
    -------
    ndarray of shape (n, n_terms)
        float32 if `X` is. One that would not fit in memory is refused with a ValueError.

    Examples
    --------
    >>> ito_expand([[2.0, 3.0]]).tolist()
    [[1.0, 2.0, 3.0, 4.0, 6.0, 9.0]]
    """
    rows = as_matrix(X, "X")
    if not isinstance(degree, Integral) or degree < (0 if include_bias else 1):
        raise ValueError(
            f"degree must be a whole number, at least 1 (or 0 with the bias), got {degree!r}."
        )
    n_rows, n_columns = rows.shape
    degree = min(int(degree), n_columns) if interaction_only else int(degree)
    width = count_terms(n_columns, degree, interaction_only) - (not include_bias)
    if width > MAX_TERMS:
        raise _too_many_terms(n_columns, degree, f"{width:,}")
    check_fits(
        n_rows * width * rows.itemsize,
        f"The expansion of {n_rows:,} rows to {width:,} columns",
        "lower degree, or pass fewer rows at a time",
    )
    threads = thread_count(n_threads)
    return expand(rows, degree, bool(include_bias), bool(interaction_only), width, threads)


def count_terms(n_columns: int, degree: int, interaction_only: bool = False) -> int:
    """The number of terms, with the constant."""
    # Either count is at least 2 ** shorter, so this spares working out an enormous one.
    if (shorter := min(n_columns, degree)) > 64:
        raise _too_many_terms(n_columns, degree, "more than 1e19")
    if interaction_only:
        return sum(math.comb(n_columns, k) for k in range(shorter + 1))
    return math.comb(n_columns + degree, shorter)


def _too_many_terms(n_columns: int, degree: int, size: str) -> ValueError:
    return ValueError(
        f"{n_columns:,} columns at degree {degree:,} expand to {size} columns, and the limit is "
        f"{MAX_TERMS:,}: lower degree, or pass fewer columns."
    )
