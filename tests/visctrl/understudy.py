"""Lets the manual's examples run on drawn stand-ins.

An example's options are parsed and checked as written. Then whatever refers to the reader's own footage or hardware
(coordinates, frame numbers, prompts, the model, the device, a cluster's address) is swapped for the stand-ins' own.
Every job that an example starts is then held to `promises.py`.
"""

import functools
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.settings import Settings
from scenes.media.io import write_frames
from scenes.media.stills import FORMATS
from tests.miniature import MODEL
from tests.miniature.drawing import COLOURS, GREY, Shape, draw
from tests.miniature.instructed import save_klein
from tests.visctrl import promises
from tests.visctrl.promises import FILMS
from tests.visctrl.stand_ins import BOX, HEIGHT, SQUARE, WIDTH, centre_of, circle, frame, mask_of
from visctrl.cli import commands

FRAMES, FPS = 4, 0.5
HUB_MODEL = Settings.model_fields["model"].default
PART = range(1, 3)
_GREEN_BALL = 76, 32
"""Beside the subject, in the scene's first view."""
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
    "visctrl": {"passes": 1, "steps": 5},
    "victoria": {"steps": 4},
}


def provide_files_named_in(text, folder=Path()):
    """All but the outputs, which only the example may make."""
    text = re.sub(r"(output|report|save.\w+)[: =]+\S+", "", text)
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
    elif path.suffix.lower() in (".heic", ".heif"):
        pillow_heif.from_pillow(Image.fromarray(picture(0))).save(path)
    elif path.suffix.lower() in FORMATS:
        Image.fromarray(picture(0)).save(path)
    else:
        for index in range(FRAMES):
            provide(path / f"{index:05d}.png", lambda _, index=index: picture(index))


def install(monkeypatch, capture):
    """Returns the list to which each job that kept its promises adds its arguments.

    `capture` gives a small trained scene: its folder, its splat file, and the subject's box in view 0.
    """
    done = []
    for module, names in EDITS.items():
        for name in names:
            edit = _on_stand_ins(getattr(import_module(module), name), capture, done)
            monkeypatch.setattr(f"{module}.{name}", edit)
            command = commands.COMMANDS[name.removeprefix("edit_")]
            monkeypatch.setattr(command, "run", commands._calling(edit).run)
    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 4)
    evaluate, edit_frames = import_module("visctrl.evaluation").evaluate, import_module("visctrl.frames").edit_frames

    def edit_stand_in_frames(frames, **options):
        edits = list(edit_frames(frames, **options | QUICK | {"reference": _reference(0), "box": BOX}))
        for index, (source, edit) in enumerate(zip(frames, edits, strict=True)):
            promises.check_view(source.astype(float), edit.picture.astype(float), [(mask_of(circle(index)), 1)], 0)
        done.append(options)
        return iter(edits)

    def evaluate_stand_ins(source, edited, *, masks=None, device=None, **options):
        reference = options.get("reference")
        for path, picture in ((source, frame), (edited, _painted), (masks, _mask), (reference, _reference)):
            if isinstance(path, str | Path):
                _replaced(Path(path), picture)
        result = evaluate(source, edited, masks=masks, **options)
        promises.check_evaluation(result, len(promises.pictures_in(source)), has_reference=bool(reference))
        done.append({"scores": result.as_json()})
        return result

    monkeypatch.setattr("visctrl.evaluation.evaluate", evaluate_stand_ins)
    monkeypatch.setattr("visctrl.frames.edit_frames", edit_stand_in_frames)
    return done


def _on_stand_ins(edit, capture, done):
    @functools.wraps(edit)
    def understudy(*positional, **named):
        given = inspect.signature(edit).bind(*positional, **named).arguments
        overrides = given.pop("overrides", {})
        settings = given["settings"].replace(**overrides) if given.get("settings") else Settings(**overrides)
        given |= {name: None for name in ("cluster",) if name in given}
        # A snippet's text does not tell its outputs from its inputs, so this may have been provided.
        if Path(given["output"]).is_file():
            Path(given["output"]).unlink()
        shapes, box = [circle(), SQUARE], BOX
        if "capture" in given:
            given["capture"], splats, box = capture()
            given |= {"splats": splats, "iterations": 2, "downscale": None}
        elif isinstance(given.get("source"), str | Path):
            provide(given["source"])
        part = PART if given.get("start") or given.get("end") else None
        if part:
            given |= {"start": part.start / FPS, "end": part.stop / FPS}
            given |= {"fps": FPS} if Path(given["source"]).is_dir() else {}
        if settings.subjects:
            cast = zip(settings.all_subjects(), shapes, (box, Box.around(mask_of(SQUARE))), strict=False)
            changes = {"subjects": [dict(each) | _recast(each, shape, box, given) for each, shape, box in cast]}
        else:
            changes = _recast(settings, circle(), box, given)
        if settings.editor == "klein":
            changes |= {"model": str(save_klein(Path.cwd() / "tiny-klein")), "klein": {"size": 64}}
        given["settings"] = settings.replace(**QUICK | changes)
        report = edit(**given)
        _check(edit.__name__, given, report, part)
        done.append(given)
        return report

    return understudy


def _check(job, given, report, part):
    promises.check_report(given, report)
    if job == "edit_scene":
        promises.check_scene(given, report)
    elif job == "generate":
        promises.check_generated(given["output"])
    elif job == "sweep":
        promises.check_sheet(given["output"])
    else:
        promises.check_photo_or_clip(given, report, part)


def _recast(subject, shape, box, given):
    changes = {"at": 0, "subject": "", "box": None, "point": (), "exclude": (), "corrections": (), "edit_words": ()}
    changes["grow"] = min(subject.grow, promises.FRINGE // 4)
    if subject.mask:
        changes["mask"] = _replaced(subject.mask, _mask)
    elif subject.point and "capture" not in given:
        other = circle() if shape is SQUARE else SQUARE
        changes |= {"point": [centre_of(shape)], "exclude": [centre_of(other)] * bool(subject.exclude)}
    # The miniature has only seen lone shapes, so its attention can't find the one that words name beside another.
    elif subject.is_selected or "capture" in given or (subject.edit_prompt and "source" in given):
        changes["box"] = box
    if subject.start_from and "capture" in given:
        changes["start_from"] = given["capture"] / "images"
    elif subject.start_from:
        _replaced(subject.start_from, _painted)
    for path in subject.reference:
        _replaced(path, _reference)
    changes["reference_mask"] = [_replaced(path, _mask) for path in subject.reference_mask]
    changes["reference_point"] = [centre_of(circle())] * len(subject.reference_point)
    changes["reference_box"] = [BOX] * len(subject.reference_box)
    changes["keep"] = [_GREEN_BALL if "capture" in given else centre_of(SQUARE)] * bool(subject.keep)
    if subject.decal:
        _replaced(subject.decal, lambda _: to_frame(np.full((8, 8, 3), COLOURS["blue"])))
        masks = given["capture"] / "masks" if "capture" in given else _replaced(Path.cwd() / "under-decal.png", _mask)
        changes["mask"], changes["box"] = masks, None
    if subject.corners:
        left, top, right, bottom = box
        changes["corners"] = left, top, right, top, right, bottom, left, bottom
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


def _painted(index, others=(SQUARE,)):
    blue = Shape(**vars(circle(index)) | {"colour": "blue"})
    return to_frame(draw([blue, *others], GREY, HEIGHT, WIDTH))


def _reference(index):
    return _painted(index, others=())
