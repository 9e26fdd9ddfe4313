"""Sound, subtitles and metadata; parts of a clip; layers and masks."""

import av
import numpy as np
import pytest
from PIL import Image

from editors.errors import VisCtrlError
from scenes.media.io import frame_rate, open_clip, write_clip
from scenes.media.pictures import MediaFiles, list_pictures, read_mask
from tests.scenes.media.samples import (
    BOX,
    H264,
    INSIDE,
    PAINT,
    decoded,
    ffmpeg,
    make_clip,
    outside,
    painted,
    rgb_frames,
    tone,
)

BEEP = "-f", "lavfi", "-i", "aevalsrc='sin(6000*t)*between(t,0.5,0.6)':sample_rate=48000:duration=1.2"


def edit(source, output, **options):
    views = open_clip(source)
    write_clip(views, painted(views), output, **options)
    return output


def sound_packets(path, track):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=track) if packet.size]


def beep_after_first_frame(path):
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            samples = np.abs(frame.to_ndarray()[0].astype(float)) / (32768 if "s16" in frame.format.name else 1)
            if samples.max() > 0.3:
                return frame.time + np.argmax(samples > 0.3) / frame.sample_rate - decoded(path)[0].time


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_every_sound_track_is_copied_with_its_language(suffix, tmp_path):
    options = f"{H264} -map 0 -map 1 -map 2 -c:a:0 aac -c:a:1 ac3 -metadata:s:a:1 language=ita"
    source = make_clip(tmp_path / "in.mp4", options, inputs=(*tone(440), *tone(880)))
    output = edit(source, tmp_path / f"out{suffix}")
    for track in (0, 1):
        assert sound_packets(output, track) == sound_packets(source, track)
    with av.open(str(output)) as container:
        assert container.streams.audio[1].language == "ita"
    assert [frame.time for frame in decoded(output)] == pytest.approx([frame.time for frame in decoded(source)])


@pytest.mark.parametrize(
    ("suffix", "sound", "output_suffix", "expected"),
    [
        (".mp4", "aac", ".mp4", "aac"),
        (".mp4", "aac -output_ts_offset 2.5", ".mp4", "aac"),
        (".mp4", "aac", ".mkv", "aac"),
        (".mp4", "aac", ".webm", "opus"),
        (".mov", "pcm_s16le", ".mov", "pcm_s16le"),
        (".mov", "pcm_s16le", ".mp4", "aac"),
        (".mkv", "libopus", ".mp4", "opus"),
        (".mkv", "libvorbis -output_ts_offset 2.5", ".mov", "aac"),
        (".ts", "aac", ".mp4", "aac"),
    ],
)
def test_sound_stays_in_step_and_is_encoded_again_only_if_it_must(suffix, sound, output_suffix, expected, tmp_path):
    source = make_clip(tmp_path / f"in{suffix}", f"{H264} -c:a {sound}", inputs=BEEP)
    output = edit(source, tmp_path / f"out{output_suffix}")
    with av.open(str(output)) as container:
        assert container.streams.audio[0].codec_context.codec.canonical_name == expected
    assert beep_after_first_frame(output) == pytest.approx(beep_after_first_frame(source), abs=0.003)
    assert [f.time for f in decoded(output)] == pytest.approx([f.time for f in decoded(source)], abs=1e-3)


@pytest.mark.parametrize(("suffix", "output_suffix"), [(".mkv", ".mp4"), (".mp4", ".mkv"), (".mkv", ".webm")])
def test_subtitles_are_kept(suffix, output_suffix, tmp_path):
    (tmp_path / "words.srt").write_text("1\n00:00:00,200 --> 00:00:00,900\nOlé\n")
    options = f"{H264} -c:s {'mov_text' if suffix == '.mp4' else 'srt'}"
    source = make_clip(tmp_path / f"in{suffix}", options, inputs=("-i", tmp_path / "words.srt"))
    text = ffmpeg("-i", edit(source, tmp_path / f"out{output_suffix}"), "-f", "srt", "-").decode()
    assert "00:00:00,200 --> 00:00:00,900\nOlé" in text


@pytest.mark.parametrize("suffix", [".mov", ".mp4", ".mkv"])
def test_timecode_is_kept_and_location_is_not(suffix, tmp_path):
    places = "-metadata location=+48.8577+002.2950/ -metadata com.apple.quicktime.location.ISO6709=+48.8577+002.2950/"
    options = (
        f"{H264} -timecode 01:02:03:04 -r 25 -fps_mode cfr {places} -metadata title=Paris -movflags use_metadata_tags"
    )
    source = make_clip(tmp_path / "in.mov", options, inputs=tone(440))
    output = edit(source, tmp_path / f"out{suffix}")
    with av.open(str(output)) as container:
        tags = {k.lower(): v for holder in (container, *container.streams) for k, v in holder.metadata.items()}
    assert (tags["timecode"], tags["title"]) == ("01:02:03:04", "Paris")
    assert b"48.8577" in source.read_bytes()
    assert b"48.8577" not in output.read_bytes()
    assert not any("location" in name for name in tags)


@pytest.mark.parametrize("name", ['a b\'s "é".mp4', "-dash.mp4", "take:1.mp4", "100%d.mp4"])
def test_awkward_names(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_clip(tmp_path / "plain.mp4", inputs=tone(440)).rename(name)
    edit(name, f"{name}.mov", save_masks=f"{name} masks")
    assert len(decoded(f"{name}.mov")) == len(list_pictures(f"{name} masks")) == 12


def test_start_and_end_limit_the_edit_and_keep_the_rest(tmp_path):
    source = make_clip(tmp_path / "in.mp4", f"{H264} -output_ts_offset 2")
    part = open_clip(source, start=0.3, end=0.7)
    assert (part.first, len(part), part.name(0)) == (3, 4, "00003.png")
    assert part.fingerprint != open_clip(source, start=0.4, end=0.8).fingerprint
    write_clip(part, painted(part), tmp_path / "frames", save_masks=tmp_path / "masks")
    written = np.stack([Image.open(path) for path in list_pictures(tmp_path / "frames")])
    edited = [3 <= index < 7 for index in range(12)]
    assert (written != rgb_frames(source)).any((1, 2, 3)).tolist() == edited
    assert [read_mask(path).any() for path in list_pictures(tmp_path / "masks")] == edited
    assert [path.name for path in MediaFiles().matching(tmp_path / "masks", part)] == [part.name(n) for n in range(4)]
    with pytest.raises(VisCtrlError, match=r"from 0 to 1\.20 seconds"):
        open_clip(source, start=5)


@pytest.mark.parametrize("offset", [0, 2])
def test_a_preview_is_just_the_part_with_its_sound(offset, tmp_path):
    source = make_clip(tmp_path / "in.mp4", f"{H264} -output_ts_offset {offset}", inputs=BEEP)
    part = open_clip(source, start=0.3, end=0.8)
    write_clip(part, painted(part), tmp_path / "out.mp4", only_part=True)
    assert [frame.time for frame in decoded(tmp_path / "out.mp4")] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert beep_after_first_frame(tmp_path / "out.mp4") == pytest.approx(
        beep_after_first_frame(source) - 0.3, abs=0.003
    )
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.duration / av.time_base == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["layer", "layer.mov"])
def test_the_layer_over_the_source_is_the_edit(name, tmp_path):
    source = make_clip(tmp_path / "in.mp4")
    views = open_clip(source)
    write_clip(views, painted(views, alpha=0.6), tmp_path / "frames", save_layer=tmp_path / name)
    if name == "layer":
        layer = np.asarray(Image.open(tmp_path / "layer/00004.png")) / 255
    else:
        frames = decoded(tmp_path / name)
        assert [frame.time for frame in frames] == [frame.time for frame in decoded(source)]
        layer = frames[4].to_ndarray(format="rgba64le") / 65535
    assert not layer[outside((96, 64)), 3].any()
    assert layer[INSIDE].mean((0, 1)) == pytest.approx([*PAINT, 0.6], abs=0.01)
    laid = layer[..., :3] * layer[..., 3:] * 255 + rgb_frames(source)[4] * (1 - layer[..., 3:])
    assert np.abs(laid - np.asarray(Image.open(tmp_path / "frames/00004.png")))[BOX.slices].mean() < 1.5


def test_frame_folders_keep_their_order_and_numbers_and_take_a_rate(tmp_path):
    folder = tmp_path / "shot"
    folder.mkdir()
    for name, level in {"shot.10.PNG": 200, "shot.2.png": 100, "shot.1.JPG": 20}.items():
        Image.new("RGB", (96, 64), (level,) * 3).save(folder / name)
    for stray in (".DS_Store", "._shot.2.png", "notes.txt"):
        (folder / stray).write_text("x")
    views = open_clip(folder, fps=23.976)
    assert [frame[0, 0, 0] for frame in views] == [20, 100, 200]
    assert frame_rate(views) == pytest.approx(24000 / 1001, abs=1e-9)
    write_clip(views, painted(views), tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"shot.1.png", "shot.2.png", "shot.10.png"}
    write_clip(views, painted(views), tmp_path / "out.mp4")
    assert decoded(tmp_path / "out.mp4")[2].time == pytest.approx(2 * 1001 / 24000)

    Image.new("RGB", (8, 8)).save(folder / "thumbnail.png")
    with pytest.raises(VisCtrlError, match=r"thumbnail\.png is 8x8"):
        open_clip(folder)
