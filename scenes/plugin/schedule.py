"""What changes as training runs. splatfacto's settings assume 30,000 steps; a shorter run goes through them faster."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from gsplat.strategy import DefaultStrategy

from scenes.splats.toolkit import why_no_gsplat

FULL_STEPS = 30_000
CPU_STEPS = 2000
RETRAINING_SHARE = 5
"""Retraining takes a fifth as many steps as training: it starts from solved colours."""
_COLOURS_FIRST = 0.08
"""The share of an edit's steps in which only colours move."""
_NEVER = 10**9


def default_device() -> torch.device:
    """Where nerfstudio's commands train. Each of them asks as it starts, so nothing is compiled to find out."""
    return torch.device("cuda" if torch.cuda.is_available() and not why_no_gsplat() else "cpu")


def default_steps(device: torch.device) -> int:
    return FULL_STEPS if device.type == "cuda" else CPU_STEPS


@dataclass(frozen=True)
class Phase:
    """A stretch of training: fitting a scene to its photos, or fitting a subject to its edited views."""

    first: int = 0
    steps: int = FULL_STEPS
    editing: bool = False
    """With no steps, an edit is complete, and nothing may move."""

    @property
    def is_short_edit(self) -> bool:
        return self.editing and self.steps <= CPU_STEPS

    @property
    def _share(self) -> float:
        return min(1.0, max(self.steps, 1) / FULL_STEPS)

    def _stock_step(self, step: int) -> float:
        return math.inf if self.editing else (step - self.first) / self._share

    def downscale(self, step: int, config: Any) -> int:
        return 2 ** (
            config.num_downscales - int(min(self._stock_step(step) / config.resolution_schedule, config.num_downscales))
        )

    def degree(self, step: int, config: Any) -> int:
        # Harmonics triple the cost of a step on a CPU, and a short run gains little from having them early.
        return int(min(self._stock_step(step) * self._share**0.7 / config.sh_degree_interval, config.sh_degree))

    def rate(self, name: str, step: int) -> float:
        """A factor for a parameter group's learning rate."""
        if self.editing and not self.steps:
            return 0.0
        done = min(1.0, (step - self.first) / max(self.steps, 1))
        haste = min(self._share**-0.5, 4.0)
        if self.editing:
            if name in ("means", "scales", "quats", "opacities") and done < _COLOURS_FIRST:
                return 0.0
            factors = {"features_dc": 4 * haste, "means": haste / 2, "scales": haste**1.5, "quats": haste**1.8}
            factors["opacities"] = haste**0.8
            return factors.get(name, 1.0) * 0.2**done
        if name == "means":
            return haste * 0.01**done
        return haste ** (1 - done) if name in ("features_dc", "scales", "quats") else 1.0

    def strategy(self, config: Any, views: int) -> DefaultStrategy:
        """gsplat's densifier, for steps counted from 1 at the start of this phase."""
        every = min(config.refine_every, max(self.steps // (6 if self.editing else 25), 20))
        stop = max(int(0.3 * self.steps) // every, 1) * every * 2
        # Even a short run resets opacities once: only after that are floaters pruned.
        reset = min(config.reset_alpha_every * config.refine_every, stop // 2)
        resets = not self.editing and reset >= 400
        return DefaultStrategy(
            prune_opa=config.cull_alpha_thresh / (5 if self.editing else 1),
            grow_grad2d=config.densify_grad_thresh,
            # Cloning does not sharpen: an edit's Gaussians are always split.
            grow_scale3d=0 if self.editing else config.densify_size_thresh,
            grow_scale2d=config.split_screen_size,
            prune_scale3d=config.cull_scale_thresh,
            prune_scale2d=config.cull_screen_size,
            refine_scale2d_stop_iter=0 if self.editing else config.stop_screen_size_at,
            refine_start_iter=int(config.warmup_length * self._share),
            refine_stop_iter=min(stop, config.stop_split_at),
            reset_every=reset if resets else _NEVER,
            refine_every=every,
            pause_refine_after_reset=min(views + every, reset // 2) if resets else 0,
            absgrad=config.use_absgrad,
        )
