"""Running nerfstudio's trainer inside a job: quietly, with progress, and so that a killed run resumes exactly."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from nerfstudio.configs.base_config import LocalWriterConfig, LoggingConfig, MachineConfig, ViewerConfig
from nerfstudio.data.datamanagers.base_datamanager import DataManager, DataManagerConfig
from nerfstudio.engine.optimizers import AdamOptimizerConfig
from nerfstudio.engine.trainer import Trainer, TrainerConfig
from nerfstudio.pipelines.base_pipeline import VanillaPipelineConfig
from nerfstudio.utils.rich_utils import CONSOLE

from multiview.pictures.geometry import Box
from multiview.running.run import Run
from multiview.running.store import Shelf
from scenes.plugin.model import PortableSplatfactoConfig, gaussians_of, nerfstudio_cameras
from scenes.plugin.schedule import Phase
from scenes.splats.camera import Camera
from scenes.splats.gaussians import Splats

_SAVES = 8
"""How often in a run its state is stored."""
_LEAST_BETWEEN_SAVES = 100


@dataclass(frozen=True)
class Example:
    """A picture to train on: 8-bit RGB or RGBA, of a camera's whole view or of a window in it."""

    camera: Camera
    picture: np.ndarray
    trusted: np.ndarray | None = None
    window: Box | None = None
    backdrop: np.ndarray | None = None
    """The frozen Gaussians other than `in_front`, already drawn: 8-bit RGBA, premultiplied."""
    in_front: torch.Tensor | None = None

    def batch(self) -> dict[str, Any]:
        mask = {} if self.trusted is None else {"mask": torch.from_numpy(self.trusted)[..., None]}
        return {"image": torch.from_numpy(self.picture)} | mask

    def nerfstudio_camera(self, index: int) -> Any:
        camera = nerfstudio_cameras([self.camera])
        camera.metadata = {"cam_idx": index, "example": self}
        return camera


@dataclass
class FusedAdamConfig(AdamOptimizerConfig):
    """Adam in one pass over memory."""

    eps: float = 1e-15
    fused: bool = True


def trainer_config(datamanager: DataManagerConfig, device: str, steps: int, **options: Any) -> TrainerConfig:
    """splatfacto's recipe. The model varies the learning rates itself, since only it knows when an edit begins."""
    rates = {"means": 1.6e-4, "features_dc": 0.0025, "features_rest": 0.0025 / 20, "opacities": 0.05}
    rates |= {"scales": 0.005, "quats": 0.001, "bilateral_grid": 2e-3}
    defaults = {"steps_per_save": 2000, "vis": "viewer"}
    return TrainerConfig(
        method_name="visctrl",
        max_num_iterations=steps,
        steps_per_eval_image=100,
        steps_per_eval_batch=0,
        steps_per_eval_all_images=1000,
        load_scheduler=False,
        machine=MachineConfig(device_type=device),
        pipeline=VanillaPipelineConfig(datamanager=datamanager, model=PortableSplatfactoConfig()),
        optimizers={name: {"optimizer": FusedAdamConfig(lr=rate), "scheduler": None} for name, rate in rates.items()},
        viewer=ViewerConfig(websocket_host="127.0.0.1", quit_on_train_completion=True),
        **defaults | options,
    )


@dataclass(frozen=True)
class Training:
    """One phase of training. Everything random follows from the seed and the step."""

    stage: str
    examples: Sequence[Example]
    phase: Phase
    live: Splats
    frozen: Splats | None = None
    model: dict[str, Any] = field(default_factory=dict)
    """Options of the model."""

    def run(self, shelf: Shelf, run: Run) -> Splats:
        """The trained Gaussians. The shelf holds the run's state as it goes."""
        device = self.live.means.device
        feed = DataManagerConfig(_target=lambda *_, **__: _Feed(self.examples, run.settings.seed))
        logging = LoggingConfig(local_writer=LocalWriterConfig(enable=False), profiler="none")
        saves = max(self.phase.steps // _SAVES, _LEAST_BETWEEN_SAVES)
        config = trainer_config(feed, device.type, self.phase.steps, vis=None, logging=logging, steps_per_save=saves)
        config.pipeline.model = PortableSplatfactoConfig(num_random=4, **self.model)
        was_quiet, CONSOLE.quiet = CONSOLE.quiet, True
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.random.fork_rng([]):
                trainer = _JobTrainer(config, self, shelf, run)
                trainer.setup()
                trainer.resume()
                with torch.enable_grad():
                    trainer.train()
        finally:
            CONSOLE.quiet = was_quiet
        return gaussians_of(trainer.pipeline.model).map(torch.Tensor.detach)


class _Examples(list[Example]):
    """As much of a dataset as the pipeline asks for."""

    scene_box = metadata = None


class _Feed(DataManager):
    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self.train_dataset, self.eval_dataset, self.test_mode, self._seed = _Examples(examples), None, "val", seed
        self._cameras = [example.nerfstudio_camera(index) for index, example in enumerate(examples)]
        super().__init__()

    def setup_train(self) -> None:
        pass

    def next_train(self, step: int) -> tuple[Any, dict[str, Any]]:
        epoch, place = divmod(step, len(self._cameras))
        index = np.random.default_rng([self._seed, epoch]).permutation(len(self._cameras))[place]
        return self._cameras[index], self.train_dataset[index].batch()

    def get_train_rays_per_batch(self) -> int:
        return 1

    def get_param_groups(self) -> dict[str, Any]:
        return {}


class _JobTrainer(Trainer):
    def __init__(self, config: TrainerConfig, training: Training, shelf: Shelf, run: Run) -> None:
        super().__init__(config, local_rank=0)
        self.device = str(training.live.means.device)
        self._job = SimpleNamespace(training=training, shelf=shelf, run=run)

    def resume(self) -> None:
        model, training, shelf = self.pipeline.model, self._job.training, self._job.shelf
        model.adopt(training.live, training.frozen)
        model.follow(training.phase)
        if "state" in shelf:
            state = torch.load(io.BytesIO(shelf.get("state")["bytes"]), map_location=self.device, weights_only=True)
            model.resize(state["gaussians"])
            model.strategy_state = state["densifier"]
            self.optimizers.load_optimizers(state["optimizers"])
            self._start_step = state["step"] + 1
            self.config.max_num_iterations -= self._start_step

    def train_iteration(self, step: int) -> Any:
        run, training = self._job.run, self._job.training
        run.progress.advance(training.stage, step, training.phase.steps)
        device = torch.device(self.device)
        generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
        generator.manual_seed(run.settings.seed % 2**31 * 2**31 + step)
        return super().train_iteration(step)

    def save_checkpoint(self, step: int) -> None:
        model, buffer = self.pipeline.model, io.BytesIO()
        optimizers = {name: each.state_dict() for name, each in self.optimizers.optimizers.items()}
        state = {"step": step, "gaussians": dict(model.gauss_params), "densifier": model.strategy_state}
        torch.save(state | {"optimizers": optimizers}, buffer)
        self._job.shelf.put("state", {"bytes": np.frombuffer(buffer.getbuffer(), np.uint8)})

    def _after_train(self) -> None:
        training = self._job.training
        self._job.run.progress.advance(training.stage, training.phase.steps, training.phase.steps)
