"""Editing frames in memory: arrays in, arrays out."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from editors.base import Matte
from multiview import pipeline
from multiview.pictures.layers import Layer
from multiview.pictures.views import Views
from multiview.running.run import Progress, Run
from multiview.settings import Settings
from scenes.media.io import open_clip
from scenes.media.memory.views import MemoryViews
from scenes.media.pictures import MediaFiles, raster_of
from visctrl.jobs.job import settled
from visctrl.jobs.options import AnyPath
from visctrl.jobs.readiness import require_models


class EditedFrame(NamedTuple):
    picture: np.ndarray
    """In the frame's own dtype and order of axes, with its alpha. Grey becomes RGB."""
    matte: Matte
    """How far the edit covers each pixel, as float32 from 0 to 1. Where it is 0, the picture is the frame's own."""


def edit_frames(
    frames: Iterable[Any] | AnyPath,
    settings: Settings | None = None,
    *,
    progress: Progress | None = None,
    **overrides: Any,
) -> Iterator[EditedFrame]:
    """Edit a clip's frames (arrays, tensors or Pillow images), and give each one's picture and matte in turn.

    The checks, the tracking and the key views happen in this call, and each frame is made when it is asked for.
    `overrides` are fields of `Settings`. Raises `VisCtrlError` for anything that the caller can fix.
    """
    run = Run(settled(settings, overrides), MediaFiles(), progress or Progress())
    views = open_clip(frames, colour_space=run.settings.colour_space)
    require_models(run.settings, run.progress, tracks=len(views) > 1)
    edits = run.counting("write", pipeline.edit_views(views, run), len(views))
    return (_edited(views, index, edit.layer) for index, edit in enumerate(edits))


def _edited(views: Views, index: int, layer: Layer | None) -> EditedFrame:
    matte = np.zeros(views.size(index)[::-1], np.float32)
    for strip in layer.strips() if layer and not layer.box.is_empty else ():
        matte[strip.box.slices] = strip.alpha.clip(0, 1)
    still = raster_of(views, index).still().under(layer)
    if isinstance(views, MemoryViews):
        return EditedFrame(views.given(index).changed_to(still, matte), matte)
    return EditedFrame(still.channels().copy(), matte)
