"""How a program ends: an exit status and, on a failure, one line that names the cause and the fix."""

import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from visctrl.cli.terminal import quieten_libraries
from visctrl.jobs.faults import RESUME, in_one_line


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
    # Threads that spin while they wait starve each other when other programs are busy: tracking took ten times as long.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # A job that is told to end removes its temporary files, as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(exit_status(work))
