"""`make demo`: Big Buck Bunny in a cheetah's coat."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from editors.pixels.sheets import sheet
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

INSET_SHARE = 0.3


def demo(folder: Path, clip: Path, reference: Path, progress: Progress | None = None, **selection: object) -> None:
    """Write edited.mp4, and the source beside it as before_after.mp4 and before_after.png."""
    edited = folder / "edited.mp4"
    settings = Settings(preset="light", reference=reference, **selection)
    edit_video(clip, edited, settings, overwrite=True, progress=progress)
    before, after, look = open_clip(clip), open_clip(edited), to_frame(read_picture(reference)[0])
    write_frames(_side_by_side(before, after, look), folder / "before_after.mp4", frame_rate(before))
    moments = [len(before) * share // 100 for share in (30, 60, 97)]
    rows = [
        [
            ("source, and the reference" if at == moments[0] else "", _with_inset(before.frame(at), look))
            for at in moments
        ],
        [("edited" if at == moments[0] else "", after.frame(at)) for at in moments],
    ]
    with atomic_output(folder / "before_after.png", overwrite=True) as temporary:
        write_png(temporary, sheet(rows, height=360))


def _side_by_side(before: Views, after: Views, reference: Frame) -> Iterator[Frame]:
    for source, edited in zip(before, after, strict=True):
        pair = np.hstack([_with_inset(source, reference), edited])
        yield cv2.resize(pair, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)


def _with_inset(frame: Frame, inset: Frame) -> Frame:
    scale = INSET_SHARE * min(frame.shape[1] / inset.shape[1], 1.5 * len(frame) / len(inset))
    small = cv2.resize(inset, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shown = frame.copy()
    shown[-small.shape[0] :, -small.shape[1] :] = small
    return shown


def main() -> None:
    folder = Path("demo")
    with showing_progress() as progress:
        demo(folder, demo_clip(), demo_reference(), progress, **BUNNY)
    (folder / "CREDITS.txt").write_text(CREDITS)
    print(f"Wrote {folder}/edited.mp4, before_after.mp4 and before_after.png.\n{CREDITS}", end="")


if __name__ == "__main__":
    run_as_program(main)
