"""A view's edit as arrays, for the store."""

import numpy as np

from multiview.pictures.geometry import Box, pack_mask, unpack_mask
from multiview.pictures.layers import Layer, ViewEdit
from multiview.running.store import Arrays


def pack_edit(edit: ViewEdit) -> Arrays:
    if edit.layer is None:
        return pack_mask(edit.mask)
    values = np.dstack([edit.layer.colour, edit.layer.alpha, *(() if edit.spared is None else (edit.spared,))])
    levels = (np.clip(values, 0, 1) * 65535 + 0.5).astype(np.uint16)
    tones = {} if edit.tones is None else {"tones": edit.tones}
    return pack_mask(edit.mask) | {"layer_box": np.array(edit.layer.box), "layer": levels} | tones


def unpack_edit(packed: Arrays) -> ViewEdit:
    if "layer" not in packed:
        return ViewEdit(None, unpack_mask(packed))
    colour = packed["layer"][..., :3] / np.float32(65535)
    alpha, *spared = (plane / np.float32(65535) for plane in np.moveaxis(packed["layer"][..., 3:], -1, 0))
    layer = Layer(Box(*packed["layer_box"].tolist()), colour, alpha)
    return ViewEdit(layer, unpack_mask(packed), spared[0] if spared else None, packed.get("tones"))
