"""Making an output in a workshop beside its place, and moving it there once it is whole."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from editors.errors import VisCtrlError
from scenes.media.outputs.checks import check_frames, check_output, workshop_of
from scenes.media.outputs.ownership import contents, record
from scenes.media.outputs.places import real

_NEW, _OLD, _SPENT = "visctrl-new", "visctrl-old", "visctrl-spent"
"""All that a workshop holds: what is being made, and the folder that it replaces, during the swap and after it."""


@contextmanager
def atomic_output(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """A path at which to make a file or a folder; it becomes `path` if the block succeeds.

    It lies in a private folder, which is also the place for scratch files. A killed job leaves that folder behind, and
    the next job on the same output clears it.
    """
    path, target = Path(path), real(path)
    with _workshop(target, shown=path) as workshop:
        check_output(path, overwrite=overwrite)
        made = workshop / _NEW / path.name
        yield made
        if made.is_dir():
            record(made, [made])
        else:
            with made.open("rb+") as file:
                os.fsync(file.fileno())
        check_output(path, overwrite=overwrite, is_folder=made.is_dir())
        if target.is_dir():
            target.rename(workshop / _OLD)
        made.replace(target)
        if (workshop / _OLD).exists():
            (workshop / _OLD).rename(workshop / _SPENT)


@contextmanager
def atomic_files(folder: Path, names: Iterable[str], overwrite: bool = False) -> Iterator[Path]:
    """A private folder whose files join the others in `folder` if the block succeeds.

    `names` are the files to be replaced. One that is named and not made, such as a frame of a longer run, is removed.
    """
    names, home = list(names), real(folder)
    with _workshop(home / names[0], shown=Path(folder) / names[0]) as workshop:
        check_frames(home, names, overwrite)
        yield workshop / _NEW
        made = sorted((workshop / _NEW).iterdir())
        # First, so that after a kill every frame that is there, old or new, is known as the product's.
        record(home, made, root=workshop / _NEW)
        check_frames(home, sorted({*names, *(file.name for file in made)}), overwrite)
        # All before any is moved, so that a kill can leave a gap but never a mix of two edits.
        for name in names:
            (home / name).unlink(missing_ok=True)
        for file in made:
            file.replace(home / file.name)


@contextmanager
def _workshop(target: Path, shown: Path) -> Iterator[Path]:
    workshop = workshop_of(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(workshop.with_suffix(".lock"), target):
            _check_leftover(workshop, target.name)
            _clear(workshop, target)
            (workshop / _NEW).mkdir(parents=True)
            try:
                yield workshop
            finally:
                _clear(workshop, target)
    except OSError as error:
        if not error.strerror or (error.filename and not _concerns(str(error.filename), target)):
            raise
        raise VisCtrlError(f"Can't write {shown}: {error.strerror}. Free some space or choose another place.") from None


def _check_leftover(workshop: Path, name: str) -> None:
    """Only what a killed job left is cleared. The last two names are those of format 1."""
    ours = {_NEW, _OLD, _SPENT, name, f"silent-{name}"}
    if os.path.lexists(workshop) and (
        workshop.is_symlink()
        or workshop.is_file()
        or any(each != workshop and each.relative_to(workshop).parts[0] not in ours for each in contents(workshop))
    ):
        raise VisCtrlError(f"{workshop} is in the way, and visctrl did not make it. Move it, or choose another output.")


def _clear(workshop: Path, target: Path) -> None:
    """A swap that was cut off halfway is undone first."""
    if (workshop / _OLD).exists() and not os.path.lexists(target):
        (workshop / _OLD).rename(target)
    shutil.rmtree(workshop, ignore_errors=True)


def _concerns(name: str, target: Path) -> bool:
    """Whether a failed file is this output's, or a folder on the way to it."""
    return target.name in name or target.is_relative_to(name)


@contextmanager
def _locked(file: Path, target: Path) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a killed job never blocks the next."""
    if file.is_symlink() or (file.exists() and file.stat().st_size):
        raise VisCtrlError(f"{file} is in the way, and visctrl did not make it. Move it, or choose another output.")
    lock = FileLock(file, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise VisCtrlError(f"Another job is writing {target}. Wait for it, or choose another output.") from None
    try:
        yield
    finally:
        # While it is still held, so that nobody locks a file that is about to go. Windows removes it on release.
        if os.name == "posix":
            file.unlink(missing_ok=True)
        lock.release()
