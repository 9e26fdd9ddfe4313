"""What the benchmarks share. Run them from the repository's root, as in `python -m benchmarks.interfaces`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

NOMINAL_DINO_SECONDS = 0.25


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    """The largest resident memory of the process, or of any one of its children."""
    output: str


def data_folder() -> Path:
    """The real clips, references and captures, which the repository does not hold."""
    folder = Path(os.environ.get("VISCTRL_TEST_DATA", ""))
    if not (folder / "cases.json").is_file():
        sys.exit("Set VISCTRL_TEST_DATA to the folder of test data, the one with cases.json.")
    return folder.resolve()


def clip_case(name: str) -> tuple[Path, Path, list[int]]:
    """A clip of the data folder, its reference, and its subject's box in frame 0."""
    data = data_folder()
    case = json.loads((data / "cases.json").read_text())[name]
    return data / "clips" / f"{name}.mp4", data / "references" / case["reference"] / "00.jpg", case["box"]


def measure(command: Sequence[object], env: Mapping[str, object] | None = None, cwd: Path | None = None) -> Measured:
    """Run a command to its end. If it fails, so does the benchmark, with the command's output."""
    words = [str(word) for word in command]
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(words, stdout=log, stderr=log, env=environment, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{output}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measured(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9, output)


def measure_visctrl(
    *arguments: object, cache: Path | None = None, checkout: Path | None = None
) -> tuple[Measured, dict[str, Any]]:
    """Run a `visctrl` command and read its report. With no `cache` it finds no stored work.

    `checkout` is another version of the repository, to run in place of this one.
    """
    if checkout and not (presets := checkout / "multiview/presets").exists():
        # Installing puts them there, and this version's would be found instead.
        presets.symlink_to(checkout.resolve() / "configs")
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        command = [sys.executable, "-m", "visctrl", *arguments, "--report", report]
        measured = measure(command, {"VISCTRL_CACHE": cache or Path(scratch) / "cache"}, checkout)
        return measured, json.loads(report.read_text())


def dino_seconds() -> float:
    """DINOv2-small in float32 at 448 px on this processor. Targets in seconds assume `NOMINAL_DINO_SECONDS`."""
    # In its own process: a child's peak memory starts from its parent's, so the parent must stay small.
    return float(measure([sys.executable, __file__]).output.split()[-1])


def _time_dino() -> float:
    import torch
    from transformers import AutoModel

    model, pixels, times = AutoModel.from_pretrained("facebook/dinov2-small"), torch.rand(1, 3, 448, 448), []
    with torch.inference_mode():
        for _ in range(6):
            began = time.perf_counter()
            model(pixels)
            times.append(time.perf_counter() - began)
    return min(times)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    table = Table(*columns, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=240, markup=False).print(table)


if __name__ == "__main__":
    print(_time_dino())
