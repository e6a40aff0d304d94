"""The one exception for a user's mistake."""


class UserError(ValueError):
    """Something the user can put right, said in one or two lines.

    The command line and the app show the message as plain text, without a traceback.
    """
