"""Whether splats that were trained elsewhere line up with a capture's cameras."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from editors.errors import VisCtrlError
from editors.pixels.filters import grow, masked_blur
from multiview.pictures.geometry import Box
from scenes.capture.shots import Capture, Shot
from scenes.splats.camera import Camera, Similarity
from scenes.splats.gaussians import Splats
from scenes.splats.render import render

_VIEWS = 6
_ROUGH_SIDE = 128
_ROUGH_GAUSSIANS = 300_000
"""Enough, when the largest are taken, to tell which axes a scene has."""
_ALIKE = 0.5
"""The correlation from which a render shows what a photo does."""
_FLAT = (0.5 / 255) ** 2
"""A variance that is only rounding. Two flat pictures agree, and a flat one does not agree with any other."""
_FINE_SIDE = 192
"""The side, in pixels, at which what the Gaussians cover is searched for displacement. One pixel is tolerated."""
_TILE, _REACH = 24, 4
_DETAILED = (1.5 / 255) ** 2
"""The variance from which a tile has something to be recognised by."""
_CLEARLY_BETTER = 0.02
"""How much better a tile must correlate elsewhere to count as displaced; along an edge, all places are as good."""
_FEW_TILES = 12
"""Shares are of at least this many: a plain object has few tiles with detail, and one or two prove nothing."""
_MOST_DISPLACED = 0.2
"""The share of the tiles that may be displaced, as reflections and poorly trained parts are."""
_MOST_LACKING = 0.4
"""The share that may be missing from the photos, as floaters are."""


def with_other_axes(changes: Sequence[Similarity]) -> list[Similarity]:
    """Each change followed by each turn of axes onto axes: SPZ, glTF, viewers and editors differ in what is up."""
    turns = [turn.round() for turn in Rotation.create_group("O").as_matrix() if np.trace(turn) < 2]
    return [change.then(Similarity(turn)) for change in changes for turn in turns]


def line_up(capture: Capture, splats: Splats, groups: Sequence[Sequence[Similarity]], path: Path | str) -> Similarity:
    """The change of coordinates that takes the cameras to the splats. A group is tried if none before it fits."""
    shots = capture.shots[:: max(1, len(capture) // _VIEWS)][:_VIEWS]
    photos = [_photo(shot, shot.camera.within(_ROUGH_SIDE)) for shot in shots]

    def likeness(scene: Splats, change: Similarity, step: int = 1) -> float:
        cameras = [shot.camera.within(_ROUGH_SIDE).moved(change) for shot in shots[::step]]
        pairs = zip(photos[::step], cameras, strict=True)
        return float(np.median([_likeness(photo, *_drawn(scene, camera)) for photo, camera in pairs]))

    rough, faults = _largest(splats), []
    for group in groups:
        # Half of the views are enough to rank by.
        change = max(group, key=lambda each: likeness(rough, each, 2))
        score = likeness(splats, change)
        displaced, lacking = _misfits(shots, splats, change) if score >= _ALIKE else (0, 0)
        if score < _ALIKE:
            faults.append((score, f"their renders correlate {score:.2f} with the photos"))
        elif lacking > _MOST_LACKING:
            faults.append((score, f"{lacking:.0%} of their detail is not in the photos"))
        elif displaced > _MOST_DISPLACED:
            faults.append((score, f"{displaced:.0%} of their detail lies beside its place in the photos"))
        else:
            return change
    raise VisCtrlError(
        f"The splats in {path} don't line up with the cameras ({max(faults)[1]}). Give them as they were trained, "
        "with the capture that they were trained from; or their nerfstudio run; or the splat file alone."
    )


def _largest(splats: Splats) -> Splats:
    if len(splats) <= _ROUGH_GAUSSIANS:
        return splats
    areas = splats.scales.sum(dim=1) - splats.scales.amin(dim=1) + splats.opacities[:, 0].sigmoid().log()
    return splats[areas.nan_to_num(-np.inf).topk(_ROUGH_GAUSSIANS).indices]


def _photo(shot: Shot, camera: Camera) -> np.ndarray:
    return shot.picture(camera.size)[..., :3] / np.float32(255)


def _drawn(splats: Splats, camera: Camera, window: Box | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussians' own colours, and where they hide what is behind them: a cropped scene leaves the rest empty."""
    picture = render(splats, camera, window=window).picture.cpu().numpy()
    return picture[..., :3] / np.maximum(picture[..., 4:], 1e-3), picture[..., 4] > 0.8


def _detail(picture: np.ndarray, solid: np.ndarray, coarsest: float) -> np.ndarray:
    """Taken from the solid part alone, or two pictures would agree by having its outline in common."""
    return masked_blur(picture, solid, 1) - masked_blur(picture, solid, coarsest)


def _correlation(both: np.ndarray, first_square: np.ndarray, second_square: np.ndarray) -> np.ndarray:
    return (both + _FLAT) / np.sqrt((first_square + _FLAT) * (second_square + _FLAT))


def _likeness(photo: np.ndarray, drawn: np.ndarray, solid: np.ndarray) -> float:
    """The correlation of mid-sized detail."""
    if solid.mean() < 0.005:
        return 0.0
    first, second = (_detail(each, solid, 6)[solid] for each in (photo, drawn))
    return float(_correlation((first * second).mean(), (first**2).mean(), (second**2).mean()))


def _misfits(shots: Sequence[Shot], splats: Splats, change: Similarity) -> tuple[float, float]:
    """The share of the renders' tiles that the photos have more than a pixel off, and the share that they lack.

    One correlation can't tell splats that are slightly moved, or that match only in part, from briefly trained ones.
    """
    scores = np.concatenate([_tile_scores(shot, splats, change) for shot in shots])
    best = scores.max(axis=(1, 2))
    in_place = scores[:, _REACH - 1 : _REACH + 2, _REACH - 1 : _REACH + 2].max(axis=(1, 2))
    found = best > _ALIKE
    displaced = found & (best > in_place + _CLEARLY_BETTER)
    return displaced.sum() / max(found.sum(), _FEW_TILES), (~found).sum() / max(len(found), _FEW_TILES)


def _tile_scores(shot: Shot, splats: Splats, change: Similarity) -> np.ndarray:
    """For each solid tile of a render that has detail, its correlation with the photo at every shift within reach."""
    shifts, small = range(2 * _REACH + 1), shot.camera.within(_ROUGH_SIDE)
    covered = Box.around(_drawn(splats, small.moved(change))[1])
    if covered.is_empty:
        return np.empty((0, len(shifts), len(shifts)))
    camera = shot.camera.within(_FINE_SIDE * max(small.size) // max(covered.size))
    zoom = camera.size[0] / small.size[0]
    window = Box(*(round(edge * zoom) for edge in covered)).padded(_REACH).clipped(camera.size)
    drawn, solid = _drawn(splats, camera.moved(change), window)
    # In a photo the outline is mixed with what lies behind, and would match better further in.
    solid = ~grow(~solid, 1)
    photo = cv2.copyMakeBorder(_photo(shot, camera)[window.slices], *[_REACH] * 4, cv2.BORDER_REPLICATE)
    (width, height), weights = window.size, solid.astype(np.float32)
    tiles = max(1, round(width / _TILE)), max(1, round(height / _TILE))
    filled = cv2.resize(weights, tiles, interpolation=cv2.INTER_AREA)

    def by_tile(values: np.ndarray) -> np.ndarray:
        sums = cv2.resize(values * weights[..., None], tiles, interpolation=cv2.INTER_AREA).mean(axis=-1)
        return sums[filled > 0.5] / filled[filled > 0.5]

    own, scores = _detail(drawn, solid, 4), []
    own_square = by_tile(own * own)
    for y, x in product(shifts, shifts):
        theirs = _detail(photo[y : y + height, x : x + width], solid, 4)
        scores.append(_correlation(by_tile(own * theirs), own_square, by_tile(theirs * theirs)))
    return np.transpose(scores)[own_square > _DETAILED].reshape(-1, len(shifts), len(shifts))
