import numpy as np
import pytest

from editors.pixels.filters import grow, pixel_grid, shrink
from multiview.carrying.motion.links import strained, worn
from multiview.pictures.layers import composite
from scenes.media.pictures import write_png
from tests.multiview.rendered import drift, edit, render, write_masks


def results(clip, edits):
    return [composite(frame, view.layer) for frame, view in zip(clip.frames, edits, strict=True)]


def painted(path, frame, where, colour):
    write_png(path, np.where(where[..., None], np.uint8(colour), frame))
    return path


@pytest.mark.parametrize("at", [0, 20])
def test_paint_stays_on_its_piece_of_hide_for_32_frames_in_either_direction(tmp_path, at):
    errors, _ = drift(render(33), tmp_path, at)
    assert max(np.median(each) for each in errors) < 0.4
    assert max(np.quantile(each, 0.9) for each in errors) < 1


@pytest.mark.parametrize("pillar", [24, 170])
def test_paint_is_still_there_after_an_occlusion(tmp_path, pillar):
    clip = render(50, speed=6, pillar=pillar)
    assert any(not mask.any() for mask in clip.masks) == (pillar > 150)
    errors, _ = drift(clip, tmp_path)
    assert np.median(errors[-1]) < 0.5
    assert np.quantile(errors[-1], 0.9) < 2


def test_only_uneven_strain_wears_the_paint():
    grid, body = pixel_grid((80, 80)), np.ones((80, 80), bool)
    turning = grid @ np.float32([[-0.3, 0.2], [-0.2, 0.1]])
    torn = turning + np.float32(2) * np.sin(grid / 2) * (grid[..., :1] > 40)
    assert worn(strained(turning, None), body).max() == 0
    wear = worn(strained(torn, None), body)
    assert wear[:, 50:].min() > 0.9 and wear[:, :15].max() == 0


def test_key_views_do_not_pop_and_the_background_is_untouched(tmp_path, stripes):
    clip = render(20, speed=0.3)
    masks = write_masks(tmp_path / "masks", clip.masks)
    edits, run = edit(clip.frames, mask=masks, reference=stripes(), key_views={"longest_gap": 6})
    frames = np.array(results(clip, edits), float)
    inner = shrink(np.logical_and.reduce(clip.masks), 4)
    steps = np.abs(np.diff(frames, axis=0))[:, inner].mean((1, 2))
    assert {6, 12} <= run.key_views
    assert all(steps[key - 1] < 1.4 * max(steps[key - 2], steps[key]) for key in (6, 12))
    for frame, source, mask in zip(frames, clip.frames, clip.masks, strict=True):
        assert frame[mask, 2].mean() > 2 * frame[mask, 0].mean()
        assert np.array_equal(frame[~grow(mask, 12)], source[~grow(mask, 12)])


def test_a_painted_spot_moves_with_the_body_and_does_not_spread(tmp_path):
    clip = render(14)
    spots = [np.linalg.norm(hide - (0.3, 0.1), axis=-1) < 0.25 for hide in clip.hide]
    key = painted(tmp_path / "spot.png", clip.frames[0], spots[0], (0, 0, 255))
    masks = write_masks(tmp_path / "masks", clip.masks)
    edits, _ = edit(clip.frames, mask=masks, keyframe=[(0, key)], key_views={"longest_gap": 5})
    for frame, source, spot in zip(results(clip, edits), clip.frames, spots, strict=True):
        assert frame[shrink(spot, 3), 2].min() > 200
        assert np.array_equal(frame[~grow(spot, 9)], source[~grow(spot, 9)])


def test_two_painted_frames_are_kept_and_blend_between_them(tmp_path):
    clip = render(17)
    colours = {2: (255, 0, 0), 14: (0, 0, 255)}
    keys = [(at, painted(tmp_path / f"{at}.png", clip.frames[at], clip.masks[at], colours[at])) for at in colours]
    edits, _ = edit(clip.frames, mask=write_masks(tmp_path / "masks", clip.masks), keyframe=keys)
    blue = [frame[shrink(mask, 4), 2].mean() for frame, mask in zip(results(clip, edits), clip.masks, strict=True)]
    assert max(blue[:3]) < 3 and min(blue[14:]) > 245
    assert np.diff(blue).min() > -5 and np.diff(blue).max() < 110


def test_the_edit_fades_with_the_clip(tmp_path):
    clip = render(10, speed=0.5)
    key = painted(tmp_path / "key.png", clip.frames[0], clip.masks[0], (40, 40, 200))
    clip.frames = [(frame * (1 - 0.06 * time)).astype(np.uint8) for time, frame in enumerate(clip.frames)]
    edits, _ = edit(clip.frames, mask=write_masks(tmp_path / "masks", clip.masks), keyframe=[(0, key)])
    assert results(clip, edits)[-1][shrink(clip.masks[-1], 4), 2].mean() == pytest.approx(200 * 0.46, rel=0.1)


def test_nothing_is_carried_across_a_cut(tmp_path, stripes):
    first, second = render(4), render(4, seed=5)
    frames = first.frames + [255 - frame[:, ::-1] for frame in second.frames]
    masks = write_masks(tmp_path / "masks", first.masks + [mask[:, ::-1] for mask in second.masks])
    _, run = edit(frames, mask=masks, reference=stripes())
    assert {0, 4} <= run.key_views


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (3, 2), (239, 479)])
def test_subjects_of_any_size_and_shape_are_edited(tmp_path, stripes, shape):
    clip = render(3)
    mask = np.zeros_like(clip.masks[0])
    mask[-shape[0] :, -shape[1] :] = True
    edits, _ = edit(clip.frames, mask=write_masks(tmp_path / "masks", [mask] * 3), reference=stripes())
    for view in edits:
        assert np.array_equal(view.mask, mask) and np.isfinite(view.layer.colour).all() and view.layer.alpha.any()
