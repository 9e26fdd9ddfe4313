"""The matte stage: from a hard mask and new colours to a layer whose edge is as soft as the picture's own."""

from multiview.pictures.matting.band import edit_box
from multiview.pictures.matting.laying import Edge

__all__ = ["Edge", "edit_box"]
