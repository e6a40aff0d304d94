"""The `pnn-fast` command. Nothing heavy is imported until the arguments have been understood."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from pnn_fast.cli.arguments import parser

_CLI_EXTRA = ("jinja2", "matplotlib", "pandas", "pyarrow", "python_calamine", "rich", "xlsxwriter")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    extra, modules = ("app", ("streamlit",)) if words[:1] == ["app"] else ("cli", ())
    if not all(map(_is_installed, (*_CLI_EXTRA, *modules))):
        print(f'This needs the {extra} extra: pip install "pnn-fast[{extra}]"', file=sys.stderr)
        return 1
    arguments = parser().parse_args(words or ["--help"])

    from pnn_fast.cli import terminal

    # Importing inside `run` lets Ctrl-C be as quiet during the imports as after them.
    return terminal.run(
        lambda: getattr(import_module("pnn_fast.cli.commands"), arguments.command)(arguments)
    )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False
