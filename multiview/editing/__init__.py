"""The edit stage: one view goes to an editor as a crop and comes back as a layer."""

from multiview.editing.packing import pack_edit, unpack_edit
from multiview.editing.stage import SubjectEditor

__all__ = ["SubjectEditor", "pack_edit", "unpack_edit"]
