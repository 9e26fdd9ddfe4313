"""Settings that contradict each other, which can be told without opening a file."""

from editors.errors import VisCtrlError
from multiview.settings import Settings, Subject


def check_agreement(subject: Subject, settings: Settings) -> None:
    if subject.decal:
        _check_decal(subject)
        return
    if subject.colour and (subject.reference or subject.edit_prompt):
        other = "--reference" if subject.reference else "--edit-prompt"
        raise VisCtrlError(f"--colour and {other} both say what the subject should become. Drop one of them.")
    _check_what_to_take(subject)
    _check_laying(subject, settings)


def _check_decal(subject: Subject) -> None:
    if not subject.corners:
        raise VisCtrlError("--decal needs a place. Give --corners X0 Y0 X1 Y1 X2 Y2 X3 Y3, clockwise from top left.")
    for name in ("reference", "colour", "edit_prompt", "keyframe", "start_from"):
        if getattr(subject, name):
            raise VisCtrlError(
                f"--decal and --{name.replace('_', '-')} are two edits. Drop one, or give each a subject in --subjects."
            )
    if subject.angle or subject.transfer != "auto":
        option = "--angle" if subject.angle else "--transfer"
        raise VisCtrlError(f"{option} is for a reference; --corners alone lays a decal. Drop it.")
    _check_what_to_take(subject)


def _check_what_to_take(subject: Subject) -> None:
    given = {"mask": subject.reference_mask, "point": subject.reference_point, "box": subject.reference_box}
    for kind, listed in given.items():
        if listed and len(listed) != len(subject.reference):
            plural = "boxes" if kind == "box" else f"{kind}s"
            counts = f"{len(subject.reference)} references and {len(listed)} reference {plural}"
            raise VisCtrlError(f"There are {counts}. Give one --reference-{kind} for each --reference, or none.")
    if subject.reference_mask and (subject.reference_point or subject.reference_box):
        other = "--reference-point" if subject.reference_point else "--reference-box"
        raise VisCtrlError(f"--reference-mask and {other} both say what to take. Drop one of them.")


def _check_laying(subject: Subject, settings: Settings) -> None:
    of_a_tile = "--corners" if subject.corners else "--angle" if subject.angle else None
    if subject.transfer == "auto" and not of_a_tile:
        return
    option = of_a_tile or f"--transfer {subject.transfer}"
    if subject.colour:
        if of_a_tile or subject.transfer != "colour":
            raise VisCtrlError(f"{option} is for a reference, not for --colour. Drop it, or give --reference instead.")
    elif not subject.reference:
        wanted = "--reference or --decal" if subject.corners else "--reference"
        raise VisCtrlError(f"{option} says how to lay a reference, and there is none. Drop it, or give {wanted}.")
    elif not settings.spec.traits.paints:
        raise VisCtrlError(f"The {settings.spec.name} editor has no use for {option}. Drop it, or use --preset light.")
    elif of_a_tile and subject.transfer not in ("auto", "tile"):
        raise VisCtrlError(f"{of_a_tile} is for a tile. Drop it, or drop --transfer {subject.transfer}.")
    elif subject.keyframe and (of_a_tile or subject.transfer == "tile"):
        raise VisCtrlError(f"A tile can't go on from a painted view. Drop {option}, or drop --keyframe.")
