"""Charts: for each pixel of a subject, its place on the cloth that covers it.

Views hand each other the chart and not the print, so every frame samples the print itself, and lines stay whole.
"""

import cv2
import numpy as np
from jaxtyping import Float32
from scipy import sparse
from scipy.sparse.linalg import splu

from editors.base import Mask, Matte
from editors.pixels.filters import blur, fill, grow, masked_blur, pixel_grid, resize, scaled, size_of

Chart = Float32[np.ndarray, "height width 2"]

_EXTENT = 80
"""The subject's size in cells, as the side of a square of its area."""
_DEPTH = 0.8
"""How deep the subject is taken to be, over its width."""
_STEEPEST = 1.6
"""The surface is vertical at the outline, where the print would be squeezed to nothing."""
_FOLD = np.array([0.012, 0.018], np.float32)
"""How far a fold moves the print, as a share of the subject's size, for each unit of its shading's logarithm."""
_HOLD, _HOLD_ON_WORN = 0.05, 0.006
"""How firmly a cell keeps its place, against the stiffness of the cloth. Held softly, it loses the kinks of flow."""
_FEWEST_SETTLED = 12


def draped(mask: Mask, turn: np.ndarray, start: Chart | None, settled: Mask, worn: Mask) -> Chart:
    """Cloth over the inflated outline. It meets what is settled and follows what is worn, or else `turn` lays it."""
    extent = np.sqrt(np.count_nonzero(mask))
    size = scaled(size_of(mask), min(1.0, _EXTENT / extent))
    zoom = np.divide(size_of(mask), size, dtype=np.float32)
    covered = resize(mask.astype(np.float32), size)
    inside = covered >= min(0.5, covered.max())
    cells = grow(inside, 2)
    across, down = _differences(cells)
    stretch = _stretch(inside)[cells] * zoom

    # Pieces that don't touch, and any chart with nothing settled, are held loosely where a flat cloth would lie.
    places = (pixel_grid(size)[cells] + 0.5) * zoom
    offset, held, wanted = -turn @ places.mean(0), np.zeros(len(places)), np.zeros_like(places)
    firm, soft = ((resize((each & mask).astype(np.float32), size) > 0.99)[cells] for each in (settled, worn))
    known = firm | soft
    if start is not None and np.count_nonzero(known) >= _FEWEST_SETTLED:
        wanted = resize(start, size)[cells]
        turn = _similarity(wanted, known, stretch, across, down)
        offset = (wanted[known] - places[known] @ turn.T).mean(0)
        held = _HOLD * firm + _HOLD_ON_WORN * soft
    loose = 1e-5
    system = across.T @ across + down.T @ down + sparse.diags(held + loose)
    pulls = sum(each.T @ (abs(each) @ stretch[..., axis] / 2) for axis, each in enumerate((across, down))) @ turn.T
    pulls = pulls + held[:, None] * wanted + loose * (places @ turn.T + offset)
    flat = (pixel_grid(size) + 0.5) * zoom @ turn.T
    bent = np.zeros((*cells.shape, 2), np.float32)
    bent[cells] = splu(sparse.csc_matrix(system)).solve(pulls) - flat[cells]
    bent = resize(fill(bent, cells), size_of(mask), cv2.INTER_CUBIC)
    return _met((bent + (pixel_grid(size_of(mask)) + 0.5) @ turn.T).astype(np.float32), start, settled & mask)


def folded(chart: Chart, shading: Matte, mask: Mask) -> Chart:
    """Shifted by the relief that the shading shows, so that a print bends over folds."""
    extent = np.sqrt(np.count_nonzero(mask))
    relief = masked_blur(shading, mask, extent / 90) - masked_blur(shading, mask, extent / 14)
    return chart + np.clip(relief, -0.8, 0.8)[..., None] * np.float32(extent * _flat(chart, mask)[:, :2] @ _FOLD)


def ironed(chart: Chart, mask: Mask) -> Chart:
    """Without the small kinks that errors of flow leave."""
    flat = cv2.transform(pixel_grid(size_of(mask)), _flat(chart, mask))
    return flat + masked_blur(chart - flat, mask, np.sqrt(np.count_nonzero(mask)) / 16)


def _flat(chart: Chart, mask: Mask) -> np.ndarray:
    """The affine map nearest to a chart."""
    rows, columns = (each[:: np.count_nonzero(mask) // 2000 + 1] for each in np.nonzero(mask))
    return np.linalg.lstsq(np.column_stack([columns, rows, np.ones(len(rows))]), chart[rows, columns])[0].T


def planar(plane: np.ndarray, size: tuple[int, int]) -> Chart:
    """Through a homography from the pixels' centres."""
    seen = np.dstack([pixel_grid(size) + 0.5, np.ones(size[::-1], np.float32)]) @ plane.T
    # At and past the plane's horizon nothing of it shows, and the chart only has to stay finite.
    return (seen[..., :2] / np.maximum(seen[..., 2:], 0.02 * np.abs(seen[..., 2]).max())).astype(np.float32)


def continued_plane(start: Chart, settled: Mask, worn: Mask) -> Chart | None:
    """The plane that the settled and worn parts lie in, if there is enough of them to tell."""
    points = np.argwhere(settled | worn)
    if len(points) < 16 * _FEWEST_SETTLED:
        return None
    rows, columns = np.random.default_rng(0).permutation(points)[:1000].T
    pixels = np.column_stack([columns, rows]) + 0.5
    plane = cv2.findHomography(pixels, start[rows, columns].astype(float), cv2.LMEDS)[0]
    if plane is None:
        return None
    return _met(planar(plane * np.sign(plane[2] @ [*pixels.mean(0), 1]), size_of(settled)), start, settled)


def _met(chart: Chart, start: Chart | None, settled: Mask) -> Chart:
    """The chart, shifted near the settled part so as to meet it exactly."""
    return chart if start is None or not settled.any() else chart + fill(start - chart, settled)


def _differences(cells: Mask) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """From each cell to its neighbour on the right, and to that below."""
    numbers = np.cumsum(cells).reshape(cells.shape) - 1
    own = sparse.identity(np.count_nonzero(cells), format="csr")
    pairs = (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])
    across, down = (own[numbers[b][cells[a] & cells[b]]] - own[numbers[a][cells[a] & cells[b]]] for a, b in pairs)
    return across, down


def _stretch(inside: Mask) -> np.ndarray:
    """For each cell, the 2x2 map from a step in the picture to a step along the inflated surface."""
    across, down = _differences(inside)
    # The height is zero just past the outline. The picture's edge is no outline, and holds nothing down.
    outside = cv2.filter2D((~inside).astype(np.float32), -1, np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32))
    system = across.T @ across + down.T @ down + sparse.diags(outside[inside] + 1e-4)
    height = np.zeros(inside.shape, np.float32)
    height[inside] = _DEPTH * np.sqrt(np.maximum(splu(sparse.csc_matrix(system)).solve(np.full(inside.sum(), 2.0)), 0))
    smooth = np.pad(blur(height, 1.0), 1, "edge")
    slope = np.dstack([smooth[1:-1, 2:] - smooth[1:-1, :-2], smooth[2:, 1:-1] - smooth[:-2, 1:-1]]) / 2
    steepness = np.linalg.norm(slope, axis=-1)[..., None, None]
    longer = np.sqrt(1 + np.minimum(steepness, _STEEPEST) ** 2) - 1
    return np.eye(2) + longer * slope[..., :, None] * slope[..., None, :] / (steepness**2 + 1e-9)


def _similarity(
    chart: np.ndarray, known: np.ndarray, stretch: np.ndarray, across: sparse.csr_matrix, down: sparse.csr_matrix
) -> np.ndarray:
    """The turn and scale by which the known part of a chart differs from cloth laid afresh."""
    ratios = []
    for axis, steps in enumerate((across, down)):
        both = abs(steps) @ known.astype(float) == 2
        has, fresh = (steps @ chart)[both], (abs(steps) @ stretch[..., axis] / 2)[both]
        ratios.append((has @ [1, 1j]) / (fresh @ [1, 1j]))
    every = np.concatenate(ratios)
    real, imaginary = (np.median(every.real), np.median(every.imag)) if len(every) else (1.0, 0.0)
    return np.array([[real, -imaginary], [imaginary, real]])
