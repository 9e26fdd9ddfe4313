"""Selection and tracking, with the real models."""

import json

import numpy as np
import pytest
import skimage.data
import torch
from segment_anything import sam_model_registry
from segment_anything.modeling import ImageEncoderViT

from editors.errors import VisCtrlError
from editors.pixels.filters import overlap
from multiview.pictures.geometry import Box
from multiview.pictures.layers import to_frame
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Settings
from multiview.subjects import tracking
from multiview.subjects.cuts import is_cut, thumbnail
from multiview.subjects.selection import select, select_all
from scenes.media.io import open_clip
from scenes.media.pictures import MediaFiles, list_pictures, read_mask, read_picture, write_png
from tests.multiview.rendered import render

DETR = {"detector": "facebook/detr-resnet-50"}


def selected(frame, **values):
    settings = Settings(**values)
    return select(SequenceViews([frame]), settings, Run(settings, MediaFiles()))[1]


def tracked(frames, **values):
    settings, views = Settings(**values), SequenceViews(frames)
    run = Run(settings, MediaFiles())
    masks = tracking.track(views, settings, select_all(views, settings, run), run)
    return [masks[index] for index in range(len(masks))]


def real(data, name, indices):
    clip, masks = open_clip(data / "clips" / f"{name}.mp4"), list_pictures(data / "masks" / name)
    return [clip.frame(index) for index in indices], [read_mask(masks[index]) for index in indices]


@pytest.mark.parametrize(
    "selection",
    [{"box": (217, 125, 622, 396)}, {"point": [(400, 200), (280, 200)]}, {}, {"subject": "the cow", "tracking": DETR}],
)
def test_a_box_points_words_or_nothing_find_the_subject(data, selection):
    (frame,), (truth,) = real(data, "cows", [0])
    assert overlap(selected(frame, **selection), truth) > 0.85


def test_an_excluded_point_is_left_out():
    mask = selected(skimage.data.astronaut(), point=(225, 120), exclude=(150, 380))
    assert mask[120, 225] and not mask[380, 150]


@pytest.mark.parametrize("name", ["giraffe", "car_yellow_classic", "can"])
def test_a_references_subject_is_found_unaided(data, name):
    frame = to_frame(read_picture(data / "references" / name / "00.jpg")[0])
    assert overlap(selected(frame), read_mask(data / "reference-masks" / f"{name}.png")) > 0.85


@pytest.mark.parametrize(("words", "message"), [("giraffe", "No 'giraffe' was found"), ("a griffin", "does not know")])
def test_words_that_find_nothing_are_an_error(words, message):
    with pytest.raises(VisCtrlError, match=message):
        selected(skimage.data.astronaut(), subject=words, tracking=DETR)


def test_an_original_sam_file_is_loaded_and_a_foreign_one_refused(tmp_path, monkeypatch):
    weights = sam_model_registry["vit_b"]().half().state_dict()
    # Random weights: a large bias makes every mask cover all that it is shown.
    weights["mask_decoder.output_upscaling.3.bias"] += 9
    for head in range(4):
        weights[f"mask_decoder.output_hypernetworks_mlps.{head}.layers.2.bias"] += 9
    torch.save(weights, tmp_path / "sam.pth")
    monkeypatch.setattr(ImageEncoderViT, "forward", lambda *_: torch.zeros(1, 256, 64, 64))
    frame = render(1).frames[0]
    assert Box.around(selected(frame, box=(100, 100, 140, 140), sam=tmp_path / "sam.pth")) == (68, 68, 172, 172)
    torch.save({"code": Box}, tmp_path / "other.pth")
    with pytest.raises(VisCtrlError, match="--sam"):
        selected(frame, box=(100, 100, 140, 140), sam=tmp_path / "other.pth")


def test_a_mask_may_have_another_resolution_but_not_another_shape(tmp_path):
    clip = render(1)
    write_png(tmp_path / "half.png", clip.masks[0][::2, ::2])
    write_png(tmp_path / "turned.png", clip.masks[0].T)
    assert overlap(selected(clip.frames[0], mask=tmp_path / "half.png"), clip.masks[0]) > 0.95
    with pytest.raises(VisCtrlError, match="240x480"):
        selected(clip.frames[0], mask=tmp_path / "turned.png")


def test_the_subject_is_followed_both_ways_past_occluders_and_across_segments(data, monkeypatch):
    monkeypatch.setattr(tracking, "SEGMENT", 4)
    frames, truths = real(data, "libby", range(14))
    masks = tracked(frames, at=8, box=Box.around(truths[8]))
    assert min(map(overlap, masks, truths, strict=True)) > 0.8


def test_a_part_that_the_tracker_notices_late_is_followed_back(tmp_path, monkeypatch):
    clip = render(7, speed=0)
    tail = np.arange(480) < 90
    write_png(tmp_path / "first.png", clip.masks[0] & tail)

    class Slow:
        """Sees the head from frame 4 on, or if it was shown one."""

        def __init__(self, model, known):
            self.knows_head = (known[-1][1] & ~tail).any()

        def follow(self, frame):
            index = [np.array_equal(frame, each) for each in clip.frames].index(True)
            return clip.masks[index] & (tail | (index >= (2 if self.knows_head else 4)))

        def take_back(self):
            """It remembers nothing."""

    monkeypatch.setattr("multiview.finders.follower.Follower", Slow)
    masks = tracked(clip.frames, mask=tmp_path / "first.png")
    assert [(mask & ~tail).any() for mask in masks] == [False] * 2 + [True] * 5


def test_after_a_cut_the_subject_is_left_alone_or_found_again(data):
    (camel, truths), (cows, _) = real(data, "camel", [0, 1, 40, 41]), real(data, "cows", [0, 1])
    box = json.loads((data / "cases.json").read_text())["camel"]["box"]
    masks = tracked(camel[:2] + cows + camel[2:], box=box)
    assert not masks[2].any() and not masks[3].any()
    assert min(map(overlap, masks[:2] + masks[4:], truths, strict=True)) > 0.8


def test_a_correction_holds_from_its_frame_on(tmp_path):
    clip = render(5)
    write_png(tmp_path / "gone.png", np.zeros_like(clip.masks[0]))
    masks = tracked(clip.frames, box=Box.around(clip.masks[0]), corrections=[{"at": 3, "mask": tmp_path / "gone.png"}])
    assert min(map(overlap, masks[:3], clip.masks[:3], strict=True)) > 0.9
    assert not masks[3].any() and not masks[4].any()


def test_fast_motion_is_no_cut(data):
    for name in ("libby", "horse"):
        thumbnails = [thumbnail(frame) for frame in open_clip(data / "clips" / f"{name}.mp4")]
        assert not any(map(is_cut, thumbnails[:-1], thumbnails[1:], strict=True))
