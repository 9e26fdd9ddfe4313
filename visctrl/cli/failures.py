"""How a program ends: an exit status and, on a failure, one line that names the cause and the fix."""

import errno
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from editors.errors import VisCtrlError
from visctrl.cli.terminal import quieten_libraries

RESUME = "Finished work is kept: run the same command to go on."


def exit_status(work: Callable[[], object]) -> int:
    """Do the work. A failure is printed as one line, or raised if VISCTRL_DEBUG is set."""
    try:
        work()
    except KeyboardInterrupt:
        print(f"Stopped. {RESUME}", file=sys.stderr)
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("VISCTRL_DEBUG"):
            raise
        print(f"Error: {in_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def run_as_program(work: Callable[[], object]) -> NoReturn:
    quieten_libraries()
    # A job that is told to end removes its temporary files, as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(exit_status(work))


def in_one_line(error: BaseException) -> str:
    text = " ".join(str(error).splitlines())
    if isinstance(error, VisCtrlError):
        return text
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full. Free some space, or move --output or VISCTRL_CACHE to another disk. {RESUME}"
    if isinstance(error, OSError) and error.strerror:
        return f"Can't use {error.filename or 'a file'}: {error.strerror}. Check the path and its permissions."
    # torch's error, by name, so that failing needs no import of torch.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return f"Out of memory. Close other programs, or use --preset light or another --device. {RESUME}"
    return f"{type(error).__name__}: {text} (This looks like a bug; set VISCTRL_DEBUG=1 to see where it happened.)"
