"""Video in, the same video out."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from editors.errors import VisCtrlError
from multiview.pictures.layers import Layer, ViewEdit
from scenes.media.io import open_clip, write_clip, write_frames
from tests.scenes.media.samples import (
    BOX,
    H264,
    HEVC,
    HLG,
    INSIDE,
    PAINT,
    PQ,
    as_played,
    decoded,
    ffmpeg,
    make_clip,
    outside,
    painted,
    rgb_frames,
)

BT709 = "scale=out_color_matrix=bt709,format=yuv420p,setparams=color_primaries=bt709:color_trc=bt709"
UNEVEN = "settb=1/1000,setpts='N*40+N*N*7'"
TO_BT2020 = "scale=out_color_matrix=bt2020nc,format=yuv420p10le"
VP9 = "-c:v libvpx-vp9 -crf 10 -b:v 0 -cpu-used 8 -pix_fmt yuv420p"
CASES = {
    # The source's suffix, how it is made, and the output's suffix, codec and pixel format.
    "h264": (".mp4", {}, ".mp4", "h264", "yuv420p"),
    "hevc": (".mov", {"options": f"{HEVC} -pix_fmt yuv420p"}, ".mp4", "h264", "yuv420p"),
    "vp9": (".webm", {"options": VP9}, ".webm", "vp9", "yuv420p"),
    "av1": (".mkv", {"options": "-c:v libaom-av1 -cpu-used 8 -crf 10 -pix_fmt yuv420p"}, ".mkv", "h264", "yuv420p"),
    "prores": (".mov", {"options": "-c:v prores_ks -pix_fmt yuv422p10le"}, ".mov", "prores", "yuv422p10le"),
    "gif": (".gif", {"options": "", "filters": "format=rgb24"}, ".mp4", "h264", "yuv420p"),
    "transport stream": (".ts", {}, ".mp4", "h264", "yuv420p"),
    "4:4:4": (".mp4", {"options": "-c:v libx264 -pix_fmt yuv444p -crf 10"}, ".mp4", "h264", "yuv420p"),
    "bt709": (".mp4", {"filters": BT709}, ".mp4", "h264", "yuv420p"),
    "bt601": (".mp4", {"filters": "scale=out_color_matrix=smpte170m"}, ".mov", "h264", "yuv420p"),
    "full range": (".mp4", {"options": "-c:v libx264 -pix_fmt yuvj420p -crf 10"}, ".mp4", "h264", "yuvj420p"),
    "variable rate": (
        ".mp4",
        {"filters": UNEVEN, "options": f"{H264} -enc_time_base 1/1000"},
        ".mp4",
        "h264",
        "yuv420p",
    ),
    "variable mkv": (
        ".mkv",
        {"filters": UNEVEN, "options": f"{H264} -enc_time_base 1/1000"},
        ".webm",
        "vp9",
        "yuv420p",
    ),
    "late start": (".mp4", {"options": f"{H264} -output_ts_offset 3.3"}, ".mp4", "h264", "yuv420p"),
    "late start mkv": (".mkv", {"options": f"{H264} -output_ts_offset 3.3"}, ".mkv", "h264", "yuv420p"),
    "odd": (".webm", {"options": VP9, "size": "95x63"}, ".mp4", "h264", "yuv444p"),
    "odd webm": (".webm", {"options": VP9, "size": "95x63"}, ".webm", "vp9", "yuv420p"),
    "wide pixels": (".mp4", {"filters": "setsar=4/3"}, ".mp4", "h264", "yuv420p"),
    "wide pixels webm": (".mp4", {"filters": "setsar=4/3"}, ".webm", "vp9", "yuv420p"),
    "10-bit": (".mp4", {"options": f"{HEVC} -pix_fmt yuv420p10le"}, ".mp4", "hevc", "yuv420p10le"),
    "10-bit webm": (".mp4", {"options": f"{HEVC} -pix_fmt yuv420p10le"}, ".webm", "av1", "yuv420p10le"),
    "hlg": (".mov", {"options": HEVC, "filters": f"{TO_BT2020},{HLG}"}, ".mov", "hevc", "yuv420p10le"),
    "pq": (".mp4", {"options": HEVC, "filters": f"{TO_BT2020},{PQ}"}, ".mkv", "hevc", "yuv420p10le"),
}


def edit(source, output, **options):
    views = open_clip(source)
    write_clip(views, painted(views), output, **options)
    return views


def pixel_shape(path):
    with av.open(str(path)) as container:
        shape = container.streams.video[0].display_aspect_ratio
    frame = decoded(path)[0]
    return float(shape) * frame.height / frame.width if shape else 1


@pytest.mark.parametrize("case", CASES)
def test_the_output_has_the_same_frames_times_and_colours(case, tmp_path):
    suffix, recipe, output_suffix, codec, pixels = CASES[case]
    source, output = make_clip(tmp_path / f"in{suffix}", **recipe), tmp_path / f"out{output_suffix}"
    size = edit(source, output).size(0)

    before, after = decoded(source), decoded(output)
    assert len(before) == 12
    assert [frame.time for frame in after] == pytest.approx([frame.time for frame in before], abs=1e-6)
    assert (after[0].width, after[0].height, after[0].format.name) == (before[0].width, before[0].height, pixels)
    assert pixel_shape(output) == pytest.approx(pixel_shape(source))
    with av.open(str(output)) as container:
        assert container.streams.video[0].codec_context.codec.canonical_name == codec
    if case != "gif":
        for tag in ("colorspace", "color_primaries", "color_trc"):
            assert getattr(after[0], tag) == getattr(before[0], tag)
    change = (as_played(output, size) - as_played(source, size))[:, outside(size, 6)]
    assert np.abs(change.mean((0, 1))).max() < 0.7
    # These two have colour detail that 4:2:0 can't hold.
    assert np.abs(change @ [0.299, 0.587, 0.114] if case in ("gif", "4:4:4") else change).mean() < (
        3 if case == "gif" else 2.2
    )
    assert open_clip(output).crop(5, BOX.padded(-5)).mean((0, 1)) == pytest.approx(PAINT, abs=0.015)
    if case not in ("hlg", "pq"):
        assert as_played(output, size)[5][INSIDE].mean((0, 1)) == pytest.approx(PAINT * 255, abs=3)


@pytest.mark.parametrize("case", ["h264", "bt709", "full range", "odd", "gif"])
def test_png_frames_equal_the_source_outside_the_layer(case, tmp_path):
    source = make_clip(tmp_path / f"in{CASES[case][0]}", **CASES[case][1])
    where = outside(edit(source, tmp_path / "frames").size(0))
    written = np.stack([Image.open(path).convert("RGB") for path in sorted((tmp_path / "frames").glob("[!.]*"))])
    assert np.array_equal(written[:, where], rgb_frames(source)[:, where])
    assert np.abs(written[:, ~where] - PAINT * 255).max() <= 0.51


@pytest.mark.parametrize("case", ["h264", "full range", "prores", "hlg", "odd"])
def test_samples_outside_the_layer_are_never_converted(case, tmp_path):
    source = make_clip(tmp_path / f"in{CASES[case][0]}", **CASES[case][1])
    edit(source, tmp_path / "out.mkv", codec="ffv1")
    for before, after in zip(decoded(source), decoded(tmp_path / "out.mkv"), strict=True):
        for old, new in zip(before.planes, after.planes, strict=True):
            rows = [np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] for plane in (old, new)]
            below = BOX.y1 * old.height // before.height + 1
            assert np.array_equal(rows[0][below:], rows[1][below:])
            assert not np.array_equal(*rows)


@pytest.mark.parametrize("case", ["bt709", "full range", "10-bit", "hlg", "pq"])
def test_an_edit_that_changes_nothing_returns_the_source(case, tmp_path):
    # Muted, so that the HDR colours lie inside sRGB's gamut.
    muted = "colorlevels=romin=0.45:gomin=0.45:bomin=0.45:romax=0.6:gomax=0.6:bomax=0.6"
    recipe = CASES[case][1] | {"filters": f"{muted},{CASES[case][1].get('filters', 'null')}"}
    source = make_clip(tmp_path / f"in{CASES[case][0]}", **recipe)
    views, solid = open_clip(source), np.ones(BOX.size[::-1], np.float32)
    same = (ViewEdit(Layer(BOX, views.crop(index, BOX), solid), solid > 0) for index in range(12))
    write_clip(views, same, tmp_path / "out.mkv", codec="ffv1")
    assert np.abs(as_played(tmp_path / "out.mkv", (96, 64)) - as_played(source, (96, 64))).max() <= 1
    assert np.abs((views.crop(3, BOX) * 255 - views.frame(3)[BOX.slices]).mean((0, 1))).max() < 2.5


def test_hdr_is_shown_to_editors_as_an_ordinary_picture(tmp_path):
    # BT.2408: a grey card is 38% in HLG and in PQ, and 26 of white's 203 nits, which is 39% in sRGB.
    for name, tags in {"hlg": HLG, "pq": PQ}.items():
        grey = f"format=yuv420p10le,geq=lum={64 + 0.38 * 876}:cb=512:cr=512,{tags}"
        views = open_clip(make_clip(tmp_path / f"{name}.mp4", HEVC, filters=grey, frames=1))
        assert views.crop(0, BOX).mean() == pytest.approx(0.39, abs=0.01)


def test_deep_clips_give_deep_png_frames_that_keep_their_hdr_tags(tmp_path):
    views = edit(make_clip(tmp_path / "in.mov", **CASES["hlg"][1]), tmp_path / "frames")
    assert cv2.imread(str(tmp_path / "frames/00003.png"), cv2.IMREAD_UNCHANGED).dtype == np.uint16
    assert decoded(tmp_path / "frames/00003.png")[0].color_trc == 18
    again = edit(tmp_path / "frames", tmp_path / "out.mp4")
    assert np.abs((again.frame(3).astype(int) - views.frame(3))[outside((96, 64))].mean(0)).max() < 1
    frame = decoded(tmp_path / "out.mp4")[0]
    assert (frame.format.name, frame.color_trc, frame.colorspace) == ("yuv420p10le", 18, 9)


@pytest.mark.parametrize("turn", ["90", "180", "270", "0 -display_hflip", "90 -display_vflip"])
@pytest.mark.parametrize("case", ["wide pixels", "prores"])
def test_turned_clips_are_edited_and_written_upright(turn, case, tmp_path):
    source, output = tmp_path / "phone.mov", tmp_path / "out.mov"
    flat = make_clip(tmp_path / "flat.mov", frames=2, **CASES[case][1])
    ffmpeg("-display_rotation", *turn.split(), "-i", flat, "-c", "copy", source)
    views, sideways = edit(source, output), turn.startswith(("90", "270"))
    size = (64, 96) if sideways else (96, 64)
    played, result = as_played(source, size), as_played(output, size)
    assert views.size(0) == size
    # The command interpolates chroma, and views repeat it. Any wrong turn is off by over 30.
    assert np.abs(views.frame(1) - played[1]).mean() < 5
    assert np.abs(views.crop(1, BOX) * 255 - played[1][BOX.slices]).mean() < 5
    assert np.abs(result - played)[:, outside(size, 6)].mean() < 3
    assert result[1][INSIDE].mean((0, 1)) == pytest.approx(PAINT * 255, abs=3)
    assert pixel_shape(output) == pytest.approx(pixel_shape(flat) ** (-1 if sideways else 1))


@pytest.mark.parametrize(("suffix", "codec"), [(".mov", "prores"), (".mp4", "hevc"), (".webm", "av1")])
def test_a_chosen_codec_keeps_the_colours(suffix, codec, tmp_path):
    source, output = make_clip(tmp_path / "in.mp4", **CASES["full range"][1]), tmp_path / f"out{suffix}"
    edit(source, output, codec=codec)
    assert open_clip(output).codec == codec
    change = (as_played(output, (96, 64)) - as_played(source, (96, 64)))[:, outside((96, 64), 6)]
    assert np.abs(change).mean() < 2.2


def test_a_gif_keeps_its_delays(tmp_path):
    pictures = [Image.new("RGB", (96, 64), (40 * index, 90, 200)) for index in range(4)]
    pictures[0].save(tmp_path / "in.gif", save_all=True, append_images=pictures[1:], duration=[50, 200, 30, 400])
    edit(tmp_path / "in.gif", tmp_path / "out.gif")
    with Image.open(tmp_path / "out.gif") as result:
        assert result.n_frames == 4
        for index, delay in enumerate([50, 200, 30, 400]):
            result.seek(index)
            assert result.info["duration"] == delay
            assert result.convert("RGB").getpixel((80, 50)) == (40 * index, 90, 200)


def test_a_source_with_alpha_keeps_it_in_prores(tmp_path):
    fade = "format=rgba,colorchannelmixer=aa=0.5"
    source = make_clip(tmp_path / "in.mov", "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le", filters=fade)
    edit(source, tmp_path / "out.mov")
    assert decoded(tmp_path / "out.mov")[2].to_ndarray(format="rgba")[..., 3].mean() == pytest.approx(128, abs=1.1)


def test_hdr10_keeps_its_mastering_metadata(tmp_path):
    light = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1):max-cll=900,300"
    options = HEVC.replace("log-level=none", f"log-level=none:{light}")
    source = make_clip(tmp_path / "in.mp4", options, filters=f"{TO_BT2020},{PQ}", frames=2)
    edit(source, tmp_path / "out.mp4")
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        before, after = (bytes(decoded(path)[0].side_data[kind]) for path in (source, tmp_path / "out.mp4"))
        assert before == after


def test_a_plain_film_has_even_sides_and_its_index_first(tmp_path):
    write_frames([np.full((33, 45, 3), (200, 60, 30), np.uint8)] * 5, tmp_path / "film.mp4", 29.97)
    frames, data = decoded(tmp_path / "film.mp4"), (tmp_path / "film.mp4").read_bytes()
    assert [frame.pts * frame.time_base for frame in frames] == [Fraction(1001 * n, 30000) for n in range(5)]
    assert (frames[0].width, frames[0].height, frames[0].format.name) == (46, 34, "yuv420p")
    assert as_played(tmp_path / "film.mp4", (46, 34)).mean((0, 1, 2)) == pytest.approx([200, 60, 30], abs=2)
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.avi", {}, r"\.mp4"),
        ("out.mp4", {"codec": "prores"}, "--codec h264"),
        ("frames", {"codec": "h264"}, "needs a video file"),
        ("out.mp4", {"save_layer": "layer.mp4"}, "ProRes 4444"),
        ("frames", {"save_masks": "frames/masks"}, "overlap"),
    ],
)
def test_impossible_outputs_are_refused_before_editing(name, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    views = open_clip([np.zeros((64, 96, 3), np.uint8)])
    with pytest.raises(VisCtrlError, match=message):
        write_clip(views, lambda _: pytest.fail("the edit began"), name, **options)
    assert not list(tmp_path.iterdir())
