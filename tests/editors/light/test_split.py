import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from editors.light.illumination import illumination
from editors.light.linear import brightness, to_linear, to_srgb
from editors.light.pattern import is_bold
from editors.light.split import Light, judged
from tests.editors.light.cloth import BODY, GLINT, INNER, SHADING, X, Y, photographed

WHITE = np.ones(3, np.float32)
PAINTS = {"black": (0.1, 0.1, 0.1), "white": (0.85, 0.85, 0.85), "red": (0.6, 0.1, 0.1), "blue": (0.05, 0.35, 0.75)}


def light_of(picture, shine=0.0):
    return Light.of(picture, BODY, judged(picture, BODY, shine))


def painted(light, paint, amount=1.0):
    return light.on(np.float32([[paint]]), WHITE, amount)


def correlation(first, second):
    return np.corrcoef(first[INNER], second[INNER])[0, 1]


@given(arrays(np.float32, (4, 3), elements=st.floats(0, 1, width=32)))
def test_linear_light_goes_back_to_the_same_colours(colours):
    np.testing.assert_allclose(to_srgb(to_linear(colours)), colours, atol=1e-5)


@pytest.mark.parametrize("old", PAINTS)
@pytest.mark.parametrize("new", PAINTS)
def test_any_paint_becomes_any_other_and_keeps_its_folds(old, new):
    light = light_of(photographed(PAINTS[old]))
    result = painted(light, PAINTS[new])
    lit = INNER & (np.abs(SHADING - np.quantile(SHADING[BODY], 0.65)) < 0.03)
    np.testing.assert_allclose(result[lit].mean(0), PAINTS[new], atol=0.06)
    assert correlation(np.log(brightness(to_linear(result)) + 0.003), SHADING) > 0.95


def test_the_shading_of_a_middling_paint_is_recovered():
    slope = np.polyfit(SHADING[INNER], light_of(photographed((0.6, 0.55, 0.5))).shading[INNER], 1)[0]
    assert slope == pytest.approx(1, abs=0.15)


def test_a_highlight_stays_white_and_the_paint_around_it_takes_none():
    result = painted(light_of(photographed(PAINTS["red"], gloss=0.7), shine=1.0), PAINTS["blue"])
    assert result[GLINT > 0.9].min() > 0.7
    assert result[INNER & (GLINT < 0.01), 0].mean() < 0.15


@pytest.mark.parametrize(("ground", "marks"), [((0.8, 0.8, 0.8), (0.45, 0.2, 0.1)), ((0.8, 0.8, 0.8), (0.15,) * 3)])
def test_an_old_pattern_does_not_ghost_through(ground, marks):
    patches = np.sin(X / 13 + 1) * np.sin(Y / 13) > 0.3
    picture = photographed(np.where(patches[..., None], marks, ground), shading=SHADING / 2)
    shading = light_of(picture).shading
    before = np.log(brightness(to_linear(picture)))
    step, old_step = (each[INNER & ~patches].mean() - each[INNER & patches].mean() for each in (shading, before))
    assert abs(step) < 0.08 * old_step


def test_a_print_on_a_plain_ground_is_lit_like_the_ground():
    badge = np.hypot(X, Y) < 25
    picture = photographed(np.where(badge[..., None], (0.4, 0.05, 0.05), (0.6, 0.6, 0.6)), shading=-Y / 250)
    shading = light_of(picture).shading
    assert shading[badge].mean() == pytest.approx(shading[INNER & ~badge].mean(), abs=0.08)


def test_coloured_light_on_cloth_is_no_print():
    def other_hues(where):
        paint = 0.6 + where[..., None] * np.float32([0.08, -0.03, -0.14])
        return judged(photographed(paint), BODY, 0.0).other_hues

    assert other_hues(np.clip(X / 100, 0, 1)) < 0.01
    assert other_hues(np.float32(2) * (X > 40)) > 0.2


def test_the_amount_scales_the_light_down_to_flat_paint():
    light = light_of(photographed(PAINTS["red"], gloss=0.5), shine=1.0)
    spreads = [painted(light, PAINTS["blue"], amount)[INNER].std(0).sum() for amount in (0, 0.5, 1)]
    assert spreads[0] < 1e-3 < 0.3 * spreads[2] < spreads[1] < 0.7 * spreads[2]


def test_a_fade_to_black_takes_the_new_paint_with_it():
    picture = photographed((0.6, 0.5, 0.4))
    old = judged(picture, BODY, 0.0)
    levels = [painted(Light.of(picture * fade, BODY, old), PAINTS["blue"])[INNER].mean() for fade in (1, 0.5, 0.02)]
    assert levels[0] > 1.5 * levels[1] and levels[2] < 0.08


def test_a_dim_lamplit_picture_has_dim_warm_light_and_a_red_wall_has_none():
    ramp = to_linear(np.dstack([(X + 110) / 220] * 3))
    np.testing.assert_allclose(illumination(to_srgb(ramp)), 1, atol=0.01)
    red, green, blue = illumination(to_srgb(ramp * np.float32([0.3, 0.22, 0.14])))
    assert 0.7 > red > green > blue > 0.25
    assert np.ptp(illumination(to_srgb(ramp * np.float32([0.9, 0.05, 0.05])))) < 0.02


def test_stripes_are_bold_and_a_plain_coat_with_a_badge_is_not():
    stripes = np.where((X // 8 % 2 == 0)[..., None], np.float32([0.1, 0.1, 0.9]), np.float32(0.02))
    assert is_bold(stripes, BODY)
    assert not is_bold(np.where((np.hypot(X, Y) < 25)[..., None], stripes, np.float32(0.6)), BODY)
