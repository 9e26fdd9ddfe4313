"""Which files the product wrote: each folder that it fills lists them, by name and content, in a hidden manifest."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from scenes.media.outputs.ledger import add_lines, lines_in

MANIFEST = ".visctrl-written"
BATCH_RECEIPTS = ".visctrl-done"
_LITTER = {MANIFEST, BATCH_RECEIPTS, ".DS_Store", "Thumbs.db", "ehthumbs.db", "desktop.ini", ".directory"}
_FORMAT_1_SCENE = {
    "splats.ply",
    "before_after.mp4",
    "dataset/transforms.json",
    "dataset/points.ply",
    "run/config.yml",
    "run/dataparser_transforms.json",
    "run/nerfstudio_models/step-000029999.ckpt",
}
_CLOCK_STEP_SECONDS = 2
"""The coarsest that a file system keeps its dates: FAT's."""


def contents(path: Path) -> Iterator[Path]:
    """The files, links and empty folders at or under a path, less what file browsers leave there. Follows no link."""
    if path.is_symlink() or not path.is_dir():
        yield path
        return
    entries = [entry for entry in sorted(path.iterdir()) if not _is_litter(entry)]
    if not entries:
        yield path
    for entry in entries:
        yield from contents(entry)


def is_empty(folder: Path) -> bool:
    return all(map(_is_litter, folder.iterdir()))


def record(folder: Path, written: Iterable[Path], root: Path | None = None) -> None:
    """List these as the product's in the folder's manifest. They lie in `root` if they are yet to be moved there."""
    root = root or folder
    entries = [entry for path in written for entry in contents(path) if entry != root]
    add_lines(folder / MANIFEST, (_line(_content(entry), entry.relative_to(root)) for entry in entries))


def first_foreign(folder: Path, entries: Iterable[Path]) -> Path | None:
    """The first of these entries of a resolved folder that the product did not write, or that has changed since."""
    manifests = {home: lines for home in (folder, *folder.parents) if (lines := lines_in(home / MANIFEST))}
    unlisted = set() if os.path.lexists(folder / MANIFEST) else _format_1_scene(folder)

    def is_ours(entry: Path) -> bool:
        if entry.is_symlink() or not (entry.is_file() or entry.is_dir()):
            return False
        if entry in unlisted:
            return True
        if not manifests:
            return False
        if entry.is_dir():
            # Emptied by the user, perhaps. No file goes with it.
            return folder in manifests
        content = _content(entry)
        return any(_line(content, entry.relative_to(home)) in lines for home, lines in manifests.items())

    return next((entry for entry in entries if not is_ours(entry)), None)


def _is_litter(entry: Path) -> bool:
    # On a foreign disk, macOS keeps a file's attributes in ._NAME beside it.
    is_attributes = entry.name.startswith("._") and entry.name[2:] and (entry.parent / entry.name[2:]).exists()
    return bool(entry.name in _LITTER or is_attributes) and not entry.is_dir()


def _content(entry: Path) -> str:
    if entry.is_dir():
        return "folder"
    with entry.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _line(content: str, name: Path) -> bytes:
    """A copy on macOS may spell an accent as two characters."""
    return f"{content} {json.dumps(unicodedata.normalize('NFC', name.as_posix()))}".encode()


def _format_1_scene(folder: Path) -> set[Path]:
    """The files of a scene result from before manifests, if all are there and none is newer than the last written.

    No other output of that time can be told from a user's own pictures.
    """
    if not all((folder / name).is_file() for name in _FORMAT_1_SCENE):
        return set()
    try:
        frames = json.loads((folder / "dataset/transforms.json").read_bytes())["frames"]
        pictures = {frame[key] for frame in frames for key in ("file_path", "subject_mask_path")}
        pictures |= {frame["mask_path"] for frame in frames if "mask_path" in frame}
        names = {f"dataset/{name}" for name in pictures if re.match("(images|masks|valid)/", name)}
        files = {folder / name for name in (*_FORMAT_1_SCENE, "original.ply", *names)}
        dates = {file: file.stat().st_mtime for file in files if file.is_file()}
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        return set()
    finished = dates[folder / "before_after.mp4"] + _CLOCK_STEP_SECONDS
    return {file for file, date in dates.items() if date <= finished}
