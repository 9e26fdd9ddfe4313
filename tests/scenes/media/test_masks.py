import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from editors.errors import VisCtrlError
from scenes.media.io import open_clip, write_clip
from scenes.media.masks import mask_of
from scenes.media.pictures import MediaFiles, PictureViews, read_mask, write_png
from scenes.media.rasters import Still
from tests.scenes.media.samples import H264, INSIDE, PAINT, ffmpeg, make_clip, outside, painted
from tests.scenes.media.test_pictures import ACROSS, DOWN, RAMP, SHAPE

DISC = np.hypot(ACROSS - 30.3, DOWN - 24.2)


def with_palette(labels, colours):
    image = Image.fromarray(labels.astype(np.uint8)).convert("P")
    image.putpalette(colours)
    return image


MASKS = {
    "0-1.png": Image.fromarray(SHAPE.astype(np.uint8)),
    "0-255.png": Image.fromarray(SHAPE * np.uint8(255)),
    "labels.png": Image.fromarray((SHAPE * (1 + ACROSS // 20)).astype(np.uint8)),
    "1-bit.png": Image.fromarray(SHAPE),
    "16-bit.png": Image.fromarray(SHAPE * np.uint16(65535)),
    "16-bit-0-1.png": Image.fromarray(SHAPE.astype(np.uint16)),
    "lossy.jpg": Image.fromarray(SHAPE * np.uint8(255)),
    "soft.png": Image.fromarray(np.where(SHAPE, 255 - ACROSS, ACROSS).astype(np.uint8)),
    "palette.png": with_palette(SHAPE * (1 + (ACROSS > 30)), [0, 0, 0, 64, 0, 0, 0, 192, 0]),
    "viridis.png": with_palette(SHAPE, [68, 1, 84, 253, 231, 37]),
    "white-first.png": with_palette(~SHAPE, [255, 255, 255, 0, 0, 0]),
    "alpha.png": Image.fromarray(np.dstack([RAMP, SHAPE * np.uint8(255)])),
    "opaque-alpha.png": Image.fromarray(SHAPE * np.uint8(255)).convert("RGBA"),
    "red.png": Image.fromarray(SHAPE[..., None] * np.array([128, 0, 0], np.uint8)),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_of_every_kind(name, tmp_path):
    MASKS[name].save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), SHAPE)


def test_a_folder_is_matched_by_name_or_else_in_order(tmp_path):
    for name in ("b.jpg.png", "a.png", "c.png"):
        Image.new("L", (4, 4)).save(tmp_path / name)

    def matched(*names):
        return [path.name for path in MediaFiles().matching(tmp_path, PictureViews(names))]

    assert matched("b.jpg", "a.jpg") == ["b.jpg.png", "a.png"]
    assert matched("x.jpg", "y.jpg", "z.jpg") == ["a.png", "b.jpg.png", "c.png"]
    with pytest.raises(VisCtrlError, match="3 pictures for 2 views"):
        matched("x.jpg", "y.jpg")


def selected(levels):
    return mask_of(Still(np.dstack([levels] * 3)))


@given(st.lists(st.integers(1, 255), min_size=1, max_size=8), st.sampled_from([np.uint8, np.uint16]))
def test_a_few_flat_levels_all_select(labels, depth):
    assert np.array_equal(selected((SHAPE * np.take(labels, ACROSS // 8 % len(labels))).astype(depth)), SHAPE)


def test_many_numbered_objects_all_select():
    labels = np.kron(np.arange(1, 101).reshape(10, 10), np.pad(np.ones((6, 6)), 2)).astype(np.uint8)
    assert np.array_equal(selected(labels), labels > 0)


@pytest.mark.parametrize("width", [100, 256, 2000])
@pytest.mark.parametrize("top", [np.uint8(255), np.uint16(65535)])
def test_a_ramp_is_coverage_however_slow(width, top):
    ramp = np.tile(np.pad(np.linspace(0, top, width).round(), 40, "edge"), (20, 1)).astype(top.dtype)
    assert np.array_equal(selected(ramp), ramp > top // 2)


@pytest.mark.parametrize("sigma", [0.6, 2, 10, 30])
def test_a_feathered_edge_is_cut_in_its_middle(sigma):
    soft = cv2.GaussianBlur(np.pad(np.full((200, 200), 255, np.uint8), 120), (0, 0), sigma)
    assert np.array_equal(selected(soft), soft > 127)


@pytest.mark.parametrize("samples", [2, 8])
def test_an_anti_aliased_edge_is_no_label_and_a_faint_label_beside_it_is(samples):
    fine = cv2.circle(np.zeros((48 * samples, 64 * samples), np.uint8), (25 * samples,) * 2, 17 * samples, 255, -1)
    levels = cv2.resize(fine, (64, 48), interpolation=cv2.INTER_AREA)
    wanted = levels > 127
    levels[10:30, 52:62], wanted[10:30, 52:62] = 3, True
    assert np.array_equal(selected(levels), wanted)


@pytest.mark.parametrize("quality", [40, 75, 95])
def test_jpeg_noise_is_no_label_even_when_saved_again_as_png(quality, tmp_path):
    Image.fromarray((DISC < 15) * np.uint8(255)).save(tmp_path / "m.jpg", quality=quality)
    Image.open(tmp_path / "m.jpg").save(tmp_path / "m.png")
    assert np.array_equal(read_mask(tmp_path / "m.jpg"), DISC < 15)
    assert np.array_equal(read_mask(tmp_path / "m.png"), DISC < 15)


def test_a_rigs_masks_are_found_in_its_subfolders(tmp_path):
    for name in ("left/1.png", "right/1.png", "right/2.png", ".trash/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_png(tmp_path / name, SHAPE)
    views = PictureViews(["a", "b"], ["right/1.jpg", "left/1.jpg"])
    assert MediaFiles().matching(tmp_path, views) == [tmp_path / "right/1.png", tmp_path / "left/1.png"]


@pytest.mark.parametrize(("name", "options"), [("m.mp4", H264.replace("10", "23")), ("m.mkv", "-c:v ffv1")])
def test_a_matte_video_gives_a_mask_for_each_frame(name, options, tmp_path):
    wanted = [radius > DISC for radius in (18, 12, 0, 15)]
    for number, mask in enumerate(wanted):
        write_png(tmp_path / f"{number}.png", mask)
    ffmpeg("-i", tmp_path / "%d.png", *options.split(), tmp_path / name)
    files, part = MediaFiles(), open_clip([RAMP] * 4, fps=1, start=1)
    assert [files.has_one_per_view(tmp_path / each) for each in (name, "%d.png", "", "0.png")] == [1, 1, 1, 0]
    assert np.array_equal([files.mask(each) for each in files.matching(tmp_path / name, part)], wanted[1:])
    with pytest.raises(VisCtrlError, match="4 pictures for 3 views"):
        files.matching(tmp_path / name, open_clip([RAMP] * 3))


@pytest.mark.parametrize("layer", ["layer", "layer.mov", "layer.%03d.exr"])
def test_saved_layers_and_masks_are_read_back(layer, tmp_path):
    views, files = open_clip(make_clip(tmp_path / "in.mp4", frames=2)), MediaFiles()
    masks = tmp_path / "m.####.png"
    write_clip(views, painted(views), tmp_path / "out", save_layer=tmp_path / layer, save_masks=masks)
    saved = files.matching(tmp_path / layer, views)[1]
    picture, opaque = files.picture(saved)
    assert picture[INSIDE].mean((0, 1)) == pytest.approx(PAINT, abs=0.01)
    for mask in (opaque, files.mask(saved), files.mask(files.matching(masks, views)[1])):
        assert np.array_equal(mask, ~outside((96, 64)))
