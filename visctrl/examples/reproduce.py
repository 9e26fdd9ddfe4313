"""`make reproduce`: every preset on a folder of cases, with a contact sheet, times and the papers' metrics."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tyro

import visctrl
from editors.errors import VisCtrlError
from editors.pixels.sheets import sheet
from multiview.pictures.layers import to_frame
from multiview.pictures.views import Frame
from multiview.running.run import Progress
from multiview.settings import Settings, read_yaml, with_paths_from
from scenes.media.io import open_clip, open_photo
from scenes.media.outputs import atomic_output
from scenes.media.pictures import MediaFiles, write_png
from scenes.media.stills import FORMATS
from visctrl import temporarily
from visctrl.cli.failures import run_as_program
from visctrl.cli.terminal import showing_progress
from visctrl.evaluation.result import METRICS
from visctrl.examples.media import BUNNY, demo_clip, demo_reference
from visctrl.jobs.job import write_json

PRESETS = "paper", "visctrl", "light", "victoria", "klein"
TILE_HEIGHT = 256
DEMO_FRAMES = 8
"""Enough to show flicker. `paper` takes 120 UNet evaluations for each."""
_OF_A_REFERENCE = "reference", "reference_mask", "reference_point", "reference_box", "reference_prompt"


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    values: dict[str, Any]
    """Settings. A preset that can read the reference is given that, and otherwise the edit prompt."""

    @property
    def is_photo(self) -> bool:
        return self.source.suffix.lower() in FORMATS

    def settings(self, preset: str, shared: dict[str, Any]) -> Settings:
        accepts = Settings(preset=preset).spec.accepts
        by_words = "edit_prompt" in accepts and not ("reference" in accepts and self.values.get("reference"))
        unused = _OF_A_REFERENCE if by_words else ("edit_prompt", "edit_words")
        own = {name: value for name, value in self.values.items() if name not in unused}
        return Settings(**own | shared | {"preset": preset})

    def last_frame(self, path: Path) -> Frame:
        """The furthest from where the subject was selected, by default, so the hardest."""
        views = open_photo(path) if self.is_photo else open_clip(path)
        return views.frame(len(views) - 1)


def reproduce(
    cases: Path | None = None,
    output: Path = Path("outputs/reproduce"),
    model: str | None = None,
    device: str | None = None,
    klein_model: str | None = None,
) -> None:
    """Run paper, visctrl, light, victoria and klein on each case.

    Args:
        cases: A folder with a cases.yaml; by default, the demo's media.
        output: Where the edits, sheet.png, results.md and results.json go. Earlier ones there are replaced.
        model: The diffusion model, if not Stable Diffusion 1.5.
        device: cpu, cuda or mps; by default the best present.
        klein_model: The instruction-editing model, if not FLUX.2 klein 4B.
    """
    shared = {name: value for name, value in {"model": model, "device": device}.items() if value}
    # A model that a case names is a Stable Diffusion.
    for_klein = shared | {"model": klein_model or Settings(preset="klein").model}
    listed = _read_cases(cases) if cases else demo_cases(output / "inputs")
    given = dict.fromkeys(PRESETS, shared) | {"klein": for_klein}
    jobs = {preset: [(case, case.settings(preset, given[preset])) for case in listed] for preset in PRESETS}
    results = []
    with showing_progress() as progress:
        for preset, each in jobs.items():
            if preset == "klein":
                # It needs all of a small card.
                visctrl.unload_models()
            results += [_run(case, settings, output / case.name / preset, progress) for case, settings in each]
    with atomic_output(output / "sheet.png", overwrite=True) as temporary:
        write_png(temporary, sheet([_row(case, results) for case in listed], TILE_HEIGHT))
    write_json(output / "results.json", results, overwrite=True)
    table = _as_markdown(results)
    (output / "results.md").write_text(table)
    print(f"{table}\nWrote sheet.png, results.md and results.json to {output}.")
    if failed := sum("error" in result for result in results):
        raise VisCtrlError(f"{failed} of {len(results)} edits failed; the reasons are above.")


def _run(case: Case, settings: Settings, place: Path, progress: Progress) -> dict[str, Any]:
    result: dict[str, Any] = {"case": case.name, "preset": settings.preset}
    if not (settings.reference or settings.edit_prompt):
        return result | {"skipped": f"the case has no {' or '.join(settings.spec.accepts)}"}
    progress.say(f"{case.name}: {settings.preset}")
    # Frames as PNG, so that the metrics see the edit and not a codec.
    edited, masks = place / ("edited.png" if case.is_photo else "frames"), place / "masks"
    edit: Any = visctrl.edit_image if case.is_photo else visctrl.edit_video
    try:
        # Stored work would make a second run's times meaningless.
        with tempfile.TemporaryDirectory() as cache, temporarily.environment(VISCTRL_CACHE=cache):
            report = edit(case.source, edited, settings, save_masks=masks, overwrite=True, progress=progress)
    except VisCtrlError as error:
        return result | {"error": str(error)}
    evaluation = visctrl.evaluate(
        case.source,
        edited,
        reference=next(iter(settings.reference), None),
        masks=masks,
        prompt=settings.prompt,
        edit_prompt=case.values.get("edit_prompt", ""),
        device=settings.device,
        progress=progress,
    )
    return result | report | evaluation.as_json()


def _row(case: Case, results: list[dict[str, Any]]) -> list[tuple[str, Frame]]:
    source, references = case.last_frame(case.source), case.settings("light", {}).reference
    blank = np.zeros_like(source)
    row = [
        (case.name, source),
        ("reference", to_frame(MediaFiles().picture(references[0])[0]) if references else blank),
    ]
    for result in (each for each in results if each["case"] == case.name):
        if "output" in result:
            row.append(
                (f"{result['preset']}, {result['total_seconds']:.0f} s", case.last_frame(Path(result["output"])))
            )
        else:
            row.append((f"{result['preset']}: {'failed' if 'error' in result else 'skipped'}", blank))
    return row


def _as_markdown(results: list[dict[str, Any]]) -> str:
    done = [result for result in results if "output" in result]
    measured = [name for name in METRICS if any(name in result["metrics"] for result in done)]
    rows = [["Case", "Preset", "Seconds", "UNet evaluations", *(METRICS[name][0] for name in measured)]]
    rows.append(["---"] * len(rows[0]))
    for result in done:
        values = [f"{result['metrics'][name]:.3f}" if name in result["metrics"] else "" for name in measured]
        rows.append(
            [
                result["case"],
                result["preset"],
                f"{result['total_seconds']:.1f}",
                str(result["unet_evaluations"]),
                *values,
            ]
        )
    notes = [f"{r['case']}, {r['preset']}: {r.get('error') or r['skipped']}" for r in results if "output" not in r]
    absent = {name: why for result in done for name, why in result["unavailable"].items() if name not in measured}
    notes += [f"{METRICS[name][0]} is unavailable: {why}" for name, why in absent.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + "\n" + "".join(f"- {note}\n" for note in notes)


def _read_cases(folder: Path) -> list[Case]:
    path = folder / "cases.yaml"
    listed = read_yaml(path)
    if not (
        listed and isinstance(listed, dict) and all(isinstance(v, dict) and "source" in v for v in listed.values())
    ):
        raise VisCtrlError(f"{path} must hold cases such as 'cat: {{source: cat.mp4, reference: tiger.jpg}}'.")
    if odd := [name for name in listed if not re.fullmatch(r"\w[\w .-]*", str(name))]:
        raise VisCtrlError(f"The case name '{odd[0]}' can't name a folder. Use letters, digits, spaces and dashes.")
    return [
        Case(str(name), folder / str(values.pop("source")), with_paths_from(folder, values))
        for name, values in listed.items()
    ]


def demo_cases(folder: Path) -> list[Case]:
    clip, first = open_clip(demo_clip()), BUNNY["at"]
    with atomic_output(folder, overwrite=True) as frames:
        frames.mkdir()
        for index in range(first, first + DEMO_FRAMES):
            write_png(frames / clip.name(index), clip.frame(index))
    values = {
        "box": BUNNY["box"],
        "reference": demo_reference(),
        "prompt": "a grey rabbit",
        "reference_prompt": "a cheetah",
        "edit_prompt": "a yellow spotted rabbit",
    }
    return [Case("bunny-photo", folder / clip.name(first), values), Case("bunny-clip", folder, values)]


if __name__ == "__main__":
    run_as_program(lambda: tyro.cli(reproduce, config=(tyro.conf.DisallowNone,)))
