"""nerfstudio runs: reading one without running anything in it, and writing one for ns-viewer and ns-render."""

import json
import pickle
import traceback
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from editors.errors import VisCtrlError
from scenes.plugin.checkpoints.allowlist import load_plain
from scenes.plugin.model import from_parameters
from scenes.plugin.schedule import FULL_STEPS
from scenes.raster.harmonics import MAX_DEGREE
from scenes.splats.camera import Similarity
from scenes.splats.formats.faults import check_count
from scenes.splats.gaussians import NAMES, Splats

_MODELS = "nerfstudio_models"
_CONFIG = f"""\
# The visctrl method, with the checkpoint beside this file and the views in ../dataset, wherever they have been moved.
# nerfstudio's commands find them. Another program that loads this file must run in the folder above it.
!!python/object/apply:{__name__}.result_config
kwds:
  sh_degree: {MAX_DEGREE}
"""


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
    except KeyError, TypeError, AttributeError:
        raise VisCtrlError(f"{checkpoint} holds no Gaussians. Give a splatfacto run or a splat file.") from None
    except OSError, RuntimeError, EOFError, zipfile.BadZipFile:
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
    except ValueError, KeyError, TypeError, IndexError:
        raise VisCtrlError(f"{path} is damaged. Copy the run again, or remove that file.") from None


def _latest_checkpoint(path: Path) -> Path:
    """config.yml is a pickle in all but name. It only marks the run's folder here, and is never parsed."""
    folder = path if path.is_dir() else path.parent
    places = ("", f"{_MODELS}/", *(f"{'*/' * depth}{_MODELS}/" for depth in (1, 2, 3)))
    for place in places:
        if found := sorted(folder.glob(f"{place}step-*.ckpt")):
            return found[-1]
    raise VisCtrlError(f"{path} has no checkpoint. Give --splats a splat file, or a finished nerfstudio run.")


def write_run(folder: Path, splats: Splats, space: Similarity) -> None:
    """A run of the `visctrl` method, for a folder that lies beside its dataset."""
    (folder / _MODELS).mkdir(parents=True)
    (folder / "config.yml").write_text(_CONFIG, "utf8")
    transforms = {"transform": space.matrix.tolist(), "scale": space.scale}
    (folder / "dataparser_transforms.json").write_text(json.dumps(transforms, indent=1))
    full = splats.with_degree(MAX_DEGREE).to("cpu")
    state = {f"_model.gauss_params.{name}": values.contiguous() for name, values in vars(full).items()}
    step = FULL_STEPS - 1
    checkpoint = {"step": step, "pipeline": state, "optimizers": {}, "scalers": {}}
    torch.save(checkpoint, folder / _MODELS / f"step-{step:09d}.ckpt")


def result_config(sh_degree: int) -> Any:
    """The config of a result's run, wherever that now lies. Users' config.yml files call this by its name."""
    from scenes.plugin.datamanager import method_config

    config: Any = method_config()
    folder = _config_being_loaded().resolve().parent
    config.data = config.pipeline.datamanager.data = folder.parent / "dataset"
    config.output_dir, config.experiment_name, config.timestamp = folder, ".", "."
    config.relative_model_dir, config.pipeline.model.sh_degree = folder / _MODELS, sh_degree
    return config


def _config_being_loaded() -> Path:
    """nerfstudio hands YAML the file's text alone, and takes paths from the working folder. Only its frames know more.

    ns-train keeps the path in its config, and every other command in `eval_setup`.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__") == "nerfstudio.utils.eval_utils" and "config_path" in frame.f_locals:
            return Path(frame.f_locals["config_path"])
        if path := getattr(frame.f_locals.get("config"), "load_config", None):
            return Path(path)
    return Path("run/config.yml")
