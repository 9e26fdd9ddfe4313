"""Points for the first Gaussians to grow from."""

import cv2
import numpy as np

from multiview.running.run import Run
from scenes.capture.shots import Capture, Points
from scenes.splats.camera import Camera
from scenes.splats.paths import focus_of

_SIDE = 640
_ENOUGH = 500
_MOST = 200_000
_CELLS = 24


def seed_points(capture: Capture, run: Run) -> Points:
    """The capture's own points or, if it has too few, features triangulated from its poses; then guesses between."""
    points = capture.points
    if points is None or len(points.places) < _ENOUGH:
        shelf = run.store.shelf("seeds", capture.fingerprint)
        with run.stage("pose"):
            points = Points(**shelf.fetch("points", lambda: _triangulate(capture, run)._asdict()))
    points = Points(*map(np.concatenate, zip(points, _fill_gaps(capture, points.places), strict=True)))
    # Twins would get a size of zero from the distance to their neighbours.
    _, distinct = np.unique(points.places.astype(np.float32), axis=0, return_index=True)
    distinct = distinct[:: len(distinct) // _MOST + 1]
    return Points(points.places[distinct], points.colours[distinct])


def _triangulate(capture: Capture, run: Run) -> Points:
    order = capture.path[:: len(capture) // 100 + 1]
    sift, matcher = cv2.SIFT_create(1500, contrastThreshold=0.02), cv2.BFMatcher()
    recent: list[tuple[Camera, np.ndarray, np.ndarray]] = []
    places, colours = [np.empty((0, 3))], [np.empty((0, 3), np.uint8)]
    for index in run.counting("find points", order):
        camera = capture.shots[index].camera.within(_SIDE)
        picture = capture.shots[index].picture(camera.size)[..., :3]
        features, descriptors = sift.detectAndCompute(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None)
        if len(features) < 2:
            continue
        pixels = cv2.KeyPoint_convert(features).astype(float) + 0.5
        # The nearest view matches best; one further away gives depth more exactly.
        for other, its_pixels, its_descriptors in recent[::-2]:
            pairs = matcher.knnMatch(descriptors, its_descriptors, k=2)
            matches = [(best.queryIdx, best.trainIdx) for best, rival in pairs if best.distance < 0.8 * rival.distance]
            if matches:
                here, there = np.transpose(matches)
                found, sound = _intersect((camera, other), (pixels[here], its_pixels[there]))
                x, y = pixels[here][sound].astype(int).T
                places.append(found[sound])
                colours.append(picture[y, x])
        recent = [*recent[-2:], (camera, pixels, descriptors)]
    return Points(np.concatenate(places), np.concatenate(colours))


def _intersect(cameras: tuple[Camera, Camera], pixels: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Where matched rays meet, and which of them do so in front of both cameras and at a usable angle."""
    poses = [camera.from_world[:3] for camera in cameras]
    rays = [((seen - camera.centre) / camera.focal).T for camera, seen in zip(cameras, pixels, strict=True)]
    places = cv2.convertPointsFromHomogeneous(cv2.triangulatePoints(*poses, *rays).T)[:, 0]
    baseline = np.linalg.norm(cameras[0].position - cameras[1].position)
    sound = np.ones(len(places), bool)
    for camera, seen in zip(cameras, pixels, strict=True):
        again, depth = camera.project(places)
        sound &= (np.linalg.norm(again - seen, axis=1) < 1) & (depth > 0) & (depth < 30 * baseline)
    return places, sound


def _fill_gaps(capture: Capture, known: np.ndarray) -> Points:
    """Points for the parts of the views that show none, such as bare floors and walls.

    Gaussians that have to grow into such a part get there by swelling in front of the cameras, as floaters.
    """
    generator, focus = np.random.default_rng(0), focus_of(capture.cameras)
    places, colours = [], []
    for index in capture.path[:: len(capture) // 40 + 1]:
        camera = capture.shots[index].camera.within(_CELLS)
        pixels, depths = camera.project(known)
        inside = (depths > 0) & (pixels >= 0).all(axis=1) & (pixels < camera.size).all(axis=1)
        farthest = np.zeros(camera.size[::-1])
        np.maximum.at(farthest, tuple(pixels[inside].astype(int).T[::-1]), depths[inside])
        seen, gaps = (np.argwhere(cells)[:, ::-1] for cells in (farthest > 0, farthest == 0))
        spots = gaps + generator.random(gaps.shape)
        if len(seen) >= 20:
            # Inverse depth is linear over a plane, and a plane is the likeliest thing to have no features.
            nearness = 1 / farthest[farthest > 0]
            cells = np.column_stack([seen + 0.5, np.ones(len(seen))])
            trials = generator.integers(len(seen), size=(200, 3))
            planes = (np.linalg.pinv(cells[trials]) @ nearness[trials][..., None])[..., 0]
            plane = planes[(np.abs(planes @ cells.T / nearness - 1) < 0.05).sum(axis=1).argmax()]
            low, high = np.quantile(nearness, [0.05, 0.95])
            guessed = 1 / np.clip(spots @ plane[:2] + plane[2], low / 1.2, 1.3 * high)
        else:
            guessed = np.linalg.norm(focus - camera.position) * generator.uniform(0.7, 1.5, len(spots))
        places.append(camera.unproject(spots, guessed))
        colours.append(capture.shots[index].picture(camera.size)[gaps[:, 1], gaps[:, 0], :3])
    return Points(np.concatenate(places), np.concatenate(colours))
