"""Such models tint the whole picture, and never paint quite the same colour twice. This takes both out."""

import numpy as np
from scipy.optimize import least_squares

from editors.base import Mask, Picture
from editors.pixels.filters import blur, fill, masked_blur

_FEWEST_PIXELS, _MOST_PIXELS = 64, 5000
_OUTLIER = 0.02
"""A larger difference of colour is taken for something that the model redrew."""
_LARGEST_TINT = 0.15
"""Surroundings that typically changed by more were replaced, and say nothing of the subject's colours."""
_LEAST_SPREAD = 0.01
"""Surroundings whose colours vary by less show the tint's offset, and not its gain."""
_SEAM_SPAN = 1 / 25
"""Of the picture's size. Differences from the earlier paint that are finer than this are pattern, and not colour."""


def untinted(drawn: Picture, shown: Picture, surroundings: Mask) -> Picture:
    """With the gain and offset of each channel that bring its surroundings back to what the model was shown."""
    count = int(np.count_nonzero(surroundings))
    if count < _FEWEST_PIXELS:
        return drawn
    # Fine detail is redrawn, and would pass for lost contrast.
    ours, theirs = (blur(each, 2)[surroundings][:: 1 + count // _MOST_PIXELS] for each in (drawn, shown))
    if np.median(np.abs(theirs - ours), 0).max() > _LARGEST_TINT:
        return drawn
    middle = np.median(ours, 0)
    offset, gain = np.transpose([_line(*each) for each in zip((ours - middle).T, (theirs - ours).T, strict=True)])
    return (drawn + offset + gain * (drawn - middle)).clip(0, 1).astype(np.float32)


def matched(drawn: Picture, painted: Picture, settled: Mask) -> Picture:
    """With the colours that it has over the settled pixels brought to the earlier paint's, and the rest in step."""
    difference = masked_blur(painted - drawn, settled, _SEAM_SPAN * np.sqrt(settled.size))
    return (drawn + fill(difference, settled)).clip(0, 1)


def _line(levels: np.ndarray, lacking: np.ndarray) -> np.ndarray:
    """The offset and the slope of what is lacking at each level."""
    start = np.array([np.median(lacking), 0], float)
    # Many small residuals, because the robust loss would ignore one large one.
    damping = np.full(len(levels), _LEAST_SPREAD)

    def residuals(line: np.ndarray) -> np.ndarray:
        return np.concatenate([line[0] + line[1] * levels - lacking, line[1] * damping])

    return least_squares(residuals, start, loss="cauchy", f_scale=_OUTLIER, bounds=([-1, -0.3], [1, 0.3])).x
