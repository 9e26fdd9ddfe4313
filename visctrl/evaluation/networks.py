"""The networks behind the metrics. Each loads its published weights or raises; none falls back to random ones."""

import socket
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from editors.networks.devices import Compute
from editors.networks.fetching.download import Listener
from editors.networks.fetching.weights import Layout, Source
from editors.networks.hub import imagenet_pixels, pretrained
from editors.networks.models import Network, holding
from editors.pixels.filters import resize
from multiview.pictures.views import Frame

CLIP_MODEL, CLIP_WEIGHTS = "ViT-L-14-quickgelu", "openai"
LPIPS_MODEL = "torchvision AlexNet"
DINO_MODEL = "facebook/dinov2-small"
LPIPS_SMALLEST_SIDE = 32


class Metric(Network):
    """Scores are compared with published ones, so they don't follow the device's precision."""

    source = Source("model", "Fetch it, on a machine that can, with: visctrl doctor --download")
    always_float32 = True


def _unit(embedding: torch.Tensor) -> np.ndarray:
    return torch.nn.functional.normalize(embedding.float(), dim=-1).cpu().numpy()


class Clip(Metric):
    @classmethod
    def fetch(cls, name: str, half: bool, listener: Listener | None) -> Path:
        import open_clip

        return Path(open_clip.download_pretrained(open_clip.get_pretrained_cfg(CLIP_MODEL, CLIP_WEIGHTS)))

    def __init__(self, _: Path, compute: Compute) -> None:
        import open_clip

        super().__init__(compute)
        # By their tag and not their path, which would lose the way that pictures are prepared for them.
        model, self._prepare = open_clip.create_model_from_pretrained(CLIP_MODEL, CLIP_WEIGHTS, device=compute.device)
        self._model, self._tokenize = model.eval(), open_clip.get_tokenizer(CLIP_MODEL)

    @holding
    @torch.inference_mode()
    def picture(self, frame: Frame) -> np.ndarray:
        return _unit(self._model.encode_image(self._prepare(Image.fromarray(frame))[None].to(self.compute.device))[0])

    @holding
    @torch.inference_mode()
    def text(self, words: str) -> np.ndarray:
        return _unit(self._model.encode_text(self._tokenize([words]).to(self.compute.device))[0])


class Lpips(Metric):
    @classmethod
    def fetch(cls, name: str, half: bool, listener: Listener | None) -> Path:
        from torchvision.models import AlexNet_Weights

        # torchvision would wait for ever on a dead connection, and unpickle the file without restriction.
        patience = socket.getdefaulttimeout()
        socket.setdefaulttimeout(10)
        try:
            with redirect_stdout(sys.stderr):
                AlexNet_Weights.DEFAULT.get_state_dict(check_hash=True, weights_only=True)
        finally:
            socket.setdefaulttimeout(patience)
        return alexnet_file()

    def __init__(self, _: Path, compute: Compute) -> None:
        from torchmetrics.image import LearnedPerceptualImagePatchSimilarity

        super().__init__(compute)
        self._metric = LearnedPerceptualImagePatchSimilarity("alex", normalize=True).to(compute.device)

    @holding
    @torch.inference_mode()
    def distance(self, first: Frame, second: Frame) -> float:
        pair = torch.from_numpy(np.stack([first, second])).to(self.compute.device).permute(0, 3, 1, 2) / 255
        distance = float(self._metric(pair[:1], pair[1:]))
        self._metric.reset()
        return distance


def alexnet_file() -> Path:
    from torchvision.models import AlexNet_Weights

    return Path(torch.hub.get_dir(), "checkpoints", Path(AlexNet_Weights.DEFAULT.url).name)


class Dino(Metric):
    source = replace(Metric.source, layout=Layout.MODEL)

    def __init__(self, folder: Path, compute: Compute) -> None:
        from transformers import Dinov2Model

        super().__init__(compute)
        self._model = pretrained(Dinov2Model, folder, compute)

    @holding
    @torch.inference_mode()
    def picture(self, frame: Frame) -> np.ndarray:
        """The class token."""
        pixels = imagenet_pixels(resize(frame, (224, 224)) * np.float32(1 / 255), self.compute)
        return _unit(self._model(pixels).last_hidden_state[0, 0])
