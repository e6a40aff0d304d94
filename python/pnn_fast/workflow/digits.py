"""Numbers with no more digits than they deserve."""

import numpy as np


def rough(value: float, digits: int = 2, *, sign: bool = False) -> str:
    """A number to a few significant digits, such as an error.

    Examples
    --------
    >>> rough(87.4), rough(1234.5), rough(0.01234, sign=True), rough(3e-9)
    ('87', '1200', '+0.012', '3e-09')
    """
    plus = "+" if sign else ""
    return f"{float(f'{value:.{digits}g}') + 0.0:{plus}.10g}"


def within(value: float, error: float) -> str:
    """A number that is off by about `error`, without the digits that are noise.

    Examples
    --------
    >>> within(1132.55, 87), within(12.345, 1.4), within(-0.04, 3), within(2 / 3, 0)
    ('1130', '12.3', '0', '0.666667')
    """
    if not 1e-9 < error < 1e12:
        return f"{value:g}"
    decimals = -int(np.floor(np.log10(error / 2)))
    return f"{round(value, decimals) + 0.0:.{max(decimals, 0)}f}"


def percent(chance: float) -> str:
    """A chance, which is never shown as a certainty.

    Examples
    --------
    >>> percent(0.834), percent(0.9999), percent(0.0)
    ('83%', 'over 99%', 'under 1%')
    """
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
