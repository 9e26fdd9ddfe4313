"""A tiny capture with known Gaussians and masks: a red ball, with a green one beside it, on a floor."""

import json

import numpy as np
import torch

from scenes.media.pictures import write_png
from scenes.splats.files import read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.render import photograph, render
from tests.miniature import MODEL
from tests.miniature.drawing import COLOURS, Shape, draw
from visctrl.examples.scene import balls, floor, ring, write_capture

SIZE, VIEWS, CENTRE = (96, 72), 12, (0, 0, 0.5)
SUBJECT = balls([(CENTRE, 0.5, COLOURS["red"])], 0.035)
REST = Splats.joined([balls([((0.9, 0.5, 0.2), 0.2, COLOURS["green"])], 0.035), floor(0.06)])
CAMERAS = ring(VIEWS, SIZE, CENTRE)
NEW_VIEWS = ring(4, SIZE, CENTRE, start=45)
"""Halfway between cameras of the capture."""
QUICK_DIFFUSION = {"model": str(MODEL), "precision": "float32", "visctrl": {"passes": 1, "steps": 5}}


def make_capture(folder, cameras=CAMERAS):
    """images/, masks/, transforms.json, the true splats.ply, and reference.png, a blue circle with alpha."""
    write_capture(folder, SUBJECT, REST, cameras)
    shape = Shape("circle", "blue")
    write_png(folder / "reference.png", np.dstack([draw([shape], height=96, width=96), shape.cover(96, 96)]))
    return folder


def change_transforms(folder, change):
    content = json.loads((folder / "transforms.json").read_text())
    change(content)
    (folder / "transforms.json").write_text(json.dumps(content))


def subject_share(camera):
    scene = Splats.joined([SUBJECT, REST])
    values = (torch.arange(len(scene)) < len(SUBJECT)).float()[:, None].expand(-1, 4)
    return render(scene, camera, values=values).picture[..., 0].numpy()


def view_of(ply, camera):
    return photograph(read_splats(ply).splats(), camera, background=0.5)


def is_blue(pixels):
    """Per pixel."""
    return pixels[..., 2] > 1.3 * pixels[..., :2].max(axis=-1)


def blue_share(ply, cameras=NEW_VIEWS):
    """In the worst of some views, how much of the subject is blue."""
    return min(is_blue(view_of(ply, camera)[subject_share(camera) > 0.9]).mean() for camera in cameras)
