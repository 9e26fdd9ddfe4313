"""A job's options: what it says besides its settings.

They are declared once, as the parameters of the job's Python function that have an `About`. The command line's flags
and a batch file's keys are made from that signature, so the modules that hold those functions import nothing heavy.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from numpy.typing import ArrayLike
from PIL.Image import Image

from multiview.settings.in_memory import InMemory

AnyPath = str | PathLike[str]
AnyPicture = AnyPath | ArrayLike | Image | InMemory
Report = dict[str, Any]


@dataclass(frozen=True)
class About:
    help: str
    metavar: str | None = None
    in_batch: bool = True


@dataclass(frozen=True)
class Option:
    name: str
    kind: Any
    """As text is parsed into it: a path is a `Path`."""
    default: Any
    """`...` if it must be given."""
    about: About


Output = Annotated[AnyPath, About("Where the result goes.", "PATH")]
Overwrite = Annotated[bool, About("Replace outputs that exist. Inputs, and your own files in a folder, never are.")]
Preview = Annotated[
    bool,
    About(
        "Edit only the view at --at, and write a PNG of its source, mask and result, and what is used of references.",
        in_batch=False,
    ),
]
SaveMasks = Annotated[AnyPath | None, About("Also write the masks, one PNG a view.", "DIR")]
SavePasses = Annotated[
    AnyPath | None,
    About("Also write each subject's matte, paint, shading, gloss and STMap in each view, as EXR.", "DIR"),
]
SaveAttention = Annotated[
    AnyPath | None,
    About(
        "Also write the papers' figures for the first edited view: each pass, attention maps, VICTORIA's mask.", "DIR"
    ),
]
ReportFile = Annotated[
    AnyPath | None,
    About("Also write the resolved settings, seconds per stage, key views and UNet evaluations as JSON.", "FILE"),
]


def describe_transfers(transfers: Sequence[str | None]) -> str:
    """A report's `transfer`, in words; nothing if no paint was laid."""
    if not any(transfers):
        return ""
    named = [f"{each} for subject {number}" for number, each in enumerate(transfers, 1) if each]
    return f"Transfer: {transfers[0] if len(transfers) == 1 else ', '.join(named)}."


def options_of(function: Callable[..., Report]) -> list[Option]:
    options = []
    for name, parameter in inspect.signature(function).parameters.items():
        if get_origin(parameter.annotation) is Annotated:
            kind, about = get_args(parameter.annotation)
            default = ... if parameter.default is parameter.empty else parameter.default
            options.append(Option(name, {AnyPath: Path, AnyPath | None: Path | None}.get(kind, kind), default, about))
    return options
