"""A whole scene edit, from a capture's path to a folder of results."""

import filecmp
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from editors.errors import VisCtrlError
from multiview.running.run import Run
from scenes.capture.alignment import line_up, with_other_axes
from scenes.capture.alone.aim import UNAIMED, Aim
from scenes.capture.alone.rendering import rendered_capture
from scenes.capture.opening import open_capture
from scenes.capture.shots import Capture
from scenes.editing.outputs import write_dataset, write_film, write_masks
from scenes.editing.reconstruct import reconstruct
from scenes.editing.refit import refit
from scenes.editing.views import check_edit, edit_capture
from scenes.media.outputs import atomic_output, check_output
from scenes.media.passes import PassFolder
from scenes.plugin.runs import read_run, read_space, write_run
from scenes.plugin.schedule import RETRAINING_SHARE, default_steps
from scenes.plugin.space import standard_space
from scenes.splats.camera import Similarity
from scenes.splats.exporting import export
from scenes.splats.files import SplatFile, is_splat_file, naming_up, nearest_axis, read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.paths import up_of
from scenes.splats.toolkit import announce_fallback, raster_device


@dataclass(frozen=True)
class SceneJob:
    capture: Path
    output: Path
    splats: Path | None = None
    iterations: int | None = None
    """Steps of training; with splats given, of retraining."""
    downscale: float | None = None
    save_masks: Path | None = None
    overwrite: bool = False
    save_passes: Path | None = None
    aim: Aim = UNAIMED
    splat_format: str | None = None

    def __post_init__(self) -> None:
        if self.iterations is not None and self.iterations < 1:
            raise VisCtrlError(f"--iterations can't be {self.iterations}. Give 1 or more.")
        if self.downscale is not None and not 1 <= self.downscale <= 64:
            raise VisCtrlError(f"--downscale can't be {self.downscale}. Give 1 for full size, 2 for half, up to 64.")
        if self.splats and is_splat_file(self.capture):
            raise VisCtrlError("The capture is already a splat file. Drop --splats, or give the photos as the capture.")
        if not is_splat_file(self.capture):
            self.aim.refuse_for(self.capture)
        if self.splats and not self.splats.exists():
            raise VisCtrlError(f"{self.splats} does not exist. Check the path given for --splats.")

    def run(self, run: Run) -> dict[str, Any]:
        """Do the job, and return what the report should say of it."""
        with atomic_output(self.output, self.overwrite) as folder, ExitStack() as stack, torch.no_grad():
            masks_folder, passes = (self._claim(each, folder, stack) for each in (self.save_masks, self.save_passes))
            capture, given = self._open(run)
            # A camera file may name photos anywhere.
            for output in filter(None, (self.output, self.save_masks, self.save_passes)):
                check_output(output, [shot.path for shot in capture.shots], self.overwrite)
            check_edit(capture, run)
            announce_fallback(run.compute.device, run.progress.say)
            folder.mkdir()
            run.passes = PassFolder(passes) if passes else None
            # All work happens in nerfstudio's coordinates, and only what changed is taken back.
            space = standard_space(capture.cameras)
            if given is not None:
                return self._edit(capture, space, given, folder, masks_folder, run)
            trained = reconstruct(capture.moved(space), run, self.iterations, self.downscale)
            original = SplatFile.of(trained.moved(space.inverse), naming_up(up_of(capture.cameras)))
            original.write(folder / "original.ply")
            with self._keeping(folder / "original.ply", run):
                return self._edit(capture, space, original, folder, masks_folder, run)

    def _claim(self, path: Path | None, folder: Path, stack: ExitStack) -> Path | None:
        """Where to make a further output, which may be part of the main one."""
        if path and path.resolve().is_relative_to(self.output.resolve()):
            return folder / path.resolve().relative_to(self.output.resolve())
        return path and stack.enter_context(atomic_output(path, self.overwrite))

    def _open(self, run: Run) -> tuple[Capture, SplatFile | None]:
        """The capture and, unless it must be trained, its splats. The cameras are moved to them, never the reverse."""
        if is_splat_file(self.capture):
            with run.stage("read"):
                file = read_splats(self.capture)
                capture = rendered_capture(file, run.store, self.aim)
            run.progress.say(f"{len(capture)} views, as with {capture.aim.as_flags()}.")
            return capture, file
        if self.splats is None:
            return open_capture(self.capture, run), None
        with run.stage("read"):
            if is_splat_file(self.splats):
                file, recorded = read_splats(self.splats), read_space(self.splats.parent)
            else:
                trained = read_run(self.splats)
                file, recorded = SplatFile.of(trained.splats, ("Vertical Axis: z",)), trained.space
            capture = open_capture(self.capture, run)
            solved = capture.applied.inverse
            candidates = [solved.then(recorded), recorded] if recorded else []
            candidates += [Similarity(), standard_space(capture.cameras), solved]
            # nerfstudio's COLMAP parser and ns-process-data turn the world's y-down to z-up first.
            turned = Similarity.from_matrix([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]])
            candidates.append(turned.then(standard_space(capture.moved(turned).cameras)))
            groups = [candidates, with_other_axes(candidates)]
            return capture.moved(line_up(capture, file.splats(), groups, self.splats)), file

    def _edit(
        self, capture: Capture, space: Similarity, file: SplatFile, folder: Path, masks: Path | None, run: Run
    ) -> dict[str, Any]:
        device, standard = raster_device(run.compute.device), capture.moved(space)
        before = file.splats().moved(space).to(device)
        edits = edit_capture(standard, before, run)
        is_given = self.splats or is_splat_file(self.capture)
        steps = self.iterations or default_steps(device)
        steps = steps if self.iterations and is_given else max(1, steps // RETRAINING_SHARE)
        result = refit(standard, before, edits, run, steps, self.downscale, file.is_flat)
        with run.stage("write"):
            edited = file.replacing(result.replaced.cpu().numpy(), result.live.moved(space.inverse))
            edited.write(folder / "splats.ply")
            after = Splats.joined([before[~result.replaced], result.live.with_degree(before.degree)])
            write_dataset(folder / "dataset", capture, edits, edited, run)
            write_run(folder / "run", after, space)
            changed = Splats.joined([before.with_degree(0)[result.replaced], result.live.with_degree(0)])
            write_film(folder / "before_after.mp4", standard, before, after, changed, run)
            exported = self._export(edited, capture, folder)
            if masks:
                write_masks(masks, capture, edits)
        counts = {"before": len(before), "after": len(after), "unchanged": len(after) - len(result.live)}
        report = {"views": len(capture), "missing_images": capture.missing, "gaussians": counts}
        return report | {"splats": str(self.output / exported)} | capture.aim.given()

    def _export(self, edited: SplatFile, capture: Capture, folder: Path) -> str:
        """The name of the file for a viewer."""
        up = up_of(capture.cameras)
        if self.splat_format is None or (self.splat_format, nearest_axis(up)) == ("ply", "-y"):
            return "splats.ply"
        return export(folder, self.splat_format, edited.splats(), up).name

    @contextmanager
    def _keeping(self, original: Path, run: Run) -> Iterator[None]:
        """If the edit fails, the trained scene is put beside the output, which is whole or not there at all."""
        kept = self.output.resolve().with_name(f"{self.output.resolve().name}.original.ply")
        is_same = kept.is_file() and filecmp.cmp(kept, original, shallow=False)
        try:
            yield
        except BaseException:
            if is_same or not kept.exists():
                original.replace(kept)
                run.progress.say(f"The trained scene is kept as {kept}. The same command goes on from it.")
            raise
        if is_same:
            kept.unlink()
