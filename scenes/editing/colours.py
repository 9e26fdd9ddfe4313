"""New colours for Gaussians whose shapes stay, in the light that the old ones hold.

A render is linear in the colours. So where an edited view is the old render scaled and shifted, the same scale and
shift of the Gaussians' colours gives it, from every direction and with all of their detail.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree
from torch import Tensor

from editors.pixels.filters import resize
from multiview.pictures.geometry import Box, reframe
from scenes.editing.examples import Overlay
from scenes.editing.lifting import SEEN, nearest_seen
from scenes.raster.harmonics import C0
from scenes.splats.gaussians import Splats
from scenes.splats.render import lift, render

_PIXELS_A_PATCH = 150
"""In one view: enough to fit a line to, and too few to span two materials."""
_NEAREST_PATCHES = 4
_WHOLE_SIDE = 320
_FLAT = 0.01
"""Brightness that varies less than this says nothing of how the new colours follow it."""
_GREY = 0.08
"""A paint whose colour is nearer to grey than this can't be told from gloss by its hue."""
_RANGE = -0.2, 1.4
"""A trainer lets overlapping Gaussians pass black and white. Far past them, one shows as a speck from a new side."""


@dataclass(frozen=True)
class Shown:
    """What some edited views show over each Gaussian of a scene: sums, weighted by its share of the edit's pixels."""

    colour: Tensor
    """The edit's."""
    weight: Tensor
    moments: Tensor
    """The old brightness, its square, and its product with the new."""
    seen: Tensor
    """Its weight in the edited pixels and in all, over whole views that are shrunk."""

    @classmethod
    def over(cls, splats: Splats, guides: Sequence[Overlay]) -> "Shown":
        summed = splats.means.new_zeros(len(splats), 9)
        for guide in guides:
            drawn = render(splats, guide.camera, window=guide.window)
            old = (drawn.picture[..., :3] / drawn.alpha.clamp(min=1e-3)).mean(dim=-1, keepdim=True)
            paint, cover = (old.new_tensor(guide.levels) / 255).split([3, 1], dim=-1)
            moments = [old * cover, old * old * cover, old * paint.mean(dim=-1, keepdim=True)]
            summed[:, :7] += lift(splats, guide.camera, torch.cat([paint, cover, *moments], dim=-1), guide.window)
            summed[:, 7:] += _shares(splats, guide)
        return cls(summed[:, :3], summed[:, 3], summed[:, 4:7], summed[:, 7:])

    def __getitem__(self, rows: Tensor) -> "Shown":
        return Shown(*(each[rows] for each in vars(self).values()))

    def share(self, splats: Splats) -> Tensor:
        """How much of what each Gaussian colours is edited. One that is hidden goes with the nearest that is not."""
        edited, every = self.seen.T
        return (edited / every.clamp(min=1e-9))[nearest_seen(splats, every > SEEN / 10)]


def _shares(splats: Splats, guide: Overlay) -> Tensor:
    camera = guide.camera.within(_WHOLE_SIDE)
    cover = resize(reframe(guide.cover, guide.window, Box(0, 0, *guide.camera.size)), camera.size)
    return lift(splats, camera, torch.from_numpy(np.dstack([cover, np.maximum(cover, guide.shot.solid(camera.size))])))


def repainted(subject: Splats, shown: Shown, views: int, amount: Tensor, shine: float, keeps_grain: bool) -> Splats:
    """The edit's broad colours with the old gloss and, unless a pattern will replace it, the old fine shading."""
    patches = _Patches(subject.means, shown.weight, int(shown.weight.sum()) // (views * _PIXELS_A_PATCH) + 1)
    weight = shown.weight[:, None]
    colour, (level, square, product) = patches.mean(shown.colour), patches.mean(shown.moments).T[..., None]
    old, new_level = patches.mean(subject.colours * weight), colour.mean(dim=1, keepdim=True)
    # The ratio is the slope of pure shading. It is less where the old colours were a print.
    ratio = new_level / level.clamp(min=0.02)
    slope = (product - level * new_level + _FLAT**2 * ratio) / ((square - level * level).clamp(min=0) + _FLAT**2)
    slope = slope.clamp(0, 2) * colour / new_level.clamp(min=0.02) * keeps_grain
    broad = patches.mean(subject.features_rest.flatten(1) * weight).unflatten(1, (subject.features_rest.shape[1], 3))
    # Degree 0 and the higher harmonics alike: the patch's, and what each Gaussian adds to that in brightness.
    slope = patches.spread(slope)
    colours = patches.spread(colour) + slope * (subject.colours - patches.spread(old)).mean(dim=1, keepdim=True)
    grain = subject.features_rest.mean(dim=2) - patches.spread(broad.mean(dim=2))
    rest = patches.spread(_relit(broad, old, colour, shine).flatten(1)).view_as(subject.features_rest)
    return replace(
        subject,
        features_dc=torch.lerp(subject.features_dc, (colours - 0.5) / C0, amount[:, None]),
        features_rest=rest.addcmul_(slope[:, None], grain[..., None]).lerp_(
            subject.features_rest, 1 - amount[:, None, None]
        ),
    )


def _relit(harmonics: Tensor, old: Tensor, new: Tensor, shine: float) -> Tensor:
    """What changes with the view is partly the paint's own colour, which is swapped, and partly gloss, which is not."""
    level, grey = old.mean(dim=1)[:, None, None], harmonics.mean(dim=2, keepdim=True)
    hue = old[:, None] - level
    likely = (1 - shine) * grey / level.clamp(min=0.1)
    paint = ((harmonics * hue).sum(dim=2, keepdim=True) + _GREY**2 * likely) / (
        (hue * hue).sum(dim=2, keepdim=True) + _GREY**2
    )
    return paint * new[:, None] + grey - paint * level


def fitted(live: Splats, before: Splats, frozen: Splats, guides: Sequence[Overlay], rounds: int) -> Splats:
    """Each round moves the colours by the mean error under them.

    Beside the edit, the subject should look as it did `before`. If that is empty, only the edit's own pixels count,
    and a Gaussian on its edge takes all of the new colour.
    """
    wanted = []
    for guide in guides:
        paint, cover = (live.means.new_tensor(guide.levels) / 255).split([3, 1], dim=-1)
        if len(before):
            drawn = render([before, frozen], guide.camera, window=guide.window)
            paint = paint + (1 - cover) * drawn.picture[..., :3] / drawn.alpha.clamp(min=1e-3)
            cover = torch.ones_like(cover)
        wanted.append((paint, cover))
    shapes = Splats.joined([live.with_degree(0), frozen.with_degree(0)])
    for _ in range(rounds):
        summed = live.means.new_zeros(len(live), 4)
        for guide, (paint, cover) in zip(guides, wanted, strict=True):
            drawn = render([live, frozen], guide.camera, window=guide.window)
            error = torch.cat([paint * drawn.alpha - cover * drawn.picture[..., :3], cover], dim=-1)
            summed += lift(shapes, guide.camera, error, guide.window)[: len(live)]
        step = (summed[:, :3] / (summed[:, 3:] + 1e-4))[nearest_seen(live, summed[:, 3] > SEEN / 10)]
        live = replace(live, features_dc=((live.colours + step).clamp(*_RANGE) - 0.5) / C0)
    return live


class _Patches:
    """Overlapping neighbourhoods of Gaussians, about equal in the pixels that they colour."""

    def __init__(self, means: Tensor, weights: Tensor, count: int) -> None:
        places, self._device = means.cpu().numpy(), means.device
        self._weights = weights.cpu().numpy()[:, None] + np.float32(1e-12)
        chances = self._weights[:, 0] / self._weights.sum(dtype=float)
        rows = np.searchsorted(chances.cumsum(dtype=float), np.random.default_rng(0).random(count))
        centres = places[np.unique(rows.clip(max=len(places) - 1))]
        nearest = min(_NEAREST_PATCHES, len(centres))
        distances, patches = KDTree(centres).query(places, [*range(1, nearest + 1)], eps=0.3)
        # A patch's share falls to nearly nothing before it stops being among the nearest, so there are no steps.
        shares = (1.05 - distances / (distances[:, -1:] + 1e-30)).astype(np.float32)
        shares /= shares.sum(axis=1, keepdims=True)
        starts = np.arange(len(places) + 1) * nearest
        self._shares = sparse.csr_array((shares.ravel(), patches.ravel(), starts), (len(places), len(centres)))

    def mean(self, weighted: Tensor) -> Tensor:
        """For each patch, of values that are already multiplied by the weights."""
        means = (self._shares.T @ weighted.cpu().numpy()) / np.maximum(self._shares.T @ self._weights, 1e-12)
        return torch.from_numpy(means).to(self._device)

    def spread(self, values: Tensor) -> Tensor:
        """The patches' values at each Gaussian."""
        return torch.from_numpy(self._shares @ values.cpu().numpy()).to(self._device)
