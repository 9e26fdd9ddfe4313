"""Making the subject's Gaussians show its edited views: their colours and, for a pattern, finer ones and training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from gsplat.utils import normalized_quat_to_rotmat
from torch import Tensor

from editors.pixels.filters import grow
from multiview.running.run import Run
from multiview.running.store import Arrays
from scenes.capture.shots import Capture
from scenes.editing.colours import Shown, fitted, repainted
from scenes.editing.examples import Overlay, affordable_downscale
from scenes.editing.views import EditedSubject, EditedViews
from scenes.plugin.schedule import Phase
from scenes.plugin.training import Training
from scenes.splats.camera import Camera
from scenes.splats.gaussians import Splats

_GAUSSIANS_PER_PIXEL = 0.6
"""How many Gaussians splitting may add, for each edited pixel of a typical key view."""
_FINEST = 0.9
"""The deviation, in pixels, below which a Gaussian is not split."""
_FEWEST_VIEWS, _COLOUR_VIEWS = 5, 16
"""From which the colours are solved."""
_ROUNDS = 2
_TOUCHED, _PLAINLY_EDITED = 0.05, 0.45
"""Shares of the pixels that a Gaussian colours."""


@dataclass(frozen=True)
class Refit:
    """A scene divided for training."""

    replaced: Tensor
    """Which of the scene's Gaussians `live` takes the place of."""
    live: Splats
    overlays: dict[int, Overlay]
    key: str = ""
    """Stands for all that this was made from."""


def refit(
    capture: Capture, splats: Splats, edits: EditedViews, run: Run, steps: int, downscale: float | None, flat: bool
) -> Refit:
    """The subject's Gaussians after training on the edited views; `flat` keeps them surfels.

    A plain colour needs no training.
    """
    with run.stage("bake"):
        start = prepare(capture, splats, edits, run, downscale)
    if not len(start.live) or edits.are_plain:
        return start
    device = splats.means.device
    shelf = run.store.shelf("refit", start.key, start.replaced.cpu().numpy(), steps, flat, run.settings.seed)

    def train() -> Splats:
        subject, frozen = splats[start.replaced], splats[~start.replaced]
        phase, examples = Phase(0, steps, True), []
        with run.stage("bake"):
            for index, overlay in run.counting("bake", start.overlays.items()):
                wanted = overlay.sharpened() if phase.is_short_edit else overlay
                examples.append(wanted.holding(subject).example(subject, frozen, index in edits.keys))
        most = None if device.type == "cuda" else int(1.2 * len(start.live)) + 1000
        options = {"max_gaussians": most, "surfels": flat}
        return Training("retrain", examples, phase, start.live, frozen, options).run(shelf, run)

    with run.stage("retrain"):
        trained = Splats.from_arrays(shelf.fetch("splats", lambda: train().arrays()))
    return replace(start, live=trained.to(device).finite())


def prepare(capture: Capture, splats: Splats, edits: EditedViews, run: Run, downscale: float | None) -> Refit:
    """Everything before training: the subject's Gaussians are recoloured, and split until they can hold any pattern."""
    members = torch.stack([each.members for each in edits.subjects]).any(dim=0)
    centre = splats.means[members].nanmedian(dim=0).values.cpu().numpy()
    needed = edits.keys if edits.are_plain else range(len(capture))
    overlays = _overlays(capture, edits, needed, centre, downscale, splats.means.device)
    keys = [index for index in edits.keys if index in overlays] or list(overlays)
    if len(keys) < _FEWEST_VIEWS:
        keys = list(dict.fromkeys(keys + list(overlays)[:: len(overlays) // _FEWEST_VIEWS + 1]))
    keys = keys[:: len(keys) // (_COLOUR_VIEWS + 1) + 1]
    if not keys:
        return Refit(torch.zeros_like(members), splats[:0], {})
    device = splats.means.device
    looks = [(each.key, each.subject.strength, each.subject.grow, each.is_plain) for each in edits.subjects]
    inputs = capture.fingerprint, edits.fingerprint, edits.keys, members.cpu().numpy(), looks, downscale
    shelf = run.store.shelf("bake", *inputs)

    def make() -> Arrays:
        replaced, live = _start(capture, splats, edits, members, centre, {index: overlays[index] for index in keys})
        return live.arrays() | {"replaced": replaced.cpu().numpy()}

    # Stored, and keyed by its inputs alone: gsplat's atomic adds give other last digits at every run.
    stored = shelf.fetch("start", make)
    replaced, live = torch.from_numpy(stored["replaced"]).to(device), Splats.from_arrays(stored).to(device)
    return Refit(replaced, live, overlays, shelf.key)


def _start(
    capture: Capture, splats: Splats, edits: EditedViews, members: Tensor, centre: np.ndarray, views: dict[int, Overlay]
) -> tuple[Tensor, Splats]:
    keys, guides = list(views), list(views.values())
    shown = Shown.over(splats, guides)
    share = shown.share(splats)
    # An edit may leave parts of the selection alone. Training can draw their edges; a plain colour must choose.
    replaced = members & (share > (_PLAINLY_EDITED if edits.are_plain else _TOUCHED))
    if not replaced.any():
        return replaced, splats[:0]
    subject, frozen = splats[replaced].finite(), splats[~replaced]
    amount = torch.ones_like(share) if edits.are_plain else (share / _PLAINLY_EDITED).clamp(max=1)
    amount *= max(each.subject.strength for each in edits.subjects)
    shine = max(each.shine for each in edits.subjects)
    live = repainted(subject, shown[replaced], len(guides), amount[replaced], shine, keeps_grain=edits.are_plain)
    if edits.are_plain:
        return replaced, fitted(live, subject[:0], frozen, guides, _ROUNDS)
    pixel = float(np.median([_pixel_size(guide.camera, centre) for guide in guides]))
    budget = int(_GAUSSIANS_PER_PIXEL * np.median([guide.cover.sum() for guide in guides]))
    weights = torch.stack([each.weights for each in edits.subjects]).amax(dim=0)
    live = subdivided(live, weights[replaced], _FINEST * pixel, budget)
    sprouts = [_sprouts(capture, edits, each, keys, pixel) for each in edits.subjects if each.subject.grow]
    live = Splats.joined([live, *(each.with_degree(live.degree).to(live.means.device) for each in sprouts)])
    return replaced, fitted(live, subject, frozen, guides, _ROUNDS)


def _pixel_size(camera: Camera, at: np.ndarray) -> float:
    return float(np.linalg.norm(camera.position - at)) / camera.focal[0]


def _overlays(
    capture: Capture,
    edits: EditedViews,
    views: Sequence[int],
    centre: np.ndarray,
    downscale: float | None,
    device: torch.device,
) -> dict[int, Overlay]:
    # A view from nearer than the key views holds no more detail than they do.
    finest = float(np.quantile([_pixel_size(capture.shots[key].camera, centre) for key in edits.keys], 0.25))
    overlays, grow_by = {}, max(each.subject.grow for each in edits.subjects)
    for index in views:
        shot, layer = capture.shots[index], edits[index].layer
        factor = max(
            downscale or affordable_downscale(shot, layer, device), finest / _pixel_size(shot.camera, centre), 1
        )
        if overlay := Overlay.of(shot, layer, factor, grow_by):
            overlays[index] = overlay
    return overlays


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
            (_, points), camera = surface.look(place, photo[None]), surface.shots[place].camera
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
