"""Memory and time against a clip's length and size, with `light` on camel.

    python -m benchmarks.long_clips length [--frames 300 3000] [--true-masks]
    python -m benchmarks.long_clips 4k [--frames 48]

`length` plays the clip forward and back in small frames. Tracking costs the same at any frame size; --true-masks
leaves it out, for a quick run.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import imageio_ffmpeg

from benchmarks.measure import clip_case, data_folder, measure, measure_visctrl, print_table

CAMEL_FRAMES, CAMEL_HEIGHT = 90, 480
SMALL, PLAIN, UHD = (214, 120), (854, 480), (3840, 2160)


def make_clip(folder: Path, size: tuple[int, int], frames: int) -> tuple[Path, list[float]]:
    """The clip at a size and length, with no cuts, and the subject's box in it."""
    source, _, box = clip_case("camel")
    path, graph = folder / f"{size[1]}-{frames}.mp4", "scale={}:{},setsar=1".format(*size)
    if frames > CAMEL_FRAMES:
        graph += f",split[a][b];[b]reverse[c];[a][c]concat,loop=-1:{2 * CAMEL_FRAMES}"
    encode = ["-frames:v", frames, "-preset", "veryfast", "-crf", 16]
    measure([imageio_ffmpeg.get_ffmpeg_exe(), "-i", source, "-filter_complex", graph, *encode, path])
    return path, [round(edge * size[1] / CAMEL_HEIGHT) for edge in box]


def link_masks(folder: Path, frames: int) -> Path:
    true = sorted((data_folder() / "masks/camel").glob("*.png"))
    cycle, linked = true + true[::-1], folder / f"masks-{frames}"
    linked.mkdir()
    for index in range(frames):
        (linked / f"{index:05d}.png").symlink_to(cycle[index % len(cycle)])
    return linked


def whole_command(clip: Path, *selection: object) -> tuple[float, float, float]:
    """Peak gigabytes, seconds without loading the models, and gigabytes of stored work."""
    cache, output = clip.with_suffix(".cache"), clip.with_suffix(".edited.mp4")
    arguments = ["--preset", "light", "--reference", clip_case("camel")[1], *selection, "--output", output]
    measured, report = measure_visctrl("video", clip, *arguments, cache=cache)
    stored = sum(path.stat().st_size for path in cache.rglob("*")) / 1e9
    return measured.peak_gb, report["total_seconds"] - report["seconds"].get("load", 0), stored


def length(folder: Path, counts: list[int], true_masks: bool) -> None:
    rows = []
    for frames in counts:
        clip, box = make_clip(folder, SMALL, frames)
        peak, seconds, stored = whole_command(
            clip, *(["--mask", link_masks(folder, frames)] if true_masks else ["--box", *box])
        )
        rows.append([frames, peak, 1000 * seconds / frames, 1000 * stored])
    rows.append(["last / first", *(last / first for first, last in zip(rows[0][1:], rows[-1][1:], strict=True))])
    print_table(["Frames", "Peak GB (ratio at most 1.2)", "ms a frame (ratio about 1)", "Stored work, MB"], rows)


def size(folder: Path, frames: int) -> None:
    rows = []
    for each in (PLAIN, UHD):
        clip, box = make_clip(folder, each, frames)
        peak, seconds, _ = whole_command(clip, "--box", *box)
        alone = measure([sys.executable, "-m", "benchmarks.long_clips", "pipeline", "--clip", clip, "--box", *box])
        rows.append(["{}x{}".format(*each), peak, seconds / frames, float(alone.output.split()[-1]) / frames])
    rows.append(["ratio", *(large / small for small, large in zip(rows[0][1:], rows[1][1:], strict=True))])
    print_table(["Size", "Peak GB (under 6)", "s a frame", "Without decoding and encoding (ratio at most 4)"], rows)


def pipeline_seconds(clip: Path, box: list[float]) -> float:
    """Everything from decoded planes to edited planes. Decoding is done first, and loading models is taken off."""
    from multiview import pipeline
    from multiview.running.run import Run
    from multiview.settings import Settings
    from scenes.media.pictures import MediaFiles
    from scenes.media.video import reader
    from scenes.media.video.planes import video_frame

    os.environ["VISCTRL_CACHE"] = str(clip.with_suffix(".pipeline"))
    reader.CACHE_BYTES = 2**40
    views = reader.VideoViews(clip)
    rasters = [views.raster(index) for index in range(len(views))]
    run = Run(Settings(preset="light", reference=clip_case("camel")[1], box=box), MediaFiles())
    _ = run.compute
    began = time.perf_counter()
    for raster, edit in zip(rasters, pipeline.edit_views(views, run), strict=True):
        video_frame(raster, edit.layer)
    return time.perf_counter() - began - run.seconds["load"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["length", "4k", "pipeline"], help="by default, length and 4k")
    parser.add_argument("--frames", type=int, nargs="+")
    parser.add_argument("--true-masks", action="store_true")
    parser.add_argument("--clip", type=Path, help="for pipeline, which 4k runs in a process of its own")
    parser.add_argument("--box", type=float, nargs=4, help="for pipeline")
    options = parser.parse_args()
    if options.part == "pipeline":
        print(pipeline_seconds(options.clip, options.box))
        return
    with tempfile.TemporaryDirectory() as scratch:
        if options.part != "4k":
            length(Path(scratch), options.frames or [300, 3000], options.true_masks)
        if options.part != "length":
            size(Path(scratch), min(CAMEL_FRAMES, (options.frames or [48])[0]))


if __name__ == "__main__":
    main()
