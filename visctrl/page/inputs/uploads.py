"""Uploads, laid out as the files and folders that the API takes. Each has a folder of its own and never changes."""

import shutil
import zipfile
import zlib
from collections.abc import AsyncIterable, Callable
from pathlib import Path, PureWindowsPath

from editors.errors import VisCtrlError

MAX_UPLOAD_BYTES = 20 * 10**9
"""For one file, and for a zip once it is unpacked."""
MAX_ZIP_ENTRIES = 100_000


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._whole: dict[str, Path] = {}

    def __contains__(self, upload: object) -> bool:
        return upload in self._whole

    def __getitem__(self, upload: str) -> Path:
        if upload not in self._whole:
            raise VisCtrlError("A file has not arrived. Drop it in again.")
        return self._whole[upload]

    async def receive(self, upload: str, name: str, size: int, content: AsyncIterable[bytes]) -> None:
        """One file of an upload. The server reads no more than the `size` that the browser declared."""
        if size > MAX_UPLOAD_BYTES:
            raise VisCtrlError(f"{name} is larger than {MAX_UPLOAD_BYTES / 1e9:g} GB. Use the command line for it.")
        with self.place(upload, name).open("wb") as file:
            async for chunk in content:
                file.write(chunk)

    def place(self, upload: str, name: str) -> Path:
        if upload in self._whole:
            raise VisCtrlError("This upload is finished. Drop the file in again.")
        return _place(self.folder / upload, name)

    def finish(self, upload: str, check: Callable[[Path], object]) -> None:
        """It becomes one file as it is, a zip unpacked, or a folder. If `check` refuses that, nothing stays."""
        if upload in self._whole:
            return
        try:
            path = _contents(self.folder / upload)
            if path.is_file() and path.suffix.lower() == ".zip":
                _unzip(path, unpacked := path.with_suffix(""))
                path.unlink()
                path = _contents(unpacked)
            check(path)
        except BaseException:
            shutil.rmtree(self.folder / upload, ignore_errors=True)
            raise
        self._whole[upload] = path


def _unzip(path: Path, target: Path) -> None:
    target.mkdir()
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
        raise VisCtrlError(f"The upload holds '{name}', which lies outside it. Pack it again from its folder.")
    path = target.joinpath(*relative.parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _contents(path: Path) -> Path:
    """What the user meant: zips and folders often wrap a single folder or file."""
    entries = [entry for entry in path.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    if len(entries) != 1:
        return path
    return _contents(entries[0]) if entries[0].is_dir() else entries[0]
