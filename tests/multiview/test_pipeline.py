import numpy as np
import pytest

from editors.errors import VisCtrlError
from editors.patch.editor import PatchEditor
from editors.pixels.filters import grow, shrink
from multiview import pipeline
from multiview.carrying.every_view import EveryView
from multiview.carrying.motion import footage
from multiview.finders.follower import Follower
from multiview.pictures.layers import composite
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles, write_png
from tests.miniature import MODEL
from tests.multiview.rendered import edit, render, write_masks

BODY = (18, 68, 162, 172)


@pytest.fixture(scope="module")
def clip():
    return render(4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"box": (0, 0, 481, 100)}, "outside the 480x240 picture"),
        ({"box": (50, 50, 10, 100)}, "is empty"),
        ({"point": (5, 240)}, "outside the 480x240 picture"),
        ({"exclude": (5, 5)}, "only points to exclude"),
        ({"keyframe": [(9, __file__)]}, "from 0 to 3"),
        ({"corrections": [{"point": [(5, 5)] * 200}] * 2}, "400 points"),
        ({"at": 4}, "from 0 to 3"),
        ({"at": "nowhere.png"}, "No view is named"),
        ({"mask": "nowhere.png"}, "--mask"),
        ({"reference": "nowhere.png"}, "--reference"),
        ({"reference": ()}, "Nothing says what"),
        ({"edit_prompt": "a red body"}, "reads no --edit-prompt. Drop it, or use --preset klein"),
        ({"preset": "victoria"}, "edits from words"),
        ({"sam": "nowhere.pth"}, "--sam"),
        ({"box": BODY, "device": "cuda:99"}, "no device"),
    ],
)
def test_bad_input_is_named_before_any_tracking(clip, stripes, monkeypatch, settings, message):
    monkeypatch.setattr(Follower, "follow", None)
    with pytest.raises(VisCtrlError, match=message):
        edit(clip.frames, **{"reference": stripes()} | settings)


def test_a_model_that_will_not_load_is_named_before_any_tracking(clip, stripes, monkeypatch, tmp_path):
    monkeypatch.setattr(Follower, "follow", None)
    with pytest.raises(VisCtrlError, match=r"--tracking\.features"):
        edit(clip.frames, box=BODY, reference=stripes(), tracking={"features": str(tmp_path)})


def test_another_reference_reuses_tracking_and_flow_and_another_strength_the_edits(clip, stripes, monkeypatch):
    edit(clip.frames, box=BODY, reference=stripes())
    monkeypatch.setattr(Follower, "follow", None)
    monkeypatch.setattr(footage, "flow_between", None)
    red = stripes((0.9, 0.1, 0.1))
    full = composite(clip.frames[3], edit(clip.frames, box=BODY, reference=red)[0][3].layer).astype(float)
    assert full[clip.masks[3], 0].mean() > 3 * full[clip.masks[3], 2].mean()
    monkeypatch.setattr(PatchEditor, "edit", None)
    for strength in (0, 0.25, 0.7):
        weaker = composite(clip.frames[3], edit(clip.frames, box=BODY, reference=red, strength=strength)[0][3].layer)
        np.testing.assert_allclose(weaker, clip.frames[3] + strength * (full - clip.frames[3]), atol=1.01)


def test_each_subject_takes_its_own_reference(clip, stripes, tmp_path):
    mirrored = [mask[:, ::-1] for mask in clip.masks]
    frames = [
        np.where(mask[..., None], frame[:, ::-1], frame) for frame, mask in zip(clip.frames, mirrored, strict=True)
    ]
    subjects = [
        {"mask": write_masks(tmp_path / "left", clip.masks), "reference": stripes()},
        {"mask": write_masks(tmp_path / "right", mirrored), "reference": stripes((0.9, 0.1, 0.1))},
    ]
    last = edit(frames, subjects=subjects)[0][-1]
    result = composite(frames[-1], last.layer)
    assert np.array_equal(last.mask, clip.masks[-1] | mirrored[-1])
    assert [result[mask].mean(0).argmax() for mask in (clip.masks[-1], mirrored[-1])] == [2, 0]


def test_invert_edits_the_rest_with_the_references_surroundings(clip, tmp_path):
    disc = np.hypot(*np.mgrid[-80:80, -80:80]) < 40
    write_masks(tmp_path / "reference", [np.where(disc[..., None], np.uint8([230, 0, 0]), np.uint8([0, 0, 150])), disc])
    picture, mask = sorted((tmp_path / "reference").iterdir())
    masks = write_masks(tmp_path / "masks", clip.masks)
    edits, _ = edit(clip.frames, mask=masks, invert=True, reference=picture, reference_mask=mask)
    result, body = composite(clip.frames[2], edits[2].layer), shrink(clip.masks[2], 8)
    assert np.array_equal(result[body], clip.frames[2][body])
    # The ground keeps its shading and its grey gloss, so the red disc would show as more red than green.
    red, green, blue = result[~grow(clip.masks[2], 8)].T.astype(int)
    assert np.abs(red - green).max() <= 2 and (blue > red + 10).all()


def test_what_another_tool_drew_stays_over_the_paint_in_its_own_light(clip, tmp_path):
    mask, drawn = clip.masks[0], clip.frames[0].copy()
    row = int(np.median(np.nonzero(mask)[0]))
    edge = np.flatnonzero(mask[row]).max()
    knob = np.s_[row - 10 : row + 10, edge - 15 : edge + 15]
    drawn[knob] = 250, 0, 250
    given = {"mask": write_masks(tmp_path / "masks", [mask]), "start_from": write_masks(tmp_path / "drawn", [drawn])}
    [done], _ = edit(clip.frames[:1], colour="#1030c0", grow=30, **given)
    result = composite(clip.frames[0], done.layer)
    assert np.array_equal(result[knob], drawn[knob]) and done.mask[knob].mean() > 0.9
    red, _, blue = result[:, : edge - 30][shrink(mask, 4)[:, : edge - 30]].mean(0)
    assert blue > 2 * red


def test_every_view_edits_each_view_and_passes_empty_ones_through(clip, stripes, tmp_path):
    masks = write_masks(tmp_path / "masks", [*clip.masks[:3], np.zeros_like(clip.masks[0])])
    edits, run = edit(clip.frames, mask=masks, reference=stripes(), every_view=True)
    assert run.key_views == {0, 1, 2, 3}
    assert [view.layer is not None for view in edits] == [True, True, True, False]


def test_masks_that_are_all_empty_are_an_error(clip, stripes, tmp_path):
    with pytest.raises(VisCtrlError, match="empty"):
        edit(clip.frames, mask=write_masks(tmp_path / "masks", [np.zeros_like(clip.masks[0])] * 4), reference=stripes())


@pytest.mark.parametrize("with_diffusion", [False, True])
@pytest.mark.parametrize("path", ["whole job", "preview", "one subject"])
def test_strength_weakens_a_painted_view_on_every_path(clip, stripes, tmp_path, path, with_diffusion):
    frame, body = clip.frames[0], shrink(clip.masks[0], 3)
    write_png(tmp_path / "painted.png", np.where(clip.masks[0][..., None], np.uint8([0, 0, 255]), frame))
    masks = write_masks(tmp_path / "masks", clip.masks[:1])
    look = {"reference": stripes(), "model": str(MODEL)} if with_diffusion else {}
    settings = Settings(mask=masks, keyframe=[("00000", tmp_path / "painted.png")], strength=0.3, **look)
    views, run = SequenceViews([frame]), Run(settings, MediaFiles())
    weakened = {
        "whole job": lambda: next(pipeline.edit_views(views, run)),
        "preview": lambda: pipeline.preview(views, run)[1],
        "one subject": lambda: pipeline.edit_subject(views, settings.all_subjects()[0], run, EveryView).view(0),
    }[path]()
    expected = 0.7 * frame[body] + 0.3 * np.array([0, 0, 255])
    np.testing.assert_allclose(composite(frame, weakened.layer)[body], expected, atol=0.51)
