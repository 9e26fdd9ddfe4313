import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box
from scenes.media.io import open_photo, write_photo
from scenes.media.pictures import read_mask, read_picture
from scenes.media.rasters import Orientation
from tests.scenes.media.samples import BOX, INSIDE, PAINT, outside, paint

DOWN, ACROSS = np.indices((48, 64))
RAMP = np.dstack([ACROSS * 3 + 20, DOWN * 4 + 30, np.full_like(DOWN, 120)]).astype(np.uint8)
DEEP = RAMP.astype(np.uint16) * 256 + (ACROSS + DOWN)[..., None].astype(np.uint16)
SHAPE = (ACROSS > 15) & (ACROSS < 48) & (DOWN > 15)
AROUND = outside((64, 48))


@pytest.fixture(autouse=True)
def pillow_with_heic(monkeypatch):
    """The tests make and check HEIC files through Pillow. The product must not need that."""
    Image.init()
    for table in ("ID", "OPEN", "SAVE", "SAVE_ALL", "EXTENSION", "MIME"):
        monkeypatch.setattr(Image, table, getattr(Image, table).copy())
    pillow_heif.register_heif_opener()


def edit(source, output, **options):
    views = open_photo(source)
    write_photo(views, paint(views, 0), output, **options)
    return output


def swapped_profile():
    """sRGB with its red and blue primaries exchanged, so that ignoring it can't go unnoticed."""
    data = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = data.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    return data.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".webp", ".avif", ".heic", ".tif", ".bmp"])
def test_every_format_is_read_and_written(suffix, tmp_path):
    Image.fromarray(RAMP).save(tmp_path / f"in{suffix}", **({} if suffix == ".tif" else {"quality": 95}))
    picture, opaque = read_picture(tmp_path / f"in{suffix}")
    assert opaque is None
    assert np.abs(picture * 255 - RAMP).mean() < 2
    result = np.asarray(Image.open(edit(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}")).convert("RGB"))
    assert np.abs(result - picture * 255)[AROUND].mean() < (1.5 if suffix in (".JPG", ".avif", ".heic") else 1e-3)
    assert result[INSIDE].mean((0, 1)) == pytest.approx(PAINT * 255, abs=2)


@pytest.mark.parametrize("code", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif", ".heic"])
def test_exif_rotation_is_applied_once_and_location_is_dropped(code, suffix, tmp_path):
    exif, plain = Image.Exif(), Image.fromarray(RAMP)
    exif[0x0112] = plain.getexif()[0x0112] = code
    exif.get_ifd(0x8825)[1] = "N"
    Image.fromarray(RAMP).save(tmp_path / f"in{suffix}", exif=exif.tobytes())
    upright, views = np.asarray(ImageOps.exif_transpose(plain)), open_photo(tmp_path / f"in{suffix}")
    assert views.size(0) == upright.shape[1::-1]
    assert np.abs(views.frame(0).astype(int) - upright).mean() < 4
    result = Image.open(edit(tmp_path / f"in{suffix}", tmp_path / "out.jpg"))
    assert result.size == views.size(0)
    assert not result.getexif()


@given(st.integers(1, 8), st.integers(1, 9), st.integers(1, 9))
def test_turning_a_copy_equals_turning_a_view(code, height, width):
    samples, orientation = RAMP[:height, :width], Orientation.of_exif(code)
    assert np.array_equal(orientation.apply(samples), orientation.view(samples))
    assert orientation.view(samples).shape[1::-1] == orientation.pair(width, height)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", ".jpg"), ("L", ".jpg"), ("P", ".png"), ("1", ".png"), ("LA", ".png")]
)
def test_other_colour_models_become_rgb(mode, suffix, tmp_path):
    Image.fromarray(RAMP).convert(mode).save(tmp_path / f"in{suffix}")
    expected = np.asarray(Image.open(tmp_path / f"in{suffix}").convert("RGB"))
    result = np.asarray(Image.open(edit(tmp_path / f"in{suffix}", tmp_path / "out.png")).convert("RGB"))
    assert np.array_equal(result[AROUND], expected[AROUND])
    assert result[INSIDE].mean((0, 1)) == pytest.approx(PAINT * 255, abs=0.6)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_stay_sixteen_bits(suffix, channels, tmp_path):
    stored = {1: DEEP[..., 0], 3: DEEP, 4: np.dstack([DEEP, DEEP[..., 1]])}[channels]
    cv2.imwrite(str(tmp_path / f"in{suffix}"), stored)
    expected = np.dstack([stored] * 3) if channels == 1 else stored
    crop = open_photo(tmp_path / f"in{suffix}").crop(0, BOX)
    assert np.abs(crop * 65535 - expected[BOX.slices][..., 2::-1]).max() < 0.1
    result = cv2.imread(str(edit(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}")), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(result[AROUND], expected[AROUND])


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_turned_sixteen_bit_tiff(compression, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", DEEP, compression=compression, extratags=[(0x0112, "H", 1, 6)])
    assert open_photo(tmp_path / "in.tif").size(0) == (48, 64)
    assert np.abs(read_picture(tmp_path / "in.tif")[0] * 65535 - np.rot90(DEEP, -1)).max() < 0.1


def test_a_ten_bit_heic_keeps_its_depth(tmp_path):
    pillow_heif.from_bytes("RGB;16", (64, 48), DEEP.tobytes()).save(tmp_path / "in.heic", quality=-1, chroma=444)
    result = cv2.imread(str(edit(tmp_path / "in.heic", tmp_path / "out.png")), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert result.dtype == np.uint16
    assert np.abs(result.astype(int) - DEEP)[AROUND].mean() < 128


def test_alpha_marks_a_references_subject_and_survives_an_edit(tmp_path):
    Image.fromarray(np.dstack([RAMP, SHAPE * np.uint8(250)])).save(tmp_path / "in.png")
    assert np.array_equal(read_picture(tmp_path / "in.png")[1], SHAPE)
    result = np.asarray(Image.open(edit(tmp_path / "in.png", tmp_path / "out.png")))
    assert np.array_equal(result[..., 3], SHAPE * 250)
    assert np.array_equal(result[AROUND, :3], RAMP[AROUND])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_editors_see_srgb_and_the_output_keeps_the_profile(suffix, tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "in.png", icc_profile=swapped_profile())
    views = open_photo(tmp_path / "in.png")
    assert np.abs(views.frame(0).astype(int) - RAMP[..., ::-1]).max() <= 1
    assert np.abs(views.crop(0, Box(0, 0, 64, 48)) * 255 - RAMP[..., ::-1]).max() <= 1.01
    result = Image.open(edit(tmp_path / "in.png", tmp_path / f"out{suffix}"))
    assert result.info["icc_profile"] == Image.open(tmp_path / "in.png").info["icc_profile"]
    assert np.array_equal(np.asarray(result)[AROUND], RAMP[AROUND])
    assert np.asarray(result)[INSIDE].mean((0, 1)) == pytest.approx(PAINT[::-1] * 255, abs=1.5)


def test_a_photos_mask_and_layer(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "cat.jpg")
    edit(tmp_path / "cat.jpg", tmp_path / "out.png", save_masks=tmp_path / "masks", save_layer=tmp_path / "layer.png")
    assert np.array_equal(read_mask(tmp_path / "masks/cat.png"), ~AROUND)
    assert np.array_equal(read_picture(tmp_path / "layer.png")[1], ~AROUND)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_unreadable_pictures_name_the_cause(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "whole.png")
    whole = (tmp_path / "whole.png").read_bytes()

    def claiming(side):
        header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
        return whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]

    for data, message in [
        (whole[:100], "damaged"),
        (b"", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (claiming(17_000), "past the limit"),
        (claiming(90_000), "past the limit"),
    ]:
        (tmp_path / "bad.png").write_bytes(data)
        with pytest.raises(VisCtrlError, match=message):
            read_picture(tmp_path / "bad.png")
    with pytest.raises(VisCtrlError, match="No such file"):
        open_photo(tmp_path / "missing.png")


@pytest.mark.filterwarnings("error")
def test_a_phones_200_megapixels_are_within_the_limit(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "in.jpg")
    data = (tmp_path / "in.jpg").read_bytes().replace(b"\x08\0\x30\0\x40", b"\x08" + struct.pack(">HH", 12240, 16320))
    (tmp_path / "in.jpg").write_bytes(data)
    assert open_photo(tmp_path / "in.jpg").size(0) == (16320, 12240)
