"""Commands as the user's shell needs them typed."""

import re
import shlex
import sys
from collections.abc import Iterable


def joined(words: Iterable[str]) -> str:
    """One line that gives a program these words: for cmd.exe on Windows, else for a POSIX shell.

    Examples
    --------
    >>> joined(["pnn-fast", "inspect", "cases.csv"])
    'pnn-fast inspect cases.csv'
    """
    return " ".join(map(_for_cmd, words)) if sys.platform == "win32" else shlex.join(words)


def option(name: str, value: str) -> list[str]:
    """The words for an option with a value. By itself, -999x would be taken for an option."""
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]


def _for_cmd(word: str) -> str:
    """`subprocess.list2cmdline` is not enough: it leaves cmd.exe's & | < > ^ ( ) unquoted."""
    if re.fullmatch(r"[\w.:/\\=+-]+", word):
        return word
    # Backslashes are special only before a quote. A doubled quote keeps cmd.exe inside the pair.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # cmd.exe expands %TEMP% even between quotes, but no variable has a quote in its name.
    escaped = re.sub(r"(%[\w()]+)([%:])", r'\1"\2"', escaped)
    return f'"{escaped}"'
