"""The subcommands. Each lists its options, and imports its work only when it runs, so that `--help` is quick."""

import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import tyro
from tyro.conf import FlagCreatePairsOff, Positional, arg

import visctrl
from editors.extras import require_extra
from multiview.settings import Settings
from visctrl.api import edit_image, edit_video
from visctrl.cli.flags import ModelFlags, SettingsFlags, typed_values
from visctrl.cli.terminal import console, showing_progress
from visctrl.generate import generate
from visctrl.jobs.options import Report, describe_transfers, options_of
from visctrl.scene import edit_scene
from visctrl.sweep import sweep

Switch = FlagCreatePairsOff[bool]
Folder = Annotated[Path | None, arg(metavar="DIR", help_behavior_hint="")]
File = Annotated[Path | None, arg(metavar="FILE", help_behavior_hint="")]


class Command(Protocol):
    def run(self) -> None: ...


def _calling(function: Callable[..., Report]) -> Any:
    """The base of a command that has a flag for each of this function's options, and for each setting."""

    def run(command: Any) -> None:
        settings = Settings(**typed_values(command.flags))
        options = {each.name: getattr(command, each.name) for each in fields(command) if each.name != "flags"}
        with showing_progress() as progress:
            report = function(settings=settings, progress=progress, **options)
        if transfers := describe_transfers(report["transfer"]):
            console().print(transfers)
        console().print(f"Wrote {report['output']} in {report['total_seconds']:.0f} s.")

    flags: list[Any] = []
    for option in options_of(function):
        hint = "" if option.default is None else None
        about = arg(help=option.about.help, metavar=option.about.metavar, help_behavior_hint=hint)
        kind: Any = Annotated[Switch if option.kind is bool else option.kind, about]
        flags.append((option.name, kind, field() if option.default is ... else field(default=option.default)))
    return make_dataclass("Options", [*flags, ("flags", SettingsFlags)], namespace={"run": run}, kw_only=True)


_Image: Any = _calling(edit_image)
_Video: Any = _calling(edit_video)
_Scene: Any = _calling(edit_scene)
_Generate: Any = _calling(generate)
_Sweep: Any = _calling(sweep)


@dataclass(kw_only=True)
class Image(_Image):
    """Edit a photo."""

    source: Annotated[Positional[Path], arg(metavar="PHOTO")]
    """The photo to edit."""


@dataclass(kw_only=True)
class Video(_Video):
    """Edit a clip. An --output with no suffix is a folder of PNG frames."""

    source: Annotated[Positional[Path], arg(metavar="CLIP")]
    """A video file or a folder of frames. Write a name that starts with a dash as ./-name."""


@dataclass(kw_only=True)
class Scene(_Scene):
    """Edit a captured 3D scene. --output is a folder."""

    capture: Annotated[Positional[Path], arg(metavar="CAPTURE")]
    """A nerfstudio, instant-ngp or COLMAP capture, a folder of photos, a video, or a splat file."""


@dataclass(kw_only=True)
class Evaluate:
    """Measure an edit with the papers' metrics."""

    source: Annotated[Positional[Path], arg(metavar="SOURCE")]
    """A photo, a clip or a folder of views."""
    edited: Annotated[Positional[Path], arg(metavar="EDITED")]
    """Its edited version."""
    reference: File = None
    """The reference photo."""
    masks: Folder = None
    """The subject's masks, as --save-masks writes them."""
    prompt: str = ""
    """What the source shows."""
    edit_prompt: str = ""
    """What a text edit should show."""
    device: Annotated[str | None, arg(help_behavior_hint="")] = None
    """cpu, cuda or mps; by default the best present."""
    report: Annotated[File, arg(aliases=["--json"])] = None
    """Also write the metrics as JSON."""
    overwrite: Switch = False
    """Replace the JSON file if it exists."""

    def run(self) -> None:
        from scenes.media.outputs import check_output
        from visctrl.jobs.job import write_json

        if self.report:
            inputs = [path for path in (self.source, self.edited, self.reference, self.masks) if path]
            check_output(self.report, inputs, self.overwrite, is_folder=False)
        with showing_progress() as progress:
            evaluation = visctrl.evaluate(
                self.source,
                self.edited,
                reference=self.reference,
                masks=self.masks,
                prompt=self.prompt,
                edit_prompt=self.edit_prompt,
                device=self.device,
                progress=progress,
            )
        console().print(evaluation.table(), soft_wrap=False)
        if self.report:
            write_json(self.report, evaluation.as_json(), self.overwrite)


@dataclass(kw_only=True)
class Generate(_Generate):
    """Generate a picture from --prompt, and its edit by --edit-prompt, into the folder --output."""


@dataclass(kw_only=True)
class Sweep(_Sweep):
    """Edit a photo at several start steps and start layers, and write one labelled grid."""

    source: Annotated[Positional[Path], arg(metavar="PHOTO")]
    """The photo to edit."""


@dataclass(kw_only=True)
class Batch:
    """Run many jobs, with the models loaded once."""

    jobs: Annotated[Positional[Path], arg(metavar="JOBS.yaml")]
    """The list of jobs."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS", help_behavior_hint="")] = None
    """Spread the jobs over Ray workers: a cluster's address, or `local`."""
    overwrite: Switch = False
    """Replace outputs that exist."""

    def run(self) -> None:
        from visctrl.batch import batch

        with showing_progress() as progress:
            batch(self.jobs, cluster=self.cluster, overwrite=self.overwrite, progress=progress)


@dataclass(kw_only=True)
class Ui:
    """Open a page in which to click the subject, preview and run."""

    port: Annotated[int | None, arg(metavar="N", help_behavior_hint="")] = None
    """The port on 127.0.0.1; by default the first free one from 7860."""
    browser: bool = True
    """Open the page in a browser."""
    flags: ModelFlags

    def run(self) -> None:
        require_extra("ui")
        from visctrl.page import serving
        from visctrl.page.guard import for_one_visit

        base = typed_values(self.flags)
        Settings(**base)
        with serving(self.port, base) as address, suppress(KeyboardInterrupt):
            print(f"The page is at {address} until you press Ctrl-C.", flush=True)
            if self.browser:
                webbrowser.open(for_one_visit(address))
            while True:
                time.sleep(3600)


@dataclass(kw_only=True)
class Doctor:
    """Report the device, the precision, the extras and which models are ready."""

    download: Switch = False
    """Fetch the models first, for use offline."""
    flags: ModelFlags

    def run(self) -> None:
        from visctrl.cli.doctor import doctor

        doctor(Settings(**typed_values(self.flags)), self.download)


@dataclass(kw_only=True)
class Completion:
    """Print a script that completes commands and options in your shell."""

    shell: Positional[Literal["bash", "zsh", "fish"]]

    def run(self) -> None:
        request = ["--tyro-write-completion", self.shell, "-"]
        tyro.extras.subcommand_cli_from_dict(COMMANDS, prog="visctrl", args=request)


COMMANDS: dict[str, Callable[..., Any]] = {
    command.__name__.lower(): command
    for command in (Image, Video, Scene, Evaluate, Generate, Sweep, Batch, Ui, Doctor, Completion)
}
