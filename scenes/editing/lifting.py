"""From a subject's masks in the views to the Gaussians that it is made of."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from editors.base import Mask
from editors.errors import VisCtrlError
from editors.pixels.filters import overlap, size_of
from multiview.running.run import Run
from multiview.running.store import Arrays
from scenes.capture.shots import Shot
from scenes.splats.gaussians import Splats
from scenes.splats.render import lift, render

_SIDE = 320
_MOST_VIEWS = 100
SEEN = 0.3
"""Pixels' worth of weight, over all views, below which a Gaussian's own votes mean little."""


class NotLifted(VisCtrlError):
    """No Gaussian belongs to a thing."""


@dataclass(frozen=True)
class Lifted:
    members: Tensor
    """Which Gaussians are the subject's."""
    weights: Tensor
    """How many of the subject's pixels each Gaussian colours, over all views."""
    doubted: frozenset[int]
    """The views whose mask the others contradict."""
    key: str
    """Stands for the Gaussians, their device, the cameras and the masks."""


def lift_masks(
    splats: Splats, shots: Sequence[Shot], mask_of: Callable[[int], Mask], certain: Collection[int], run: Run
) -> Lifted:
    """Each Gaussian goes with the majority of the pixels that it colours. Views that disagree then lose their vote."""
    voters = sorted({*range(0, len(shots), len(shots) // _MOST_VIEWS + 1), *certain})
    small = {index: _small_mask(shots[index], mask_of(index)) for index in voters}
    # An empty mask may only mean that the tracker lost the subject.
    small = {index: mask for index, mask in small.items() if mask.any()}
    device = splats.means.device
    cameras = [(shot.path, repr(shot.lens), shot.camera.from_world) for shot in shots]
    shelf = run.store.shelf("lift", splats.arrays(), device.type, cameras, small, sorted(certain))
    # gsplat's atomic adds settle a close vote differently at every run, and all later work would be done again.
    stored = shelf.fetch("votes", lambda: _vote(splats, shots, small, certain, run))
    members, weights = (torch.from_numpy(stored[name]).to(device) for name in ("members", "weights"))
    return Lifted(members, weights, frozenset(stored["doubted"].tolist()), shelf.key)


def _vote(
    splats: Splats, shots: Sequence[Shot], small: dict[int, np.ndarray], certain: Collection[int], run: Run
) -> Arrays:
    def votes(indices: Iterable[int]) -> Tensor:
        summed = splats.means.new_zeros(len(splats), 4)
        for index in indices:
            mask, picture = small[index], torch.zeros(*small[index].shape, 4)
            # The haze around a cut-out object is no other thing: it goes with what it surrounds.
            voting = np.maximum(mask, shots[index].solid(size_of(mask)))
            picture[..., 0], picture[..., 1] = torch.from_numpy(mask), torch.from_numpy(voting)
            summed += (3 if index in certain else 1) * lift(splats, shots[index].camera.within(_SIDE), picture)
        return summed

    counted = votes(run.counting("lift", list(small)))
    members = counted[:, 0] > 0.5 * counted[:, 1]
    agreement = {index: overlap(_drawn(splats, members, shots[index]), mask > 0.5) for index, mask in small.items()}
    usual = np.median(list(agreement.values()) or [0])
    doubted = {index for index, value in agreement.items() if value < 0.7 * usual and index not in certain}
    counted = (counted - votes(doubted)).clamp(min=0)
    members, seen = counted[:, 0] > 0.5 * counted[:, 1], counted[:, 1] > SEEN
    if not (members & seen).any():
        raise NotLifted(
            "The subject is in none of the scene's Gaussians: no view shows it, or its masks disagree. "
            "Check the selection with --preview, or give a mask for every view with --mask."
        )
    # What is hidden inside the subject must change with it, or it would show once the surface does.
    whole = (members[nearest_seen(splats, seen)] & splats.is_drawn).cpu().numpy()
    weights = counted[:, 0].cpu().numpy()
    return {"members": whole, "weights": weights, "doubted": np.array(sorted(doubted), int)}


def nearest_seen(splats: Splats, seen: Tensor) -> Tensor:
    """For each Gaussian the row of the nearest one that is seen: its own, if it is."""
    means, known = splats.means.nan_to_num(0, 0, 0).cpu().numpy(), seen.cpu().numpy()
    rows = np.arange(len(means))
    if known.any() and not known.all():
        rows[~known] = rows[known][KDTree(means[known], balanced_tree=False).query(means[~known], eps=0.5)[1]]
    return torch.from_numpy(rows).to(seen.device)


def _small_mask(shot: Shot, mask: Mask) -> np.ndarray:
    return shot.as_pinhole(mask * np.uint8(255), shot.camera.within(_SIDE).size).astype(np.float16) / 255


def _drawn(splats: Splats, members: Tensor, shot: Shot) -> Mask:
    values = members.float()[:, None].expand(-1, 4)
    return (render(splats, shot.camera.within(_SIDE), values=values).picture[..., 0] > 0.5).cpu().numpy()
