"""Small clips made by the ffmpeg command, and ways to read them that share no code with the product."""

import subprocess

import av
import imageio_ffmpeg
import numpy as np

from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer, ViewEdit

BOX = Box(11, 9, 40, 36)
INSIDE = BOX.padded(-5).slices
PAINT = np.array([0.8, 0.3, 0.2], np.float32)
H264 = "-c:v libx264 -pix_fmt yuv420p -crf 10"
HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=none -crf 10"
HLG = "setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc"
PQ = HLG.replace("arib-std-b67", "smpte2084")


def ffmpeg(*arguments):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def make_clip(path, options=H264, *, frames=12, size="96x64", filters="null", inputs=()):
    """A moving, softly coloured pattern at 10 frames a second."""
    pattern = f"testsrc2=size=96x64:rate=10:duration={frames / 10},format=gbrp,gblur=sigma=2,scale={size},setsar=1"
    graph = f"{pattern},colorlevels=romin=0.1:gomin=0.1:bomin=0.1:romax=0.8:gomax=0.8:bomax=0.8"
    ffmpeg("-f", "lavfi", "-i", graph, *inputs, "-vf", filters, "-fps_mode", "passthrough", *options.split(), path)
    return path


def tone(pitch, seconds=1.2):
    return "-f", "lavfi", "-i", f"sine={pitch}:sample_rate=48000:duration={seconds}"


def decoded(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def rgb_frames(path):
    return np.stack([frame.to_ndarray(format="rgb24") for frame in decoded(path)])


def as_played(path, size):
    """The frames as the ffmpeg command shows them: turned upright, by their own matrix and range."""
    flags = "accurate_rnd+full_chroma_int"
    raw = ffmpeg(
        "-i", path, "-fps_mode", "passthrough", "-sws_flags", flags, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    )
    return np.frombuffer(raw, np.uint8).reshape(-1, size[1], size[0], 3).astype(float)


def paint(views, index, alpha=1.0):
    mask = np.zeros(views.size(index)[::-1], bool)
    mask[BOX.slices] = True
    shape = BOX.size[::-1]
    return ViewEdit(Layer(BOX, np.full((*shape, 3), PAINT), np.full(shape, alpha, np.float32)), mask)


def painted(views, alpha=1.0):
    return (paint(views, index, alpha) for index in range(len(views)))


def outside(size, margin=0):
    where = np.ones(size[::-1], bool)
    where[BOX.padded(margin).clipped(size).slices] = False
    return where
