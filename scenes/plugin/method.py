"""The `visctrl` method of ns-train. Every ns-* command imports this, so the editors are imported only when used."""

import torch
from nerfstudio.engine.trainer import TrainerConfig
from nerfstudio.plugins.types import MethodSpecification

from scenes.plugin.datamanager import VisCtrlDataManagerConfig
from scenes.plugin.schedule import RETRAINING_SHARE, default_steps
from scenes.plugin.training import trainer_config


def method_config() -> TrainerConfig:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    steps = default_steps(device)
    return trainer_config(VisCtrlDataManagerConfig(), device.type, steps + steps // RETRAINING_SHARE)


specification = MethodSpecification(
    method_config(), "splatfacto, on any device, with a subject given the look of a reference photo as it trains."
)
