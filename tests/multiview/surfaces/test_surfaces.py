import json

import numpy as np
import pytest

from editors.light.linear import brightness, to_linear
from editors.pixels.filters import blur, grow, luminance, shrink
from multiview.carrying.motion import footage
from multiview.pictures.layers import composite, to_frame
from scenes.media.pictures import MediaFiles, write_png
from tests.editors.light.cloth import BODY, INNER, SHADING, X, Y, photographed
from tests.editors.patch.test_wrapping import can
from tests.multiview.rendered import edit, render, write_masks
from tools.material_probe import LABELS

SOURCE = to_frame(photographed((0.6, 0.1, 0.1)))


@pytest.fixture
def photo(tmp_path):
    """Edits a picture, and gives the result and the transfer."""

    def edited(frame=SOURCE, mask=BODY, swatch=None, **settings):
        write_png(tmp_path / "mask.png", mask)
        if swatch is not None:
            write_png(tmp_path / "swatch.png", swatch)
            write_png(tmp_path / "whole.png", np.ones(swatch.shape[:2], bool))
            settings |= {"reference": tmp_path / "swatch.png", "reference_mask": tmp_path / "whole.png"}
        (view,), run = edit([frame], mask=tmp_path / "mask.png", **settings)
        return composite(frame, view.layer) / np.float32(255), *run.report(1)["transfer"]

    return edited


def bands(period=40):
    return np.where((Y % period < period / 2)[..., None], np.float32([0.1, 0.1, 0.6]), np.float32(0.8))


def test_a_colour_needs_no_diffusion_model_and_leaves_the_rest_alone(photo):
    result, transfer = photo(colour="#005AC8", preset="visctrl", model="nowhere.safetensors")
    assert transfer == "colour"
    np.testing.assert_allclose(np.quantile(result[INNER], 0.65, axis=0), np.divide([0, 90, 200], 255), atol=0.05)
    assert np.corrcoef(result[INNER, 2], SHADING[INNER])[0, 1] > 0.95
    assert np.array_equal(to_frame(result)[~grow(BODY, 4)], SOURCE[~grow(BODY, 4)])


def test_a_plain_swatch_is_a_colour_and_exposure_is_in_stops(photo):
    (usual, transfer), (darker, _) = (
        photo(swatch=np.full((64, 64, 3), 0.6, np.float32), exposure=ev) for ev in (0, -1)
    )
    assert transfer == "colour"
    assert np.median((brightness(to_linear(darker)) / brightness(to_linear(usual)))[INNER]) == pytest.approx(0.5, 0.1)


def test_a_tile_is_whole_and_follows_its_angle_and_scale(photo):
    def crossings(line):
        return np.count_nonzero(np.diff(line[..., 0] > 0.3))

    level, transfer = photo(swatch=bands())
    assert transfer == "tile"
    assert {crossings(level[40:180, x]) for x in range(70, 150, 5)} <= {12, 13, 14}
    turned, larger = photo(swatch=bands(), angle=90)[0], photo(swatch=bands(), patch={"scale": 2})[0]
    assert crossings(turned[110, 40:180]) in (12, 13, 14) and crossings(larger[40:180, 110]) in (6, 7)


def test_corners_lay_a_tile_in_perspective(photo):
    flat = to_frame(photographed((0.6, 0.1, 0.1), shading=0 * SHADING))
    result, _ = photo(flat, swatch=bands(), corners=(70, 20, 150, 20, 210, 200, 10, 200))
    widths = np.diff(np.flatnonzero(np.diff(result[25:195, 110, 0] > 0.4)))
    assert widths[-2:].sum() > 2 * widths[:2].sum()


def test_the_transfer_can_be_overridden(photo):
    result, transfer = photo(swatch=bands(), transfer="colour", patch={"shading": 0})
    assert transfer == "colour" and result[INNER].std(0).max() < 0.01


def test_a_sky_keeps_its_own_light(photo):
    clouds = np.dstack([0.4 + Y / 400, 0.5 + 0 * Y, 0.6 + X / 600])
    sky = Y < 0
    results = [photo(to_frame(photographed(paint)), sky, clouds) for paint in ((0.6, 0.1, 0.1), (0.1, 0.1, 0.1))]
    assert [transfer for _, transfer in results] == ["backdrop"] * 2
    np.testing.assert_allclose(results[0][0][Y < -15], results[1][0][Y < -15], atol=0.02)


def test_a_floor_is_a_surface_and_not_scenery(photo):
    tweed = np.random.default_rng(0).random((120, 120, 3), np.float32)
    assert [photo(mask=Y > 0, swatch=each)[1] for each in (tweed, np.full_like(tweed, 0.4))] == ["tile", "colour"]


def test_two_tall_straight_things_are_not_a_can_and_its_label(photo, tmp_path):
    mask = can()[0]
    fur = blur(np.random.default_rng(0).random((*mask.shape, 3), np.float32), 1.0) * 2 - 0.5
    write_png(tmp_path / "fur.png", np.dstack([fur.clip(0, 1), mask]))
    frame = np.where(mask[..., None], np.uint8([150, 120, 90]), np.uint8(230))
    assert photo(frame, mask, reference=tmp_path / "fur.png")[1] == "parts"


@pytest.mark.parametrize("name", ["00", "01"])
def test_a_real_can_is_wrapped_with_its_dark_print(data, name):
    frame = to_frame(MediaFiles().picture(data / "captures/beer-can/images/0000.jpg")[0])
    (wrapped,), run = edit([frame], box=(268, 318, 462, 788), reference=data / f"references/can/{name}.jpg")
    assert run.report(1)["transfer"] == ["wrap"]
    whale = composite(frame, wrapped.layer)[570:680, 310:420]
    assert (whale.max(-1) < 70).mean() > 0.2


def test_a_colour_takes_no_key_views_and_each_frames_own_shadow(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "flow_between", None)
    clip = render(6, scale=0.6)
    frames = [*clip.frames[:5], clip.frames[5] // 2]
    edits, run = edit(frames, mask=write_masks(tmp_path / "masks", clip.masks), colour="teal")
    levels = [composite(frames[at], edits[at].layer)[shrink(clip.masks[at], 3)].mean(0) for at in (0, 3, 5)]
    assert not run.key_views
    np.testing.assert_allclose(levels[0], levels[1], atol=4)
    assert levels[0][0] < 40 and levels[2][1] < 0.7 * levels[0][1]


@pytest.mark.parametrize(
    ("name", "kept", "painted"),
    [
        ("goose", np.s_[333:342, 143:160], np.s_[220:250, 170:220]),
        ("egyptian_cat", np.s_[176:196, 213:237], np.s_[200:230, 150:175]),
        ("ambulance", np.s_[315:355, 322:350], np.s_[282:300, 380:440]),
    ],
)
def test_fittings_stay_in_pictures_that_the_probe_was_not_fitted_to(photo, data, name, kept, painted):
    assert not any(name in entry["picture"] for entry in json.loads(LABELS.read_bytes()))
    files = MediaFiles()
    frame, mask = (
        to_frame(files.picture(data / f"wide/photos/{name}.jpg")[0]),
        files.mask(data / f"wide/masks/{name}.png"),
    )
    change = luminance(np.abs(photo(frame, mask, colour="magenta")[0] - frame / np.float32(255)))
    assert change[kept].max() < 0.01 < 0.08 < change[painted].min()
