"""Give a subject in a photo, a clip or a 3D Gaussian scene the look of a reference photo, with no training."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from editors.base import EditRequest
    from editors.diffusion.plugin import attention_control
    from editors.errors import VisCtrlError
    from editors.networks.models import unload_models
    from editors.settings import Schema
    from editors.spec import EditorSetup, EditorSpec
    from multiview.running.run import Progress
    from multiview.settings import Settings, Subject
    from visctrl.api import edit_image, edit_video
    from visctrl.evaluation import evaluate
    from visctrl.frames import EditedFrame, edit_frames
    from visctrl.scene import edit_scene

__all__ = [
    "EditRequest",
    "EditedFrame",
    "EditorSetup",
    "EditorSpec",
    "Progress",
    "Schema",
    "Settings",
    "Subject",
    "VisCtrlError",
    "attention_control",
    "edit_frames",
    "edit_image",
    "edit_scene",
    "edit_video",
    "evaluate",
    "unload_models",
]

# Imported on first use, so that `visctrl --help` does not wait for torch.
_HOMES = {
    "EditRequest": "editors.base",
    "EditedFrame": "visctrl.frames",
    "EditorSetup": "editors.spec",
    "EditorSpec": "editors.spec",
    "Progress": "multiview.running.run",
    "Schema": "editors.settings",
    "Settings": "multiview.settings",
    "Subject": "multiview.settings",
    "VisCtrlError": "editors.errors",
    "attention_control": "editors.diffusion.plugin",
    "edit_frames": "visctrl.frames",
    "edit_image": "visctrl.api",
    "edit_scene": "visctrl.scene",
    "edit_video": "visctrl.api",
    "evaluate": "visctrl.evaluation",
    "unload_models": "editors.networks.models",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'visctrl' has no attribute '{name}'")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
