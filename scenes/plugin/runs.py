"""nerfstudio runs: reading one without running anything in it, and writing one for ns-viewer and ns-render."""

import json
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import torch
import yaml

from editors.errors import VisCtrlError
from scenes.plugin.checkpoints.allowlist import load_plain
from scenes.plugin.model import from_parameters
from scenes.plugin.schedule import FULL_STEPS
from scenes.splats.camera import Similarity
from scenes.splats.formats.faults import check_count
from scenes.splats.gaussians import NAMES, Splats

_MODELS = "nerfstudio_models"


@dataclass(frozen=True)
class TrainedRun:
    splats: Splats
    space: Similarity | None
    """From the coordinates of the camera solve to the run's."""


def read_run(path: Path) -> TrainedRun:
    """The latest checkpoint of a run, given by its folder, a folder above it, its config.yml or the checkpoint."""
    checkpoint = path if path.suffix == ".ckpt" else _latest_checkpoint(path)
    try:
        state = load_plain(checkpoint)["pipeline"]
        values = {name.rpartition(".")[2]: value for name, value in state.items() if ".gauss_params." in name}
        splats = from_parameters({name: values[name].float() for name in NAMES})
    except pickle.UnpicklingError:
        raise VisCtrlError(
            f"{checkpoint} holds more than plain data and could run code. Give its exported PLY."
        ) from None
    except (KeyError, TypeError, AttributeError):
        raise VisCtrlError(f"{checkpoint} holds no Gaussians. Give a splatfacto run or a splat file.") from None
    except (OSError, RuntimeError, EOFError, zipfile.BadZipFile):
        raise VisCtrlError(f"{checkpoint} is missing, cut short or damaged. Copy the run again.") from None
    check_count(checkpoint, len(splats))
    return TrainedRun(splats, read_space(checkpoint.parent.parent))


def read_space(folder: Path) -> Similarity | None:
    path = folder / "dataparser_transforms.json"
    if not path.is_file():
        return None
    try:
        content = json.loads(path.read_bytes())
        return Similarity.from_matrix(content["transform"], content["scale"])
    except (ValueError, KeyError, TypeError, IndexError):
        raise VisCtrlError(f"{path} is damaged. Copy the run again, or remove that file.") from None


def _latest_checkpoint(path: Path) -> Path:
    """config.yml is a pickle in all but name. It only marks the run's folder here, and is never parsed."""
    folder = path if path.is_dir() else path.parent
    places = ("", f"{_MODELS}/", *(f"{'*/' * depth}{_MODELS}/" for depth in (1, 2, 3)))
    for place in places:
        if found := sorted(folder.glob(f"{place}step-*.ckpt")):
            return found[-1]
    raise VisCtrlError(f"{path} has no checkpoint. Give --splats a PLY or SPZ file, or a finished nerfstudio run.")


def write_run(folder: Path, final: PurePath, splats: Splats, space: Similarity) -> None:
    """A run of the `visctrl` method, for when `folder` has become `final` and lies beside its dataset."""
    from scenes.plugin.datamanager import method_config

    config: Any = method_config()
    config.data = config.pipeline.datamanager.data = final.parent / "dataset"
    config.output_dir, config.experiment_name, config.timestamp = final, ".", "."
    config.relative_model_dir = final / _MODELS
    (folder / _MODELS).mkdir(parents=True)
    (folder / "config.yml").write_text(yaml.dump(config), "utf8")
    transforms = {"transform": space.matrix.tolist(), "scale": space.scale}
    (folder / "dataparser_transforms.json").write_text(json.dumps(transforms, indent=1))
    full = splats.with_degree(config.pipeline.model.sh_degree).to("cpu")
    state = {f"_model.gauss_params.{name}": values.contiguous() for name, values in vars(full).items()}
    step = FULL_STEPS - 1
    checkpoint = {"step": step, "pipeline": state, "optimizers": {}, "scalers": {}}
    torch.save(checkpoint, folder / _MODELS / f"step-{step:09d}.ckpt")
