"""The `visctrl` command."""

import errno
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

import tyro

from editors.errors import VisCtrlError
from visctrl.cli.commands import COMMANDS, Command
from visctrl.cli.terminal import quieten_libraries

DESCRIPTION = """Give a subject in a photo, a clip or a 3D Gaussian scene the look of a reference photo.

`visctrl COMMAND --help` lists a command's options, and `visctrl --version` prints the version."""

RESUME = "Finished work is kept: run the same command to go on."


def parse(arguments: Sequence[str]) -> Command:
    return tyro.extras.subcommand_cli_from_dict(
        COMMANDS,
        prog="visctrl",
        description=DESCRIPTION,
        args=arguments or ["--help"],
        config=(tyro.conf.DisallowNone, tyro.conf.HelptextFromCommentsOff),
    )


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status. A failure is one line, unless VISCTRL_DEBUG is set."""
    if list(arguments) == ["--version"]:
        print(f"visctrl {version('visctrl')}")
        return 0
    try:
        parse(arguments).run()
    except KeyboardInterrupt:
        print(f"Stopped. {RESUME}", file=sys.stderr)
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("VISCTRL_DEBUG"):
            raise
        print(f"Error: {in_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def in_one_line(error: Exception) -> str:
    """The cause and the fix."""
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


def main() -> None:
    quieten_libraries()
    # A job that is told to end removes its temporary files, as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))
