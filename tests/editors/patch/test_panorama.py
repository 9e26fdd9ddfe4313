import cv2
import numpy as np
import pytest

from editors.patch.pieces.panorama import backdrop
from editors.pixels.filters import blur
from multiview.pictures.layers import composite, to_frame
from scenes.media.pictures import write_png
from tests.multiview.rendered import edit, mottle, write_masks

CLOUDS = blur(mottle((320, 120), 3, (0.8, 0.5, 0.4)), 2) * np.linspace(0.5, 1, 120, dtype=np.float32)[:, None, None]
SKY = np.ones((120, 320), bool)


@pytest.mark.parametrize("roll", [0, 8])
def test_a_sky_is_continued_after_a_pan_and_a_roll(roll):
    first = backdrop(CLOUDS, 1.0, SKY, np.zeros_like(CLOUDS), ~SKY)
    move = cv2.getRotationMatrix2D((160, 60), roll, 1) - [[0, 0, 70], [0, 0, 0]]
    truth = cv2.warpAffine(first, move, (320, 120), borderMode=cv2.BORDER_REFLECT)
    settled = cv2.warpAffine(SKY.astype(np.float32), move, (320, 120)) == 1
    continued = backdrop(CLOUDS, 1.0, SKY, truth * settled[..., None], settled)
    assert np.abs(continued - truth)[~settled].mean() < 0.2 * np.abs(truth - blur(truth, 20))[~settled].mean()


def test_new_clouds_on_a_blank_sky_pan_with_the_ground(tmp_path):
    world = mottle((420, 200), 1, (0.25, 0.45, 0.25))
    world[:130] = 0.4, 0.6, 0.9
    frames = [to_frame(world[:, 4 * time : 4 * time + 320]) for time in range(12)]
    masks = write_masks(tmp_path / "masks", [np.indices((200, 320))[0] < 130] * 12)
    write_png(tmp_path / "clouds.png", to_frame(CLOUDS))
    write_png(tmp_path / "all.png", SKY)
    edits, _ = edit(frames, mask=masks, reference=tmp_path / "clouds.png", reference_mask=tmp_path / "all.png")
    first, last = (composite(frames[at], edits[at].layer)[:115].astype(float) for at in (0, -1))
    assert np.abs(first[:, 44:] - last[:, :-44]).mean() < 0.3 * np.abs(first - last).mean()
