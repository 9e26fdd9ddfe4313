"""A skin unfolded into the plane of a print, as a cloth is wrapped round a thing: upright, and closed at the back."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import splu

from editors.pixels.filters import ramp, unit
from scenes.editing.carrying.skin import Skin

_UPRIGHT = 0.1
"""How firmly the print is held upright on a wall, against its stiffness."""
_AS_SEEN = 0.0005
"""How firmly it lies as the chosen view shows it, which decides on a floor."""
_POLE = 1.3
"""In radians: neighbours between which the print turns more than this lie across a pole, such as a ball's top."""
_GIVE = 0.4
"""The share of its way round by which the cloth may be stretched or shifted for the print to meet itself."""
_SLACK = 4
"""In the nodes' spacings: a gap that is always closed."""
_LOOSE = 1e-7


@dataclass(frozen=True)
class Chart:
    places: np.ndarray
    """Each node's x and y in the plane."""
    slopes: np.ndarray
    """For each node, the 2x3 map from a step in space to one in the plane."""


class Unfolding:
    """Starts at one node, and has seams where the ways round from it meet. Lengths stay in the skin's units."""

    def __init__(self, skin: Skin, start: int, up: np.ndarray, seen_up: np.ndarray) -> None:
        self._skin, self._nodes = skin, sparse.eye_array(len(skin.places), format="csr")
        self._trust = np.clip(skin.weights / np.median(skin.weights), 0.05, 1)
        first, second, flatness = skin.links()
        stiffness = flatness * np.sqrt(self._trust[first] * self._trust[second])
        upward, turns = self._upward(first, second, stiffness, up, seen_up)
        self._first, self._second, self._stiffness = (each[turns < _POLE] for each in (first, second, stiffness))
        self._across = self._nodes[self._second] - self._nodes[self._first]
        self._spans = self._across @ skin.places
        self._frames = np.stack([np.cross(upward, skin.normals), -upward], axis=1)
        self._steps = np.einsum("nac,nc->na", self._frames[self._first] + self._frames[self._second], self._spans / 2)
        self._is_whole = self._zipped(start)
        flat = (skin.places - skin.places[start]) @ self._frames[start].T
        self._open = self._solved(flat, self._stiffness * self._is_whole, np.zeros_like(self._steps))

    def closed(self, repeats: np.ndarray) -> Chart:
        """With each seam's gap made whole repeats, where that takes little. The columns are the two repeats."""
        cut = np.flatnonzero(~self._is_whole)
        gaps = (self._across @ self._open - self._steps)[cut]
        seams, both_ways = self._seams(cut), np.concatenate([gaps, -gaps])
        jumps, is_sewn = np.zeros_like(self._steps), self._is_whole.copy()
        for seam in np.unique(seams[: len(cut)]):
            usual = np.median(both_ways[seams == seam], axis=0)
            jumps[cut[seams[: len(cut)] == seam]] = repeats @ np.round(np.linalg.solve(repeats, usual))
        allowed = np.maximum(_GIVE * np.linalg.norm(gaps, axis=1), _SLACK * self._skin.spacing)
        is_sewn[cut] = np.linalg.norm(gaps - jumps[cut], axis=1) < allowed
        places = self._solved(self._open, self._stiffness * is_sewn, jumps)
        return Chart(places, self._slopes(self._across @ places - jumps, self._stiffness * is_sewn))

    def _upward(
        self, first: np.ndarray, second: np.ndarray, stiffness: np.ndarray, up: np.ndarray, seen_up: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The smoothest directions that are upright on walls (after Knöppel et al., 2013), and each link's turn."""
        normals, spans = self._skin.normals, self._skin.places[second] - self._skin.places[first]
        x = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        bases = x + 1j * np.cross(normals, x)
        # A direction that is carried to a neighbour keeps its angle to the link between them.
        there, here = (np.angle(np.einsum("nc,nc->n", bases[each], spans)) for each in (second, first))
        carried = sparse.diags_array(np.exp(1j * (there - here))) @ self._nodes[first]
        change = self._nodes[second] - carried
        held = self._trust * _UPRIGHT * ramp(np.abs(normals @ up), 0.8, 0.3)
        system = change.conj().T @ sparse.diags_array(stiffness) @ change + sparse.diags_array(held + _AS_SEEN)
        field = splu(system.tocsc()).solve(held * (bases @ up) + _AS_SEEN * (bases @ seen_up))
        turns = np.abs(np.angle(field[second] * (carried @ field).conj()))
        return (np.exp(-1j * np.angle(field))[:, None] * bases).real, turns

    def _graph(self, values: np.ndarray) -> sparse.csr_array:
        """Values of the links, both ways."""
        one_way = sparse.csr_array((values.astype(float), (self._first, self._second)), self._nodes.shape)
        return one_way + one_way.T

    def _zipped(self, start: int) -> np.ndarray:
        """The links on the shortest ways from the start, and all that then close a triangle. The rest cross seams."""
        skin = self._skin
        # The way over a crease, or over what is hardly seen, is long, so seams fall there.
        graph = self._graph((np.linalg.norm(self._spans, axis=1) + 0.1 * skin.spacing) / (self._stiffness + 0.01))
        by_nearness = np.linalg.norm(skin.places - skin.places[start], axis=1).argsort()
        pieces = connected_components(graph, directed=False)[1]
        roots = by_nearness[np.unique(pieces[by_nearness], return_index=True)[1]]
        parents = dijkstra(graph, indices=roots, return_predecessors=True, min_only=True)[1]
        is_whole = (parents[self._first] == self._second) | (parents[self._second] == self._first)
        while True:
            whole, rest = self._graph(is_whole), np.flatnonzero(~is_whole)
            closing = rest[whole[self._first[rest]].multiply(whole[self._second[rest]]).sum(axis=1) > 0]
            if not len(closing):
                return is_whole
            is_whole[closing] = True

    def _seams(self, cut: np.ndarray) -> np.ndarray:
        """For links, and then for the same reversed, a number that is shared by those that cross one seam one way."""
        ends = self._first[cut], self._second[cut]
        tails, heads = self._nodes[np.concatenate(ends)], self._nodes[np.concatenate(ends[::-1])]
        whole = self._graph(self._is_whole)
        beside = (tails @ tails.T).multiply(heads @ whole @ heads.T) + (heads @ heads.T).multiply(
            tails @ whole @ tails.T
        )
        return connected_components(beside, directed=False)[1]

    def _solved(self, places: np.ndarray, stiffness: np.ndarray, jumps: np.ndarray) -> np.ndarray:
        """The places whose steps are nearest to the frames'. A piece that nothing holds stays where it was."""
        weighted = self._across.T @ sparse.diags_array(stiffness)
        system = weighted @ self._across + _LOOSE * self._nodes
        return splu(system.tocsc()).solve(weighted @ (self._steps + jumps) + _LOOSE * places)

    def _slopes(self, steps: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
        """The frames, with the stretch that the cloth has around each node."""
        sums = np.zeros((len(self._frames), 4, 2))
        for ends in (self._first, self._second):
            flat = np.einsum("nac,nc->na", self._frames[ends], self._spans)
            np.add.at(sums, ends, np.einsum("n,na,nb->nab", stiffness, np.hstack([steps, flat]), flat))
        unstretched = 1e-2 * self._skin.spacing**2 * np.eye(2)
        return (sums[:, :2] + unstretched) @ np.linalg.inv(sums[:, 2:] + unstretched) @ self._frames
