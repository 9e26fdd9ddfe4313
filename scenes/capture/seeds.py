"""Points for the first Gaussians to grow from."""

import cv2
import numpy as np

from multiview.run import Run
from scenes.capture.shots import Capture, Points
from scenes.splats.camera import Camera
from scenes.splats.paths import focus_of

_SIDE = 640
_ENOUGH = 500
_MOST = 200_000


def seed_points(capture: Capture, run: Run) -> Points:
    """The capture's own points; if it has too few, features triangulated from its poses, and then random ones."""
    points = capture.points
    if points is None or len(points.places) < _ENOUGH:
        shelf = run.store.shelf("seeds", capture.fingerprint)
        with run.stage("pose"):
            points = Points(**shelf.fetch("points", lambda: _triangulate(capture, run)._asdict()))
    if len(points.places) < _ENOUGH:
        points = Points(*map(np.concatenate, zip(points, _scatter(capture), strict=True)))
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


def _scatter(capture: Capture, count: int = 4000) -> Points:
    """Pixels, each at a random depth around that of the point that the cameras look at."""
    generator, focus = np.random.default_rng(0), focus_of(capture.cameras)
    shots = capture.shots[:: len(capture) // 20 + 1]
    places, colours = [], []
    for shot in shots:
        camera = shot.camera.within(_SIDE)
        pixels = generator.random((count // len(shots), 2)) * camera.size
        depths = np.linalg.norm(focus - camera.position) * generator.uniform(0.7, 1.5, len(pixels))
        places.append(camera.unproject(pixels, depths))
        colours.append(shot.picture(camera.size)[pixels[:, 1].astype(int), pixels[:, 0].astype(int), :3])
    return Points(np.concatenate(places), np.concatenate(colours))
