"""Lets the manual's examples run on drawn stand-ins.

An example's options are parsed and checked as written. Then whatever refers to the reader's own footage or hardware
(coordinates, frame numbers, prompts, the model, the device, a cluster's address) is swapped for the stand-ins' own.
"""

import functools
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

from multiview.layers import to_frame
from multiview.settings import Settings
from scenes.media.io import write_frames
from scenes.media.stills import FORMATS
from tests.miniature import MODEL
from tests.miniature.drawing import GREY, Shape, draw
from tests.visctrl.stand_ins import BOX, HEIGHT, SQUARE, WIDTH, centre_of, circle, frame, mask_of

FRAMES, FPS = 4, 0.5
HUB_MODEL = Settings.model_fields["model"].default
FILMS = ".mp4", ".mov", ".mkv", ".webm"
EDITS = {
    "visctrl.api": ["edit_image", "edit_video"],
    "visctrl.scene": ["edit_scene"],
    "visctrl.generate": ["generate"],
    "visctrl.sweep": ["sweep"],
}
QUICK = {
    "model": str(MODEL),
    "device": "cpu",
    "precision": "float32",
    "sam": None,
    "tracking": {"select_size": 256, "size": 256},
    "visctrl": {"passes": 1},
    "victoria": {"steps": 4},
}


def provide_files_named_in(text, folder=Path()):
    for name in re.findall(r"(?<![\w/~.:-])[\w./-]*\w\.[A-Za-z]\w{2,3}\b", text):
        if Path(name).suffix.lower() in (*FORMATS, *FILMS) and not Path(name).is_absolute() and ".." not in name:
            provide(folder / name)


def provide(path, picture=frame):
    """A picture, a clip, or a folder of frames, as the name suggests."""
    path = Path(path)
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in FILMS:
        write_frames(map(picture, range(FRAMES)), path, FPS)
    elif path.suffix.lower() in FORMATS:
        Image.fromarray(picture(0)).save(path)
    else:
        for index in range(FRAMES):
            provide(path / f"{index:05d}.png", lambda _, index=index: picture(index))


def install(monkeypatch, capture):
    """`capture` gives a small trained scene: its folder, its splat file, and the subject's box in view 0."""
    for module, names in EDITS.items():
        for name in names:
            monkeypatch.setattr(f"{module}.{name}", _on_stand_ins(getattr(import_module(module), name), capture))
    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 4)
    evaluate = import_module("visctrl.evaluation").evaluate

    def evaluate_stand_ins(source, edited, *, masks=None, device=None, **options):
        for path, picture in ((source, frame), (edited, _painted), (masks, _mask)):
            if isinstance(path, str | Path):
                provide(path, picture)
        return evaluate(source, edited, masks=masks, **options)

    monkeypatch.setattr("visctrl.evaluation.evaluate", evaluate_stand_ins)


def _on_stand_ins(edit, capture):
    @functools.wraps(edit)
    def understudy(*positional, **named):
        given = inspect.signature(edit).bind(*positional, **named).arguments
        overrides = given.pop("overrides", {})
        settings = given["settings"].replace(**overrides) if given.get("settings") else Settings(**overrides)
        given |= {"overwrite": True} | {name: None for name in ("cluster",) if name in given}
        box = BOX
        if "capture" in given:
            given["capture"], splats, box = capture()
            given |= {"splats": splats, "iterations": 2, "downscale": None}
        elif isinstance(given.get("source"), str | Path):
            provide(given["source"])
        if given.get("start") or given.get("end"):
            given |= {"start": 1 / FPS, "end": 3 / FPS} | ({"fps": FPS} if Path(given["source"]).is_dir() else {})
        if settings.subjects:
            changes = {"subjects": [dict(each) | _recast(each, box, given) for each in settings.all_subjects()]}
        else:
            changes = _recast(settings, box, given)
        return edit(**given | {"settings": settings.replace(**QUICK | changes)})

    return understudy


def _recast(subject, box, given):
    changes = {"at": 0, "subject": "", "box": None, "point": (), "exclude": (), "corrections": (), "edit_words": ()}
    if subject.mask:
        changes["mask"] = _replaced(subject.mask, _mask)
    elif subject.point and "capture" not in given:
        changes |= {"point": [centre_of(circle())], "exclude": [centre_of(SQUARE)] * bool(subject.exclude)}
    elif subject.is_selected or "capture" in given:
        changes["box"] = box
    if subject.start_from and "capture" in given:
        changes["start_from"] = given["capture"] / "images"
    elif subject.start_from:
        _replaced(subject.start_from, _painted)
    for path in subject.reference:
        provide(path)
    changes["reference_mask"] = [_replaced(path, _mask) for path in subject.reference_mask]
    changes["keyframe"] = [(0, _replaced(path, _painted)) for _, path in subject.keyframe[:1]]
    prompts = {"prompt": "a red circle", "reference_prompt": "a blue circle", "edit_prompt": "a blue circle"}
    return changes | {name: text for name, text in prompts.items() if getattr(subject, name)}


def _replaced(path, picture):
    assert path.resolve().is_relative_to(Path.cwd())
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    provide(path, picture)
    return path


def _mask(index):
    return mask_of(circle(index)) * np.uint8(255)


def _painted(index):
    blue = Shape(**vars(circle(index)) | {"colour": "blue"})
    return to_frame(draw([blue, SQUARE], GREY, HEIGHT, WIDTH))
