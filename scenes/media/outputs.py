"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from editors.errors import VisCtrlError


def check_output(path: Path, inputs: Iterable[Path | None] = (), overwrite: bool = False) -> None:
    """Refuse an output that would replace an input, or anything at all without `overwrite`."""
    path = Path(path)
    if not path.exists():
        return
    for given in (Path(each) for each in inputs if each is not None and Path(each).exists()):
        holds_input = any(path.samefile(place) for place in (given, *given.resolve().parents))
        # A clip written beside its frames is no part of them; a picture or a folder there may be.
        is_film = path.suffix.lower() in (".mp4", ".mov", ".mkv", ".webm", ".m4v")
        if holds_input or (given.resolve() in path.resolve().parents and not is_film):
            raise VisCtrlError(f"Writing {path} would overwrite the input {given}. Choose another output.")
    if path.is_dir() and Path.cwd().is_relative_to(path.resolve()):
        raise VisCtrlError(f"Writing {path} would replace the working folder. Name a new folder inside it.")
    if not (path.is_file() or path.is_dir()):
        raise VisCtrlError(f"{path} is not a file or a folder. Choose another output.")
    if not overwrite and (path.is_file() or any(path.iterdir())):
        raise VisCtrlError(f"{path} exists. Add --overwrite to replace it, or choose another name.")


@contextmanager
def atomic_output(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """A path at which to make a file or a folder; it becomes `path` if the block succeeds.

    It lies in a private folder, which is also the place for scratch files. A killed job leaves that folder behind, and
    the next job on the same output clears it.
    """
    target = Path(path).resolve()
    workshop = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(target):
            check_output(path, overwrite=overwrite)
            shutil.rmtree(workshop, ignore_errors=True)
            workshop.mkdir()
            try:
                yield workshop / Path(path).name
                check_output(path, overwrite=overwrite)
                _move_into_place(workshop / Path(path).name, target)
            finally:
                shutil.rmtree(workshop, ignore_errors=True)
    except OSError as error:
        if not error.strerror or (error.filename and not _concerns(str(error.filename), target)):
            raise
        raise VisCtrlError(f"Can't write {path}: {error.strerror}. Free some space or choose another place.") from None


def _concerns(name: str, target: Path) -> bool:
    """Whether a failed file is this output's, or a folder on the way to it."""
    return target.name in name or target.is_relative_to(name)


@contextmanager
def _locked(target: Path) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a killed job never blocks the next."""
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise VisCtrlError(f"Another job is writing {target}. Wait for it, or choose another output.") from None
    try:
        yield
    finally:
        # While it is still held, so that nobody locks a file that is about to go. Windows removes it on release.
        if os.name == "posix":
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def _move_into_place(made: Path, target: Path) -> None:
    if made.is_file():
        if target.is_dir() and any(target.iterdir()):
            raise VisCtrlError(f"{target} is a folder. Name a file as the output.")
        with made.open("rb+") as file:
            os.fsync(file.fileno())
    if target.is_dir() or (target.exists() and made.is_dir()):
        target.rename(made.with_name(f"replaced-{made.name}"))
    made.replace(target)
