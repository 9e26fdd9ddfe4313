"""Any failure as one line that names its cause and its fix, for the terminal, the page and batches alike."""

import errno

from editors.errors import VisCtrlError, is_out_of_memory

RESUME = "Finished work is kept: run the same command to go on."


def in_one_line(error: BaseException) -> str:
    text = " ".join(str(error).splitlines())
    # First, because a reader may have taken it for a bad file.
    if is_out_of_memory(error) and not (isinstance(error, VisCtrlError) and text.startswith("Out of memory")):
        return f"Out of memory. Close other programs, or use --preset light or another --device. {RESUME}"
    if isinstance(error, VisCtrlError):
        return text
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full. Free some space, or move --output or VISCTRL_CACHE to another disk. {RESUME}"
    if isinstance(error, OSError) and error.strerror:
        return f"Can't use {error.filename or 'a file'}: {error.strerror}. Check the path and its permissions."
    return f"{type(error).__name__}: {text} (This looks like a bug; set VISCTRL_DEBUG=1 to see where it happened.)"
