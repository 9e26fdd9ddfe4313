"""Speed and quality of scenes: `python -m benchmarks.scenes [ROW ...] [--trained DIR] [--score SCORE_PY]`."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.markers import yardstick
from benchmarks.measure import data_folder, measure, measure_visctrl, print_table
from benchmarks.scene_markers import MarkedScene
from editors.pixels.filters import depth
from multiview.running.run import Run
from multiview.running.store import Store
from multiview.settings import Settings
from scenes.capture.formats import find_cameras, read_cameras
from scenes.capture.opening import open_capture
from scenes.capture.shots import Capture
from scenes.media.pictures import MediaFiles, read_mask, write_png
from scenes.splats.camera import Camera
from scenes.splats.files import SplatFile, read_splats
from scenes.splats.render import photograph, render

Row = tuple[str, object, str]
"""What was measured, the figure, and its target."""
CASES = {"fox": ("leopard", 1, (132, 78, 498, 615)), "beer-can": ("can", 3, (268, 318, 462, 788))}
"""Each capture's references, how many of them, and its subject's box in the first view."""
COLOUR = "#005AC8"


def fastest(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def against_torch(_: argparse.Namespace) -> Iterator[Row]:
    """The twin is tiled too, as a careful torch implementation would be, and composites with nerfacc."""
    from unittest import mock

    from multiview.pictures.geometry import Box
    from scenes.splats.render import with_gsplat
    from tests.scenes.raster import plain

    splats, camera = plain.random_scene(20_000, (256, 256), scale=0.02)
    splats = splats.map(torch.Tensor.requires_grad_)
    ours = fastest(lambda: render(splats, camera).picture.sum().backward(), 20)
    with mock.patch("gsplat.rendering.rasterization", plain.rasterization):
        whole = Box(0, 0, *camera.size)
        twin = fastest(lambda: with_gsplat([splats], camera, whole, None, 3, False).picture.sum().backward(), 2)
    yield "20,000 Gaussians at 256x256, forward and backward, ms", 1000 * ours, ""
    yield "the same in pure torch, ms", 1000 * twin, ""
    yield "times faster", twin / ours, "100"


def million(_: argparse.Namespace) -> Iterator[Row]:
    """All in view, with harmonics of degree 3, in a slab that fills the picture."""
    from tests.scenes.raster import plain

    splats, _camera = plain.random_scene(1_000_000, (960, 540), scale=0.004)
    slab = (torch.rand(len(splats), 3, generator=torch.Generator().manual_seed(0)) - 0.5) * torch.tensor([3.2, 1, 1.8])
    splats = replace(splats, means=slab)
    camera = Camera.looking_at(np.zeros(3), np.array([0, -3.5, 0]), np.eye(3)[2], 900, (960, 540))
    yield "1,000,000 Gaussians at 960x540, s", fastest(lambda: render(splats, camera), 5), "0.5"


def open_case(name: str) -> Capture:
    return read_cameras(find_cameras(data_folder() / "captures" / name))


def train(name: str, steps: int | None, options: argparse.Namespace) -> Iterator[Row]:
    """From the photos, on nine views in ten, finding seed points included."""
    from scenes.editing.reconstruct import default_downscale, example_of, reconstruct
    from scenes.plugin.space import standard_space

    capture = open_case(name)
    space = standard_space(capture.cameras)
    capture = capture.moved(space)
    seen = replace(capture, shots=[shot for shot in capture.shots if shot.number % 10 != 4])
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        splats = reconstruct(seen, Run(Settings(), MediaFiles(), store=Store(Path(cache))), steps)
        seconds = time.perf_counter() - began
    if steps is None:
        SplatFile.of(splats.moved(space.inverse)).write(options.trained / f"{name}.ply")
    held_out = [
        example_of(shot, default_downscale(capture.shots, splats.means.device)) for shot in capture.shots[4::10]
    ]
    errors = [np.mean((photograph(splats, each.camera) / 255 - each.picture / 255) ** 2) for each in held_out]
    label = "{}, {} steps at {}x{}".format(name, steps or "default", *held_out[0].camera.size)
    yield f"{label}: training, s", seconds, "300" if name == "fox" else ""
    yield f"{label}: held-out PSNR, dB", float(np.mean(-10 * np.log10(errors))), "25" if name == "fox" else ""


def trained(name: str, options: argparse.Namespace) -> Path:
    if not (path := options.trained / f"{name}.ply").exists():
        list(train(name, None, options))
    return path


def command(label: str, output: Path, target: str, *arguments: object) -> tuple[list[Row], dict[str, Any]]:
    """The whole command, with no stored work."""
    measured, report = measure_visctrl("scene", *arguments, "--output", output, "--overwrite")
    rows: list[Row] = [
        (f"{label}, s", measured.seconds, target),
        (f"{label}: CPU, s", measured.cpu_seconds, ""),
        (f"{label}: stages, s", ", ".join(f"{stage} {s:.1f}" for stage, s in report["seconds"].items()), ""),
        (f"{label}: peak memory, GB", measured.peak_gb, ""),
        (f"{label}: Gaussians", "{before} to {after}".format(**report["gaussians"]), ""),
    ]
    return rows, report


def edit(name: str, options: argparse.Namespace, colour: bool = False) -> Iterator[Row]:
    look, count, box = CASES[name]
    references = sorted((data_folder() / "references" / look).glob("*.jpg"))[:count]
    paint = ["--colour", COLOUR] if colour else ["--reference", *references]
    label, target = (f"{name}, a colour", "20") if colour else (f"{name}, {look}", "60" if name == "fox" else "120")
    output, scene = options.trained / f"{name}-{'colour' if colour else 'edited'}", trained(name, options)
    capture = data_folder() / "captures" / name
    rows, report = command(
        label, output, target, capture, "--splats", scene, "--preset", "light", "--box", *box, *paint
    )
    yield from rows
    yield f"{label}: key views", len(report["key_views"]), ""
    yield from score(name, label, scene, output, report["key_views"], None if colour else options.score)


def million_colour(options: argparse.Namespace) -> Iterator[Row]:
    """The plush dog alone, with its Gaussians split until there are a million."""
    from scenes.editing.refit import subdivided

    file = read_splats(data_folder() / "splats/plush-dog.ply")
    few = file.splats().finite()
    many = subdivided(few, torch.ones(len(few)), 0, 1_000_000 - len(few))
    SplatFile.of(many, file.comments).write(path := options.trained / "million.ply")
    del many
    yield from command("a million, a colour", options.trained / "million-colour", "60", path, "--colour", COLOUR)[0]


def score(name: str, label: str, scene: Path, output: Path, keys: list[int], script: Path | None) -> Iterator[Row]:
    """Full-size renders of every fourth view that was not a key view, against its photo and the unedited scene."""
    look, scenes = CASES[name][0], [read_splats(each).splats() for each in (scene, output / "splats.ply")]
    with tempfile.TemporaryDirectory() as scratch:
        folders, shading = [Path(scratch, kind) for kind in ("photos", "unedited", "edited", "masks")], []
        for shot in [shot for shot in open_case(name).shots if shot.number not in keys][::4]:
            file, size = Path(shot.name).with_suffix(".png"), shot.camera.size
            mask = shot.as_pinhole(read_mask(output / "dataset/masks" / file) * np.uint8(255), size) > 127
            renders = [photograph(each, shot.camera) for each in scenes]
            shading.append(yardstick("wide").shading(*renders, mask))
            for folder, picture in zip(folders, (shot.picture(size), *renders, mask), strict=True):
                folder.mkdir(exist_ok=True)
                write_png(folder / file, picture)
        # A can's old label is no shading.
        if name == "fox":
            yield f"{label}: shading", float(np.mean(shading)), "0.85" if label.endswith("colour") else "0.7"
        for source in folders[:2] if script else ():
            words = [sys.executable, script, source, folders[2], "--masks", folders[3], "--stills"]
            words += ["--reference", data_folder() / "references" / look / "00.jpg"]
            printed = measure([*words, "--reference-mask", data_folder() / "reference-masks" / f"{look}.png"]).output
            figures, against = json.loads(printed.splitlines()[-1]), f"{label}, against {source.name}"
            gain = figures["likeness_vit"] - figures["likeness_vit_source"]
            yield f"{against}: likeness_vit gain", f"{gain:.3f}", "0.20" if name == "fox" else "0.18"
            for figure, target in {"layout": "", "detail": "0.5 to 1.4", "crispness": "0.95 to 1.5"}.items():
                yield f"{against}: {figure}", figures[figure], target


def can_marker(options: argparse.Namespace) -> Iterator[Row]:
    """Read from the capture's other cameras."""
    capture, scene = open_case("beer-can"), trained("beer-can", options)
    given = data_folder() / "captures/beer-can", "--splats", scene
    marked = MarkedScene(given, capture.shots[0].camera, (365, 553), 80, options.trained / "beer-can-marker")
    yield "beer-can: share of views in which a marker reads", marked.reads_in(capture.cameras[1:]), "0.9"


def dog_marker(options: argparse.Namespace) -> Iterator[Row]:
    """On the thickest part of its outline in the first view, and read from cameras that the edit never had."""
    scene = data_folder() / "splats/plush-dog.ply"
    with tempfile.TemporaryDirectory() as cache:
        camera = open_capture(scene, Run(Settings(), MediaFiles(), store=Store(Path(cache)))).shots[0].camera
    inward = depth(render(read_splats(scene).splats(), camera).alpha[..., 0].numpy() > 0.9)
    y, x = np.unravel_index(inward.argmax(), inward.shape)
    marked = MarkedScene([scene], camera, (int(x), int(y)), 0.6 * inward.max(), options.trained / "dog-marker")
    yield "plush dog: share of views in which a marker reads", marked.reads_in(marked.around()), "0.9"


ROWS: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
    "rasteriser": against_torch,
    "million": million,
    "fox-short": lambda options: train("fox", 300, options),
    "fox-training": lambda options: train("fox", None, options),
    "fox-edit": lambda options: edit("fox", options),
    "beer-can-edit": lambda options: edit("beer-can", options),
    "fox-colour": lambda options: edit("fox", options, colour=True),
    "million-colour": million_colour,
    "beer-can-marker": can_marker,
    "dog-marker": dog_marker,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--trained", type=Path, help="a folder that keeps trained scenes and edits between runs")
    parser.add_argument("--score", type=Path, help="the scoring script, to judge renders of the edits")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.trained = options.trained or Path(scratch)
        options.trained.mkdir(parents=True, exist_ok=True)
        print_table(
            ("Measure", "Figure", "Target"), [row for name in options.rows or ROWS for row in ROWS[name](options)]
        )


if __name__ == "__main__":
    main()
