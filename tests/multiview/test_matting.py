import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from editors.pixels.filters import grow, shrink
from multiview.pictures.geometry import Box
from multiview.pictures.layers import composite
from multiview.pictures.matting import edit_box
from multiview.settings import Subject
from scenes.media.pictures import MediaFiles, write_png
from tests.multiview.furry import CASES, SIZE, alpha_error, chatter, edge_of, furry, laid, matted
from tests.multiview.rendered import edit

RED, GREEN, BLUE = np.eye(3, dtype=np.float32) * 0.9


@pytest.mark.parametrize("mask_radius", [99, 100, 101])
def test_no_rim_of_the_old_colour_and_no_halo_even_if_the_mask_is_a_pixel_off(mask_radius):
    distance = np.hypot(*np.mgrid[-130:130, -130:130]).astype(np.float32)
    share = cv2.GaussianBlur((distance < 100).astype(np.float32), (0, 0), 0.8)[..., None]
    source, wanted = (share * colour + (1 - share) * GREEN for colour in (RED, BLUE))
    layer = matted(Box(0, 0, 260, 260), source, np.broadcast_to(BLUE, source.shape), distance < mask_radius, 1.0)
    result, edge = layer.over(source), np.abs(distance - 100) < 2
    assert result[edge, 0].mean() < 0.03
    assert np.abs(result - wanted)[edge].mean() < 0.08
    assert np.array_equal(result[distance > 106], source[distance > 106])


@given(arrays(bool, (6, 8)), st.sampled_from([0, 1, 3]), st.integers(0, 99))
def test_a_layer_is_valid_and_stays_near_its_mask(blocks, feather, seed):
    mask = np.pad(np.kron(blocks, np.ones((5, 5), bool)), 40)
    source, colour = np.random.default_rng(seed).random((2, *mask.shape, 3), np.float32)
    layer = matted(Box(0, 0, *mask.shape[::-1]), source, colour, mask, feather)
    assert np.isfinite(layer.colour).all() and layer.alpha.min() >= 0 and layer.alpha.max() <= 1
    assert not layer.alpha[~grow(mask, 8 + 2 * feather if feather else 0)].any()
    assert np.count_nonzero(layer.alpha[edit_box(mask, Subject(feather=feather)).slices]) == np.count_nonzero(
        layer.alpha
    )


@pytest.mark.parametrize(("case", "most"), [("hair and blur", 0.09), ("blur", 0.08), ("hard edge", 0.08)])
def test_the_matte_follows_the_true_coverage(case, most):
    assert np.mean([alpha_error(matted, furry(seed, **CASES[case])) for seed in range(4)]) < most


def test_the_old_colour_is_taken_out_of_hair_and_blur():
    shot = furry(2, **CASES["hair and blur"])
    red, green, _ = laid(matted, shot, (0.1, 0.1, 0.1))[edge_of(shot)].T
    assert np.quantile(red - green, 0.99) < 0.04


def test_the_edge_holds_still_while_the_mask_wavers():
    first, second = (furry(0, **CASES["hair and blur"], mask_seed=seed) for seed in (1, 2))
    assert chatter(matted, 0) < 0.6 * (first.mask ^ second.mask)[edge_of(first)].mean()


def test_a_look_alike_beyond_a_clean_edge_is_left_alone():
    source, mask = np.full((200, 260, 3), 0.9, np.float32), np.zeros((200, 260), bool)
    mask[30:170, 30:200] = True
    source[mask] = source[90:110, 204:210] = RED
    result = matted(Box(0, 0, 260, 200), source, np.broadcast_to(BLUE, source.shape), mask, 1.0).over(source)
    assert np.abs(result - source)[~grow(mask, 2)].max() < 0.02
    assert np.abs(result - BLUE)[shrink(mask, 1)].max() < 0.02


def test_a_short_stretch_that_fades_into_its_background_raises_no_smoke():
    y, x = np.mgrid[:300, :500].astype(np.float32)
    mask = (abs(y - 150) < 100) & (abs(x - 250) < 200)
    haze = np.where(abs(x - 250) < 60, np.clip((y - 30) / 32, 0, 1), 1) * (y < 250)
    share = np.where(abs(x - 250) < 60, haze, mask)[..., None].astype(np.float32)
    source = share * RED + (1 - share) * GREEN
    alpha = matted(Box(0, 0, 500, 300), source, np.broadcast_to(BLUE, source.shape), mask, 1.0).alpha
    assert alpha[~grow(mask, 7)].max() < 0.05


def test_a_mask_with_no_outline_takes_all_the_paint():
    source = np.full((40, 50, 3), 0.5, np.float32)
    assert matted(Box(0, 0, 50, 40), source, source / 2, np.ones((40, 50), bool), 1.0).alpha.min() == 1


def test_no_feather_is_a_hard_edge():
    shot = furry(0, **CASES["hair and blur"])
    assert np.array_equal(matted(Box(0, 0, *SIZE), shot.source, shot.ground, shot.mask, 0).alpha, shot.mask)


@pytest.mark.parametrize("invert", [False, True])
def test_a_mask_that_is_coverage_stays_soft_however_wide_its_edge(tmp_path, invert):
    frame = np.full((120, 300, 3), 200, np.uint8)
    coverage = np.tile(np.clip((230 - np.arange(300)) / 140, 0, 1), (120, 1))
    write_png(tmp_path / "soft.png", np.uint8(255 * coverage + 0.5))
    (result,), _ = edit([frame], mask=tmp_path / "soft.png", colour="black", invert=invert)
    darkening = 200.0 - composite(frame, result.layer)[..., 1]
    assert np.abs(darkening / darkening.max() - abs(invert - coverage)).max() < 0.04
    assert result.mask.dtype == bool


@pytest.mark.parametrize("name", ["hard.png", "hard.jpg", "smooth.png", "labels.png"])
def test_labels_anti_aliasing_and_a_codecs_noise_are_not_coverage(tmp_path, name):
    levels = np.zeros((200, 200), np.uint8)
    cv2.circle(levels, (100, 100), 70, 255, cv2.FILLED)
    if name == "smooth.png":
        levels = cv2.resize(levels, (50, 50), interpolation=cv2.INTER_AREA)
    if name == "labels.png":
        levels[:20] = 10 + np.arange(200) // 10 * 10
    cv2.imwrite(str(tmp_path / name), levels)
    assert MediaFiles().coverage(tmp_path / name) is None
