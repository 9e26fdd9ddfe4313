import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from PIL import Image

from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer, ViewEdit
from scenes.media.io import open_clip, open_photo, write_clip, write_photo
from scenes.media.pictures import MediaFiles, read_mask, read_picture
from scenes.media.sequences import files_of, is_pattern
from tests.scenes.media.samples import BOX, INSIDE, PAINT, ffmpeg, make_clip, painted, rgb_frames
from tests.scenes.media.test_pictures import ACROSS, AROUND, DEEP, RAMP, SHAPE, edit, swapped_profile


def linear(srgb):
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4).astype(np.float32)


LIGHT = linear(RAMP / 255)
# From the ACES documents, by Bradford's adaptation.
TO_ACESCG = np.float32([[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0134], [0.0206, 0.1096, 0.8698]])
AP1 = 0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767


def spec_of(pixels, sample="half", attributes=(), **fields):
    spec = oiio.ImageSpec(pixels.shape[1], *pixels.shape[::2], sample)
    for name, value in fields.items():
        setattr(spec, name, value)
    for attribute in attributes:
        spec.attribute(*attribute)
    return spec


def save(path, pixels, *arguments, **fields):
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec_of(pixels, *arguments, **fields))
    assert output.write_image(np.ascontiguousarray(pixels))
    output.close()
    return path


def load(path, part=0):
    file = oiio.ImageInput.open(str(path))
    assert file.seek_subimage(part, 0)
    return file.read_image(part, 0, 0, 99, "float"), oiio.ImageSpec(file.spec())


@pytest.mark.parametrize("layout", ["planar", "float", "half", "tiled", "big-endian"])
def test_tiffs_of_every_layout(layout, tmp_path):
    shares = DEEP / np.float32(65535)
    stored, options = {
        "planar": (DEEP.transpose(2, 0, 1).copy(), {"planarconfig": "separate"}),
        "float": (shares, {}),
        "half": (shares.astype("f2"), {}),
        "tiled": (DEEP, {"tile": (16, 16), "bigtiff": True}),
        "big-endian": (DEEP, {"byteorder": ">"}),
    }[layout]
    tifffile.imwrite(tmp_path / "in.tif", stored, photometric="rgb", **options)
    assert np.abs(read_picture(tmp_path / "in.tif")[0] - shares).max() < 5e-4
    result = tifffile.imread(edit(tmp_path / "in.tif", tmp_path / "out.tif"))
    assert np.array_equal(result[AROUND], (DEEP if layout == "planar" else stored)[AROUND])


def test_tiffs_with_inks_a_profile_or_premultiplied_alpha(tmp_path):
    Image.fromarray(RAMP).convert("CMYK").save(tmp_path / "inks.tif")
    Image.fromarray(RAMP[..., ::-1]).save(tmp_path / "profile.tif", icc_profile=swapped_profile())
    dimmed = np.dstack([DEEP // 2, np.full_like(DEEP[..., 0], 32768)])
    tifffile.imwrite(tmp_path / "alpha.tif", dimmed, photometric="rgb", extrasamples=["assocalpha"])
    for name in ("inks.tif", "profile.tif", "alpha.tif"):
        assert np.abs(read_picture(tmp_path / name)[0] * 255 - RAMP).max() < 1.5


@pytest.mark.parametrize(("sample", "compression"), [("half", "zip"), ("float", "piz"), ("half", "dwaa")])
def test_an_exr_returns_exactly_where_it_is_untouched(sample, compression, tmp_path):
    light = LIGHT.copy()
    light[40:, :8], light[40:, 8:16], light[0, :3, 0] = 300, -0.25, (np.inf, np.nan, -np.inf)
    tags = [("compression", compression), ("studio", "A studio"), ("latitude", 51.5)]
    source = save(tmp_path / "in.exr", light, sample, tags)
    assert np.abs(open_photo(source).frame(0).astype(int) - RAMP)[8:32, 16:].max() <= 2
    (before, _), (after, spec) = load(source), load(edit(source, tmp_path / "out.exr"))
    assert np.array_equal(after[AROUND], before[AROUND], equal_nan=True)
    assert after[INSIDE].mean((0, 1)) == pytest.approx(linear(PAINT), abs=1e-3)
    assert (str(spec.format), spec.getattribute("studio"), spec.getattribute("latitude")) == (sample, "A studio", None)


@pytest.mark.parametrize("space", [None, "ACEScg", "ARRI LogC4"])
def test_light_past_white_survives_under_the_edit(space, tmp_path):
    source = save(tmp_path / "in.exr", LIGHT * 0.2 + (0.5 if space == "ARRI LogC4" else 6), "float")
    views = open_photo(source, space)
    same = Layer(BOX, views.crop(0, BOX), np.ones(BOX.size[::-1], np.float32))
    write_photo(views, ViewEdit(same, ~AROUND), tmp_path / "out.exr")
    assert load(tmp_path / "out.exr")[0] == pytest.approx(load(source)[0], rel=1e-3)


def test_alpha_extra_channels_and_the_data_window_are_kept(tmp_path):
    alpha = np.where(ACROSS < 30, 0.25, 1).astype("f4")
    pixels = np.dstack([LIGHT * alpha[..., None], alpha, ACROSS * 1.001e5, ACROSS / 2**32]).astype("f4")[4:, 2:]
    formats = tuple(map(oiio.TypeDesc, ["half"] * 4 + ["float", "uint32"]))
    layout = {"x": 2, "y": 4, "full_width": 60, "full_height": 48, "channelformats": formats}
    source = save(tmp_path / "in.exr", pixels, "float", channelnames=(*"RGBAZ", "id"), **layout)
    views = open_photo(source)
    assert views.size(0) == (60, 48)
    assert np.abs(views.frame(0).astype(int) - RAMP[:, :60])[4:, 2:].max() <= 1
    (before, old), (after, new) = load(source), load(edit(source, tmp_path / "out.exr"))
    assert (new.roi, new.roi_full, new.channelnames) == (old.roi, old.roi_full, old.channelnames)
    assert new.channelformats == old.channelformats
    assert np.array_equal(after[AROUND[4:, 2:]], before[AROUND[4:, 2:]])
    assert np.array_equal(after[..., 3:], before[..., 3:])
    assert after[16, 18, :3] == pytest.approx(linear(PAINT) / 4, abs=1e-3)


def test_the_picture_is_found_among_parts_and_layers(tmp_path):
    layers = [f"View.{layer}.{channel}" for layer in ("Albedo", "Combined") for channel in "RGB"]
    parts = [
        (ACROSS[..., None].astype("f4"), ["Z"]),
        (np.dstack([LIGHT * 0, LIGHT]), layers),
        (LIGHT[..., :1], ["mist"]),
    ]
    specs = [spec_of(pixels, channelnames=tuple(names)) for pixels, names in parts]
    source = str(tmp_path / "in.exr")
    output = oiio.ImageOutput.create(source)
    assert output.open(source, specs)
    assert output.write_image(parts[0][0])
    assert output.open(source, specs[1], "AppendSubimage")
    assert output.write_image(parts[1][0])
    assert output.open(source, specs[2], "AppendSubimage")
    assert output.write_image(parts[2][0].copy())
    output.close()
    assert np.abs(read_picture(source)[0] * 255 - RAMP).max() < 0.5
    result = edit(source, tmp_path / "out.exr")
    assert all(np.array_equal(load(result, part)[0], load(source, part)[0]) for part in (0, 2))
    assert not load(result, 1)[0][..., :3].any()
    assert read_picture(result)[0][INSIDE].mean((0, 1)) == pytest.approx(PAINT, abs=1e-3)


def test_a_grey_exr_is_a_mask_and_can_be_painted(tmp_path):
    source = save(tmp_path / "in.exr", SHAPE[..., None].astype("f4"), channelnames=("Y",))
    assert np.array_equal(read_mask(source), SHAPE)
    assert read_picture(edit(source, tmp_path / "out.exr"))[0][INSIDE].mean((0, 1)) == pytest.approx(PAINT, abs=1e-3)


@pytest.mark.parametrize(
    ("tags", "named"),
    [([("oiio:ColorSpace", "ACEScg")], None), ([("chromaticities", "float[8]", AP1)], None), ([], "acescg")],
)
def test_acescg_by_tag_or_by_name(tags, named, tmp_path):
    views = open_photo(save(tmp_path / "in.exr", LIGHT @ TO_ACESCG.T, "float", tags), named)
    assert np.abs(views.frame(0).astype(int) - RAMP).max() <= 1
    for name in ("out.exr", "out.png"):
        write_photo(views, next(painted(views)), tmp_path / name, save_layer=tmp_path / f"layer-{name}")
        for saved in (name, f"layer-{name}"):
            picture, _ = MediaFiles().picture(tmp_path / saved, like=views)
            assert picture[INSIDE].mean((0, 1)) == pytest.approx(PAINT, abs=2e-3)
    assert load(tmp_path / "out.exr")[0][INSIDE].mean((0, 1)) == pytest.approx(TO_ACESCG @ linear(PAINT), abs=1e-3)


def test_a_space_is_checked_and_keys_stored_work(tmp_path):
    source = save(tmp_path / "in.exr", LIGHT)
    assert len({open_photo(source, name).fingerprint for name in (None, "ACEScg", "acescg", "log")}) == 3
    with pytest.raises(VisCtrlError, match=r"No colour space is named 'ACESgc'.*'ACEScg'"):
        open_photo(source, "ACESgc")


def test_a_log_video_is_edited_in_its_own_signal(tmp_path):
    views = open_clip(make_clip(tmp_path / "in.mkv", "-c:v ffv1 -pix_fmt yuv444p10le", frames=1), colour_space="log")
    assert views.fingerprint != open_clip(views.path).fingerprint
    write_clip(views, painted(views), tmp_path / "out.mkv", codec="ffv1")
    shown = open_clip(tmp_path / "out.mkv", colour_space="log").crop(0, Box(0, 0, 96, 64))[INSIDE]
    assert np.median(shown, (0, 1)) == pytest.approx(PAINT, abs=0.02)
    assert np.abs(rgb_frames(tmp_path / "out.mkv")[0][INSIDE].mean((0, 1)) / 255 - PAINT).max() > 0.1


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("transfer", ["Linear", "Printing density"])
def test_a_dpx_keeps_its_depth_and_curve(bits, transfer, tmp_path):
    codes = np.random.default_rng(0).integers(0, 65536, DEEP.shape, "u2")
    codes[INSIDE] = 445 * 64
    tags = [("oiio:BitsPerSample", bits), ("dpx:Transfer", transfer)]
    source = save(tmp_path / "in.dpx", codes, "uint8" if bits == 8 else "uint16", tags)
    (before, _), (after, spec) = load(source), load(edit(source, tmp_path / "out.dpx"))
    assert np.array_equal(after[AROUND], before[AROUND])
    assert (spec.getattribute("oiio:BitsPerSample"), spec.getattribute("dpx:Transfer")) == (bits, transfer)
    assert read_picture(tmp_path / "out.dpx")[0][INSIDE].mean((0, 1)) == pytest.approx(PAINT, abs=0.015)


@pytest.mark.parametrize(("suffix", "pixels"), [("exr", "gbrpf32le"), ("dpx", "rgb24"), ("dpx", "gbrp10le")])
def test_plates_keep_their_format_and_numbers(suffix, pixels, tmp_path):
    (tmp_path / "in").mkdir()
    pattern = make_clip(
        tmp_path / f"in/a.%04d.{suffix}", f"-start_number 1001 -pix_fmt {pixels}", frames=2, size="64x48"
    )
    for source, output, stem in [(pattern.parent, "out", "out/a"), (pattern, f"in/../b.####.{suffix}", "b")]:
        views = open_clip(source)
        write_clip(views, painted(views), tmp_path / output)
        for number, original in enumerate(files_of(pattern), 1001):
            (before, old), (after, new) = load(original), load(tmp_path / f"{stem}.{number}.{suffix}")
            assert np.array_equal(after[AROUND], before[AROUND])
            assert new.getattribute("oiio:BitsPerSample") == old.getattribute("oiio:BitsPerSample")
    with pytest.raises(VisCtrlError, match="overwrite"):
        write_clip(views, painted(views), tmp_path / output)
    write_clip(views, painted(views), tmp_path / output, overwrite=True)
    with pytest.raises(VisCtrlError, match="overwrite the input"):
        write_clip(views, painted(views), pattern, overwrite=True)
    write_clip(views, painted(views), tmp_path / "film.mkv", codec="ffv1")
    assert np.abs(open_clip(tmp_path / "film.mkv").frame(1).astype(int) - views.frame(1))[AROUND].max() <= 1


@pytest.mark.parametrize("suffix", [".exr", ".dpx"])
def test_any_picture_can_become_a_plate_and_a_cut_plate_is_damaged(suffix, tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "in.png")
    result = edit(tmp_path / "in.png", tmp_path / f"out{suffix}")
    assert np.array_equal(open_photo(result).frame(0)[AROUND], RAMP[AROUND])
    ffmpeg("-i", result, tmp_path / "decoded.png")
    assert Image.open(tmp_path / "decoded.png").size == (64, 48)
    result.write_bytes(result.read_bytes()[:-300])
    with pytest.raises(VisCtrlError, match="damaged"):
        read_picture(result)


def test_a_pattern_names_only_its_own_frames(tmp_path):
    for name in ("a.0009.exr", "a.0010.exr", "a.10000.exr", "a.11.exr", "b.0001.exr", "a.0012.png", "100%d.png"):
        (tmp_path / name).touch()
    assert [path.name for path in files_of(tmp_path / "a.%04d.exr")] == ["a.0009.exr", "a.0010.exr", "a.10000.exr"]
    assert not any(is_pattern(tmp_path / name) for name in ("100%d.png", "take #2.png", "a.%04d.mp4", "%d.%d.png"))
    with pytest.raises(VisCtrlError, match="No file is named like"):
        open_clip(tmp_path / "c.####.exr")
