"""Which models the presets need, and whether they are on this machine."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import model_info, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from editors.errors import VisCtrlError
from editors.extras import require_extra
from multiview import models
from multiview.run import Progress, Run
from multiview.settings import Settings

_HUB_SECONDS = 5


@dataclass(frozen=True)
class Model:
    name: str
    purpose: str
    is_present: Callable[[], bool]
    load: Callable[[Run], object]
    """The loader that edits use, so that it fetches exactly the files that they will ask for."""


def editing_models(settings: Settings) -> list[Model]:
    tracking, parser = settings.tracking, settings.victoria.parser

    def from_hub(name: str, purpose: str, load: Callable[[Run], object]) -> Model:
        return Model(name, purpose, lambda: is_on_disk(name), load)

    return [
        from_hub(tracking.model, "selecting and tracking", models.tracker),
        from_hub(tracking.features, "light; finding subjects", models.dino),
        from_hub(tracking.detector, "--subject", models.detector),
        from_hub(settings.model, "visctrl, paper, victoria", _load_diffusion),
        Model(parser, "victoria", lambda: Path(parser).is_dir() or find_spec(parser) is not None, _load_parser),
    ]


def metric_models() -> list[Model]:
    import open_clip
    import torch
    from torchvision.models import AlexNet_Weights

    from visctrl.evaluation import networks

    clip = open_clip.get_pretrained_cfg(networks.CLIP_MODEL, networks.CLIP_WEIGHTS)["hf_hub"].rstrip("/")
    alexnet = Path(torch.hub.get_dir(), "checkpoints", Path(AlexNet_Weights.DEFAULT.url).name)
    return [
        Model(
            clip,
            "evaluate: CLIP",
            lambda: _is_cached(clip, "open_clip_model.safetensors"),
            lambda run: networks.load_clip(run.compute.device),
        ),
        Model(
            "torchvision AlexNet",
            "evaluate: LPIPS",
            alexnet.is_file,
            lambda run: networks.load_lpips(run.compute.device),
        ),
    ]


def is_on_disk(model: str) -> bool:
    """Whether this file, folder or hub id has its weights here."""
    pipeline = ("unet/diffusion_pytorch_model", "vae/diffusion_pytorch_model", "text_encoder/model")
    if Path(model).expanduser().exists():
        return True
    return _is_cached(model, "model.safetensors") or all(_is_cached(model, f"{part}.safetensors") for part in pipeline)


def check_preset(settings: Settings) -> list[str]:
    """Raise if these settings' models can't be had; otherwise list those that must be downloaded first."""
    needed = [settings.tracking.model, settings.tracking.features] if settings.editor != "victoria" else []
    needed += [settings.model] if settings.editor != "patch" else []
    missing = [model for model in needed if not is_on_disk(model)]
    for model in missing:
        if reason := _why_the_hub_refuses(model):
            advice = "Start visctrl with --model, or use --preset light" if model == settings.model else "Try again"
            raise VisCtrlError(f"Can't load the model '{model}': {reason}. {advice}.")
    if settings.editor == "victoria":
        require_extra("text")
        from editors.diffusion.victoria.language import load_parser

        load_parser(settings.victoria.parser)
    return missing


def _why_the_hub_refuses(model: str) -> str | None:
    try:
        model_info(model, timeout=_HUB_SECONDS)
    except HFValidationError:
        return "there is no such file or folder"
    except Exception as error:
        return f"it is not on this machine, and the hub does not give it ({type(error).__name__})"
    return None


def _is_cached(repository: str, name: str) -> bool:
    try:
        return isinstance(try_to_load_from_cache(repository, name), str)
    except HFValidationError:
        return False


def _load_diffusion(run: Run) -> object:
    from editors.diffusion.backbone import load_backbone

    return load_backbone(run.settings.model, run.compute)


def _load_parser(run: Run) -> object:
    from editors.diffusion.victoria.language import load_parser

    return load_parser(run.settings.victoria.parser)


def require_models(settings: Settings, progress: Progress) -> None:
    """Raise if this job needs models that can't be had."""
    for model in check_preset(settings) if settings.editor != "patch" and settings.reference else []:
        progress.say(f"{model} will be downloaded.")
