"""Writing a clip a segment at a time, so that a killed job goes on from the last one that it finished."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path

from editors.errors import VisCtrlError
from multiview.pictures.layers import ViewEdit
from multiview.running.store import Shelf
from scenes.media.pictures import raster_of
from scenes.media.rasters import Raster
from scenes.media.video.sinks import Outlet, Reel, Sink

_FRAMES_IN_FLIGHT = 3


class Segments:
    def __init__(self, reel: Reel, outlets: Sequence[Outlet], shelf: Shelf | None) -> None:
        """`shelf` has copies of the finished segments until all are written."""
        self._reel, self._outlets, self._shelf = reel, outlets, shelf
        self._open = ExitStack()
        self._sinks: list[Sink] = []

    def write(self, edits_from: Callable[[int], Iterable[ViewEdit]]) -> None:
        """`edits_from` gives the edits from the frame of that number on."""
        segments = self._reel.segments
        left = segments[len(list(takewhile(self._restored, segments[:-1]))) :]
        with self._open:
            _in_background(self._tasks(left, edits_from(left[0].start)))

    def _tasks(self, segments: Sequence[range], edits: Iterable[ViewEdit]) -> Iterator[Callable[[], object]]:
        views = self._reel.views
        for (index, segment), edit in zip(((index, each) for each in segments for index in each), edits, strict=True):
            if views.size(index) != views.size(0):
                raise VisCtrlError(f"Frame {index} differs in size from frame 0. Give frames of one size.")
            yield partial(self._write_frame, segment, index, raster_of(views, index), edit)

    def _write_frame(self, segment: range, index: int, raster: Raster, edit: ViewEdit) -> None:
        if index == segment[0]:
            self._sinks = [self._open.enter_context(outlet.writing(segment)) for outlet in self._outlets]
        for sink in self._sinks:
            sink(index, raster, edit)
        if index == segment[-1]:
            self._open.close()
            if self._shelf and index != self._reel.numbers[-1]:
                for name, path in self._files(segment).items():
                    self._shelf.keep_copy(name, path)

    def _restored(self, segment: range) -> bool:
        files = self._files(segment)
        if not (self._shelf and all(map(self._shelf.has_file, files))):
            return False
        for name, path in files.items():
            (self._shelf.folder / name).copy(path)
        return True

    def _files(self, segment: range) -> dict[str, Path]:
        """By their names on the shelf."""
        paths = (path for outlet in self._outlets for path in outlet.files(segment))
        return {f"{segment.start}-{place}": path for place, path in enumerate(paths)}


def _in_background(tasks: Iterable[Callable[[], object]]) -> None:
    """Do the tasks in order on another thread, so that compositing and encoding overlap with making the next edits."""
    has_failed = False

    def unless_failed(task: Callable[[], object]) -> None:
        # A segment that lacks a frame must not be finished, and kept.
        nonlocal has_failed
        if not has_failed:
            has_failed = True
            task()
            has_failed = False

    with ThreadPoolExecutor(1, "visctrl-write") as worker:
        pending: deque[Future[None]] = deque()
        for task in tasks:
            pending.append(worker.submit(unless_failed, task))
            if len(pending) > _FRAMES_IN_FLIGHT:
                pending.popleft().result()
        for each in pending:
            each.result()
