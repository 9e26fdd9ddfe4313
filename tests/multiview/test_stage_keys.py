"""Every setting either changes a stage's key, or leaves what the stage makes in an empty cache as it was."""

import pickle
import shutil
from pathlib import Path
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from pydantic import ValidationError

from editors.errors import VisCtrlError
from editors.patch.editor import PatchEditor
from multiview import pipeline
from multiview.carrying.carrier import Target
from multiview.carrying.motion.carrier import MotionCarrier
from multiview.pictures.layers import composite
from multiview.pictures.views import FrameOf, SequenceViews
from multiview.running.run import Run
from multiview.running.stage_keys import edit_key, pictures_key, stage_key
from multiview.running.store import Store, digest
from multiview.settings import Settings, Subject, flag_type, is_group
from multiview.subjects.selection import select_all
from multiview.subjects.tracking import track
from scenes.media.pictures import MediaFiles, write_png
from tests.miniature import MODEL
from tests.multiview.rendered import render, write_masks

CLIP = render(3, scale=0.4)
VIEWS = SequenceViews(CLIP.frames)
SELECTED = Subject(box=(7, 27, 65, 69))
QUICK = {"tracking": {"select_size": 256, "size": 128}, "patch": {"tokens": 64}, "model": str(MODEL)}
QUICK |= {"visctrl": {"steps": 3, "passes": 1}, "victoria": {"steps": 2}, "device": "cpu", "precision": "float32"}
RESOLVED = {"preset", "subjects", "editor", "option", "device", "precision"}
"""They count through what they choose, which has tests of its own."""


def sample(kind):
    if get_origin(kind) is tuple:
        return tuple(sample(item) for item in get_args(kind) if item is not Ellipsis)
    return get_args(kind)[0] if get_origin(kind) is Literal else {str: "other", Path: Path(__file__)}.get(kind, 2)


def variations(model):
    """For each setting at any depth, the change that gives it another allowed value."""
    for name, field in type(model).model_fields.items():
        now, kind = getattr(model, name), flag_type(field)
        if is_group(kind):
            yield from ({name: change} for change in variations(now))
        elif kind is not None and name not in RESOLVED:
            if isinstance(now, bool):
                others = [not now]
            elif isinstance(now, int | float):
                others = [now * 2, now / 2, now + 1, now - 1]
            else:
                others = [sample(kind), 0.5, 1, "#204080", (0, 0, 9, 0, 9, 9, 0, 9), *get_args(kind)]
            yield {name: next(value for value in others if value != now and is_allowed(model, name, value))}


def is_allowed(model, name, value):
    try:
        type(model)(**model.model_dump() | {name: value})
    except ValidationError, VisCtrlError:
        return False
    return True


def with_all_that_the_key_omits(settings, key):
    base, varied = digest(key(Run(settings, MediaFiles()))), settings
    for change in variations(settings):
        if digest(key(Run(settings.replace(**change), MediaFiles()))) == base:
            varied = varied.replace(**change)
    assert varied != settings
    return varied


def stored(root, stage):
    files = sorted(file for file in root.glob(f"{stage}-*/*.npz") if "scratch" not in file.parent.name)
    assert files
    return {file.relative_to(root): digest(dict(np.load(file))) for file in files}


def follow(run):
    masks = track(VIEWS, SELECTED, select_all(VIEWS, SELECTED, run), run)
    MotionCarrier(Target(VIEWS, SELECTED, masks, 0, (), run))


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    root = tmp_path_factory.mktemp("followed")
    follow(Run(Settings(**QUICK), MediaFiles(), store=Store(root)))
    return root


@pytest.fixture
def look(stripes):
    return {"reference": [stripes(), stripes((0.9, 0.1, 0.1))]}


@pytest.mark.parametrize("stage", ["select", "track", "motion", "plan"])
def test_what_a_key_omits_does_not_change_the_stage(stage, followed, tmp_path):
    varied = with_all_that_the_key_omits(Settings(**QUICK), lambda run: stage_key(stage, run)).replace(preset="light")
    shutil.copytree(followed, tmp_path, dirs_exist_ok=True)
    for shelf in [*tmp_path.glob(f"{stage}-*"), *(tmp_path.glob("plan-*") if stage == "motion" else ())]:
        shutil.rmtree(shelf)
    follow(Run(varied, MediaFiles(), store=Store(tmp_path)))
    assert stored(tmp_path, stage).items() >= stored(followed, stage).items()


@pytest.mark.parametrize("preset", ["light", "visctrl", "victoria"])
def test_what_the_key_omits_does_not_change_an_edit(preset, look, tmp_path):
    words = {"prompt": "a red circle", "edit_prompt": "a green circle"}
    settings = Settings(preset=preset, **QUICK, **(words if preset == "victoria" else look))
    varied = with_all_that_the_key_omits(settings, lambda run: edit_key(run.settings.all_subjects()[0], run))
    for name, each in (("plain", settings), ("varied", varied)):
        run = Run(each, MediaFiles(), store=Store(tmp_path / name))
        pipeline.SubjectEditor(VIEWS, each.all_subjects()[0], run, (0, CLIP.masks[0])).edit([(0, CLIP.masks[0], None)])
    assert stored(tmp_path / "varied", "edit") == stored(tmp_path / "plain", "edit")


def edited(root, **settings):
    run = Run(Settings(preset="light", **QUICK).replace(box=SELECTED.box, **settings), MediaFiles(), store=Store(root))
    edits = pipeline.edit_views(VIEWS, run)
    return np.array([composite(frame, edit.layer) for frame, edit in zip(VIEWS, edits, strict=True)])


def test_unweighed_references_are_not_given_the_weighed_edit(look, followed, tmp_path, monkeypatch):
    root = shutil.copytree(followed, tmp_path / "work")
    edited(root, **look)
    seen, edit = [], PatchEditor.edit
    monkeypatch.setattr(PatchEditor, "edit", lambda self, requests: seen.extend(requests) or edit(self, requests))
    edited(root, **look, weigh_references=False)
    assert seen and all(request.weights is None for request in seen)


def test_keys_hold_the_device_in_use_and_the_models_files(tmp_path):
    def key(compute=("cpu", "float32")):
        settings = Settings(tracking={"features": str(tmp_path / "dino")}, model=str(tmp_path / "diffusion"))
        run = Run(settings, MediaFiles())
        run.compute_key = compute
        return digest(stage_key("track", run)), digest(edit_key(Subject(reference=__file__), run))

    def changed_by(folder):
        before = key()
        (tmp_path / folder).mkdir(parents=True)
        write_png(tmp_path / folder / "weights.png", CLIP.masks[0])
        return [old != new for old, new in zip(before, key(), strict=True)]

    assert not set(key()) & {*key(("cuda", "float32")), *key(("cpu", "bfloat16"))}
    assert changed_by("diffusion/unet") == [False, True]
    assert changed_by("dino") == [True, True]


def test_workers_on_another_device_hand_their_edits_over_and_only_to_their_driver(stripes, tmp_path, monkeypatch):
    def spread(tasks):
        yield from (pickle.loads(pickle.dumps(task))() for task in tasks)
        monkeypatch.setattr(PatchEditor, "edit", lambda *_: pytest.fail("edited here"))

    def job(**more):
        run = Run(settings, MediaFiles(), store=Store(tmp_path / "work"), **more)
        run.compute_key = "mps", "float16"
        return list(pipeline.edit_views(SequenceViews(CLIP.frames[:1]), run))

    masks = write_masks(tmp_path / "masks", CLIP.masks[:1])
    settings = Settings(preset="light", mask=masks, reference=stripes(), **QUICK)
    assert job(spread=spread)[0].layer is not None
    with pytest.raises(pytest.fail.Exception, match="edited here"):
        job()


def test_a_damaged_entry_of_any_stage_is_made_again(stripes, followed, tmp_path):
    root = shutil.copytree(followed, tmp_path / "work", ignore=shutil.ignore_patterns("plan-*"))
    expected = edited(root, reference=stripes())
    sound = stored(root, "*")
    # First the entries that a stage's last entry vouches for, then those last entries.
    for patterns in (
        ["select-*/*", "track-*/1", "motion-*/*", "plan-*/1", "edit-*/*"],
        ["track-*/from-1", "plan-*/keys"],
    ):
        for file in (file for pattern in patterns for file in root.glob(f"{pattern}.npz")):
            with file.open("r+b") as opened:
                opened.seek(file.stat().st_size // 3)
                opened.write(bytes(min(4096, file.stat().st_size // 2)))
        assert np.array_equal(edited(root, reference=stripes()), expected)
        assert stored(root, "*") == sound


def test_a_matte_video_counts_by_its_content_and_frames(tmp_path):
    matte = tmp_path / "matte.mov"
    matte.write_text("one")
    keys = [digest(pictures_key([FrameOf(matte, number)])) for number in (0, 1)]
    matte.write_text("two")
    assert len({*keys, digest(pictures_key([FrameOf(matte, 0)]))}) == 3
