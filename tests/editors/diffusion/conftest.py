import pytest
import torch

from editors.diffusion.backbone import Backbone
from editors.networks.devices import choose_compute
from editors.networks.models import SHARED
from tests.miniature import MODEL
from tests.miniature.architecture import build_pipeline


@pytest.fixture(scope="session")
def untrained():
    """A small pipeline with seeded random weights, which predicts noise as Stable Diffusion 1.5 does."""
    torch.manual_seed(0)
    return build_pipeline("epsilon")


@pytest.fixture(scope="session")
def backbone(untrained):
    return Backbone(untrained)


@pytest.fixture(scope="session")
def miniature():
    return SHARED.get(Backbone, str(MODEL), choose_compute("cpu", "float32"))
