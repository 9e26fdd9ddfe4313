"""A view's edit as arrays, for the store."""

import numpy as np

from multiview.pictures.geometry import Box, pack_mask, unpack_mask
from multiview.pictures.layers import Layer, ViewEdit
from multiview.running.store import Arrays


def pack_edit(edit: ViewEdit) -> Arrays:
    if edit.layer is None:
        return pack_mask(edit.mask)
    layer = edit.layer
    # A tile's chart is no colour, and needs its range and its precision.
    is_colour = layer.colour.min(initial=0) > -1 and layer.colour.max(initial=0) < 2
    planes = {"colour": _levels(layer.colour) if is_colour else layer.colour, "alpha": _levels(layer.alpha)}
    return pack_mask(edit.mask) | {"layer_box": np.array(layer.box)} | planes


def unpack_edit(packed: Arrays) -> ViewEdit:
    if "alpha" not in packed:
        return ViewEdit(None, unpack_mask(packed))
    planes = packed["colour"], packed["alpha"]
    colour, alpha = (each / np.float32(65535) if each.dtype == np.uint16 else each for each in planes)
    return ViewEdit(Layer(Box(*packed["layer_box"].tolist()), colour, alpha), unpack_mask(packed))


def _levels(values: np.ndarray) -> np.ndarray:
    return (np.clip(values, 0, 1) * 65535 + 0.5).astype(np.uint16)
