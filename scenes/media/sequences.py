"""Numbered frames that one name stands for, such as `shot.%04d.exr` or `shot.####.exr`."""

import re
from pathlib import Path

from scenes.media.stills import FORMATS

# A single # is more often part of a name, as in "take #2.png", so it counts only right before the suffix.
_NUMBER = re.compile(r"%(?:0(?P<width>\d{1,2}))?d|(?P<hashes>#{2,}|#(?=\.[^.]+$))")


def is_pattern(path: Path | str) -> bool:
    """Whether the name has one place for a frame's number. A file of that very name is no pattern."""
    path = Path(path)
    return path.suffix.lower() in FORMATS and len(_NUMBER.findall(path.name)) == 1 and not path.exists()


def files_of(path: Path | str) -> list[Path]:
    """The files that exist under a pattern, in the order of their numbers."""
    return list(numbered_files(Path(path)).values())


def numbered_files(pattern: Path) -> dict[int, Path]:
    before, _, after = _parts(pattern)
    named = re.compile(f"{re.escape(before)}([0-9]+){re.escape(after)}")
    siblings = pattern.parent.iterdir() if pattern.parent.is_dir() else ()
    numbers = [(int(found[1]), path) for path in siblings if (found := named.fullmatch(path.name))]
    return {number: path for number, path in sorted(numbers) if path.name == name_of(pattern, number)}


def name_of(pattern: Path, number: int) -> str:
    before, width, after = _parts(pattern)
    return f"{before}{number:0{width}d}{after}"


def _parts(pattern: Path) -> tuple[str, int, str]:
    """What precedes the number, its least count of digits, and what follows it."""
    place = _NUMBER.search(pattern.name)
    assert place
    width = len(place["hashes"]) if place["hashes"] else int(place["width"] or 1)
    return pattern.name[: place.start()], width, pattern.name[place.end() :]
