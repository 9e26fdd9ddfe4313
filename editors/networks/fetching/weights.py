"""Which files a model consists of, and whether they are on this machine. Imports nothing heavy and asks no network."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import constants

DOWNLOAD_STAGE = "downloading megabytes"
"""The name under which a download reports its progress."""
_PIPELINE_WEIGHTS = "unet/diffusion_pytorch_model", "vae/diffusion_pytorch_model", "text_encoder/model"
_PIPELINE_CONFIGS = (
    "model_index.json",
    "scheduler/scheduler_config.json",
    "text_encoder/config.json",
    "unet/config.json",
    "vae/config.json",
)
_PROCESSORS = "preprocessor_config.json", "processor_config.json"
_VOCABULARIES = "tokenizer.json", "vocab.txt", "merges.txt"
_TOKENIZER = *_VOCABULARIES, "vocab.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"


class Layout(Enum):
    MODEL = auto()
    """A transformers model."""
    DETECTOR = auto()
    """One with its image processor and, if it reads words, its tokenizer."""
    PIPELINE = auto()
    """A Stable Diffusion pipeline."""


@dataclass(frozen=True)
class Source:
    """Where one kind of network's weights come from."""

    noun: str
    advice: str
    """What a user whose model can't be loaded may do instead."""
    layout: Layout | None = None
    """Of its repository on the hub; None if it has none that this package fetches."""

    def refusal(self, name: str, reason: str) -> str:
        return f"Can't load the {self.noun} '{name}': {reason}. {self.advice}".strip()


DINO = Source("model", "Name another DINOv2 model with --tracking.features.", Layout.MODEL)
SAM = Source("model", "Name another SAM 2.1 model with --tracking.model.", Layout.MODEL)
ORIGINAL_SAM = Source("model", "Give --sam one of the original SAM's .pth files.")
DETECTOR = Source(
    "model",
    "Name another with --tracking.detector (facebook/detr-resnet-50 knows 80 common things), or use --box.",
    Layout.DETECTOR,
)
DIFFUSION = Source(
    "diffusion model",
    "Give --model a Stable Diffusion hub id, diffusers folder or .safetensors file, or use --preset light, which needs "
    "none.",
    Layout.PIPELINE,
)


def is_path(name: str) -> bool:
    """Whether this can only be a file or a folder, and no hub id."""
    path = Path(name).expanduser()
    return path.exists() or path.is_absolute() or name.startswith(".") or path.suffix == ".safetensors"


def stamp(name: str) -> tuple[tuple[str, int, int], ...]:
    """Tells a user's file or folder from what had its name before: gigabytes of weights, by size and date."""
    path = Path(name).expanduser()
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return tuple(
        (str(file.absolute()), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()
    )


def on_disk(name: str, layout: Layout, half: bool = True) -> Path | None:
    """The user's file or folder, or the hub's download if it is whole. With `half`, float16 weights will do too."""
    if is_path(name):
        path = Path(name).expanduser()
        return path if path.exists() else None
    folder = snapshot(name)
    if folder is None:
        return None
    present = files_in(folder)
    whole = set(needed_files(layout, present, present, half)) <= present and _has_all_parts(folder, layout, present)
    return folder if whole else None


def snapshot(name: str) -> Path | None:
    """The folder of a repository's main branch in the hub's cache, by the layout that the hub documents."""
    home = Path(constants.HF_HUB_CACHE).expanduser() / "--".join(["models", *name.split("/")])
    reference = home / "refs" / "main"
    return home / "snapshots" / reference.read_text().strip() if reference.is_file() else None


def files_in(folder: Path | None) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()} if folder else set()


def needed_files(layout: Layout, offered: Collection[str], present: Collection[str], half: bool) -> list[str]:
    """The files to have, of a repository that holds `offered`. The weights come last, as the sign of a whole model.

    A file that the model can't do without is listed even if it is not offered.
    """
    if layout is Layout.PIPELINE:
        required, optional, stems = _PIPELINE_CONFIGS, [f"tokenizer/{name}" for name in _TOKENIZER], _PIPELINE_WEIGHTS
        # Full weights that are here already serve any precision.
        weights = [_weights(stem, offered, half and f"{stem}.safetensors" not in present) for stem in stems]
        return [
            *required,
            *(name for name in optional if name in offered),
            *(name for each in weights for name in each),
        ]
    optional = [*_PROCESSORS, *_TOKENIZER] if layout is Layout.DETECTOR else []
    return ["config.json", *(name for name in optional if name in offered), *_weights("model", offered, half=False)]


def _weights(stem: str, offered: Collection[str], half: bool) -> list[str]:
    whole, halved, index = f"{stem}.safetensors", f"{stem}.fp16.safetensors", f"{stem}.safetensors.index.json"
    if halved in offered and half:
        return [halved]
    if index in offered and whole not in offered:
        return [index, *sorted(name for name in offered if fnmatchcase(name, f"{stem}-*-of-*.safetensors"))]
    return [whole]


def variant(pipeline: Path) -> str | None:
    """diffusers' name for half-precision files, if this folder has some network only as those."""
    for stem in _PIPELINE_WEIGHTS:
        if (pipeline / f"{stem}.fp16.safetensors").is_file() and not (pipeline / f"{stem}.safetensors").is_file():
            return "fp16"
    return None


def _has_all_parts(folder: Path, layout: Layout, present: set[str]) -> bool:
    """Another program may have fetched only some of a repository, or have been interrupted."""
    if not present.issuperset(_shards(folder, present)):
        return False
    if layout is Layout.PIPELINE:
        return any(f"tokenizer/{name}" in present for name in _VOCABULARIES)
    if layout is Layout.DETECTOR:
        has_words = not present.isdisjoint(_VOCABULARIES) or knows_fixed_classes(folder)
        return has_words and not present.isdisjoint(_PROCESSORS)
    return True


def knows_fixed_classes(detector: Path) -> bool:
    """DETR and its kin do; the others read words."""
    return json.loads((detector / "config.json").read_bytes()).get("model_type", "").endswith("detr")


def _shards(folder: Path, present: set[str]) -> Iterator[str]:
    for name in present:
        if name.endswith(".safetensors.index.json") and name.removesuffix(".index.json") not in present:
            for shard in set(json.loads((folder / name).read_bytes())["weight_map"].values()):
                yield Path(name).with_name(shard).as_posix()
