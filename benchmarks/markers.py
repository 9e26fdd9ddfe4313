"""Whether a logo stays whole and in its place, by the yardstick `marker.py` that lies beside the data folder."""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.measure import data_folder, measure, measure_visctrl, print_table
from scenes.media.io import frame_rate, open_clip


def yardstick(name: str) -> Any:
    """One of the scripts beside the data folder, as a module. They import each other."""
    if (folder := str(data_folder().parent)) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def corners_of(x: float, y: float, side: float) -> tuple[float, ...]:
    half = side / 2
    return x - half, y - half, x + half, y - half, x + half, y + half, x - half, y + half


def marker(*arguments: object) -> str:
    return measure([sys.executable, data_folder().parent / "marker.py", *arguments]).output


def markers(scratch: Path) -> None:
    """Each place of `markers.json`, by `--keyframe` and by `--decal`. The last frame's mask says where it ended."""
    table: list[list[Any]] = []
    marker("decal", decal := scratch / "marker.png")
    for case in json.loads((data_folder() / "markers.json").read_text()):
        name, key, (x, y) = case["clip"], case["key"], case["centre"]
        clip, painted = data_folder() / "clips" / f"{name}.mp4", scratch / f"{name}.png"
        marker("paint", clip, key, x, y, case["side"], painted)
        corners = corners_of(x, y, case["side"])
        ways = {"keyframe": (key, painted), "decal": (decal, "--at", key, "--corners", *corners)}
        # Only as far as the place is in sight.
        part = "--end", (case["frames"][1] + 0.5) / frame_rate(open_clip(clip)), "--preview"
        for way, options in ways.items():
            output, masks = scratch / f"{name}-{way}", scratch / f"{name}-{way}-masks"
            run, _ = measure_visctrl(
                "video", clip, f"--{way}", *options, *part, "--output", output, "--save-masks", masks
            )
            read = json.loads(marker("read", output, *case["frames"]).splitlines()[-1])
            last = np.argwhere(cv2.imread(str(sorted(masks.glob("*.png"))[case["frames"][1]]), cv2.IMREAD_GRAYSCALE))
            off = np.linalg.norm(last.mean(0)[::-1] - case["end"]) / case["side"] if len(last) else np.inf
            table.append([name, way, read["once"], read["twice"], float(off), run.seconds])
    for way in ("keyframe", "decal"):
        table.append(["mean", way, *np.mean([row[2:] for row in table if row[1] == way], axis=0).tolist()])
    print_table(["", "by", "read once", "read twice", "sides from its end", "seconds"], table)
