"""A decal, put at its corners in the light of that view."""

from dataclasses import replace

import cv2
import numpy as np

from editors.errors import VisCtrlError
from editors.light.illumination import illumination
from editors.light.split import Light, judged
from editors.pixels.filters import masked_blur, size_of
from multiview.decals.artwork import Artwork
from multiview.decals.sights import Site, pixels_of
from multiview.decals.sticker import Backing, Sticker
from multiview.pictures.geometry import Box, working_size
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.settings import Subject

_RELIEF = 0.5
"""The share of the surface's fine shading that shows through: some of it is old pattern, or a passing reflection."""


def placed_decal(views: Views, subject: Subject, run: Run) -> Sticker:
    assert subject.decal and subject.corners
    key, corners = views.index_of(subject.at), np.reshape(subject.corners, (4, 2)).astype(np.float32)
    picture, alpha = run.files.cut_out(subject.decal)
    if not alpha.any():
        raise VisCtrlError(f"{subject.decal} is transparent all over. Give --decal a picture with something on it.")
    width, height = size_of(alpha)
    outline = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    to_artwork = cv2.getPerspectiveTransform(corners - 0.5, outline)
    edges = np.hstack([np.floor(corners.min(0)), np.ceil(corners.max(0))]).astype(int).tolist()
    box = Box(*edges).clipped(views.size(key))

    def inside(box: Box, size: tuple[int, int]) -> np.ndarray:
        return cv2.inRange(cv2.perspectiveTransform(pixels_of(box, size), to_artwork), (0, 0), (width, height)) > 0

    if box.is_empty or not (region := inside(box, working_size(box.size))).any():
        where = "the {}x{} picture".format(*views.size(key))
        raise VisCtrlError(f"The corners hold nothing of {where}. Give --corners in its pixels.")
    place = Site(key, box, region)
    backing = Backing.of(views, place)
    source = views.working_crop(key, backing.box)
    under = inside(backing.box, size_of(source))
    under = under if under.any() else ~under
    light = Light.of(source, under, judged(source, under, shine=0.0))
    broad = masked_blur(light.shading, under, np.sqrt(np.count_nonzero(under)) / 8)
    light = replace(light, shading=broad + _RELIEF * (light.shading - broad), gloss=_RELIEF * light.gloss)
    return Sticker(place, Artwork(picture, alpha), to_artwork, backing, (light, illumination(views.frame(key))))
