"""What a checkpoint records of its edit, so that a run resumed with the same flags is not edited a second time."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from multiview.settings import Settings
from scenes.plugin.checkpoints import format_1

Record = str | dict[str, Any]
"""Plain data. A string is version 0.1.0's hash."""


def record_of(flags: Mapping[str, Any]) -> dict[str, Any]:
    """`given` holds only what the user typed and the content of the files named, which later versions leave alone.

    `meant` is a hash of what that came to in this version. It recognises the same edit asked for in other words.
    """
    settings = Settings(**flags)
    meant = settings, settings.all_subjects()
    given = {name: str(value) if name == "at" else value for name, value in flags.items()}
    if Path(given.get("preset", "")).is_file():
        given["preset"] = Path(given["preset"])
    # A preset or a subjects file names further files.
    contents = {path: _content(path) for path in {*_paths_in((meant, given))}}
    files = sorted(set(contents.values()))
    return {"given": {"flags": _plain(given, contents), "files": files}, "meant": _hash(_plain(meant, contents))}


def is_same_edit(record: Record, flags: Mapping[str, Any]) -> bool:
    if isinstance(record, str):
        return record == format_1.hash_of(flags)
    now = record_of(flags)
    return record["given"] == now["given"] or record["meant"] == now["meant"]


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel | Mapping):
        yield from _paths_in(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item)


def _plain(value: Any, contents: Mapping[Path, str]) -> Any:
    if isinstance(value, BaseModel | Mapping):
        return {name: _plain(item, contents) for name, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [_plain(item, contents) for item in value]
    return contents[value] if isinstance(value, Path) else value


def _content(path: Path) -> str:
    """A hash of a file, a folder or a sequence, wherever it lies and whatever a file manager hides in it."""
    from scenes.media.sequences import files_of, is_pattern

    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    inside = path.iterdir() if path.is_dir() else files_of(path) if is_pattern(path) else ()
    return _hash(sorted((each.name, _content(each)) for each in inside if not each.name.startswith(".")))


def _hash(plain: Any) -> str:
    return hashlib.sha256(ascii(plain).encode()).hexdigest()
