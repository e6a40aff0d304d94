"""The one exception for a user's mistake."""


class UserError(ValueError):
    """Something the user can put right, said in one or two lines.

    The command line and the app show the message as plain text, without a traceback.
    """


MISTAKES = (ValueError, OSError, MemoryError, ModuleNotFoundError)
"""What bad input, a full disk or a missing extra raise, here or in a library."""


def cause(error: BaseException) -> str:
    """The message for one of the `MISTAKES`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Out of memory. {error}" if isinstance(error, MemoryError) else str(error)
