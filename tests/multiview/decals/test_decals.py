import cv2
import numpy as np
import pytest

from editors.errors import VisCtrlError
from editors.pixels.filters import grow, shrink
from multiview.decals.artwork import Artwork
from multiview.decals.sights import pixels_of
from multiview.pictures.geometry import Box
from multiview.pictures.layers import composite, to_frame
from scenes.media.pictures import write_png
from tests.multiview.rendered import edit, mottle, render, write_masks

SIDE = 44


@pytest.fixture
def blue(tmp_path):
    write_png(tmp_path / "blue.png", np.full((64, 64, 3), (0, 0, 255), np.uint8))
    return tmp_path / "blue.png"


def square(x, y, side=SIDE):
    return (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * side / 2 + [x, y]).ravel().tolist()


def middle_of(clip, at):
    return np.argwhere(clip.masks[at]).mean(0)[::-1].round()


def truth(clip, at, index):
    """Where the square on the body's middle in one frame is in another, whether or not it is covered."""
    x, y = middle_of(clip, at).astype(int)
    rim = cv2.convexHull(clip.hide[at][y - SIDE // 2 : y + SIDE // 2, x - SIDE // 2 : x + SIDE // 2].reshape(-1, 2))
    chart = cv2.fillConvexPoly(np.zeros((800, 800), np.uint8), (400 + 400 * rim).round().astype(np.int32), 1)
    return cv2.remap(chart, 400 + 400 * clip.hide[index], None, cv2.INTER_NEAREST) > 0


def results(frames, **settings):
    return [composite(frame, view.layer) for frame, view in zip(frames, edit(frames, **settings)[0], strict=True)]


def is_blue(frame):
    return frame[..., 2] > frame[..., :2].max(-1).astype(int) + 60


@pytest.mark.parametrize(
    ("by", "at", "pillar", "speed"), [("decal", 14, 0, 2), ("keyframe", 0, 24, 7), ("decal", 0, 150, 9)]
)
def test_it_stays_on_its_place_both_ways_and_behind_what_passes_in_front(tmp_path, blue, by, at, pillar, speed):
    clip = render(33, pillar=pillar, speed=speed)
    write_png(tmp_path / "key.png", np.where(truth(clip, at, at)[..., None], np.uint8([0, 0, 255]), clip.frames[at]))
    ways = {
        "decal": {"decal": blue, "at": at, "corners": square(*middle_of(clip, at))},
        "keyframe": {"keyframe": [(at, tmp_path / "key.png")]},
    }
    # Neither loads this preset's model, nor any other.
    frames = results(clip.frames, preset="visctrl", model="./none", tracking={"model": "./none"}, **ways[by])
    for index, frame in enumerate(frames):
        place, body = truth(clip, at, index), clip.masks[index]
        wanted = place & body
        assert not (is_blue(frame) & ~(grow(place, 3) & grow(body, 2))).any(), index
        if wanted.sum() > 0.6 * SIDE**2:
            assert is_blue(frame)[shrink(wanted, 3)].mean() > 0.97, index


def test_it_does_not_outlive_a_cut(blue):
    first, second = render(3), render(3, seed=5)
    frames = first.frames + [255 - frame[:, ::-1] for frame in second.frames]
    edits, _ = edit(frames, decal=blue, corners=square(*middle_of(first, 0)))
    assert [view.mask.any() for view in edits] == [True] * 3 + [False] * 3


def test_it_takes_the_shade_of_the_plate_and_a_shadow_that_comes_later(tmp_path):
    write_png(tmp_path / "grey.png", np.full((8, 8, 3), 170, np.uint8))
    wall, x = mottle((200, 120), 0, (0.6, 0.6, 0.6)) * 0.3 + 0.45, np.arange(200)[:, None]
    frames = [to_frame(wall * np.interp(x, (60, 140), (1, dark))) for dark in (1, 0.85, 0.7, 0.55)]
    for at in (0, 3):
        first, *_, last = results(frames, decal=tmp_path / "grey.png", at=at, corners=square(100, 60, 80))
        lit, shaded = (each[40:80, 125:135].mean() / each[40:80, 65:75].mean() for each in (first, last))
        assert shaded < 0.8 * lit


@pytest.mark.parametrize("streak", [1, 7])
def test_it_is_as_blurred_as_the_plate(blue, streak):
    wall = cv2.resize(mottle((220, 80), 0, (0.6, 0.5, 0.4)) // 0.2 * 0.2, None, fx=2, fy=2, interpolation=0)
    frames = [to_frame(cv2.blur(np.roll(wall, 16 * time, axis=1), (streak, 1))) for time in range(5)]
    alpha = edit(frames, decal=blue, corners=square(150, 80, 80))[0][2].layer.alpha
    across, down = (np.count_nonzero((line > 0.05) & (line < 0.95)) / 2 for line in (alpha[45], alpha[:, 45]))
    assert across == pytest.approx(max(streak - 1, 2), abs=1.5) and down <= 2


def test_fine_lines_average_out_and_transparent_colour_does_not_bleed():
    lines = np.tile(np.float32([0, 1, 1]), (900, 300))
    picture = np.where(lines[..., None] > 0, np.float32([1, 0, 0]), np.float32([0, 1, 0]))
    colour, alpha = Artwork(picture, lines).at((pixels_of(Box(0, 0, 41, 41), (41, 41)) + 0.5) * np.float32(900 / 41))
    assert np.abs(alpha[2:-2, 2:-2] - 2 / 3).max() < 0.04 and colour[..., 1].max() < 0.01


def test_alpha_strength_exposure_and_what_is_selected_or_kept_apply(tmp_path):
    frame, picture = render(1).frames[0], np.full((40, 40, 4), 120, np.uint8)
    picture[..., 3], picture[:20, :, 3] = 255, 128
    write_png(tmp_path / "decal.png", picture)
    write_png(tmp_path / "left.png", np.indices(frame.shape[:2])[1] < 90)

    def layer(**settings):
        return edit([frame], decal=tmp_path / "decal.png", corners=square(90, 120, 40), **settings)[0][0].layer

    plain = layer()
    assert plain.alpha[[10, 32], 10] == pytest.approx([0.5, 1], abs=0.01) and plain.alpha.sum() == pytest.approx(
        1200, 0.01
    )
    assert layer(strength=0.4).alpha == pytest.approx(0.4 * plain.alpha)
    assert layer(exposure=1).colour[32, 10] == pytest.approx(plain.colour[32, 10] * 1.38, 0.03)
    assert layer(mask=tmp_path / "left.png").alpha[32, [10, 32]] == pytest.approx([1, 0])
    assert layer(keep_mask=tmp_path / "left.png").alpha[32, [10, 32]] == pytest.approx([0, 1])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"corners": None}, "needs a place"),
        ({"corners": square(900, 900)}, "hold nothing"),
        ({"colour": "red"}, "two edits"),
        ({"angle": 5}, "--angle is for a reference"),
        ({"decal": "absent.png"}, "given for --decal"),
    ],
)
def test_mistakes_are_named(blue, settings, words):
    with pytest.raises(VisCtrlError, match=words):
        edit(render(1).frames, **{"decal": blue, "corners": square(90, 120)} | settings)


@pytest.mark.parametrize("is_transparent", [False, True])
def test_a_key_frame_comes_back_exactly_to_its_faintest_edge(tmp_path, is_transparent):
    clip = render(3)
    y, x = np.indices(clip.masks[0].shape)
    layer = to_frame(np.dstack([0 * x, 0 * x, 1 + 0 * x, np.exp(-((x - 92) ** 2 + (y - 120) ** 2) / 150)]))
    flat = to_frame((clip.frames[1] + layer[..., 3:] / 255 * (layer[..., :3] - clip.frames[1].astype(float))) / 255)
    write_png(tmp_path / "key.png", layer if is_transparent else flat)
    frames = results(clip.frames, keyframe=[(1, tmp_path / "key.png")])
    assert np.array_equal(frames[1], flat)
    assert is_blue(frames[2]).sum() == pytest.approx(is_blue(flat).sum(), rel=0.15)


def test_key_frames_hand_over(tmp_path):
    clip, keys = render(11), []
    for at, colour in ((1, (255, 0, 0)), (9, (0, 0, 255))):
        keys.append((at, tmp_path / f"{at}.png"))
        write_png(keys[-1][1], np.where(truth(clip, 0, at)[..., None], np.uint8(colour), clip.frames[at]))
    frames = results(clip.frames, keyframe=keys, mask=write_masks(tmp_path / "masks", clip.masks))
    means = [frame[shrink(truth(clip, 0, index), 3)].mean(0) for index, frame in enumerate(frames)]
    shares = np.clip((np.arange(11) - 1) / 8, 0, 1)
    np.testing.assert_allclose(means, 255 * np.column_stack([1 - shares, 0 * shares, shares]), atol=8)
