"""Linguistic Linking Enhancement (Eq. 2 to 5) and the linguistic mask (Eq. 6), on cross-attention maps."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

Maps = Float[Tensor, "positions height width"]
"""One map for each word piece of a prompt, from its start token to its end token."""
Pieces = tuple[int, ...]
"""A word's positions."""
Pairs = Sequence[tuple[Pieces, Pieces]]

SHARPNESS = 100
SMOOTHING = 0.5
"""Attend-and-Excite's softmax factor, and the sigma of its 3x3 Gaussian."""


def distances(maps: Maps) -> Float[Tensor, "positions positions"]:
    """The mean of both directions of the KL divergence, between every two maps normalised to sum 1."""
    shares = F.normalize(maps.flatten(1).clamp(min=1e-12), p=1, dim=1)
    return ((shares[:, None] - shares) * (shares.log()[:, None] - shares.log())).sum(2) / 2


def positive_loss(apart: Tensor, pairs: Pairs) -> Tensor:
    """Eq. 2: a modifier should look where its noun looks."""
    return sum((_between(apart, *pair) for pair in pairs), apart.new_zeros(()))


def negative_loss(apart: Tensor, pairs: Pairs, unrelated: Sequence[Pieces]) -> Tensor:
    """Eq. 3, averaged over a pair's terms, so that one step size suits prompts of any length."""
    terms = (_between(apart, word, other) for pair in pairs for word in pair for other in unrelated)
    return -sum(terms, apart.new_zeros(())) / max(1, 2 * len(unrelated))


def entity_loss(maps: Maps, entities: Sequence[Pieces]) -> Tensor:
    """Eq. 4: the most neglected noun should win somewhere."""
    shares = (SHARPNESS * maps[1:-1]).softmax(0)
    bell = (-(torch.arange(-1, 2, device=maps.device) ** 2) / (2 * SMOOTHING**2)).softmax(0)
    smooth = F.conv2d(F.pad(shares[:, None], (1, 1, 1, 1), "reflect"), torch.outer(bell, bell)[None, None])
    losses = [1 - smooth[noun[0] - 1 : noun[-1]].max() for noun in entities]
    return torch.stack([maps.new_zeros(()), *losses]).max()


def linking_loss(maps: Maps, pairs: Pairs, unrelated: Sequence[Pieces], entities: Sequence[Pieces]) -> Tensor:
    """Eq. 5."""
    apart = distances(maps)
    return positive_loss(apart, pairs) + negative_loss(apart, pairs, unrelated) + entity_loss(maps, entities)


def linguistic_mask(maps: Maps, linked: Sequence[Pieces], threshold: float) -> Bool[Tensor, "height width"]:
    """Eq. 6: where any of the words is near its own peak."""
    words = F.max_pool2d(torch.stack([maps[word[0] : word[-1] + 1].sum(0) for word in linked]), 3, 1, 1)
    return (words > threshold * words.amax((1, 2), keepdim=True)).any(0)


def _between(apart: Tensor, one: Pieces, other: Pieces) -> Tensor:
    """Words of several pieces are as far apart as their farthest pieces."""
    return apart[one[0] : one[-1] + 1, other[0] : other[-1] + 1].max()
