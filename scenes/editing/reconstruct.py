"""Training a scene from its capture."""

import math
from collections.abc import Sequence

import torch

from multiview.running.run import Run
from scenes.capture.seeds import seed_points
from scenes.capture.shots import Capture, Shot
from scenes.plugin.model import first_gaussians
from scenes.plugin.schedule import Phase, default_steps
from scenes.plugin.training import Example, Training
from scenes.splats.gaussians import Splats
from scenes.splats.toolkit import raster_device

CPU_PIXELS = 150_000
"""Without CUDA, views are shrunk by a whole factor until they have no more pixels than this."""
CUDA_SIDE = 1600
"""With it, until their longer side is no more than this, which is nerfstudio's limit."""


def default_downscale(shots: Sequence[Shot], device: torch.device) -> float:
    sizes = [shot.camera.size for shot in shots]
    if device.type == "cuda":
        return max(1, max(map(max, sizes)) / CUDA_SIDE)
    return math.ceil(math.sqrt(max(map(math.prod, sizes)) / CPU_PIXELS))


def example_of(shot: Shot, downscale: float) -> Example:
    camera = shot.camera.shrunk(downscale)
    return Example(camera, shot.picture(camera.size), trusted=shot.trusted(camera.size))


def reconstruct(capture: Capture, run: Run, steps: int | None = None, downscale: float | None = None) -> Splats:
    """Gaussians fitted to a capture that is in nerfstudio's coordinates. Finished or not, the work is stored."""
    device = raster_device(run.compute.device)
    steps, downscale = steps or default_steps(device), downscale or default_downscale(capture.shots, device)
    shelf = run.store.shelf("train", capture.fingerprint, steps, float(downscale), run.settings.seed, device.type)

    def train() -> Splats:
        points = seed_points(capture, run)
        with run.stage("train"), torch.random.fork_rng([]):
            torch.manual_seed(run.settings.seed % 2**63)
            first = first_gaussians(*map(torch.from_numpy, points)).to(device)
            examples = [example_of(shot, downscale) for shot in run.counting("read", capture.shots)]
            return Training("train", examples, Phase(0, steps), first).run(shelf, run)

    return Splats.from_arrays(shelf.fetch("splats", lambda: train().arrays()))
