"""The diffusion editors' speed at Stable Diffusion 1.5's full size, and their UNet evaluations a frame.

Plain Algorithm 1 is not run whole: its time is that of a stock float32 evaluation, times its 150 a frame. Leaving out
its VAE, masks and loading only favours it.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Literal

import av
import tyro
from platformdirs import user_cache_path

from benchmarks.measure import clip_case, measure, measure_visctrl, print_table
from tests.miniature import MODEL

Row = Literal["overhead", "photo", "camel", "counts", "paper", "victoria"]

PLAIN_EVALUATIONS = 150
PROMPTS = "--prompt", "a camel", "--reference-prompt", "a giraffe"


def full_size_model() -> Path:
    folder = user_cache_path("visctrl-benchmarks") / "random-stable-diffusion-1.5"
    if not folder.is_dir():
        measure([sys.executable, "-m", "benchmarks.full_size", "build", folder])
    return folder


def main(
    rows: tyro.conf.Positional[tuple[Row, ...]] = ("overhead", "photo", "camel", "counts"),
    model: str | None = None,
    device: str = "cpu",
    precision: str | None = None,
) -> None:
    """Print the chosen rows.

    Args:
        rows: `photo`, `paper` and `victoria` edit camel's first frame, `camel` the clip; `counts` runs the clip on
            the miniature; `overhead` times one evaluation with and without attention control.
        model: By default the full size with random weights, built once into the user's cache folder.
        device: cpu, cuda or mps.
        precision: float32 times a processor without bfloat16.
    """
    clip, reference, box = clip_case("camel")
    compute = "--device", device, *(("--precision", precision) if precision else ())
    unet = {}
    if set(rows) != {"counts"}:
        model = model or str(full_size_model())
        timed = measure([sys.executable, "-m", "benchmarks.full_size", "time", model, *compute[1::2]])
        unet = json.loads(timed.output.splitlines()[-1])
        print_table(
            ["Seconds an evaluation", "controlled", "ratio", "as estimated for users", "plain float32"],
            [[unet["stock"], unet["controlled"], unet["controlled"] / unet["stock"], unet["estimate"], unet["plain"]]],
        )

    with tempfile.TemporaryDirectory() as scratch:
        photo, look, table = Path(scratch) / "camel.png", ("--reference", reference), []
        with av.open(str(clip)) as container:
            next(container.decode(video=0)).to_image().save(photo)
        jobs = [
            ("photo", "photo, visctrl", model, "image", photo, *look),
            ("paper", "photo, paper with prompts", model, "image", photo, *look, "--preset", "paper", *PROMPTS),
            ("victoria", "photo, victoria", model, "image", photo, "--edit-prompt", "a red camel"),
            ("camel", "camel, visctrl", model, "video", clip, *look),
            ("counts", "camel, visctrl, miniature", MODEL, "video", clip, *look),
            (
                "counts",
                "camel, paper with prompts, miniature",
                MODEL,
                "video",
                clip,
                *look,
                "--preset",
                "paper",
                *PROMPTS,
            ),
        ]
        for number, (row, name, weights, *command) in enumerate(jobs):
            if row not in rows:
                continue
            output = Path(scratch) / f"{number}.{'png' if command[0] == 'image' else 'mp4'}"
            run, report = measure_visctrl(*command, "--box", *box, "--model", weights, *compute, "--output", output)
            views, evaluations = report["views"], report["unet_evaluations"]
            faster = "" if row in ("counts", "victoria") else views * PLAIN_EVALUATIONS * unet["plain"] / run.seconds
            stages = ", ".join(f"{stage} {seconds:.0f}" for stage, seconds in report["seconds"].items() if seconds >= 1)
            counts = len(report["key_views"]), evaluations, evaluations / views
            table.append([name, run.seconds, run.peak_gb, faster, *counts, stages])
    if table:
        print_table(["", "seconds", "peak GB", "times faster", "key views", "evaluations", "a frame", "stages"], table)


if __name__ == "__main__":
    tyro.cli(main)
