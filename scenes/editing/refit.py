"""Making the subject's Gaussians show its edited views: finer ones, their colours, then their shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from gsplat.utils import normalized_quat_to_rotmat
from torch import Tensor

from editors.filters import grow
from multiview.geometry import Box, reframe
from multiview.layers import to_frame
from multiview.run import Run
from scenes.capture.shots import Capture, Shot
from scenes.editing.lifting import SEEN, nearest_seen
from scenes.editing.views import EditedSubject, EditedViews
from scenes.plugin.schedule import Phase
from scenes.plugin.training import Example, Training
from scenes.raster.harmonics import C0
from scenes.splats.gaussians import Splats
from scenes.splats.render import lift, render

_CPU_PIXELS = 200_000
"""Without CUDA, a view is shrunk until its part around the subject has no more pixels than this."""
_GAUSSIANS_PER_PIXEL = 0.4
"""Of the largest key view's edit."""
_FINEST = 0.9
"""The deviation, in pixels, below which a Gaussian is not split."""
_COLOUR_VIEWS = 16


@dataclass(frozen=True)
class Refit:
    """A scene divided for training."""

    replaced: Tensor
    """Which of the scene's Gaussians `live` takes the place of."""
    live: Splats
    examples: Sequence[Example]


def refit(capture: Capture, splats: Splats, edits: EditedViews, run: Run, steps: int, downscale: float | None) -> Refit:
    """The subject's Gaussians after training on the edited views."""
    with run.stage("bake"):
        start = prepare(capture, splats, edits, run, downscale)
    if not len(start.live):
        return start
    shelf = run.store.shelf(
        "refit", start.live.arrays(), splats.arrays(), edits.fingerprint, steps, downscale, run.settings.seed
    )
    options = {"max_gaussians": None if splats.means.is_cuda else int(1.3 * len(start.live)) + 1000}
    training = Training("retrain", start.examples, Phase(0, steps, True), start.live, splats[~start.replaced], options)
    with run.stage("retrain"):
        trained = Splats.from_arrays(shelf.fetch("splats", lambda: training.run(shelf, run).arrays()))
    return replace(start, live=trained.to(splats.means.device))


def prepare(capture: Capture, splats: Splats, edits: EditedViews, run: Run, downscale: float | None = None) -> Refit:
    """Everything before training: the subject's Gaussians are split until they can hold its pattern, and recoloured."""
    members = torch.stack([each.members for each in edits.subjects]).any(dim=0)
    centre = splats.means[members].nanmedian(dim=0).values.cpu().numpy()
    pixels = np.array([np.linalg.norm(shot.camera.position - centre) / shot.camera.focal[0] for shot in capture.shots])
    # A view from nearer than the key views holds no more detail than they do.
    finest = np.quantile(pixels[list(edits.keys)], 0.25)
    drawn = {
        index: example
        for index in run.counting("bake", range(len(capture)))
        if (example := _example(capture.shots[index], index, splats, edits, downscale, finest / pixels[index]))
    }
    keys = [index for index in edits.keys if index in drawn] or list(drawn)
    keys = keys[:: len(keys) // (_COLOUR_VIEWS + 1) + 1]
    if not keys:
        return Refit(torch.zeros_like(members), splats[:0], [])
    guides = [drawn[index] for index in keys]
    replaced = members & _under_the_edit(splats, guides)
    pixel = np.median([pixels[i] * capture.shots[i].camera.focal[0] / drawn[i].example.camera.focal[0] for i in keys])
    budget = int(_GAUSSIANS_PER_PIXEL * max(each.cover.sum() for each in guides) * math.sqrt(len(keys)) / 1.5)
    weights = torch.stack([each.weights for each in edits.subjects]).amax(dim=0)
    live = subdivided(splats[replaced], weights[replaced], _FINEST * float(pixel), budget)
    # The old colours' sheen would show through the new ones.
    live = replace(live, features_rest=live.features_rest * (1 - max(e.subject.strength for e in edits.subjects)))
    sprouts = [_sprouts(capture, edits, each, keys, float(pixel)) for each in edits.subjects if each.subject.grow]
    live = Splats.joined([live, *(each.with_degree(live.degree).to(live.means.device) for each in sprouts)])
    live = _recoloured(live, splats[~replaced], [each.example for each in guides])
    return Refit(replaced, live, [each.example for each in drawn.values()])


@dataclass(frozen=True)
class _Drawn:
    example: Example
    cover: np.ndarray
    """How much of each of its pixels is edited."""


def _example(
    shot: Shot, index: int, splats: Splats, edits: EditedViews, downscale: float | None, nearness: float
) -> _Drawn | None:
    """A view's edit over the scene's own render.

    Over the photo, the subject's Gaussians would stray to mend whatever the frozen ones render imperfectly.
    """
    edit = edits[index]
    if edit.layer is None or not edit.layer.alpha.any():
        return None
    affordable = 1 if splats.means.is_cuda else math.sqrt(math.prod(edit.layer.box.size) / _CPU_PIXELS)
    camera = shot.camera.shrunk(max(downscale or affordable, nearness, 1))
    levels = to_frame(np.dstack([edit.layer.colour * edit.layer.alpha[..., None], edit.layer.alpha]))
    layer = shot.as_pinhole(reframe(levels, edit.layer.box, Box(0, 0, *shot.camera.size)), camera.size)
    margin = max(each.subject.grow for each in edits.subjects) * camera.size[0] / shot.camera.size[0]
    region = layer[..., 3] > 0
    if not region.any():
        return None
    window = Box.around(region).padded(12 + int(margin)).clipped(camera.size)
    layer = layer[window.slices] * np.float32(1 / 255)
    scene = render(splats, camera, window=window).picture.cpu().numpy()
    cover, alpha = layer[..., 3:], scene[..., 4:]
    colour = layer[..., :3] + (1 - cover) * scene[..., :3] / np.maximum(alpha, 1e-4)
    picture = to_frame(np.dstack([colour, np.maximum(alpha, cover if margin else cover * (alpha > 0.7))]))
    trusted = shot.trusted(camera.size)
    trusted = None if trusted is None else trusted[window.slices]
    if margin and index not in edits.keys:
        # Only an editor can say whether something new reaches into the margin here.
        edited = cover[..., 0] > 0.5
        trusted = (edited | ~grow(edited, margin)) & (True if trusted is None else trusted)
    return _Drawn(
        Example(camera, picture if picture[..., 3].min() < 250 else picture[..., :3].copy(), window, trusted),
        cover[..., 0],
    )


def _under_the_edit(splats: Splats, guides: Sequence[_Drawn]) -> Tensor:
    """An edit may leave parts of the selection alone, and their Gaussians then stay as they are."""
    summed = splats.means.new_zeros(len(splats), 4)
    for guide in guides:
        camera = guide.example.camera
        cover = cv2.resize(reframe(guide.cover, guide.example.window, Box(0, 0, *camera.size)), camera.within(320).size)
        picture = torch.ones(*cover.shape, 4)
        picture[..., 0] = torch.from_numpy(cover)
        summed += lift(splats, camera.within(320), picture)
    return (summed[:, 0] > 0.05 * summed[:, 1])[nearest_seen(splats, summed[:, 1] > SEEN / 10)]


def subdivided(splats: Splats, weights: Tensor, finest: float, budget: int) -> Splats:
    """Gaussians halved along their longest axis, those that blur the most pixels first, up to `budget` new ones."""
    limit = len(splats) + budget
    while len(splats) < limit:
        sizes, axes = splats.scales.exp().max(dim=1)
        blurring = (weights * (sizes - finest)).nan_to_num(0)
        count = min(int((blurring > 0).sum()), limit - len(splats), len(splats) // 3 + 1)
        if not count:
            break
        chosen = torch.zeros_like(blurring, dtype=torch.bool).index_fill_(0, blurring.topk(count).indices, True)
        parents, along = splats[chosen], torch.nn.functional.one_hot(axes[chosen], 3).float()
        turns = normalized_quat_to_rotmat(torch.nn.functional.normalize(parents.quats, dim=1))
        # Two halves 0.75 deviations from the middle, and 0.66 as long, have their parent's variance.
        step = 0.75 * sizes[chosen, None] * (turns @ along[..., None])[..., 0]
        opacity = parents.opacities.sigmoid()
        half = replace(
            parents,
            scales=parents.scales + math.log(0.66) * along,
            opacities=(opacity * (0.8 + 0.2 * opacity)).logit(1e-4),
        )
        splats = Splats.joined([splats[~chosen], *(replace(half, means=half.means + side * step) for side in (-1, 1))])
        weights = torch.cat([weights[~chosen], (weights[chosen] / 2).repeat(2)])
    return splats


def _sprouts(capture: Capture, edits: EditedViews, edited: EditedSubject, keys: Sequence[int], pixel: float) -> Splats:
    """New Gaussians where the edit passes the subject's outline: near its depth, and where most key views agree."""
    generator, surface = np.random.default_rng(0), edited.surface
    masks = {capture.path.index(key): edits[key].mask for key in keys}
    candidates = [np.empty((0, 3), np.float32)]
    for place, mask in masks.items():
        subject = surface.share(place) > 0.5
        added = np.argwhere(mask & ~grow(subject, 1) & grow(subject, edited.subject.grow + 2))[:, ::-1]
        photo = generator.permutation(added)[: 30_000 // len(masks)].astype(np.float32) + 0.5
        if len(photo):
            (seen, points), camera = surface.look(place, photo[None]), surface.shots[place].camera
            spread = generator.normal(0, edited.subject.grow / camera.focal[0], (len(photo), 1))
            candidates.append((points[0] + spread * (points[0] - camera.position)).astype(np.float32))
    points = np.concatenate(candidates)
    if len(points):
        inside = [_falls_on(mask, surface.find(place, points[None])[0][0]) for place, mask in masks.items()]
        points = points[np.mean(inside, axis=0) >= 0.6]
    count = len(points)
    return Splats.round(torch.from_numpy(points), torch.full((count,), pixel), torch.full((count, 3), 0.5), 0.4)


def _falls_on(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A view has no objection to a point that is outside its picture."""
    x, y = np.floor(pixels).astype(int).T
    return np.pad(mask, 1, constant_values=True)[y.clip(-1, mask.shape[0]) + 1, x.clip(-1, mask.shape[1]) + 1]


def _recoloured(live: Splats, frozen: Splats, examples: Sequence[Example]) -> Splats:
    """With shapes fixed a render is linear in the colours, so each round moves them by the mean error under them."""
    scene = Splats.joined([live, frozen])
    for _ in range(2):
        summed = live.means.new_zeros(len(live), 4)
        for each in examples:
            drawn = render(scene, each.camera, window=each.window)
            wanted = live.means.new_tensor(each.picture[..., :3]) / 255
            error = torch.cat([wanted * drawn.alpha - drawn.picture[..., :3], torch.ones_like(drawn.alpha)], dim=-1)
            summed += lift(scene, each.camera, error, each.window)[: len(live)]
        colours = (scene.colours[: len(live)] + summed[:, :3] / (summed[:, 3:] + 1e-4)).clamp(0.01, 1)
        colours = colours[nearest_seen(live, summed[:, 3] > SEEN / 10)]
        scene = replace(scene, features_dc=torch.cat([(colours - 0.5) / C0, frozen.features_dc]))
    return scene[: len(live)]
