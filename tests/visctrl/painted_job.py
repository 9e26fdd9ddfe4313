"""A small clip job with its masks given and one frame painted, so that nothing has to be tracked."""

import cv2
import numpy as np
from PIL import Image

from scenes.media.io import open_clip, write_frames
from scenes.media.pictures import list_pictures, write_png


def _texture(seed, width, height):
    noise = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def make_job(folder, frames=12, shots=1):
    """Write clip.mp4, masks/, painted.png (frame 0) and look.png. A square sways over each shot's background."""
    (folder / "masks").mkdir(parents=True)
    clip, masks = [], np.zeros((frames, 96, 128), bool)
    for index in range(frames):
        shot, left = index * shots // frames, 30 + abs(index % 16 - 8)
        clip.append(_texture(2 * shot, 128, 96) // 2 + np.uint8(120 * (shot % 2)))
        clip[-1][24:72, left : left + 48] = _texture(2 * shot + 1, 48, 48)
        masks[index, 24:72, left : left + 48] = True
        write_png(folder / f"masks/{index:05d}.png", masks[index])
    write_frames(clip, folder / "clip.mp4", 10)
    look = _texture(99, 128, 96) // np.array([1, 3, 6], np.uint8)
    write_png(folder / "painted.png", np.where(masks[0][..., None], look, open_clip(folder / "clip.mp4").frame(0)))
    write_png(folder / "look.png", np.dstack([look, masks[0] * np.uint8(255)]))
    return folder


def frames_in(folder):
    return np.stack([Image.open(path) for path in list_pictures(folder)]).astype(int)
