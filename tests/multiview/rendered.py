"""A clip whose motion is known exactly: a mottled body that moves, turns and bends, and may pass behind a pillar."""

from dataclasses import dataclass

import cv2
import numpy as np

from multiview import pipeline
from multiview.pictures.layers import to_frame
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles, write_png


def mottle(size, seed, colour):
    noise = np.random.default_rng(seed).normal(size=size[::-1]).astype(np.float32)
    octaves = [cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (1.2, 3, 7)]
    return np.clip(np.float32(colour) * (1 + 0.12 * sum(each / each.std() for each in octaves))[..., None], 0, 1)


@dataclass
class Rendered:
    frames: list
    masks: list
    hide: list
    """For each pixel, its place on the body, from -1 to 1."""
    radii: np.ndarray


def render(count=33, scale=1.0, pillar=0, speed=2.0, seed=0):
    """`pillar` is the width of an occluder in the middle of the picture, at scale 1."""
    size = width, height = round(480 * scale), round(240 * scale)
    radii = np.float32([70, 50]) * scale
    ground, skin = mottle(size, seed, (0.25, 0.45, 0.25)), mottle((256, 256), seed + 1, (0.7, 0.55, 0.4))
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    hidden = np.abs(x - width / 2) < pillar * scale / 2
    clip = Rendered([], [], [], radii)
    for time in range(count):
        across, down = x - (90 + speed * time) * scale, y - height / 2 - 8 * scale * np.sin(time / 5)
        turn, zoom = 0.2 * np.sin(time / 11), 1 + 0.1 * np.sin(time / 13)
        u = (across * np.cos(turn) + down * np.sin(turn)) / zoom / radii[0]
        v = (down * np.cos(turn) - across * np.sin(turn)) / zoom / radii[1] + 0.15 * np.sin(time / 4) * u * u
        hide = np.dstack([u, v]).astype(np.float32)
        mask = (u * u + v * v < 1) & ~hidden
        body = cv2.remap(skin, 128 + hide * radii / np.float32(scale), None, cv2.INTER_CUBIC)
        clip.frames.append(to_frame(np.where(mask[..., None], body, np.where(hidden[..., None], 0.12, ground))))
        clip.masks.append(mask)
        clip.hide.append(hide)
    return clip


def write_masks(folder, masks):
    folder.mkdir()
    for index, mask in enumerate(masks):
        write_png(folder / f"{index:05d}.png", mask)
    return folder


def edit(frames, **settings):
    """Every view's edit, and the run that made them."""
    run = Run(Settings(**{"preset": "light"} | settings), MediaFiles())
    return list(pipeline.edit_views(SequenceViews(frames), run)), run


def drift(clip, folder, at=0):
    """For each frame, how many pixels each point of the paint has strayed from its piece of hide.

    One frame is painted with its own coordinates. They are read back as ratios to blue, which light doesn't change.
    """
    coordinates = np.dstack([0.45 + 0.3 * clip.hide[at], np.full(clip.masks[at].shape, 0.9)])
    painted = np.where(clip.masks[at][..., None], coordinates, clip.frames[at] / 255)
    write_png(folder / "painted.png", (painted * 65535).astype(np.uint16))
    masks = write_masks(folder / "masks", clip.masks)
    edits, run = edit(clip.frames, mask=masks, keyframe=[(at, folder / "painted.png")])
    errors = []
    for view, mask, hide in zip(edits, clip.masks, clip.hide, strict=True):
        inner = cv2.erode(mask.view(np.uint8), np.ones((9, 9), np.uint8)) > 0
        if not inner.any():
            errors.append(np.zeros(0))
            continue
        colour = view.layer.colour[inner[view.layer.box.slices]]
        seen = (0.9 * colour[:, :2] / colour[:, 2:] - 0.45) / 0.3
        errors.append(np.linalg.norm((seen - hide[inner]) * clip.radii, axis=1))
    return errors, run
