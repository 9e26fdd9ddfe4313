"""The error that users see."""


class VisCtrlError(Exception):
    """A failure that the user can fix. The message names the cause and the fix, and is shown without a traceback."""
