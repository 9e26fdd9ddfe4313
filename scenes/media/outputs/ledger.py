"""Small hidden files of lines, kept beside results. A line is only ever looked up, so none can name a file to harm."""

from collections.abc import Iterable
from pathlib import Path

from editors.errors import VisCtrlError

_MOST_BYTES = 1 << 29
"""Room for a line on each frame of the longest clip."""


def lines_in(ledger: Path) -> set[bytes]:
    """None if it is missing or unreadable, which leaves nothing counted as the product's."""
    try:
        if ledger.is_file() and ledger.stat().st_size <= _MOST_BYTES:
            return set(ledger.read_bytes().splitlines())
    except PermissionError:
        pass
    return set()


def add_lines(ledger: Path, lines: Iterable[bytes]) -> None:
    """By appending, so that jobs which share a folder keep each other's lines."""
    if ledger.is_symlink() or (ledger.exists() and not ledger.is_file()):
        raise VisCtrlError(f"{ledger} is in the way of a list that visctrl keeps there. Move it away.")
    if new := sorted(set(lines) - lines_in(ledger)):
        with ledger.open("ab") as file:
            # The first break ends a line that a kill cut short.
            file.write(b"\n" + b"\n".join(new) + b"\n")
