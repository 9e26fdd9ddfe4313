"""Uploads laid out as the files and folders that the API takes, and never outside the tab's own folder."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from editors.errors import VisCtrlError

MAX_UPLOAD_BYTES = 20 * 10**9
"""For one file, and for a zip once it is unpacked."""
MAX_ZIP_ENTRIES = 100_000
SLASH = "%2F"
"""Gradio keeps only a file's name, so folders.js writes its path into the name with this."""


def receive(files: Sequence[Path], folder: Path) -> Path:
    """One file as it is, a zip unpacked, or many files as the folder that they came from."""
    if len(files) == 1 and files[0].suffix.lower() != ".zip" and SLASH not in files[0].name:
        return files[0]
    target = Path(tempfile.mkdtemp(prefix="source-", dir=folder))
    try:
        if len(files) == 1 and files[0].suffix.lower() == ".zip":
            _unzip(files[0], target)
        else:
            for file in files:
                _place(target, file.name.replace(SLASH, "/")).hardlink_to(file)
    except BaseException:
        shutil.rmtree(target)
        raise
    return _contents(target)


def _unzip(path: Path, target: Path) -> None:
    advice = "Unpack it yourself and use the command line."
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            # zipfile reads no more than the size that an entry declares.
            if sum(entry.file_size for entry in entries) > MAX_UPLOAD_BYTES or len(entries) > MAX_ZIP_ENTRIES:
                limits = f"{MAX_UPLOAD_BYTES / 1e9:g} GB or {MAX_ZIP_ENTRIES:,} files"
                raise VisCtrlError(f"{path.name} unpacks to more than {limits}. {advice}")
            for entry in entries:
                with archive.open(entry) as packed, _place(target, entry.filename).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    # RuntimeError is zipfile's answer to a password or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise VisCtrlError(f"Can't unpack {path.name}: {error}. {advice}") from None


def _place(target: Path, name: str) -> Path:
    # A Windows path splits at both kinds of slash.
    relative = PureWindowsPath(name)
    if relative.anchor or ".." in relative.parts or not relative.parts:
        raise VisCtrlError(f"The upload holds '{name}', which lies outside it. Make the zip again from its folder.")
    path = target.joinpath(*relative.parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _contents(path: Path) -> Path:
    """What the user meant: zips and folders often wrap a single folder or file."""
    entries = [entry for entry in path.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    if len(entries) != 1:
        return path
    return _contents(entries[0]) if entries[0].is_dir() else entries[0]
