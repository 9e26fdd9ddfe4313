"""A skin unfolded into the plane of a print, as a cloth is wrapped round a thing: upright, and closed at the back."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import splu

from editors.pixels.filters import ramp, unit
from scenes.editing.carrying.skin import Skin

_UPRIGHT = 0.02
"""How firmly the print is held upright on a wall, against its stiffness."""
_AS_SEEN = 0.0005
"""How firmly it lies as the chosen view shows it, which decides on a floor."""
_TORN = 2.5
"""In the nodes' spacings: how far two ways round the skin must disagree for there to be a seam between them."""
_GIVE = 0.3
"""The share of its way round by which the cloth may be stretched or shifted for the print to meet itself."""
_RELAXINGS = 4
_LOOSE = 1e-7


@dataclass(frozen=True)
class Unfolded:
    places: np.ndarray
    """Each node's x and y in the plane, in the skin's units."""
    slopes: np.ndarray
    """For each node, the 2x3 map from a step in space to one in the plane."""


class Unfolding:
    """Starts at one node, and is cut where the ways round from it meet."""

    def __init__(self, skin: Skin, start: int, up: np.ndarray, seen_up: np.ndarray) -> None:
        self._skin = skin
        self._first, self._second, flatness = skin.links()
        self._stiffness = flatness * np.sqrt(_trust(skin)[self._first] * _trust(skin)[self._second])
        own = sparse.eye_array(len(skin.places), format="csr")
        self._across = own[self._second] - own[self._first]
        self._spans = self._across @ skin.places
        down = -self._upward(up, seen_up)
        self._frames = np.stack([np.cross(skin.normals, down), down], axis=1)
        grown = self._grown(start)
        self._is_cut = np.linalg.norm(self._across @ grown - self._steps(self._frames), axis=1) > _TORN * skin.spacing
        self.open = self._relaxed(grown, self._stiffness * ~self._is_cut, np.zeros((len(flatness), 2)))
        """With its seams left as they fall."""

    def closed(self, repeats: np.ndarray) -> Unfolded:
        """With each seam's gap made whole repeats, where that takes little. The columns are the two repeats."""
        gaps = self._across @ self.open.places - self._steps(self.open.slopes)
        jumps, is_sewn = np.zeros_like(gaps), ~self._is_cut
        for seam in self._seams():
            # Links cross a seam in either direction.
            along = np.linalg.svd(gaps[seam], full_matrices=False)[2][0]
            signs = np.sign(gaps[seam] @ along)[:, None]
            usual = np.median(gaps[seam] * signs, axis=0)
            jumps[seam] = signs * (repeats @ np.round(np.linalg.solve(repeats, usual)))
            is_sewn[seam] = np.linalg.norm(gaps[seam] - jumps[seam], axis=1) < _GIVE * np.linalg.norm(
                gaps[seam], axis=1
            )
        return self._relaxed(self.open.places, self._stiffness * is_sewn, jumps)

    def _seams(self) -> list[np.ndarray]:
        cut = np.flatnonzero(self._is_cut)
        ends = abs(self._across[cut])
        labels = connected_components(ends.T @ ends, directed=False)[1][self._first[cut]]
        return [cut[labels == label] for label in np.unique(labels)]

    def _upward(self, up: np.ndarray, seen_up: np.ndarray) -> np.ndarray:
        """The smoothest directions along the skin that are upright on its walls (after Knöppel et al., 2013)."""
        normals = self._skin.normals
        x = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        bases = x + 1j * np.cross(normals, x)
        # A direction that is carried to a neighbour keeps its angle to the link between them.
        there, here = (np.einsum("nc,nc->n", bases[each], self._spans) for each in (self._second, self._first))
        turns = np.exp(1j * (np.angle(there) - np.angle(here)))
        own = sparse.eye_array(len(normals), format="csr")
        change = own[self._second] - sparse.diags_array(turns) @ own[self._first]
        held = _trust(self._skin) * _UPRIGHT * ramp(np.abs(normals @ up), 0.8, 0.3)
        system = change.conj().T @ sparse.diags_array(self._stiffness) @ change + sparse.diags_array(held + _AS_SEEN)
        field = splu(system.tocsc()).solve(held * (bases @ up) + _AS_SEEN * (bases @ seen_up))
        return (np.exp(-1j * np.angle(field))[:, None] * bases).real

    def _steps(self, slopes: np.ndarray) -> np.ndarray:
        return np.einsum("nac,nc->na", slopes[self._first] + slopes[self._second], self._spans / 2)

    def _grown(self, start: int) -> np.ndarray:
        """Outward from the start, each node goes where the neighbours on its own side of any seam put it."""
        skin, count = self._skin, len(self._skin.places)
        # The way over a crease, or over what is hardly seen, is long, so seams fall there.
        lengths = (np.linalg.norm(self._spans, axis=1) + 0.1 * skin.spacing) / (self._stiffness + 0.01)
        ends = np.concatenate([self._first, self._second]), np.concatenate([self._second, self._first])
        graph = sparse.csr_array((np.tile(lengths, 2), ends), (count, count))
        pieces = connected_components(graph, directed=False)[1]
        by_nearness = np.linalg.norm(skin.places - skin.places[start], axis=1).argsort()
        roots = by_nearness[np.unique(pieces[by_nearness], return_index=True)[1]]
        distances, parents, _ = dijkstra(graph, indices=roots, return_predecessors=True, min_only=True)
        places, is_placed = (skin.places - skin.places[start]) @ self._frames[start].T, parents < 0
        for node in distances.argsort()[len(roots) :]:
            near = graph.indices[graph.indptr[node] : graph.indptr[node + 1]]
            near = near[is_placed[near]]
            spans = (skin.places[node] - skin.places[near]) / 2
            told = places[near] + np.einsum("nac,nc->na", self._frames[near] + self._frames[node], spans)
            agrees = np.linalg.norm(told - told[near == parents[node]], axis=1) < _TORN * skin.spacing
            places[node], is_placed[node] = told[agrees].mean(axis=0), True
        return places

    def _relaxed(self, places: np.ndarray, stiffness: np.ndarray, jumps: np.ndarray) -> Unfolded:
        """As rigid as possible (Liu et al., 2008): places that fit the frames, and frames turned to fit the places."""
        weighted, both = self._across.T @ sparse.diags_array(stiffness), abs(self._across).T
        solver = splu((weighted @ self._across + _LOOSE * sparse.eye_array(len(places))).tocsc())
        frames = self._frames
        for _ in range(_RELAXINGS):
            steps = self._steps(frames)
            places = solver.solve(weighted @ (steps + jumps) + _LOOSE * places)
            has, wanted = (self._across @ places - jumps) @ [1, 1j], steps @ [1, 1j]
            turn = np.exp(1j * np.angle(both @ (stiffness * has * wanted.conj())))
            turned = turn[:, None] * (frames[:, 0] + 1j * frames[:, 1])
            frames = np.stack([turned.real, turned.imag], axis=1)
        return Unfolded(places, frames)


def _trust(skin: Skin) -> np.ndarray:
    return np.clip(skin.weights / np.median(skin.weights), 0.05, 1)
