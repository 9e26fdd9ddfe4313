"""Captures as nerfstudio's dataparsers give them, and the reverse."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from nerfstudio.cameras.cameras import CameraType
from nerfstudio.data.dataparsers.base_dataparser import DataParser, DataParserConfig, DataparserOutputs
from nerfstudio.data.scene_box import SceneBox
from nerfstudio.data.utils.dataparsers_utils import get_train_eval_split_fraction
from nerfstudio.plugins.registry_dataparser import DataParserSpecification

from editors.errors import VisCtrlError

if TYPE_CHECKING:
    from multiview.running.run import Run
    from scenes.capture.shots import Capture


@dataclass
class CaptureDataParserConfig(DataParserConfig):
    """Every kind of capture that `visctrl scene` takes, in the coordinates of nerfstudio's own parser."""

    _target: type = field(default_factory=lambda: CaptureDataParser)
    data: Path = Path()
    """A transforms.json or its folder, a COLMAP model, a folder of photos, or a video."""
    downscale_factor: int | None = None
    """How much to shrink the views. By default to a side of 1600 with CUDA, and to about 150,000 pixels without."""
    train_split_fraction: float = 0.9
    """The share of the views to train on; the rest are held out."""


class CaptureDataParser(DataParser):
    config: CaptureDataParserConfig

    @cached_property
    def capture(self) -> "Capture":
        from scenes.capture.opening import open_capture
        from scenes.plugin.space import standard_space

        capture = open_capture(self.config.data, plugin_run())
        return capture.moved(standard_space(capture.cameras))

    def _generate_dataparser_outputs(self, split: str = "train", **_: Any) -> DataparserOutputs:
        from scenes.capture.seeds import seed_points
        from scenes.editing.reconstruct import default_downscale
        from scenes.plugin.model import nerfstudio_cameras
        from scenes.plugin.schedule import default_device

        capture = self.capture
        train, held_out = get_train_eval_split_fraction(list(capture.shots), self.config.train_split_fraction)
        # A small capture has no tenth to hold out, and nerfstudio needs something to evaluate on.
        shots = [capture.shots[index] for index in (train if split == "train" or not len(held_out) else held_out)]
        factor = self.config.downscale_factor or default_downscale(capture.shots, default_device())
        points = seed_points(capture, plugin_run())
        return DataparserOutputs(
            image_filenames=[shot.path for shot in shots],
            cameras=nerfstudio_cameras([shot.camera.shrunk(factor) for shot in shots]),
            scene_box=SceneBox(torch.tensor([[-1.0] * 3, [1.0] * 3])),
            dataparser_transform=torch.tensor(capture.applied.matrix, dtype=torch.float32),
            dataparser_scale=capture.applied.scale,
            metadata={
                "points3D_xyz": torch.tensor(points.places).float(),
                "points3D_rgb": torch.tensor(points.colours),
            },
        )


specification = DataParserSpecification(CaptureDataParserConfig(), "Any capture that visctrl reads.")


def capture_from(parser: DataParser, splits: list[DataparserOutputs]) -> "Capture":
    """The views that any dataparser found, at the full size of their files."""
    from scenes.capture.formats import lens_from
    from scenes.capture.shots import Listed, assemble
    from scenes.splats.camera import pose_from

    if isinstance(parser, CaptureDataParser):
        return parser.capture
    entries = {}
    for outputs in splits:
        for index, path in enumerate(outputs.image_filenames):
            camera = outputs.cameras[index]
            kind = CameraType(int(camera.camera_type))
            numbers = {"fl_x": camera.fx, "fl_y": camera.fy, "cx": camera.cx, "cy": camera.cy}
            frame = {name: value.item() for name, value in (numbers | {"w": camera.width, "h": camera.height}).items()}
            frame["camera_model"] = {"PERSPECTIVE": "OPENCV", "FISHEYE": "OPENCV_FISHEYE"}.get(kind.name, kind.name)
            frame["distortion_params"] = np.zeros(6) if camera.distortion_params is None else camera.distortion_params
            if frame["camera_model"] == "OPENCV" and frame["distortion_params"][3]:
                raise VisCtrlError("Splats can't be trained through a lens with a k4. Undistort the views first.")
            valid = outputs.mask_filenames[index] if outputs.mask_filenames else None
            entries[path] = Listed(path, lens_from(frame, path), *pose_from(camera.camera_to_worlds.numpy()), valid)
    return assemble(parser.config.data, list(entries.values()))


def plugin_run(settings: Any = None) -> "Run":
    """A job's context that talks through nerfstudio's console."""
    from nerfstudio.utils.rich_utils import CONSOLE

    from multiview.running.run import Progress, Run
    from multiview.settings import Settings
    from scenes.media.pictures import MediaFiles

    class ToConsole(Progress):
        def advance(self, stage: str, done: int, total: int) -> None:
            if done == 0:
                self.say(f"{stage} ({total})")

        def say(self, message: str) -> None:
            CONSOLE.print(f"visctrl: {message}", markup=False)

    return Run(settings or Settings(), MediaFiles(), ToConsole())
