"""`make demo`: Big Buck Bunny in a cheetah's coat."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame, Views
from multiview.running.run import Progress
from multiview.settings import Settings
from scenes.media.io import frame_rate, open_clip, write_frames
from scenes.media.outputs import atomic_output
from scenes.media.pictures import read_picture, write_png
from visctrl.api import edit_video
from visctrl.cli.failures import run_as_program
from visctrl.cli.terminal import showing_progress
from visctrl.examples.media import BUNNY, CREDITS, demo_clip, demo_reference
from visctrl.examples.showcase import showcase, with_inset


def demo(folder: Path, clip: Path, reference: Path, progress: Progress | None = None, **selection: object) -> None:
    """Write edited.mp4, the source beside it as before_after.mp4, and four kinds of edit as before_after.png."""
    edited = folder / "edited.mp4"
    settings = Settings(preset="light", reference=reference, **selection)
    edit_video(clip, edited, settings, overwrite=True, progress=progress)
    before, after, look = open_clip(clip), open_clip(edited), to_frame(read_picture(reference)[0])
    write_frames(_side_by_side(before, after, look), folder / "before_after.mp4", frame_rate(before))
    at = before.index_of(settings.at)
    with atomic_output(folder / "before_after.png", overwrite=True) as temporary:
        write_png(temporary, showcase(before.frame(at), after.frame(at), look, progress))


def _side_by_side(before: Views, after: Views, reference: Frame) -> Iterator[Frame]:
    for source, edited in zip(before, after, strict=True):
        pair = np.hstack([with_inset(source, reference), edited])
        yield cv2.resize(pair, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)


def main() -> None:
    folder = Path("demo")
    with showing_progress() as progress:
        demo(folder, demo_clip(), demo_reference(), progress, **BUNNY)
    (folder / "CREDITS.txt").write_text(CREDITS)
    print(f"Wrote {folder}/edited.mp4, before_after.mp4 and before_after.png.\n{CREDITS}", end="")


if __name__ == "__main__":
    run_as_program(main)
