"""The networks behind the metrics. Each loads its published weights or raises; none falls back to random ones."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache

import numpy as np
import torch
from PIL import Image

from editors.devices import Compute
from editors.errors import VisCtrlError
from editors.filters import resize
from editors.hub import imagenet_pixels, pretrained
from multiview.views import Frame

CLIP_MODEL, CLIP_WEIGHTS = "ViT-L-14-quickgelu", "openai"
DINO_MODEL = "facebook/dinov2-small"
LPIPS_SMALLEST_SIDE = 32


@contextmanager
def _weights_of(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise VisCtrlError(f"can't load {name} ({reason})") from error


def _unit(embedding: torch.Tensor) -> np.ndarray:
    return torch.nn.functional.normalize(embedding.float(), dim=-1).cpu().numpy()


class Clip:
    def __init__(self, device: torch.device) -> None:
        with _weights_of(f"CLIP {CLIP_MODEL}"):
            import open_clip

            # Fetched first: building the network takes long, and is wasted if the weights can't be had.
            open_clip.download_pretrained(open_clip.get_pretrained_cfg(CLIP_MODEL, CLIP_WEIGHTS))
            model, self._prepare = open_clip.create_model_from_pretrained(CLIP_MODEL, CLIP_WEIGHTS, device=device)
            self._tokenize = open_clip.get_tokenizer(CLIP_MODEL)
        self._model, self._device = model.eval(), device

    @torch.inference_mode()
    def picture(self, frame: Frame) -> np.ndarray:
        return _unit(self._model.encode_image(self._prepare(Image.fromarray(frame))[None].to(self._device))[0])

    @torch.inference_mode()
    def text(self, words: str) -> np.ndarray:
        return _unit(self._model.encode_text(self._tokenize([words]).to(self._device))[0])


class Lpips:
    def __init__(self, device: torch.device) -> None:
        with _weights_of("LPIPS's AlexNet"):
            from torchvision.models import AlexNet_Weights

            # torchvision would wait for ever on a dead connection, and unpickle the file without restriction.
            patience = socket.getdefaulttimeout()
            socket.setdefaulttimeout(10)
            try:
                with redirect_stdout(sys.stderr):
                    AlexNet_Weights.DEFAULT.get_state_dict(check_hash=True, weights_only=True)
            finally:
                socket.setdefaulttimeout(patience)
            from torchmetrics.image import LearnedPerceptualImagePatchSimilarity

            self._metric = LearnedPerceptualImagePatchSimilarity("alex", normalize=True).to(device)
        self._device = device

    @torch.inference_mode()
    def distance(self, first: Frame, second: Frame) -> float:
        pair = torch.from_numpy(np.stack([first, second])).to(self._device).permute(0, 3, 1, 2) / 255
        distance = float(self._metric(pair[:1], pair[1:]))
        self._metric.reset()
        return distance


class Dino:
    def __init__(self, device: torch.device) -> None:
        with _weights_of(DINO_MODEL):
            from transformers import Dinov2Model

            self._model = pretrained(Dinov2Model, DINO_MODEL, use_safetensors=True).to(device).eval()
        self._compute = Compute(device, torch.float32)

    @torch.inference_mode()
    def picture(self, frame: Frame) -> np.ndarray:
        """The class token."""
        pixels = imagenet_pixels(resize(frame, (224, 224)) * np.float32(1 / 255), self._compute)
        return _unit(self._model(pixels).last_hidden_state[0, 0])


load_clip, load_lpips, load_dino = lru_cache(1)(Clip), lru_cache(1)(Lpips), lru_cache(1)(Dino)
