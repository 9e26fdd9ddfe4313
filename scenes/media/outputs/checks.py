"""What an output may replace."""

import os
from collections.abc import Iterable
from pathlib import Path

from editors.errors import VisCtrlError
from scenes.media.outputs.ownership import contents, first_foreign, is_empty
from scenes.media.outputs.places import Places, files_behind, real
from scenes.media.sequences import files_of, is_pattern

_FILMS = ".mp4", ".mov", ".mkv", ".webm", ".m4v"


def check_output(
    path: Path,
    inputs: Iterable[Path | None] = (),
    overwrite: bool = False,
    is_folder: bool | None = None,
    is_part: bool = False,
) -> None:
    """Refuse an output that would replace an input, a user's file in a folder, or anything without `overwrite`.

    `is_folder` says what will be written, where that is known. What `is_part` of another output goes with that one.
    """
    path = Path(path)
    given = [Path(each) for each in inputs if each is not None]
    for harmed in inputs_harmed(path, Places((file, each) for each in given for file in files_behind(each))):
        raise VisCtrlError(f"Writing {path} would overwrite the input {harmed}. Choose another output.")
    if is_pattern(path):
        check_frames(real(path.parent), [file.name for file in files_of(path)], overwrite)
        return
    target = real(path)
    if is_part or not os.path.lexists(target):
        return
    if not (target.is_file() or target.is_dir()):
        raise VisCtrlError(f"{path} is not a file or a folder. Choose another output.")
    if target.is_dir() and Path.cwd().is_relative_to(target):
        raise VisCtrlError(f"Writing {path} would replace the working folder. Name a new folder inside it.")
    if is_folder is not None and is_folder != target.is_dir():
        there, wanted = ("file", "folder") if is_folder else ("folder", "file")
        raise VisCtrlError(f"{path} is a {there}, and this output is a {wanted}. Choose another name.")
    if target.is_dir():
        if is_empty(target):
            return
        if foreign := first_foreign(target, contents(target)):
            raise VisCtrlError(
                f"{path} exists and holds {foreign.relative_to(target)}, which visctrl has no record of writing or "
                "which has changed since. Even --overwrite keeps such files: choose another folder, or move them out."
            )
    if not overwrite:
        raise VisCtrlError(f"{path} exists. Add --overwrite to replace it, or choose another name.")


def check_frames(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """The same rule for numbered frames in a folder that they share with other files."""
    existing = [folder / name for name in names if os.path.lexists(folder / name)]
    if foreign := next(filter(Path.is_dir, existing), None) or first_foreign(folder, existing):
        raise VisCtrlError(
            f"{foreign} exists, and visctrl has no record of writing it or it has changed since. "
            "Even --overwrite keeps such frames: choose another name, or move them away."
        )
    if existing and not overwrite:
        raise VisCtrlError(f"{existing[0]} exists. Add --overwrite to replace the frames, or choose another name.")


def inputs_harmed[T](output: Path, inputs: Places[T]) -> list[T]:
    """The inputs that writing this output would replace or change."""
    harmed = [*inputs.at(output), *inputs.inside(output), *inputs.inside(workshop_of(output))]
    if is_pattern(output):
        # They would join the frames of that folder.
        return harmed + inputs.at(output.parent) + (inputs.around(output) if files_of(output) else [])
    # A clip written beside its frames is no part of them; a picture or a folder there may be.
    if output.exists() and output.suffix.lower() not in _FILMS:
        harmed += inputs.around(output)
    return harmed


def workshop_of(output: Path) -> Path:
    """Where an output is made."""
    target = real(output)
    return target.parent / f".{target.name}.partial"
