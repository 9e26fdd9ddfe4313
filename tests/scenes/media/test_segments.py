"""A clip that is written in segments is the clip that one encoder writes, and a broken-off one goes on."""

import av
import numpy as np
import pytest

from multiview.running.store import Store
from scenes.media.io import open_clip, write_clip
from scenes.media.video import sinks
from tests.scenes.media.samples import decoded, make_clip, painted, tone
from tests.scenes.media.test_video_formats import CASES

SEE_THROUGH = {"options": "-c:v ffv1", "filters": "format=rgba,colorchannelmixer=aa=0.5"}
INTERLACED = {"options": "-c:v libx264 -pix_fmt yuv420p -flags +ildct+ilme", "filters": "setfield=tff"}
CHOSEN = "prores", "variable rate", "variable mkv", "late start", "wide pixels", "10-bit webm", "hlg", "pq"
SOURCES = {name: CASES[name][:3] for name in CHOSEN} | {
    "see-through": (".mkv", SEE_THROUGH, ".webm"),
    "interlaced": (".mp4", INTERLACED, ".mov"),
    "wide ProRes": (".mov", {"options": "-c:v prores_ks", "filters": "setsar=2"}, ".mov"),
    "to a GIF": (".mp4", {}, ".gif"),
}


def described(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        facts = [
            open_clip(path).timeline.seconds(-1),
            stream.display_aspect_ratio,
            codec.codec_tag,
            codec.profile,
            codec.field_order,
        ]
        facts += [codec.pix_fmt, codec.colorspace, codec.color_range, codec.color_primaries, codec.color_trc]
    return facts, [frame.time for frame in decoded(path)], open_clip(path).raster(7).still().alpha is None


@pytest.mark.parametrize("case", SOURCES)
def test_joined_segments_have_the_times_tags_and_pictures_of_one_stream(case, tmp_path, monkeypatch):
    suffix, recipe, output = SOURCES[case]
    views = open_clip(make_clip(tmp_path / f"in{suffix}", **recipe))
    write_clip(views, painted(views), whole := tmp_path / f"whole{output}")
    monkeypatch.setattr(sinks, "SEGMENT", 5)
    write_clip(views, painted(views), joined := tmp_path / f"joined{output}")
    assert described(joined) == described(whole)
    for one, other in zip(open_clip(joined), open_clip(whole), strict=True):
        assert np.abs(one.astype(int) - other).mean() < 2


@pytest.mark.parametrize(("start", "end", "first"), [(None, None, 8), (0.1, None, 7), (None, 0.2, 2), (0.9, None, 0)])
def test_only_what_follows_the_last_whole_segment_is_made_again(start, end, first, tmp_path, monkeypatch):
    monkeypatch.setattr(sinks, "SEGMENT", 4)
    views = open_clip(make_clip(tmp_path / "in.mkv", inputs=tone(440)), start=start, end=end)
    asked, write_mask = [], sinks.write_mask

    def write(name):
        def edits(done):
            asked.append(done)
            return list(painted(views))[done:]

        extras = {"save_masks": tmp_path / name / "masks", "save_layer": tmp_path / name / "layer.mov"}
        store = Store(tmp_path / "work")
        write_clip(views, edits, tmp_path / name / "a.mp4", shelf_for=lambda way: store.spare("output", way), **extras)
        files = sorted(each for each in (tmp_path / name).rglob("[!.]*") if each.is_file())
        return [each.read_bytes() for each in files]

    unbroken = write("unbroken")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sinks, "write_mask", lambda path, edit: write_mask(path, edit) or 1 / (int(path.stem) - 9))
        write("broken")
    assert write("broken") == unbroken
    assert asked == [0, 0, first]
    assert not [each for each in (tmp_path / "work").glob("*/*") if each.suffix != ".hold"]
