"""One surface for all views. Gaussians are a fog, in which each view finds the surface at a depth of its own."""

from functools import cached_property

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from editors.pixels.filters import ramp, unit

_NEIGHBOURS = 14
_NEAREST = 6
"""How many nodes a point's place is blended from."""
_SMOOTHINGS = 3
_GRAZING = 0.3
"""The least cosine at which a line of sight is taken to meet the skin."""


class Skin:
    """Evenly spaced nodes, each with its outward normal, and links between neighbours."""

    def __init__(self, points: np.ndarray, normals: np.ndarray, weights: np.ndarray, spacing: float) -> None:
        """The samples may come from any number of views."""
        self.spacing = spacing
        # The two sides of an ear share cells, and must not be averaged.
        side = np.abs(normals).argmax(axis=1)
        facing = 2 * side + (normals[np.arange(len(side)), side] > 0)
        cells = np.unique(np.column_stack([np.floor(points / spacing), facing]), axis=0, return_inverse=True)[1]
        gather = sparse.csr_array((weights, (cells.ravel(), np.arange(len(points)))))
        self.weights = gather.sum(axis=1)
        """How much, and how well, each node is seen."""
        self.places, self.normals = gather @ points / self.weights[:, None], unit(gather @ normals)
        for _ in range(_SMOOTHINGS):
            self._smooth()

    def _smooth(self) -> None:
        """Nodes move along their normals only, so layers of fog merge and the skin keeps its extent."""
        count = min(2 * _NEIGHBOURS, len(self.places))
        distances, near = KDTree(self.places).query(self.places, [*range(1, count + 1)])
        alike = ramp(np.einsum("nc,nkc->nk", self.normals, self.normals[near]), -0.1, 0.7)
        shares = alike * np.sqrt(self.weights[near]) * np.exp(-0.5 * (distances / (1.5 * self.spacing)) ** 2) + 1e-12
        shares /= shares.sum(axis=1, keepdims=True)
        self.normals = unit(np.einsum("nk,nkc->nc", shares, self.normals[near]))
        # Along the mean of two normals, neighbours on a sphere are level with each other, so curves don't shrink.
        between = self.normals[:, None] + self.normals[near]
        heights = np.einsum("nk,nkc,nkc->n", shares, self.places[near] - self.places[:, None], between / 2)
        self.places = self.places + heights[:, None] * self.normals

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)

    def links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs of neighbours on one side of the surface, each pair once, and how flat it is between them."""
        near = self._tree.query(self.places, [*range(1, _NEIGHBOURS + 2)], distance_upper_bound=3 * self.spacing)[1]
        pairs = np.column_stack([np.repeat(np.arange(len(near)), near.shape[1]), near.ravel()])
        first, second = np.unique(np.sort(pairs[(pairs[:, 1] < len(near)) & (pairs[:, 0] != pairs[:, 1])]), axis=0).T
        flatness = ramp(np.einsum("nc,nc->n", self.normals[first], self.normals[second]), 0.3, 1)
        return first[flatness > 0], second[flatness > 0], flatness[flatness > 0]

    def around(self, points: np.ndarray, eye: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For points that are seen from `eye`: the nearest nodes, and their shares."""
        count = min(_NEAREST, len(self.places))
        distances, near = self._tree.query(points, [*range(1, count + 1)], eps=0.2)
        faces = ramp(np.einsum("nc,nc->n", self.normals, unit(eye - self.places)), -0.3, 0.2) + 1e-3
        shares = (1.02 - distances / (distances[:, -1:] + 1e-30)) * faces[near]
        return near, shares / shares.sum(axis=1, keepdims=True)

    def met(self, points: np.ndarray, eye: np.ndarray) -> np.ndarray:
        """A map of points, each moved along its line of sight onto the skin."""
        flat = points.reshape(-1, 3)
        (near, shares), sights = self.around(flat, eye), unit(flat - eye)
        normals = self.normals[near]
        heights = np.einsum("nk,nkc,nkc->n", shares, flat[:, None] - self.places[near], normals)
        cosines = np.maximum(-np.einsum("nk,nkc,nc->n", shares, normals, sights), _GRAZING)
        steps = (heights / cosines).clip(-3 * self.spacing, 3 * self.spacing).astype(np.float32)
        steps = cv2.blur(steps.reshape(points.shape[:2]), (3, 3))
        return (points + steps[..., None] * sights.reshape(points.shape)).astype(np.float32)
