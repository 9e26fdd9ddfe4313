"""The subcommands. Each lists its options, and imports its work only when it runs, so that `--help` is quick."""

import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import tyro
from tyro.conf import FlagCreatePairsOff, Positional, arg

import visctrl
from editors.extras import require_extra
from multiview.settings import Settings
from visctrl.cli.flags import ModelFlags, SettingsFlags, typed_values
from visctrl.cli.terminal import console, showing_progress

Switch = FlagCreatePairsOff[bool]
Folder = Annotated[Path | None, arg(metavar="DIR", help_behavior_hint="")]
File = Annotated[Path | None, arg(metavar="FILE", help_behavior_hint="")]
Cluster = Annotated[str | None, arg(metavar="ADDRESS", help_behavior_hint="")]


class Command(Protocol):
    def run(self) -> None: ...


@dataclass(kw_only=True)
class _Writes:
    output: Path
    """Where the result goes."""
    overwrite: Switch = False
    """Replace outputs that exist. Inputs are never replaced."""
    flags: SettingsFlags

    def _write_with(self, function: Callable[..., dict[str, Any]]) -> None:
        """A command's options are named as its function's parameters are."""
        settings = Settings(**typed_values(self.flags))
        options = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "flags"}
        with showing_progress() as progress:
            report = function(settings=settings, progress=progress, **options)
        console().print(f"Wrote {report['output']} in {report['total_seconds']:.0f} s.")


@dataclass(kw_only=True)
class _Edit(_Writes):
    preview: Switch = False
    """Edit only the view at --at, and write a PNG of its source, mask and result."""
    save_masks: Folder = None
    """Also write the masks, one PNG a view."""
    save_attention: Folder = None
    """Also write the papers' figures for the first edited view: each pass, attention maps, VICTORIA's mask."""
    report: File = None
    """Also write the resolved settings, seconds per stage, key views and UNet evaluations as JSON."""


@dataclass(kw_only=True)
class Image(_Edit):
    """Edit a photo."""

    source: Annotated[Positional[Path], arg(metavar="PHOTO")]
    """The photo to edit."""
    save_layer: File = None
    """Also write the edit alone over transparency, as a PNG."""

    def run(self) -> None:
        self._write_with(visctrl.edit_image)


@dataclass(kw_only=True)
class Video(_Edit):
    """Edit a clip. An --output with no suffix is a folder of PNG frames."""

    source: Annotated[Positional[Path], arg(metavar="CLIP")]
    """A video file or a folder of frames. Write a name that starts with a dash as ./-name."""
    start: Annotated[float | None, arg(metavar="SECONDS", help_behavior_hint="")] = None
    """Edit from this time on, and keep the rest as it is. With --preview, write only the edited part."""
    end: Annotated[float | None, arg(metavar="SECONDS", help_behavior_hint="")] = None
    """Edit up to this time."""
    fps: Annotated[float | None, arg(help_behavior_hint="")] = None
    """The frame rate of a folder of frames."""
    codec: Annotated[Literal["h264", "hevc", "vp9", "av1", "prores", "ffv1"] | None, arg(help_behavior_hint="")] = None
    """The output's codec; by default it suits the container and the source."""
    save_layer: Annotated[Path | None, arg(metavar="DIR_OR_MOV", help_behavior_hint="")] = None
    """Also write the edit alone over transparency: a folder of PNG frames, or ProRes 4444 in a .mov."""
    cluster: Cluster = None
    """Spread shots and independent views over Ray workers: a cluster's address, or `local`."""

    def run(self) -> None:
        self._write_with(visctrl.edit_video)


@dataclass(kw_only=True)
class Scene(_Edit):
    """Edit a captured 3D scene. --output is a folder."""

    capture: Annotated[Positional[Path], arg(metavar="CAPTURE")]
    """A nerfstudio, instant-ngp or COLMAP capture, a folder of photos, a video, or a splat file."""
    splats: Annotated[Path | None, arg(metavar="PLY_OR_NERFSTUDIO_RUN", help_behavior_hint="")] = None
    """The capture's trained Gaussians; without them it is trained first."""
    iterations: Annotated[int | None, arg(help_behavior_hint="")] = None
    """Training steps; by default 30,000 with CUDA and a few minutes' work without. With --splats, retraining steps."""
    downscale: Annotated[float | None, arg(help_behavior_hint="")] = None
    """Train on views this many times smaller; by default full size with CUDA."""

    def run(self) -> None:
        self._write_with(visctrl.edit_scene)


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
        from visctrl.job import write_json

        if self.report:
            inputs = [path for path in (self.source, self.edited, self.reference, self.masks) if path]
            check_output(self.report, inputs, self.overwrite)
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
class Generate(_Writes):
    """Generate a picture from --prompt, and its edit by --edit-prompt, into the folder --output."""

    save_attention: Folder = None
    """Also write the papers' figures: attention maps and VICTORIA's mask."""

    def run(self) -> None:
        from visctrl.generate import generate

        self._write_with(generate)


@dataclass(kw_only=True)
class Sweep(_Writes):
    """Edit a photo at several start steps and start layers, and write one labelled grid."""

    source: Annotated[Positional[Path], arg(metavar="PHOTO")]
    """The photo to edit."""

    def run(self) -> None:
        from visctrl.sweep import sweep

        self._write_with(sweep)


@dataclass(kw_only=True)
class Batch:
    """Run many jobs, with the models loaded once."""

    jobs: Annotated[Positional[Path], arg(metavar="JOBS.yaml")]
    """The list of jobs."""
    cluster: Cluster = None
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

        base = typed_values(self.flags)
        Settings(**base)
        with serving(self.port, base) as address, suppress(KeyboardInterrupt):
            print(f"The page is at {address} until you press Ctrl-C.", flush=True)
            if self.browser:
                webbrowser.open(address)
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
