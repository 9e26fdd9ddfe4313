"""Which part of which reference each part of the subject should look like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from editors.base import Mask, Matte
from editors.patch.palette import Swatch, finish_of
from editors.patch.parts import Described
from editors.pixels.filters import ramp, unit

_TEMPERATURE = 0.03
_BALANCING_ROUNDS = 6
_NEIGHBOURS_SAY = 0.5
_MIRROR_TOLL = 0.01
"""Writing must not come out backwards for a trifling gain."""


@dataclass(frozen=True)
class Matching:
    """Arrays of rows have one for each token on the subject."""

    swatches: list[Swatch]
    """Those that serve this view."""
    zooms: list[float]
    """For each, the factor that brings its parts to the size of the subject's."""
    shares: Matte
    """Rows: a distribution over their tokens."""

    def matched(self, rows: Callable[[Swatch], np.ndarray]) -> np.ndarray:
        """Rows: what each token's matches hold."""
        return self.shares @ np.concatenate([rows(each) for each in self.swatches])


def match_parts(
    subject: Described, swatches: Sequence[Swatch], weights: Sequence[float], extent: float | None = None
) -> Matching:
    own = subject.tokens[subject.inside]
    theirs = [each.described.tokens[each.described.inside] for each in swatches]
    # Without its mean, a token says which part it is and no longer which animal.
    similarity = [
        _with_neighbours(unit(own - own.mean(0)) @ unit(tokens - tokens.mean(0)).T, subject, each.described)
        for tokens, each in zip(theirs, swatches, strict=True)
    ]
    # A reference that faces the other way, or shows another side, should serve less.
    fits = np.array([each.max(1).mean() for each in similarity]) - [_MIRROR_TOLL * each.mirrored for each in swatches]
    prior = np.array(weights) * np.exp((fits - fits.max()) / 0.015)
    used = np.flatnonzero(prior >= 0.15 * prior.max()).tolist()
    serving = [swatches[n] for n in used]

    kinship = own @ np.vstack([theirs[n] for n in used]).T
    is_counterpart = ramp(kinship, 0.25, 0.55)
    rarity = np.concatenate([each.rarity for each in serving])
    finish, own_finish = np.vstack([each.finish for each in serving]), finish_of(subject, subject.picture)
    # An eye or a tongue goes only where the subject has one. Parts without a counterpart get coat, light for light.
    scores = np.hstack([similarity[n] for n in used]) - 0.4 * rarity * (1 - is_counterpart)
    unmatched = 1 - is_counterpart.max(1, keepdims=True)
    scores -= 0.7 * unmatched * np.abs(_ranks(own_finish[:, 0])[:, None] - _ranks(finish[:, 0]))
    scores += 0.12 * unmatched * _ranks(finish[:, 3])
    capacity = np.concatenate([np.full(len(theirs[n]), prior[n] / len(theirs[n])) for n in used])
    capacity *= 1.01 - rarity * (1 - is_counterpart.max(0))
    shares = _balanced(scores, capacity / capacity.sum())

    zooms = [_zoom(similarity[n], subject, swatches[n].described, extent or subject.extent) for n in used]
    return Matching(serving, zooms, shares)


def _ranks(values: np.ndarray) -> np.ndarray:
    return (values.argsort().argsort() / len(values)).astype(np.float32)


def _with_neighbours(similarity: np.ndarray, subject: Described, reference: Described) -> np.ndarray:
    """Raise the matches whose neighbours match in the same arrangement, so that regions move as one."""
    support = np.zeros_like(similarity)
    for offset in ((0, 1), (1, 0), (0, -1), (-1, 0), (2, 2), (-2, 2), (2, -2), (-2, -2)):
        support += similarity[_neighbours(subject.inside, offset)][:, _neighbours(reference.inside, offset)]
    return (1 - _NEIGHBOURS_SAY) * similarity + _NEIGHBOURS_SAY * support / 8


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
    logits = torch.from_numpy(similarity) / _TEMPERATURE + wanted
    price = torch.zeros_like(wanted)
    for _ in range(_BALANCING_ROUNDS):
        demand = (logits - price).log_softmax(1).logsumexp(0) - np.log(len(logits))
        price = 0.5 * (price + demand - wanted)
    return (logits - price).softmax(1).numpy()


def _zoom(similarity: np.ndarray, subject: Described, reference: Described, extent: float) -> float:
    """Compare distances between mutual best matches: a close-up of a head is not the size of a whole animal."""
    by_area = extent / reference.extent
    best = similarity.argmax(1)
    mutual = np.flatnonzero(similarity.argmax(0)[best] == np.arange(len(best)))
    mutual = mutual[np.argsort(-similarity[mutual, best[mutual]])[:40]]
    if len(mutual) < 8:
        return by_area
    first, second = np.triu_indices(len(mutual), 1)
    own, theirs = subject.places[mutual], reference.places[best[mutual]]
    ratios = np.linalg.norm(own[first] - own[second], axis=1) / np.linalg.norm(theirs[first] - theirs[second], axis=1)
    return float(np.clip(np.median(ratios), 0.8 * by_area, 1.3 * by_area))
