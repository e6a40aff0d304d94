"""How a message shows a user's names and cells."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def quoted(text: str) -> str:
    """A user's text inside a message: short, on one line, and with no control characters."""
    shown = text if len(text) <= 60 else text[:57] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + '"'


def listed(items: Sequence[str] | Sequence[int], most: int = 6) -> str:
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(wanted: object, names: Iterable[str], most: int = 6) -> str:
    """A sentence that offers the name nearest to `wanted`, or else lists `most` of the names."""
    key, known = str(wanted).strip().casefold(), {name.casefold(): name for name in names}
    near = get_close_matches(key, known, n=1) or [name for name in known if key and key in name]
    if near:
        return f"Did you mean {quoted(known[near[0]])}?"
    return f"Found {listed(list(known.values()), most)}."
