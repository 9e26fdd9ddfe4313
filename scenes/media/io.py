"""Opening photos and clips as views, and writing their edits."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, permutations, repeat
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

import cv2
import numpy as np

from editors.errors import VisCtrlError
from multiview.pictures.layers import ViewEdit
from multiview.pictures.views import Frame, Views
from multiview.running.store import Shelf
from scenes.media.kinds import picture_kind
from scenes.media.memory.views import MemoryViews
from scenes.media.outputs import atomic_files, atomic_output, check_output
from scenes.media.pictures import Part, PictureViews, list_pictures, raster_of
from scenes.media.rasters import MAX_FRAMES, Still, check_frame_size, check_frames
from scenes.media.sequences import files_of, is_pattern
from scenes.media.spaces import named_space
from scenes.media.stills import check_picture_suffix, is_animated, write_still
from scenes.media.video import sinks
from scenes.media.video.encoder import check_container, choose_encoding, encoder
from scenes.media.video.planes import video_frame
from scenes.media.video.reader import VideoViews
from scenes.media.video.segments import Segments
from scenes.media.video.timeline import DEFAULT_RATE, Timeline


def open_photo(source: Any, colour_space: str | None = None) -> Views:
    """A picture file, an array or a Pillow image."""
    views: Views
    if isinstance(source, str | PathLike):
        views = PictureViews([Path(source)], colour_space=named_space(colour_space))
    else:
        views = MemoryViews([source], colour_space)
    views.size(0)
    return views


def open_clip(
    source: str | PathLike[str] | Iterable[Any] | Views,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    colour_space: str | None = None,
) -> Views:
    """A video file, a folder or a pattern of frames, or any sequence of frames.

    With `start` or `end` (seconds), that part of it.
    """
    if fps is not None and not 0.01 <= fps <= 1000:
        raise VisCtrlError(f"--fps can't be {fps}. Give the frames a second, from 0.01 to 1000.")
    if isinstance(source, str | PathLike):
        path, space = Path(source), named_space(colour_space)
        views = _open_frames(path, space) if path.is_dir() or is_pattern(path) else _open_file(path, fps, space)
    elif isinstance(source, Views) and not colour_space:
        views = source
    else:
        views = MemoryViews(source, colour_space)
        views.check_as_clip()
        fps = fps or getattr(source, "get_avg_fps", lambda: None)()
    if fps and not isinstance(views, VideoViews):
        views.timeline = Timeline.even(len(views), _exact_rate(fps))  # type: ignore[attr-defined]
    if start is None and end is None:
        return views
    timeline = timeline_of(views)
    first, stop = timeline.first_from(start or 0), timeline.first_from(math.inf if end is None else end)
    if first >= stop or (start or 0) < 0:
        length = timeline.seconds(-1) - timeline.seconds(0)
        raise VisCtrlError(
            f"No frame lies between --start and --end. Give rising times from 0 to {length:.2f} seconds."
        )
    return Part(views, first, stop)


def _open_file(path: Path, fps: float | None, colour_space: str | None) -> Views:
    if path.is_file() and picture_kind(path) not in (None, "GIF") and not is_animated(path):
        raise VisCtrlError(f"{path} is a picture. Use 'visctrl image', or give the folder that holds the frames.")
    views = VideoViews(path, colour_space)
    if fps:
        raise VisCtrlError(f"--fps is for folders of frames; {path} keeps its own timing. Leave --fps out.")
    return views


def _open_frames(folder: Path, colour_space: str | None) -> Views:
    views = PictureViews(list_pictures(folder), colour_space=colour_space)
    check_frames(folder, len(views))
    check_frame_size(views.paths[0], *views.size(0))
    for index, path in enumerate(views.paths[1:], 1):
        if views.size(index) != views.size(0):
            sizes = ["{}x{}".format(*views.size(each)) for each in (index, 0)]
            raise VisCtrlError(f"{path} is {sizes[0]} but {views.name(0)} is {sizes[1]}. Keep only the frames there.")
        if path.stem == PurePath(views.name(index - 1)).stem:
            raise VisCtrlError(f"{path} and {views.name(index - 1)} are the same frame. Keep one kind of file there.")
    return views


def _exact_rate(fps: float) -> Fraction:
    """29.97 and its like mean 30000/1001."""
    ntsc = Fraction(round(fps) * 1000, 1001)
    return ntsc if abs(ntsc - fps) < min(0.005, abs(round(fps) - fps)) else Fraction(fps).limit_denominator(1001)


def timeline_of(views: Views) -> Timeline:
    if isinstance(views, Part):
        return timeline_of(views.whole).part(views.first, views.stop)
    return getattr(views, "timeline", None) or Timeline.even(len(views), DEFAULT_RATE)


def frame_rate(views: Views) -> float:
    """The mean frames a second."""
    timeline = timeline_of(views)
    return len(timeline) / (timeline.seconds(-1) - timeline.seconds(0))


def check_photo_outputs(path: Path, save_layer: Path | None = None) -> None:
    """Refuse names that `write_photo` can't write, with no work done."""
    check_picture_suffix(Path(path))
    if save_layer and Path(save_layer).suffix.lower() not in ("", ".png", ".exr"):
        raise VisCtrlError(f"Can't save a photo's layer as '{save_layer}'. Name a .png or .exr file, or a folder.")


def check_clip_outputs(path: Path, codec: str | None = None, save_layer: Path | None = None) -> None:
    """Refuse names and codecs that `write_clip` can't write, with no work done."""
    if Path(path).suffix and not is_pattern(path):
        check_container(Path(path), codec)
    elif codec:
        raise VisCtrlError("--codec needs a video file. Give --output a suffix such as .mp4 or .mov.")
    held = (".png", ".exr") if save_layer and is_pattern(save_layer) else ("", ".mov")
    if save_layer and Path(save_layer).suffix.lower() not in held:
        raise VisCtrlError(
            f"Can't save a layer as '{save_layer}'. Name a folder, a pattern of PNG or EXR frames, "
            "or a .mov for ProRes 4444."
        )


def write_photo(
    views: Views,
    edit: ViewEdit | Callable[[], ViewEdit],
    path: Path,
    *,
    save_masks: Path | None = None,
    save_layer: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Write the edited photo. If `edit` is a function, it is called once the outputs are checked and locked."""
    check_photo_outputs(path, save_layer)
    stem = PurePath(views.name(0)).stem
    with ExitStack() as stack:
        photo, masks, layer = _claim(stack, views, (path, save_masks, save_layer), overwrite)
        assert photo
        edit = edit() if callable(edit) else edit
        still = raster_of(views, 0).still()
        write_still(photo, still.under(edit.layer))
        if masks:
            masks.mkdir()
            sinks.write_mask(masks / f"{stem}.png", edit)
        if layer:
            layer = layer if layer.suffix else layer / (stem + sinks.layer_suffix(still))
            layer.parent.mkdir(exist_ok=True)
            sinks.write_layer(layer, still, edit)


def write_clip(
    views: Views,
    edits: Iterable[ViewEdit] | Callable[[int], Iterable[ViewEdit]],
    path: Path,
    *,
    codec: str | None = None,
    save_masks: Path | None = None,
    save_layer: Path | None = None,
    only_part: bool = False,
    overwrite: bool = False,
    shelf_for: Callable[[object], Shelf] | None = None,
) -> None:
    """Write a video file, or frames if `path` is a pattern or has no suffix, from one edit for each view.

    Where `views` is part of a clip, the rest is written unchanged unless `only_part` is set. If `edits` is a function,
    it is called once the outputs are checked and locked, with the first view that is needed. That is a later one if a
    killed job left segments on the shelf that `shelf_for` gives for this way of writing.
    """
    check_clip_outputs(path, codec, save_layer)
    if save_masks and is_pattern(save_masks) and Path(save_masks).suffix.lower() != ".png":
        raise VisCtrlError(f"Can't save masks as '{save_masks}'. Name a folder, or a pattern of PNG frames.")
    part = views if isinstance(views, Part) else Part(views, 0, len(views))
    numbers = range(part.first, part.stop) if only_part else range(len(part.whole))
    reel = sinks.Reel(part.whole, numbers, timeline_of(views if len(numbers) < len(part.whole) else part.whole))
    untouched, shelf = ViewEdit(None, np.zeros(views.size(0)[::-1], bool)), None
    if shelf_for and len(reel.segments) > 1:
        suffixes = [each and Path(each).suffix for each in (path, save_masks, save_layer)]
        frames = part.whole.fingerprint, part.first, part.stop, numbers, vars(reel.timeline)
        shelf = shelf_for((frames, codec, suffixes))

    def edits_from(number: int) -> Iterable[ViewEdit]:
        own = edits(min(max(number - part.first, 0), len(views))) if callable(edits) else edits
        after = numbers.stop - max(part.stop, number)
        return chain(repeat(untouched, part.first - number), own, repeat(untouched, after))

    with ExitStack() as stack:
        # All are finished before any is renamed.
        clip, masks, layer = _claim(stack, part.whole, (path, save_masks, save_layer), overwrite)
        assert clip
        outlets = [stack.enter_context(sinks.picture_outlet(reel, clip, codec))]
        outlets += [stack.enter_context(sinks.mask_outlet(reel, masks))] if masks else []
        outlets += [stack.enter_context(sinks.layer_outlet(reel, layer))] if layer else []
        Segments(reel, outlets, shelf).write(edits_from)
    if shelf:
        shelf.empty()


def _claim(stack: ExitStack, views: Views, paths: Sequence[Path | None], overwrite: bool) -> list[Path | None]:
    """Check and lock the outputs that are asked for, and give their temporary paths."""
    inputs = views.paths if isinstance(views, PictureViews) else [views.path] if isinstance(views, VideoViews) else []
    for inner, outer in permutations([Path(path) for path in paths if path], 2):
        if inner.resolve().is_relative_to(outer.resolve()):
            raise VisCtrlError(f"The outputs {outer} and {inner} overlap. Give each a place of its own.")
    for path in filter(None, paths):
        check_output(path, inputs, overwrite)
    return [_temporary(stack, Path(path), overwrite) if path else None for path in paths]


def _temporary(stack: ExitStack, path: Path, overwrite: bool) -> Path:
    if not is_pattern(path):
        return stack.enter_context(atomic_output(path, overwrite))
    # The pattern's own name comes first, so that two jobs on it take the same lock.
    names = [path.name, *(file.name for file in files_of(path))]
    return stack.enter_context(atomic_files(path.parent, names, overwrite)) / path.name


def write_frames(frames: Iterable[Frame], path: Path, fps: float, *, overwrite: bool = True) -> None:
    """A silent film that plays in any browser. An odd width or height gains a pixel."""
    with atomic_output(path, overwrite) as temporary:
        even = (cv2.copyMakeBorder(f, 0, len(f) % 2, 0, f.shape[1] % 2, cv2.BORDER_REPLICATE) for f in frames)
        pictures = (video_frame(Still(frame), None) for frame in even)
        first = next(pictures)
        # The length is not known, and the timeline only has to be long enough.
        with encoder(
            temporary, choose_encoding(temporary, first), Timeline.even(MAX_FRAMES, _exact_rate(fps))
        ) as write:
            for picture in chain([first], pictures):
                write(picture)
