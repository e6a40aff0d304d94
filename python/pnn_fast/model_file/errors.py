"""The one error of the model file."""

from collections.abc import Iterator
from contextlib import contextmanager

_MAX_REASON = 300


class ModelFileError(ValueError):
    """A model that cannot be saved, or a file that cannot be loaded, with the reason."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise ModelFileError(reason)


@contextmanager
def reported(subject: str) -> Iterator[None]:
    """Turn any failure into one short line: a damaged file can break any code that reads it."""
    try:
        yield
    except Exception as error:
        reason = str(error)
        if not isinstance(error, ModelFileError):
            reason = f"its contents are not valid ({type(error).__name__}: {reason})"
        # The reason may quote the file, and is shown in terminals.
        printable = "".join(c if c.isprintable() else " " for c in reason[:_MAX_REASON])
        raise ModelFileError(f"{subject}: {printable}.") from error
