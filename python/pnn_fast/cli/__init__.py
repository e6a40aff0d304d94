"""The `pnn-fast` command. Nothing heavy is imported until the arguments have been understood."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from pnn_fast.cli.arguments import parser
from pnn_fast.extras import require


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if argv is None:  # The process is ours. Walking the imported modules for garbage is slow.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        require("app" if words[:1] == ["app"] else "cli")
    except ModuleNotFoundError as error:
        print(error, file=sys.stderr)
        return 1
    arguments = parser().parse_args(words or ["--help"])

    from pnn_fast.cli import terminal, watchdog

    if argv is None:
        terminal.pipe_in_utf8()
        if arguments.command != "app":  # Its server has its own way of closing.
            watchdog.start()
    # Importing inside `run` lets Ctrl-C be as quiet during the imports as after them.
    status = terminal.run(
        lambda: getattr(import_module("pnn_fast.cli.commands"), arguments.command)(arguments)
    )
    if argv is None and status == terminal.STOPPED:
        os._exit(status)  # All is cleared away. Python would now wait for threads in mid-batch.
    return status
