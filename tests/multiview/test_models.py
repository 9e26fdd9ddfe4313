"""The real SAM 2.1 and DINOv2, shared by threads and in half precision."""

import numpy as np
import pytest

from editors.diffusion.visctrl import VisCtrlEditor
from editors.networks.models import SHARED, Models
from editors.pixels.filters import overlap
from editors.settings import VisCtrlSettings
from multiview import models
from multiview.finders.follower import Follower
from multiview.pictures.geometry import Box
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from tests.editors.networks.test_models import together
from tests.miniature import MODEL
from tests.miniature.measuring import look_of, random_pair, request_for
from tests.multiview.rendered import render

SMALL = {"select_size": 256, "size": 256}
HALVES = [
    pytest.param("cuda", "float16", marks=pytest.mark.cuda),
    pytest.param("cuda", "bfloat16", marks=pytest.mark.cuda),
]


def run_on(device="cpu", precision="float32", **parts):
    return Run(Settings(device=device, precision=precision, tracking=SMALL, model=str(MODEL)), MediaFiles(), **parts)


def clips():
    clip = render(2)
    mirrored = ([each[:, ::-1].copy() for each in pictures] for pictures in (clip.frames, clip.masks))
    return (clip.frames, clip.masks), tuple(mirrored)


def segmented(run, frames, masks):
    candidates = models.segmenter(run).candidates(frames[0], tuple(map(float, Box.around(masks[0]))), (), ())
    return max(candidates, key=lambda each: each[1])[0]


def followed(run, frames, masks):
    return Follower(models.tracker(run), [(frames[0], masks[0])]).follow(frames[1])


def test_runs_share_their_models_unless_handed_others():
    assert run_on().models is SHARED
    assert models.backbone(run_on()) is models.backbone(run_on()) is not models.backbone(run_on(models=Models()))


@pytest.mark.parametrize("find", [segmented, followed])
def test_two_threads_get_the_masks_that_each_gets_alone(find):
    found = together(*[lambda clip=clip: find(run_on(), *clip) for clip in clips()])
    for mask, clip in zip(found, clips(), strict=True):
        assert overlap(mask, clip[1][find is followed]) > 0.85
        assert np.array_equal(mask, find(run_on(), *clip))


@pytest.mark.parametrize(("device", "half"), HALVES)
@pytest.mark.parametrize("find", [segmented, followed])
def test_sam_in_half_precision_agrees_with_float32(find, device, half):
    assert overlap(find(run_on(device, half), *clips()[0]), find(run_on(device), *clips()[0])) > 0.97


@pytest.mark.parametrize(("device", "half"), HALVES)
def test_dinov2_in_half_precision_agrees_with_float32(device, half):
    picture = render(1).frames[0] / np.float32(255)
    halved, full = (models.dino(run_on(device, each)).tokens(picture, 256) for each in (half, "float32"))
    assert (halved * full).sum(-1).mean() > 0.99


def test_dinov2_looks_at_a_picture_once_and_its_answer_is_the_callers_own():
    picture, dino, looks = np.random.default_rng(0).random((40, 60, 3), np.float32), models.dino(run_on()), []
    with dino._model.register_forward_hook(lambda *_: looks.append(1)):
        first = dino.tokens(picture, 64).copy()
        dino.tokens(picture, 64).fill(0)
        assert np.array_equal(dino.tokens(picture.copy(), 64), first) and len(looks) == 1
        assert not np.array_equal(dino.tokens(picture[::-1], 64), first)
        assert dino.tokens(picture, 100).shape != first.shape


@pytest.mark.parametrize(("device", "half"), HALVES)
def test_the_miniature_in_half_precision_agrees_with_float32(device, half):
    source, reference = random_pair(0)
    editors = (
        VisCtrlEditor(models.backbone(run_on(device, each)), look_of(reference), VisCtrlSettings(passes=1))
        for each in (half, "float32")
    )
    halved, full = (editor.edit([request_for(source)])[0].picture for editor in editors)
    assert np.abs(halved - full).mean() < 0.02
