"""Which part of which reference each part of the subject should look like."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from editors.base import Mask, Matte, Picture
from editors.filters import blur, fill, pixel_grid, resize, size_of
from editors.patch.features import Dino, Tokens, unit

GUIDES = 12
"""Principal components of the references' tokens that steer the synthesis."""
T = dict(temp=0.03, damp=0.5, rounds=6, smooth=1.0, fade=0.7, nb=0.5)


@dataclass(frozen=True)
class Described:
    """A subject with its tokens."""

    picture: Picture
    mask: Mask
    tokens: Tokens
    inside: Mask
    """The tokens that are on the subject."""

    @classmethod
    def of(cls, picture: Picture, mask: Mask, dino: Dino, count: int) -> "Described":
        # A faint background keeps the outline readable without lending its own meaning to the tokens.
        size = size_of(mask)
        small = min(1.0, 16 * (count / mask.size) ** 0.5)
        size = max(1, round(size[0] * small)), max(1, round(size[1] * small))
        veil = T["fade"] * (1 - resize(mask.astype(np.float32), size))[..., None]
        tokens = dino.tokens(resize(picture, size) * (1 - veil) + 0.8 * veil, count)
        cover = resize(mask.astype(np.float32), size_of(tokens))
        return cls(picture, mask, tokens, cover >= min(0.4, cover.max()))

    @property
    def extent(self) -> float:
        """The side of a square of the subject's area, in pixels."""
        return float(np.sqrt(np.count_nonzero(self.mask)))

    @property
    def places(self) -> np.ndarray:
        """The x and y of each token on the subject, in pixels."""
        step = np.divide(size_of(self.mask), size_of(self.tokens), dtype=np.float32)
        return (pixel_grid(size_of(self.tokens))[self.inside] + 0.5) * step

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One row for each token on the subject, as a grid that is continued past it."""
        grid = np.zeros((*self.inside.shape, values.shape[1]), np.float32)
        grid[self.inside] = values
        return fill(grid, self.inside)

    def at_tokens(self, values: np.ndarray) -> np.ndarray:
        """A picture's mean over the subject, for each token on it."""
        weights, size = self.mask.astype(np.float32), size_of(self.tokens)
        means = resize(values * weights[..., None], size) / np.maximum(resize(weights, size), 1e-6)[..., None]
        return means[self.inside]


@dataclass(frozen=True)
class Matching:
    shares: Matte
    """For each of the subject's tokens, a distribution over all the references' tokens."""
    likeness: np.ndarray
    """Each of the subject's tokens' cosine with its best match."""
    zoom: list[float]
    """For each reference, the factor that brings its parts to the size of the subject's."""
    usage: list[float]
    """The share of the subject that each reference serves."""


def match_parts(subject: Described, references: Sequence[Described], weights: Sequence[float]) -> Matching:
    own = subject.tokens[subject.inside]
    theirs = [reference.tokens[reference.inside] for reference in references]
    # Without its mean, a token says which part it is and no longer which animal.
    similarity = [unit(own - own.mean(0)) @ unit(each - each.mean(0)).T for each in theirs]
    similarity = [_with_neighbours(each, subject, other) for each, other in zip(similarity, references, strict=True)]
    # A reference that faces the other way, or shows another side, should serve less.
    fits = np.array([each.max(1).mean() for each in similarity])
    prior = np.array(weights) * np.exp((fits - fits.max()) / 0.015) + 1e-6
    capacity = np.concatenate(
        [np.full(len(each), share / len(each)) for each, share in zip(theirs, prior, strict=True)]
    )
    shares = _balanced(np.hstack(similarity), capacity / capacity.sum())
    parts = np.split(shares, np.cumsum([len(each) for each in theirs])[:-1], axis=1)
    likeness = (shares * (own @ np.vstack(theirs).T)).sum(1)
    zoom = [_zoom(each, subject, other) for each, other in zip(similarity, references, strict=True)]
    return Matching(shares, likeness, zoom, [float(part.sum() / len(own)) for part in parts])


def _with_neighbours(similarity: np.ndarray, subject: Described, reference: Described) -> np.ndarray:
    """Raise the matches whose neighbours match in the same arrangement, so that regions move as one."""
    step = subject.extent / np.sqrt(subject.inside.sum()), reference.extent / np.sqrt(reference.inside.sum())
    del step
    support = np.zeros_like(similarity)
    for offset in ((0, 1), (1, 0), (0, -1), (-1, 0), (2, 2), (-2, 2), (2, -2), (-2, -2)):
        support += similarity[_neighbours(subject.inside, offset)][:, _neighbours(reference.inside, offset)]
    return (1 - T["nb"]) * similarity + T["nb"] * support / 8


def _neighbours(inside: Mask, offset: tuple[int, int]) -> np.ndarray:
    """For each token on the subject, the number of the one at this offset, or its own if that is off the subject."""
    numbers = np.full(np.add(inside.shape, 4), -1)
    rows, columns = np.nonzero(inside)
    own = numbers[rows + 2, columns + 2] = np.arange(len(rows))
    found = numbers[rows + 2 + offset[0], columns + 2 + offset[1]]
    return np.where(found < 0, own, found)


def _balanced(similarity: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Damped Sinkhorn rounds: popular tokens get dearer, so that all of the reference is used but none is forced."""
    wanted = torch.from_numpy(capacity).float().log()
    logits = torch.from_numpy(similarity) / T["temp"] + wanted
    price = torch.zeros_like(wanted)
    for _ in range(T["rounds"]):
        demand = (logits - price).log_softmax(1).logsumexp(0) - np.log(len(logits))
        price = T["damp"] * (price + demand - wanted)
    return (logits - price).softmax(1).numpy()


def _zoom(similarity: np.ndarray, subject: Described, reference: Described) -> float:
    """Compare distances between mutual best matches: a close-up of a head is not the size of a whole animal."""
    by_area = subject.extent / reference.extent
    best = similarity.argmax(1)
    mutual = np.flatnonzero(similarity.argmax(0)[best] == np.arange(len(best)))
    mutual = mutual[np.argsort(-similarity[mutual, best[mutual]])[:40]]
    if len(mutual) < 8:
        return by_area
    first, second = np.triu_indices(len(mutual), 1)
    own, theirs = subject.places[mutual], reference.places[best[mutual]]
    ratios = np.linalg.norm(own[first] - own[second], axis=1) / np.linalg.norm(theirs[first] - theirs[second], axis=1)
    return float(np.clip(np.median(ratios), 0.5 * by_area, 1.3 * by_area))


def part_guides(references: Sequence[Described]) -> list[np.ndarray]:
    """A few numbers for each of the references' tokens that say which part it is; their total variance is 1."""
    tokens = [each.tokens[each.inside] - each.tokens[each.inside].mean(0) for each in references]
    joined = np.vstack(tokens)
    _, axes = np.linalg.eigh(joined.T @ joined)
    axes = axes[:, -GUIDES:]
    spread = np.sqrt(((joined @ axes) ** 2).sum(1).mean()) + 1e-6
    return [each @ axes / spread for each in tokens]
