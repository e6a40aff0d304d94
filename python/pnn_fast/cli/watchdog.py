"""Ending a command that is too busy to notice Ctrl-C.

Python acts on a signal only between its own steps, and one step of a library, such as the fit of
an SVC, can take minutes. So a thread listens for the signal too.
"""

import os
import signal
import socket
import threading
import time

from pnn_fast.atomic import discard_drafts
from pnn_fast.cli import terminal

_PATIENCE = 0.6
"""The seconds that a command has to stop by itself."""


def start() -> None:
    """From now on, Ctrl-C or a request to terminate ends the process, and leaves no draft."""
    heard, told = socket.socketpair()  # Windows reports signals only to a socket.
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(heard,), daemon=True).start()


def _watch(heard: socket.socket) -> None:
    while ord(heard.recv(1)) not in (signal.SIGINT, signal.SIGTERM):
        pass
    time.sleep(_PATIENCE)
    try:
        discard_drafts()
        terminal.say_stopped()
    finally:
        os._exit(terminal.STOPPED)
