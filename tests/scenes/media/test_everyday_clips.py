"""Clips as editors, cameras and the web really make them."""

import re
import subprocess
import sys

import av
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from editors.errors import VisCtrlError
from scenes.media.io import check_clip_outputs, open_clip, write_clip
from tests.scenes.media.samples import (
    H264,
    HEVC,
    as_played,
    decoded,
    ffmpeg,
    make_clip,
    outside,
    painted,
    rgb_frames,
    tone,
)


@pytest.mark.parametrize(
    "options",
    [
        f"{H264} -threads 1 -x264-params keyint=12:open-gop=1:scenecut=0:b-adapt=0:repeat-headers=1",
        HEVC.replace("none", "none:keyint=12"),
    ],
    ids=["h264", "hevc"],
)
def test_a_clip_with_open_groups_is_read_from_anywhere_and_when_trimmed(options, tmp_path):
    whole = make_clip(tmp_path / "whole.mp4", options, frames=50)
    for index in (30, 40):
        assert np.array_equal(open_clip(whole).frame(index), rgb_frames(whole)[index])
    for start, name in [(1.5, "a.mp4"), (2.7, "b.mp4"), (2.7, "c.mkv"), (1.5, "d.ts")]:
        ffmpeg("-ss", start, "-i", whole, "-t", 1.2, "-c", "copy", tmp_path / name)
        assert np.array_equal(list(open_clip(tmp_path / name)), rgb_frames(tmp_path / name))


@pytest.mark.parametrize("suffix", [".webp", ".avif", ".png"])
def test_an_animated_picture_is_a_clip(suffix, tmp_path):
    frames = rgb_frames(make_clip(tmp_path / "in.mp4", frames=5))
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / f"in{suffix}", save_all=True, append_images=rest, duration=80, quality=95)
    views = open_clip(tmp_path / f"in{suffix}")
    assert np.abs(np.array([views.frame(index) for index in range(5)[::-1]], int) - frames[::-1]).mean() < 3
    write_clip(views, painted(views), tmp_path / "out.mp4")
    assert [frame.time for frame in decoded(tmp_path / "out.mp4")] == pytest.approx(np.arange(5) * 0.08)
    first.save(tmp_path / f"one{suffix}")
    with pytest.raises(VisCtrlError, match="is a picture"):
        open_clip(tmp_path / f"one{suffix}")


@pytest.mark.parametrize(
    ("name", "layout", "channels"),
    [
        ("in.mov", "7.1", 8),
        ("in.mkv", "8C", 8),
        ("in.mov", "7.1(wide)", 8),
        ("in.mov", "FL+FR+FC+LFE+BL+BR+DL+DR", 8),
        ("in.mov", "downmix", 2),
        ("in.mov", "6.1", 7),
        ("in.mov", "4.0", 4),
        ("in.mov", "2.1", 3),
        ("in.mov", "16C", 16),
    ],
)
@pytest.mark.parametrize("output", ["out.mp4", "out.webm"])
def test_sound_of_many_channels_keeps_them_all(name, layout, channels, output, tmp_path):
    spread = f"pan={layout}|" + "|".join(f"c{number}=c0" for number in range(channels))
    options = f"{H264} -af {spread} -c:a pcm_s24le"
    views = open_clip(make_clip(tmp_path / name, options, frames=2, inputs=tone(440, 0.2)))
    write_clip(views, painted(views), tmp_path / output)
    with av.open(tmp_path / output) as container:
        assert sum(stream.codec_context.channels for stream in container.streams.audio) == channels


@pytest.mark.parametrize(
    ("codec", "output"),
    [("libvpx", "out.webm"), *(("libvpx-vp9", f"out{end}") for end in (".webm", ".mov", ".mkv", ""))],
)
def test_a_webms_alpha_is_kept(codec, output, tmp_path):
    fade = "format=rgba,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=2*X,format=yuva420p"
    options = f"-c:v {codec} -auto-alt-ref 0 -g 2 -crf 8 -b:v 2M"
    views = open_clip(make_clip(tmp_path / "in.webm", options, frames=4, filters=fade, inputs=tone(440, 0.4)))
    write_clip(views, painted(views), tmp_path / output)
    reading = ["-c:v", "libvpx-vp9"] * output.endswith((".webm", ".mkv"))
    written = tmp_path / ("out/%05d.png" if output == "out" else output)
    exact = "-fps_mode", "passthrough", "-sws_flags", "accurate_rnd+full_chroma_int"
    raw = ffmpeg(*reading, "-i", written, *exact, "-pix_fmt", "rgba", "-f", "rawvideo", "-")
    frames = np.frombuffer(raw, np.uint8).reshape(4, 64, 96, 4).astype(int)
    source = rgb_frames(tmp_path / "in.webm") if output == "out" else as_played(tmp_path / "in.webm", (96, 64))
    assert np.array_equal(open_clip(tmp_path / "in.webm").frame(3), rgb_frames(tmp_path / "in.webm")[3])
    assert np.abs(frames[..., 3] - 2 * np.arange(96)).mean() < 2
    assert np.abs(frames[3, ..., :3] - source[3])[outside((96, 64), 2)].mean() < 3


def fields_of(path):
    """Which field the ffmpeg command takes for the first in each frame: T, B, or P for neither."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", path, "-vf", "showinfo", "-f", "null", "-"]
    return set(re.findall(r" i:([PTB]) ", subprocess.run(command, capture_output=True, text=True).stderr))


@pytest.mark.parametrize("fields", ["tff", "bff"])
@pytest.mark.parametrize(
    ("name", "options", "output", "codec"),
    [
        ("in.mp4", H264, "out.mp4", None),
        ("in.mov", "-c:v prores_ks", "out.mov", None),
        ("in.ts", "-c:v mpeg2video", "out.mkv", "ffv1"),
        ("in.mkv", H264, "out.mp4", "hevc"),
    ],
)
def test_the_interlace_flag_is_kept(fields, name, options, output, codec, tmp_path):
    flagged = f"{options} -flags +ildct+ilme"
    views = open_clip(
        make_clip(tmp_path / name, flagged, frames=3, filters=f"setfield={fields}", inputs=tone(440, 0.3))
    )
    write_clip(views, painted(views), tmp_path / output, codec=codec)
    assert open_clip(tmp_path / output).fields == fields
    # HEVC has no interlaced frames, so there only the container says it.
    assert codec == "hevc" or fields_of(tmp_path / output) == {fields[0].upper()}


@pytest.mark.parametrize(
    ("data", "message"), [(b"ply\n" * 99, "unknown kind"), (b"PK\3\4" * 99, "unknown kind"), (b"", "is empty")]
)
@pytest.mark.parametrize("name", ["a.mp4", "a.xyz", "a.png"])
def test_a_file_that_is_no_video_is_not_called_a_broken_one(data, message, name, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(VisCtrlError, match=message):
        open_clip(tmp_path / name)


@pytest.mark.parametrize(
    "names", [("a.avi", None, None), ("a.webm", "h264", None), ("a.%d.exr", "h264", None), ("a", None, "a.%d.jpg")]
)
def test_output_names_are_refused_with_no_clip(names):
    with pytest.raises(VisCtrlError):
        check_clip_outputs(*names)


def test_reading_and_writing_leave_pillow_as_it_was(tmp_path):
    program = """
import sys, numpy as np
from pathlib import Path
from PIL import Image
Image.init()
before = Image.MAX_IMAGE_PIXELS, set(Image.OPEN), set(Image.SAVE), set(Image.EXTENSION)
from scenes.media import io, rasters, stills
stills.write_still(Path(sys.argv[1]), rasters.Still(np.zeros((8, 8, 3), np.uint8)))
assert io.open_photo(sys.argv[1]).frame(0).shape == (8, 8, 3)
assert before == (Image.MAX_IMAGE_PIXELS, set(Image.OPEN), set(Image.SAVE), set(Image.EXTENSION))
assert "OpenImageIO" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.heic"], check=True)
