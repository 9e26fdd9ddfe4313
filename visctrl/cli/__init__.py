"""The `visctrl` command."""

import sys
from collections.abc import Sequence
from importlib.metadata import version

import tyro

from editors.errors import VisCtrlError
from visctrl.cli.commands import COMMANDS, Command
from visctrl.cli.failures import exit_status, run_as_program

DESCRIPTION = """Give a subject in a photo, a clip or a 3D Gaussian scene the look of a reference photo.
`visctrl COMMAND --help` lists a command's options, and `visctrl --version` prints the version."""


def parse(arguments: Sequence[str]) -> Command:
    if arguments and arguments[-1] in ("--colour", "--color"):
        raise VisCtrlError("A shell drops all that follows a bare #. Put the colour in quotes: --colour '#005AC8'.")
    return tyro.extras.subcommand_cli_from_dict(
        COMMANDS,
        prog="visctrl",
        description=DESCRIPTION,
        args=arguments or ["--help"],
        config=(tyro.conf.DisallowNone, tyro.conf.HelptextFromCommentsOff),
    )


def run(arguments: Sequence[str]) -> int:
    """Run a command line in this process and return its exit status."""
    return exit_status(lambda: _dispatch(arguments))


def main() -> None:
    run_as_program(lambda: _dispatch(sys.argv[1:]))


def _dispatch(arguments: Sequence[str]) -> None:
    if list(arguments) == ["--version"]:
        print(f"visctrl {version('visctrl')}")
    else:
        parse(arguments).run()
