"""The `visctrl` method of ns-train. Every ns-* command imports this, so the editors are imported only when used."""

import torch
from nerfstudio.plugins.types import MethodSpecification

from scenes.plugin.checkpoints.allowlist import NUMBERS
from scenes.plugin.datamanager import method_config

# The package's one global change, in the one module that only nerfstudio imports: its commands call torch.load bare.
torch.serialization.add_safe_globals(NUMBERS)

specification = MethodSpecification(
    method_config(), "splatfacto, on any device, with a subject given the look of a reference photo as it trains."
)
