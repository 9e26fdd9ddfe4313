"""Frames by number; damaged, oversized and unsafe files."""

import pickle
import socket
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.errors import VisCtrlError
from scenes.media.io import frame_rate, open_clip, write_clip
from scenes.media.video import reader
from scenes.media.video.timeline import Timeline
from tests.scenes.media.samples import H264, HEVC, decoded, ffmpeg, make_clip, painted, rgb_frames, tone

LONG_GOPS = {
    "b-frames.mp4": f"{H264} -g 17 -bf 3 -sc_threshold 0",
    "open.mp4": f"{H264} -x264-params open-gop=1:keyint=12:scenecut=0",
    "open.mkv": HEVC.replace("log-level=none", "log-level=none:keyint=12") + " -pix_fmt yuv420p",
    "hidden.webm": "-c:v libvpx -auto-alt-ref 1 -lag-in-frames 16 -g 20 -pix_fmt yuv420p",
    "stream.ts": f"{H264} -g 17",
    "untimed.avi": f"{H264} -g 17 -bf 2",
    "raw.h264": f"{H264} -g 17",
    "fields.mp4": f"{H264} -g 17 -flags +ildct+ilme",
    "film.gif": "",
}


@pytest.mark.parametrize("name", [*LONG_GOPS, "trimmed.mp4"])
def test_any_order_of_reading_gives_the_frames_of_plain_decoding(name, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "CACHE_FRAMES", 5)
    path = tmp_path / name
    if name in LONG_GOPS:
        make_clip(path, LONG_GOPS[name], frames=60)
    else:
        # A lossless trim starts between key frames, and hides the surplus with an edit list.
        whole = make_clip(tmp_path / "whole.mp4", LONG_GOPS["b-frames.mp4"], frames=60)
        ffmpeg("-ss", "0.7", "-i", whole, "-c", "copy", path)
    expected, views = rgb_frames(path), open_clip(path)
    assert len(views) == len(expected)
    count = len(views)
    for index in [*range(count), *reversed(range(count)), *np.random.default_rng(0).permutation(count).tolist()]:
        assert np.array_equal(views.frame(index), expected[index]), index
    assert np.array_equal(pickle.loads(pickle.dumps(views)).frame(40), expected[40])
    write_clip(views, painted(views), tmp_path / "out.mp4")
    assert len(decoded(tmp_path / "out.mp4")) == count
    assert frame_rate(open_clip(tmp_path / "out.mp4")) == pytest.approx(10, rel=0.03)


def test_reading_backward_decodes_in_chunks_within_the_byte_budget(tmp_path, monkeypatch):
    path = make_clip(tmp_path / "one-gop.mp4", f"{H264} -g 999 -sc_threshold 0", frames=120)
    monkeypatch.setattr(reader, "CACHE_BYTES", 40 * sum(plane.buffer_size for plane in decoded(path)[0].planes))
    plain, counted = reader.frames_from_key, []
    monkeypatch.setattr(reader, "frames_from_key", lambda *args: (counted.append(1) or f for f in plain(*args)))
    views = open_clip(path)
    for index in reversed(range(120)):
        views.frame(index)
        assert len(views._cache) <= 40
    assert len(counted) == 120 + 80 + 40


def test_the_fingerprint_follows_content_and_not_the_name(tmp_path):
    first = open_clip(make_clip(tmp_path / "a.mp4")).fingerprint
    assert open_clip((tmp_path / "a.mp4").rename(tmp_path / "b.mp4")).fingerprint == first
    assert open_clip(make_clip(tmp_path / "b.mp4", filters="hflip")).fingerprint != first


def test_a_decord_reader_is_a_clip_with_its_own_rate(tmp_path):
    decord = pytest.importorskip("decord")
    path = make_clip(tmp_path / "in.mp4")
    views = open_clip(decord.VideoReader(str(path), num_threads=1))
    assert np.abs(views.frame(7).astype(int) - rgb_frames(path)[7]).mean() < 2
    write_clip(views, painted(views), tmp_path / "out.mp4")
    assert [frame.time for frame in decoded(tmp_path / "out.mp4")] == pytest.approx(np.arange(12) / 10)


@given(st.lists(st.integers(2, 500), min_size=1, max_size=40), st.integers(0, 10**6), st.data())
def test_a_frames_own_time_selects_that_frame(gaps, origin, data):
    timeline = Timeline(Fraction(1, 1000), origin + np.cumsum([0, *gaps]), Fraction(25))
    index = data.draw(st.integers(0, len(gaps) - 1))
    assert timeline.first_from(timeline.seconds(index) - timeline.seconds(0)) == index
    assert np.diff(timeline.part(index, len(gaps)).ticks).tolist() == gaps[index:]


def packet_places(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("clean_cut", [False, True])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.webm", "a.gif", "a.avi"])
def test_a_truncated_clip_is_an_error_that_names_the_frame(name, clean_cut, tmp_path):
    options = {"a.mp4": f"{H264} -movflags +faststart", "a.mkv": H264, "a.webm": "-cpu-used 8"}.get(name, "")
    path = make_clip(tmp_path / name, options, frames=30, inputs=() if name == "a.gif" else tone(440, 3))
    place, size = packet_places(path)[20]
    path.write_bytes(path.read_bytes()[: place + (0 if clean_cut else size // 2)])
    with pytest.raises(VisCtrlError, match=r"cut short at frame (1[6-9]|2[01])\b"):
        open_clip(path)


def test_an_mp4_without_its_index_is_refused(tmp_path):
    path = make_clip(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(VisCtrlError, match=r"frame 0 .* cut short"):
        open_clip(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("header_too", [False, True])
def test_damage_in_the_middle_is_an_error_and_leaves_no_output(name, header_too, tmp_path):
    path = make_clip(tmp_path / name, f"{H264} -g 10 -bf 0", frames=40, size="192x128")
    (place, size), data = packet_places(path)[20], bytearray(path.read_bytes())
    begin = place - 8 if header_too else place + size // 2
    data[begin : begin + size // 3] = bytes(size // 3)
    path.write_bytes(data)
    with pytest.raises(VisCtrlError, match=r"damaged or cut short at frame (1[6-9]|2[01])\b"):
        views = open_clip(path)
        write_clip(views, painted(views), tmp_path / "out.mp4")
    assert list(tmp_path.iterdir()) == [path]


def test_limits_are_checked_from_the_header(tmp_path):
    huge = make_clip(tmp_path / "huge.gif", "")
    huge.write_bytes(huge.read_bytes()[:6] + struct.pack("<HH", 15000, 15000) + huge.read_bytes()[10:])
    with pytest.raises(VisCtrlError, match="past the limit"):
        open_clip(huge)
    endless = make_clip(tmp_path / "endless.mkv")
    data = bytearray(endless.read_bytes())
    struct.pack_into(">d", data, data.index(b"\x44\x89\x88") + 3, 1e9)
    endless.write_bytes(data)
    with pytest.raises(VisCtrlError, match="frames, past the limit"):
        open_clip(endless)


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4", "list.ffconcat"])
def test_a_playlist_opens_neither_urls_nor_other_files(name, tmp_path):
    make_clip(tmp_path / "private.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for target in (url, "private.ts"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\n{target}\n#EXT-X-ENDLIST\n"
            for text in (hls, f"ffconcat version 1.0\nfile {target}\n"):
                (tmp_path / name).write_text(text)
                with pytest.raises(VisCtrlError, match="playlist"):
                    open_clip(tmp_path / name)
        with pytest.raises(VisCtrlError, match="no file"):
            open_clip(url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
