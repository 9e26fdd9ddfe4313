"""`make bench`: each feature and preset through the command line, Python, the page and the plugin.

    python -m benchmarks.interfaces [PATTERN ...] [--list] [--model MODEL] [--precision NAME] [--against CHECKOUT]

A row is named FEATURE/PRESET/INTERFACE/INPUT, and runs if it has every part of some pattern: `photo/light`, `page`.
No row but `again`, a second colour, finds stored work.
A `cli` row is a whole command; a `python` row is a second call, with the models loaded; a
`page` row is a run after its preview. Without --model, the diffusion presets use Stable Diffusion 1.5's architecture
with random weights, except in rows marked `mini`, which would take hours on a CPU and use the tests' miniature.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import imageio_ffmpeg

from benchmarks.diffusion import full_size_model
from benchmarks.long_clips import UHD, make_clip
from benchmarks.measure import (
    NOMINAL_DINO_SECONDS,
    Measured,
    clip_case,
    data_folder,
    dino_seconds,
    measure,
    measure_visctrl,
    print_table,
)
from tests.miniature import MODEL as MINIATURE
from visctrl.cli.flags import as_flags
from visctrl.examples.media import BUNNY, demo_clip, demo_reference

CAPTURES = {"fox": ("leopard", [132, 78, 498, 615]), "beer-can": ("can", [268, 318, 462, 788])}
WORDS = {"prompt": "a red circle", "edit_prompt": "a blue circle"}
"""The time does not depend on the words, and the miniature knows these."""
LOOKS = "colour", "decal"
"""They need no preset, and stand in its place in a row's name."""
PLUGIN_STEPS = 300
COLUMNS = (
    "Row",
    "Views",
    "Seconds",
    "The other's",
    "Scaled",
    "Peak GB",
    "In networks",
    "UNet evaluations",
    "Seconds per stage",
)


@dataclass(frozen=True)
class Row:
    feature: str
    preset: str
    interface: str
    input: str
    mini: bool = False

    @property
    def parts(self) -> list[str]:
        return [self.feature, self.preset, self.interface, self.input, *["mini"] * self.mini]


def rows() -> Iterator[Row]:
    for interface in ("cli", "python", "page"):
        yield from (Row("photo", "light", interface, name) for name in ("horse", "4k"))
        yield from (Row("clip", "light", interface, name) for name in ("horse", "demo"))
    yield from (Row("clip", "light", "cli", name) for name in ("camel", "sky-field", "4k"))
    for interface, name in product(("cli", "python"), ("camel", "4k")):
        yield from (Row(feature, look, interface, name) for feature in ("photo", "clip") for look in LOOKS)
    yield from (Row("again", "colour", "cli", name) for name in ("camel", "4k"))
    yield from (Row("scene", "colour", interface, "fox") for interface in ("cli", "python", "plugin"))
    yield from (Row("photo", preset, "cli", "horse") for preset in ("visctrl", "paper"))
    yield Row("text-photo", "victoria", "cli", "horse")
    yield from (Row("photo", "visctrl", interface, name) for interface, name in (("python", "horse"), ("cli", "4k")))
    yield Row("clip", "visctrl", "cli", "horse")
    for interface, name in (("cli", "horse"), ("python", "horse"), ("cli", "demo")):
        yield from (Row("clip", preset, interface, name, mini=True) for preset in ("visctrl", "paper"))
        yield Row("text-clip", "victoria", interface, name, mini=True)
    for name in CAPTURES:
        yield Row("scene-training", "light", "cli", name)
        yield from (Row("scene", "light", interface, name) for interface in ("cli", "python", "plugin"))
    yield from (Row("scene", preset, "cli", "fox", mini=True) for preset in ("visctrl", "paper"))
    yield Row("text-scene", "victoria", "cli", "fox", mini=True)
    yield from (Row("evaluate", "none", *each) for each in product(("cli", "python"), ("horse", "demo")))


class Bench:
    def __init__(self, folder: Path, model: str | None, precision: str | None) -> None:
        self.folder, self._model, self._precision = folder, model, precision
        self._trained: dict[str, Path] = {}

    def run(self, row: Row, checkout: Path | None = None) -> tuple[Measured, dict[str, Any]]:
        work = Path(tempfile.mkdtemp(dir=self.folder))
        kind = next((kind for kind in ("photo", "scene", "evaluate") if kind in row.feature), "clip")
        command, name = {"photo": ("image", "out.png"), "scene": ("scene", "out")}.get(kind, ("video", "out.mp4"))
        source, values = self._input(row.input, kind, work)
        if kind == "evaluate":
            return self._evaluate(row, source, values["reference"])
        if row.preset == "victoria":
            values = {name: value for name, value in values.items() if name != "reference"} | WORDS
        values = _with_look(values, row.preset) | ({"precision": self._precision} if self._precision else {})
        if values["preset"] != "light":
            values["model"] = str(MINIATURE) if row.mini else self._model or str(full_size_model())
        if row.interface == "plugin":
            return self._plugin(source, values, work), {}
        if kind == "scene" and row.feature != "scene-training":
            values["splats"] = self._splats(row.input)
        if row.interface != "cli":
            return _in_process(row.interface, f"edit_{command}", [source, work / name], values)
        words, cache = [command, source, "--output", work / name, "--overwrite"], work / "cache"
        if row.feature == "again":
            measure_visctrl(*words, *as_flags(values | {"colour": "tomato"}), cache=cache)
        result = measure_visctrl(*words, *as_flags(values), cache=cache, checkout=checkout)
        if row.feature == "scene-training":
            self._trained[row.input] = work / name / "original.ply"
        return result

    def _input(self, name: str, kind: str, work: Path) -> tuple[Path, dict[str, Any]]:
        if kind == "scene":
            look, box = CAPTURES[name]
            references = sorted((data_folder() / "references" / look).glob("*.jpg"))
            return data_folder() / "captures" / name, {"reference": references, "box": box}
        if name == "demo":
            return demo_clip(), {"reference": [demo_reference()], **BUNNY}
        clip, reference, box = clip_case("camel" if name == "4k" else name)
        if name == "4k":
            clip, box = make_clip(work, UHD, 2 if kind == "photo" else 24)
        if kind == "photo":
            measure([imageio_ffmpeg.get_ffmpeg_exe(), "-i", clip, "-frames:v", 1, clip := work / "photo.png"])
        return clip, {"reference": [reference], "box": box}

    def _splats(self, name: str) -> Path:
        if name not in self._trained:
            self.run(Row("scene-training", "light", "cli", name))
        return self._trained[name]

    def _evaluate(self, row: Row, clip: Path, references: list[Path]) -> tuple[Measured, dict[str, Any]]:
        """A clip against itself takes as long as against an edit."""
        values = {"reference": references[0], **WORDS}
        if row.interface == "python":
            return _in_process("python", "evaluate", [clip, clip], values)
        return measure_visctrl("evaluate", clip, clip, *as_flags(values))

    def _plugin(self, capture: Path, values: dict[str, Any], work: Path) -> Measured:
        command = [Path(sys.executable).with_name("ns-train"), "visctrl", "--data", capture, "--output-dir", work]
        command += ["--max-num-iterations", PLUGIN_STEPS, "--vis", "tensorboard"]
        return measure([*command, *as_flags(values, "pipeline", "datamanager")], {"VISCTRL_CACHE": work / "cache"})


def _with_look(values: dict[str, Any], preset: str) -> dict[str, Any]:
    if preset == "colour":
        return {"preset": "light", "colour": "teal", "box": values["box"]}
    if preset == "decal":
        x0, y0, x1, y1 = values["box"]
        x, y, half = (x0 + x1) / 2, (2 * y0 + y1) / 3, (y1 - y0) / 10
        corners = x - half, y - half, x + half, y - half, x + half, y + half, x - half, y + half
        return {"preset": "light", "decal": values["reference"][0], "corners": corners}
    return values | {"preset": preset}


def _in_process(interface: str, function: str, paths: list[Path], values: dict[str, Any]) -> tuple[Measured, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        job = json.dumps([function, paths, values], default=str)
        measured = measure([sys.executable, "-m", "benchmarks.in_process", interface, job, scratch])
        return measured, json.loads(Path(scratch, "report.json").read_text())


def _cells(row: Row, measured: Measured, report: dict[str, Any], scale: float, other: Measured | None) -> list[object]:
    seconds = report.get("timed_seconds", measured.seconds)
    stages = dict(report.get("seconds", {}))
    if stages and row.interface == "cli":
        stages["start and imports"] = seconds - sum(stages.values())
    notes = [f"{stage} {spent:.1f}" for stage, spent in stages.items() if spent >= 0.05]
    notes += [f"{what} {spent:.2f}" for what, spent in report.get("page", {}).items()]
    notes += [f"{len(report['metrics'])} metrics available"] if "metrics" in report else []
    share = f"{report['network_seconds'] / seconds:.0%}" if "network_seconds" in report else ""
    counts = report.get("views", ""), report.get("unet_evaluations", "")
    return [
        "/".join(row.parts),
        counts[0],
        seconds,
        f"{other.seconds:.1f} s, {other.peak_gb:.1f} GB: {other.seconds / seconds:.2f} times" if other else "",
        seconds * scale,
        measured.peak_gb,
        share,
        counts[1],
        ", ".join(notes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN")
    parser.add_argument("--list", action="store_true", help="only name the rows")
    parser.add_argument("--model", help="a real diffusion model")
    parser.add_argument("--precision", help="of the networks")
    parser.add_argument("--against", type=Path, help="another checkout, to time the `cli` rows of presets in too")
    options = parser.parse_args()
    wanted = [set(pattern.split("/")) for pattern in options.patterns] or [set()]
    chosen = [row for row in rows() if any(parts <= set(row.parts) for parts in wanted)]
    if options.list or not chosen:
        print("\n".join("/".join(row.parts) for row in chosen or rows()))
        sys.exit(0 if chosen else "No row matches; those above exist.")
    dino = dino_seconds()
    print(
        f"DINOv2-small takes {dino:.3f} s at 448 px. 'Scaled' is for cores on which it takes {NOMINAL_DINO_SECONDS} s."
    )
    table, failed = [], 0
    with tempfile.TemporaryDirectory(prefix="visctrl-bench-") as folder:
        bench = Bench(Path(folder), options.model, options.precision)
        for row in chosen:
            try:
                is_compared = options.against and row.interface == "cli" and row.preset not in (*LOOKS, "none")
                other = bench.run(row, options.against)[0] if is_compared else None
                table.append(_cells(row, *bench.run(row), NOMINAL_DINO_SECONDS / dino, other))
                print(f"{table[-1][0]}: {table[-1][2]:.1f} s ({table[-1][-1]}) {table[-1][3]}", flush=True)
            except RuntimeError as error:
                failed += 1
                print(f"{'/'.join(row.parts)}: {error}", file=sys.stderr, flush=True)
    print_table(COLUMNS, table)
    sys.exit(f"{failed} rows failed." if failed else 0)


if __name__ == "__main__":
    main()
