"""A stock diffusers pipeline that edits the first of several pictures as a prompt says."""

import inspect
import time
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import diffusers
import numpy as np
import torch
from PIL import Image

from editors.base import Picture
from editors.errors import VisCtrlError, first_line
from editors.instruction.source import INSTRUCTED
from editors.networks.clock import clocked
from editors.networks.devices import Compute
from editors.networks.models import Network, holding
from editors.settings import KleinSettings, Offload

_TAKES = {"image", "prompt", "height", "width", "num_inference_steps", "generator"}
_OF_OTHER_TASKS = {"strength", "mask_image", "num_frames"}
"""Pipelines for img2img, inpainting and video take pictures too, but read a list of them as a batch."""
_DISTILLED_STEPS, _DISTILLED_GUIDANCE = 4, 1.0
"""From klein's model card. Its pipeline's defaults are those of the undistilled model."""
_TEMPLATE_TOKENS = 16
"""What a pipeline's chat template adds to a prompt."""
_REMEMBERED_PROMPTS = 8
_WORKING_BYTES = 2.5 * 2**30
"""Allowed beside the weights, for one network at work on pictures of a megapixel."""
_PIXELS_A_TOKEN = 16 * 16
_OPERATIONS = 3
"""For each weight and token: two in the linear layers, and about one more for attention."""


class Instructed(Network):
    source = INSTRUCTED

    def __init__(self, pipeline: Any, compute: Compute) -> None:
        super().__init__(compute)
        self.pipeline = pipeline
        self._defaults = {name: each.default for name, each in inspect.signature(pipeline.__call__).parameters.items()}
        pipeline.set_progress_bar_config(disable=True)
        pipeline.encode_prompt = _remembering(pipeline.encode_prompt)
        clocked(pipeline.transformer)

    @classmethod
    def load(cls, path: Path, compute: Compute, *options: Any) -> Self:
        (offload,) = options
        # These models are published in bfloat16, and overflow the range of float16.
        compute = Compute(compute.device, torch.bfloat16 if compute.dtype == torch.float16 else compute.dtype)
        pipeline = _pipeline_class(path).from_pretrained(
            path, dtype=compute.dtype, use_safetensors=True, local_files_only=True
        )
        if offload == "auto":
            is_cuda = compute.device.type == "cuda"
            offload = offload_for(_sizes(pipeline), torch.cuda.mem_get_info(compute.device)[0]) if is_cuda else "none"
        if offload == "none":
            pipeline.to(compute.device)
        elif offload == "networks":
            pipeline.enable_model_cpu_offload(device=compute.device)
        else:
            pipeline.enable_group_offload(compute.device, offload_type="leaf_level", exclude_modules="vae")
        return cls(pipeline, compute)

    def sampling(self, settings: KleinSettings) -> dict[str, Any]:
        """The steps and the guidance, by this pipeline's names for them."""
        is_distilled = self.pipeline.config.get("is_distilled")
        steps = settings.steps or (_DISTILLED_STEPS if is_distilled else self._defaults["num_inference_steps"])
        options: dict[str, Any] = {"num_inference_steps": steps}
        if "true_cfg_scale" in self._defaults:
            options["true_cfg_scale"] = settings.guidance or self._defaults["true_cfg_scale"]
            # Without a negative prompt, such a pipeline does not guide at all.
            options |= {"negative_prompt": " "} if options["true_cfg_scale"] > 1 else {}
        elif is_distilled or "guidance_scale" not in self._defaults:
            if (settings.guidance or _DISTILLED_GUIDANCE) != _DISTILLED_GUIDANCE:
                raise VisCtrlError("This model is distilled, and takes no guidance. Drop --klein.guidance.")
            options |= {"guidance_scale": _DISTILLED_GUIDANCE} if "guidance_scale" in self._defaults else {}
        else:
            options["guidance_scale"] = settings.guidance or self._defaults["guidance_scale"]
        return options

    @holding
    def check_length(self, prompt: str) -> None:
        """The pipeline would cut a long prompt short, and say nothing."""
        limit = self._defaults.get("max_sequence_length") or np.inf
        excess = len(self.pipeline.tokenizer(text=prompt, verbose=False).input_ids) + _TEMPLATE_TOKENS - limit
        if excess > 0:
            raise VisCtrlError(f"The prompt is {excess} word pieces longer than the model takes. Shorten it.")

    @holding
    def edit(
        self, pictures: Sequence[Picture], prompt: str, seed: int, sampling: dict[str, Any]
    ) -> tuple[Picture, int]:
        """The first picture's edit, and how often the transformer ran for it."""
        images = [Image.fromarray((each * 255).round().astype(np.uint8)) for each in pictures]
        calls: list[None] = []
        with self.pipeline.transformer.register_forward_pre_hook(lambda *_: calls.append(None)):
            try:
                (picture,) = self.pipeline(
                    image=images,
                    prompt=prompt,
                    width=images[0].width,
                    height=images[0].height,
                    generator=torch.Generator().manual_seed(seed),
                    output_type="np",
                    **sampling,
                ).images
            except ValueError as error:
                refusal = f"{type(self.pipeline).__name__} can't edit one picture by {len(images) - 1} others"
                raise VisCtrlError(f"{refusal} ({first_line(error)}). {INSTRUCTED.advice}") from error
        if not np.isfinite(picture).all():
            raise VisCtrlError("The model gave numbers that are not finite. Try --precision float32.")
        return picture.astype(np.float32), len(calls)

    @holding
    def seconds_for(self, pixels: int, sampling: dict[str, Any]) -> float:
        """Roughly how long one edit takes, if the pictures that go in and come out have this many pixels in all."""
        is_guided = "negative_prompt" in sampling or sampling.get("guidance_scale", 1) > 1
        evaluations = sampling["num_inference_steps"] * (2 if is_guided else 1)
        operations = _OPERATIONS * self.pipeline.transformer.num_parameters() * pixels / _PIXELS_A_TOKEN
        return evaluations * operations / self._operations_a_second

    @cached_property
    def _operations_a_second(self) -> float:
        # A GPU is only kept busy by a product that would take a processor seconds.
        side = 512 if self.compute.device.type == "cpu" else 4096
        matrix, times = torch.zeros(side, side, device=self.compute.device, dtype=self.compute.dtype), []
        for _ in range(3):
            began = time.perf_counter()
            (matrix @ matrix)[0, 0].item()
            times.append(time.perf_counter() - began)
        return 2 * side**3 / min(times)


def offload_for(sizes: Sequence[int], free: float) -> Offload:
    """The fastest way to run networks of these sizes in this many bytes of a GPU's memory."""
    # What stays on the GPU must also leave room for the rest of the job.
    if sum(sizes) + 2 * _WORKING_BYTES < free:
        return "none"
    return "networks" if max(sizes) + _WORKING_BYTES < free else "layers"


def _sizes(pipeline: Any) -> list[int]:
    networks = [each for each in pipeline.components.values() if isinstance(each, torch.nn.Module)]
    return [sum(weight.nbytes for weight in each.parameters()) for each in networks]


def _pipeline_class(path: Path) -> Any:
    """Judged by its signature, before gigabytes are read."""
    if not (path / "model_index.json").is_file():
        raise ValueError("it is not a diffusers folder, which has a model_index.json")
    name = diffusers.DiffusionPipeline.load_config(path)["_class_name"]
    kind = getattr(diffusers, str(name), None)
    if kind is None:
        raise ValueError(f"diffusers {diffusers.__version__} has no {name}")
    parts, takes = (inspect.signature(each).parameters.keys() for each in (kind.__init__, kind.__call__))
    if "transformer" not in parts or not takes >= _TAKES or takes & _OF_OTHER_TASKS:
        raise ValueError(f"its {name} does not edit a list of pictures by an instruction")
    return kind


def _remembering(encode: Callable[..., Any]) -> Callable[..., Any]:
    """Words alone are encoded once, so that the text encoder need not come back to the GPU for each view.

    An encoder that is also shown the list of pictures, as Qwen's is, has to run each time.
    """
    remembered = lru_cache(_REMEMBERED_PROMPTS)(encode)

    def encode_prompt(*positional: Any, **named: Any) -> Any:
        is_plain = all(isinstance(each, Hashable) for each in (*positional, *named.values()))
        return (remembered if is_plain else encode)(*positional, **named)

    return encode_prompt
