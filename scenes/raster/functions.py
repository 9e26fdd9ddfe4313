"""The kernels as two differentiable torch functions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from scenes.raster.composite import composite, composite_backward
from scenes.raster.project import COLUMNS, Eye, project, project_backward
from scenes.raster.tiles import bin_ellipses

_turn = threading.Lock()
"""Without OpenMP or TBB, as on macOS, numba aborts if two threads are in a parallel kernel."""


@contextmanager
def _parallel() -> Iterator[None]:
    """Kernels run one at a time, on as many threads as torch has."""
    with _turn:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
        # numba's start gives OpenMP every core. torch shares that setting, so workers would starve one another.
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        yield


@dataclass
class ScreenGradients:
    """The gradients of the ellipses' centres, filled in by the backward pass, under the names that gsplat reads."""

    grad: Tensor | None = None
    absgrad: Tensor | None = None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class Project(torch.autograd.Function):
    """(eye, means, quats, scales, opacities, degree-0 colours, higher harmonics) -> (ellipses, radii)."""

    @staticmethod
    def forward(ctx: Any, eye: Eye, *gaussians: Tensor) -> tuple[Tensor, Tensor]:
        count = len(gaussians[0])
        ellipses, radii = torch.zeros(count, COLUMNS), torch.zeros(count, dtype=torch.int32)
        with _parallel():
            project(np.hstack(eye, dtype=float), tuple(map(_array, gaussians)), ellipses.numpy(), radii.numpy())
        ctx.eye = eye
        ctx.save_for_backward(ellipses, *gaussians)
        ctx.mark_non_differentiable(radii)
        return ellipses, radii

    @staticmethod
    def backward(ctx: Any, pull: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        ellipses, *gaussians = map(_array, ctx.saved_tensors)
        # Harmonics that are held still don't steer the Gaussians' places either.
        eye = ctx.eye if ctx.needs_input_grad[-1] else ctx.eye._replace(bands=0)
        if not eye.bands:
            # No gradient, rather than a zero one, spares the optimiser three quarters of all parameters.
            gaussians[-1] = gaussians[-1][:, :0].copy()
        grads = [torch.zeros(each.shape) for each in gaussians]
        with _parallel():
            project_backward(
                np.hstack(eye, dtype=float), tuple(gaussians), ellipses, _array(pull), tuple(map(_array, grads))
            )
        return None, *grads[:-1], grads[-1] if eye.bands else None


class Composite(torch.autograd.Function):
    """(ellipses, depths, radii, window, screen gradients) -> a picture of the four values and alpha."""

    @staticmethod
    def forward(
        ctx: Any, ellipses: Tensor, depths: Tensor, radii: Tensor, window: Any, screen: ScreenGradients
    ) -> Tensor:
        ctx.tiles = bin_ellipses(_array(ellipses), _array(depths), _array(radii), window)
        ctx.screen, ctx.count = screen, len(radii)
        with _parallel():
            picture = torch.from_numpy(composite(ctx.tiles))
        ctx.save_for_backward(picture)
        return picture

    @staticmethod
    def backward(ctx: Any, pull: Tensor) -> tuple[Tensor | None, ...]:
        with _parallel():
            summed = composite_backward(ctx.tiles, _array(*ctx.saved_tensors), _array(pull), ctx.count)
        grads = torch.from_numpy(summed)
        ctx.screen.grad, ctx.screen.absgrad = grads[None, :, :2], grads[None, :, COLUMNS:]
        return grads[:, :COLUMNS], None, None, None, None
