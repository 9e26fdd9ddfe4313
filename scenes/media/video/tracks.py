"""Joining edited frames with the source's sound, subtitles, chapters and timecode. The ffmpeg command does it."""

import errno
import logging
import os
import subprocess
from pathlib import Path

import imageio_ffmpeg
from av import AudioLayout

from editors.errors import VisCtrlError
from scenes.media.video.encoder import muxer_options
from scenes.media.video.timeline import SAFE_INPUT, Timeline, file_url, open_video

_SOUND = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "flac", "opus"),
    "mov": ("aac", "mp3", "ac3", "eac3", "alac", "pcm_s", "pcm_f", "pcm_u8"),
    "webm": ("opus", "vorbis"),
    "matroska": ("",),
}
"""How the names of the sound codecs that each container holds begin."""
_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
"""By the count of channels: the layouts that both AAC and Opus hold."""
_AAC_LAYOUTS = "2.1", "4.0", "7.1(wide)"
_SUBTITLES = {"mp4": "mov_text", "mov": "mov_text", "webm": "webvtt", "matroska": "subrip"}
# A list of what to keep, because cameras store their position under many names.
_KEPT_TAGS = ("title", "artist", "copyright", "creation_time")
_log = logging.getLogger(__name__)


def track_arguments(source: Path, muxer: str, span: tuple[float, float] | None = None) -> list[str]:
    """What ffmpeg needs to add the source's other tracks, or only the sound of a span of it; nothing if it has none."""
    container, video = open_video(source)
    with container:
        tracks = _sound(container.streams.audio, muxer, is_cut=span is not None)
        tags = {name.lower(): text for name, text in container.metadata.items()}
        has_chapters = bool(container.chapters()) and not span
        if not span:
            tracks += _subtitles(container.streams.subtitles, muxer)
            tracks += ["-map", "1:t"] * (muxer == "matroska" and bool(container.streams.attachments))
            for holder in (*container.streams.data, video):
                tags |= {name.lower(): text for name, text in holder.metadata.items() if name.lower() == "timecode"}
    tracks += [
        part for name in (*_KEPT_TAGS, "timecode") if name in tags and not span for part in _tag(name, tags[name])
    ]
    if not (tracks or has_chapters):
        return []
    timing = (
        ["-seek_timestamp", "1", "-ss", f"{span[0]:.6f}", "-t", f"{span[1] - span[0]:.6f}"] if span else ["-copyts"]
    )
    return [
        *(*timing, *_as_arguments(SAFE_INPUT), "-i", file_url(source)),
        *("-map", "0:v", "-c", "copy", "-map_metadata:g", "-1", "-map_chapters", "1" if has_chapters else "-1"),
        *tracks,
    ]


def _tag(name: str, text: str) -> tuple[str, str]:
    return "-metadata", f"{name}={text}"


def _sound(streams: tuple, muxer: str, is_cut: bool) -> list[str]:
    arguments: list[str] = []
    for number, stream in enumerate(_known(streams)):
        arguments += ["-map", f"1:{stream.index}"]
        # Copied sound can only be cut between packets.
        if is_cut or not stream.codec_context.codec.canonical_name.startswith(_SOUND[muxer]):
            arguments += _encoded_sound(number, stream.codec_context.layout, muxer)
    return arguments


def _encoded_sound(number: int, layout: AudioLayout, muxer: str) -> list[str]:
    """Every channel is kept, in its order. A layout that the codecs have no name for goes under the usual one."""
    count = layout.nb_channels
    options = {"c": "libopus" if muxer == "webm" else "aac", "b": f"{96 * count}k"}
    if count not in _LAYOUTS:
        # Of the usual codecs only Opus holds any number of channels, and mov doesn't hold Opus.
        options = {"c": "pcm_s24le"} if muxer == "mov" else options | {"c": "libopus", "mapping_family": "255"}
    else:
        name = layout.name if layout.name in _AAC_LAYOUTS and muxer != "webm" else _LAYOUTS[count]
        options["filter"] = f"channelmap=map={'|'.join(map(str, range(count)))}:channel_layout={name}"
    return _as_arguments({f"{option}:a:{number}": value for option, value in options.items()})


def _subtitles(streams: tuple, muxer: str) -> list[str]:
    arguments: list[str] = []
    for stream in _known(streams):
        codec = stream.codec_context.codec
        if not codec.text_sub and muxer != "matroska":
            _log.warning("Track %d has picture subtitles, which only .mkv holds. It is left out.", stream.index)
            continue
        fits = codec.canonical_name != "mov_text" if muxer == "matroska" else codec.canonical_name == _SUBTITLES[muxer]
        arguments += ["-map", f"1:{stream.index}", f"-c:s:{len(arguments) // 4}", "copy" if fits else _SUBTITLES[muxer]]
    return arguments


def _known(streams: tuple) -> list:
    for stream in streams:
        if stream.codec_context is None:
            _log.warning("Track %d is in a format that FFmpeg doesn't know. It is left out.", stream.index)
    return [stream for stream in streams if stream.codec_context is not None]


def add_tracks(silent: Path, tracks: list[str], path: Path, muxer: str, timeline: Timeline) -> None:
    _ffmpeg(silent, [*tracks, *_as_arguments(muxer_options(muxer, timeline)), "-f", muxer], path)


def make_gif(lossless: Path, path: Path, timeline: Timeline) -> None:
    """Each frame gets its own palette, so nothing is held in memory."""
    palette = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=bayer:bayer_scale=5"
    last = round(100 * (timeline.seconds(-1) - timeline.seconds(-2)))
    timing = ["-fps_mode", "passthrough", "-enc_time_base", "1/100", "-final_delay", str(last)]
    _ffmpeg(lossless, ["-filter_complex", palette, *timing, "-f", "gif"], path)


def _as_arguments(options: dict[str, str]) -> list[str]:
    return [part for name, value in options.items() for part in (f"-{name}", value)]


def _ffmpeg(frames: Path, arguments: list[str], path: Path) -> None:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-v", "error", "-i", file_url(frames), *arguments]
    done = subprocess.run([*command, file_url(path)], capture_output=True, text=True, errors="replace")
    if os.strerror(errno.ENOSPC) in done.stderr:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0] or f"ffmpeg ended with code {done.returncode}"
        raise VisCtrlError(f"Can't finish {path.name} ({reason}). Try a .mkv output, which holds every kind of track.")
