"""The quality of `light` on the test data, by the yardstick `score.py` that lies beside the data folder."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from benchmarks.markers import markers
from benchmarks.measure import clip_case, data_folder, measure, measure_visctrl, print_table

Row = Literal["figure", "clips", "known-motion", "markers"]

CLIPS = "blackswan", "camel", "car-roundabout", "cows", "libby"
STILL_FIGURES = "likeness_vit", "layout", "detail", "crispness", "background"
CLIP_FIGURES = "iou", "layout", "detail", "crispness", "slip", "slip_worst", "drift", "background"


def score(*arguments: object) -> dict[str, float]:
    return json.loads(measure([sys.executable, data_folder().parent / "score.py", *arguments]).output.splitlines()[-1])


def figure(scratch: Path) -> None:
    """The two pairs of the VisCtrl paper's comparison figure, with nothing selected."""
    table = []
    for name in ("teddy", "dog"):
        pair, output = data_folder() / "figure" / name, scratch / f"{name}.png"
        source, look = pair / "source.png", ("--reference", pair / "reference.png")
        run, _ = measure_visctrl("image", source, *look, "--preset", "light", "--output", output)
        masks = "--masks", pair / "source-mask.png", "--reference-mask", pair / "reference-mask.png"
        figures = score(source, output, *look, *masks)
        table.append([name, *(f"{figures[each]:g}" for each in STILL_FIGURES), run.seconds])
    print_table(["", *STILL_FIGURES, "seconds"], table)


def clips(scratch: Path, names: tuple[str, ...]) -> None:
    table: list[list[Any]] = []
    for name in names:
        (clip, reference, box), data = clip_case(name), data_folder()
        output, tracked, look = scratch / name, scratch / f"{name}-masks", ("--reference", reference)
        options = "--box", *box, "--preset", "light", "--output", output, "--save-masks", tracked
        run, report = measure_visctrl("video", clip, *look, *options)
        reference_mask = data / "reference-masks" / f"{reference.parent.name}.png"
        masks = "--masks", data / "masks" / name, "--tracked", tracked, "--reference-mask", reference_mask
        figures = score(clip, output, *look, *masks)
        gain = figures["likeness_vit"] - figures["likeness_vit_source"]
        keys = f"{len(report['key_views'])} of {report['views']}"
        table.append(
            [name, f"{gain:.3f}", *(f"{figures[each]:g}" for each in CLIP_FIGURES), keys, run.seconds, run.peak_gb]
        )
    print_table(["", "likeness_vit gain", *CLIP_FIGURES, "key views", "seconds", "peak GB"], table)


def known_motion(scratch: Path) -> None:
    """Estimated flow can't see paint that slides with it, so this clip is rendered."""
    from tests.multiview.rendered import drift, render

    cases = {
        "32 frames": render(33, scale=2),
        "past a pole": render(50, scale=2, speed=6, pillar=24),
        "fully hidden, then back": render(50, scale=2, speed=6, pillar=170),
    }
    table = []
    for name, clip in cases.items():
        (scratch / name).mkdir()
        last = drift(clip, scratch / name)[0][-1]
        table.append([name, float(np.median(last)), float(np.quantile(last, 0.9))])
    print_table(["Pixels strayed, on a body 280 wide", "median", "90th percentile"], table)


def main(
    rows: tyro.conf.Positional[tuple[Row, ...]] = ("figure", "clips", "known-motion", "markers"),
    names: tuple[str, ...] = CLIPS,
    keep: Path | None = None,
) -> None:
    """Print the chosen tables.

    Args:
        rows: Which tables.
        names: Which clips; they need true masks.
        keep: A new folder to keep the results in, to look at them.
    """
    with tempfile.TemporaryDirectory() as temporary:
        scratch = keep or Path(temporary)
        scratch.mkdir(exist_ok=True)
        if "figure" in rows:
            figure(scratch)
        if "clips" in rows:
            clips(scratch, names)
        if "known-motion" in rows:
            known_motion(scratch)
        if "markers" in rows:
            markers(scratch)


if __name__ == "__main__":
    tyro.cli(main)
