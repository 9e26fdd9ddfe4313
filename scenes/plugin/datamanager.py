"""A datamanager that edits the views as training runs, the held-out ones included."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import cv2
import numpy as np
import torch
from nerfstudio.configs.dataparser_configs import AnnotatedDataParserUnion
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanager, FullImageDatamanagerConfig
from nerfstudio.data.datasets.base_dataset import InputDataset
from nerfstudio.engine.callbacks import TrainingCallback, TrainingCallbackLocation
from nerfstudio.engine.trainer import TrainerConfig
from nerfstudio.models.splatfacto import SplatfactoModel

from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box
from multiview.pictures.layers import Layer, to_frame
from scenes.plugin.checkpoints.record import Record, is_same_edit, record_of
from scenes.plugin.dataparser import CaptureDataParserConfig, capture_from, plugin_run
from scenes.plugin.model import PortableSplatfacto, gaussians_of, nerfstudio_cameras
from scenes.plugin.options import EditOptions, flags_of, settings_from
from scenes.plugin.schedule import RETRAINING_SHARE, Phase, default_device, default_steps
from scenes.plugin.training import trainer_config
from scenes.splats.toolkit import announce_fallback, why_no_gsplat

if TYPE_CHECKING:
    from scenes.capture.shots import Capture, Shot


@dataclass
class VisCtrlDataManagerConfig(EditOptions, FullImageDatamanagerConfig):
    """Full images, with a subject edited part of the way through training. Settings are those of `visctrl scene`."""

    _target: type = field(default_factory=lambda: VisCtrlDataManager)
    dataparser: AnnotatedDataParserUnion = field(default_factory=CaptureDataParserConfig)
    cache_images_type: Literal["uint8", "float32"] = "uint8"
    edit_at: int | None = None
    """After how many steps of this run to edit. By default at once from a checkpoint, else after five sixths."""


def method_config() -> TrainerConfig:
    device = default_device()
    steps = default_steps(device)
    return trainer_config(VisCtrlDataManagerConfig(), device.type, steps + steps // RETRAINING_SHARE)


class VisCtrlDataManager(FullImageDatamanager):
    config: VisCtrlDataManagerConfig

    def __init__(self, config: VisCtrlDataManagerConfig, *args: Any, **options: Any) -> None:
        self._layers: dict[str, dict[str, torch.Tensor]] = {}
        self._edited_with: Record = ""
        super().__init__(config, *args, **options)
        self.train_cameras = self.train_dataset.cameras

    @cached_property
    def capture(self) -> "Capture":
        held_out = self.dataparser.get_dataparser_outputs(split=self.test_split)
        return capture_from(self.dataparser, [self.train_dataparser_outputs, held_out])

    def create_train_dataset(self) -> InputDataset:
        return _EditedDataset(
            self.train_dataparser_outputs, self.config.camera_res_scale_factor, self.capture, self._layers
        )

    def create_eval_dataset(self) -> InputDataset:
        outputs = self.dataparser.get_dataparser_outputs(split=self.test_split)
        return _EditedDataset(outputs, self.config.camera_res_scale_factor, self.capture, self._layers)

    def _load_images(self, split: str, cache_images_device: str) -> list[dict[str, torch.Tensor]]:
        """The dataset undistorts. The stock method would also pin memory, which fails without CUDA."""
        dataset = self.train_dataset if split == "train" else self.eval_dataset
        device = self.device if cache_images_device == "gpu" else "cpu"
        batches = [dataset.get_data(index, self.config.cache_images_type) for index in range(len(dataset))]
        return [batch | {name: batch[name].to(device) for name in {"image", "mask"} & set(batch)} for batch in batches]

    def get_extra_state(self) -> dict[str, Any]:
        """The edits travel in checkpoints, so that ns-eval and a resumed run see the views that were trained on."""
        return {"layers": self._layers, "edited_with": self._edited_with}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        layers, self._edited_with = dict(state["layers"]), state["edited_with"]
        self._layers.clear()
        self._layers.update(layers)
        for cached in ("cached_train", "cached_eval"):
            self.__dict__.pop(cached, None)

    def get_training_callbacks(self, attributes: Any) -> list[TrainingCallback]:
        try:
            return self._schedule_edit(attributes.pipeline.model, attributes.trainer)
        except VisCtrlError as error:
            raise SystemExit(f"visctrl: {error}") from None

    def _schedule_edit(self, model: Any, trainer: Any) -> list[TrainingCallback]:
        from scenes.capture.alignment import line_up
        from scenes.editing.views import check_edit
        from scenes.splats.camera import Similarity

        if not isinstance(model, SplatfactoModel):
            raise VisCtrlError("VisCtrlDataManager carries edits over Gaussians. Use it with a splatfacto model.")
        first, steps = trainer._start_step, trainer.config.max_num_iterations
        is_done = self._is_edited()
        wait = (
            self.config.edit_at
            if self.config.edit_at is not None
            else 0
            if first
            else steps - math.ceil(steps / (RETRAINING_SHARE + 1))
        )
        if not is_done:
            if not 0 <= wait < steps:
                raise VisCtrlError(f"Editing after {wait} of {steps} steps would never happen. Lower edit-at.")
            if first and not wait and not self._edited_with:
                line_up(self.capture, gaussians_of(model).map(torch.Tensor.detach), [[Similarity()]], "the checkpoint")
            check_edit(self.capture, plugin_run(settings_from(self.config)))
        # Training on the CPU needs a reason only where a missing tool chose it.
        lacks_tools = torch.cuda.is_available() and why_no_gsplat()
        announce_fallback(torch.device("cuda") if lacks_tools else model.device, plugin_run().progress.say)
        start = first if is_done else first + wait

        def before_step(step: int) -> None:
            is_complete = step == start and not is_done and self.edit(model)
            if is_complete:
                trainer.stop_training = True
            if step in (first, start) and isinstance(model, PortableSplatfacto):
                left = 0 if is_complete else first + steps - start
                model.follow(Phase(start, left, True) if step == start else Phase(0, start))

        return [TrainingCallback([TrainingCallbackLocation.BEFORE_TRAIN_ITERATION], before_step)]

    def _is_edited(self) -> bool:
        """Whether the checkpoint holds the edit that the flags ask for, or an edit while they ask for none."""
        if not self._edited_with:
            return False
        return is_same_edit(self._edited_with, flags_of(self.config)) or not any(
            each.reference or each.colour or each.decal or each.edit_prompt or each.keyframe
            for each in settings_from(self.config).all_subjects()
        )

    @torch.no_grad()
    def edit(self, model: SplatfactoModel) -> bool:
        """Swap edited views in. A model that can is also told to train only the subject, from a good start.

        Says whether that start is the result, as it is for a plain colour.
        """
        from scenes.editing.refit import prepare
        from scenes.editing.views import edit_capture

        run, splats = plugin_run(settings_from(self.config)), gaussians_of(model).map(torch.Tensor.detach)
        if isinstance(model, PortableSplatfacto) and model.frozen is not None:
            splats = splats.joined([splats, model.frozen])
        edits = edit_capture(self.capture, splats, run)
        layers = {shot.name: edits[index].layer for index, shot in enumerate(self.capture.shots)}
        packed = {name: _packed(layer) for name, layer in layers.items() if layer}
        self.set_extra_state({"layers": packed, "edited_with": record_of(flags_of(self.config))})
        if isinstance(model, PortableSplatfacto):
            downscale = self.train_dataset.shots[0].camera.size[0] / self.train_dataset.cameras.width[0].item()
            start = prepare(self.capture, splats, edits, run, downscale)
            if len(start.live):
                model.adopt(start.live, splats[~start.replaced])
                return edits.are_plain
        return False


class _EditedDataset(InputDataset):
    """Upright pinhole views, read through whatever edit has been made so far."""

    cameras: Any

    def __init__(self, outputs: Any, scale: float, capture: "Capture", layers: dict[str, Any]) -> None:
        super().__init__(outputs, scale)
        by_path = {shot.path: shot for shot in capture.shots}
        self.shots: list[Shot] = [by_path[path] for path in outputs.image_filenames]
        sides = torch.maximum(self.cameras.width, self.cameras.height).flatten().tolist()
        self._pinholes = [s.camera.shrunk(max(s.camera.size) / side) for s, side in zip(self.shots, sides, strict=True)]
        self.cameras, self._layers = nerfstudio_cameras(self._pinholes), layers

    def get_numpy_image(self, image_idx: int) -> np.ndarray:
        from scenes.media.stills import read_still

        shot = self.shots[image_idx]
        layer = _unpacked(self._layers[shot.name]) if shot.name in self._layers else None
        return shot.picture(self._pinholes[image_idx].size, read_still(shot.path).under(layer))

    def get_data(self, image_idx: int, image_type: str = "float32") -> dict[str, Any]:
        image = self.get_image_uint8(image_idx) if image_type == "uint8" else self.get_image_float32(image_idx)
        trusted = self.shots[image_idx].trusted(self._pinholes[image_idx].size)
        mask = {} if trusted is None else {"mask": torch.from_numpy(trusted)[..., None]}
        return {"image_idx": image_idx, "image": image} | mask


def _packed(layer: Layer) -> dict[str, torch.Tensor]:
    png = cv2.imencode(".png", to_frame(np.dstack([layer.colour, layer.alpha])))[1]
    return {"box": torch.tensor(layer.box), "png": torch.from_numpy(png)}


def _unpacked(packed: dict[str, torch.Tensor]) -> Layer:
    values = cv2.imdecode(packed["png"].numpy(), cv2.IMREAD_UNCHANGED) * np.float32(1 / 255)
    return Layer(Box(*packed["box"].tolist()), values[..., :3], values[..., 3])
