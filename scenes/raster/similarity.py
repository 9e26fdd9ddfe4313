"""SSIM with its gradient. On a CPU, torch's grouped convolutions would cost more than rendering does."""

from typing import Any

import cv2
import numpy as np
import torch
from numba import njit
from torch import Tensor

WINDOW = 11
_INSIDE = slice(WINDOW // 2, -(WINDOW // 2))
_C1, _C2 = np.float32(0.01**2), np.float32(0.03**2)


def ssim(target: Tensor, picture: Tensor) -> Tensor:
    """The mean structural similarity of two height x width x 3 pictures; only `picture` gets a gradient."""
    return _Similarity.apply(target, picture)


def _blur(picture: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture, (WINDOW, WINDOW), 1.5, borderType=cv2.BORDER_CONSTANT)


class _Similarity(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, target: Tensor, picture: Tensor) -> Tensor:
        x, y = target.contiguous().numpy(), picture.detach().contiguous().numpy()
        ctx.x, ctx.y, ctx.maps = x, y, [_blur(each) for each in (x, y, x * x + y * y, x * y)]
        _score_and_slopes(*(each.reshape(-1) for each in ctx.maps))
        return torch.tensor(np.mean(cv2.mean(ctx.maps[0][_INSIDE, _INSIDE])[:3]), dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, pull: Tensor) -> tuple[None, Tensor]:
        for slope in ctx.maps[1:]:
            slope[: _INSIDE.start] = slope[_INSIDE.stop :] = slope[:, : _INSIDE.start] = slope[:, _INSIDE.stop :] = 0
        gradient, by_squares, by_product = map(_blur, ctx.maps[1:])
        cv2.accumulateProduct(by_squares, ctx.y, gradient)
        cv2.accumulateProduct(by_product, ctx.x, gradient)
        return None, torch.from_numpy(gradient).mul_(pull / ctx.maps[0][_INSIDE, _INSIDE].size)


@njit(cache=True, fastmath=True, error_model="numpy")
def _score_and_slopes(mean_x: np.ndarray, mean_y: np.ndarray, squares: np.ndarray, product: np.ndarray) -> None:
    """In place: the score, then its slopes by the mean of y, by the sum of squares (doubled) and by the product."""
    two = np.float32(2)
    for i in range(len(mean_x)):
        x, y = mean_x[i], mean_y[i]
        light, structure = two * x * y + _C1, two * (product[i] - x * y) + _C2
        light_norm, structure_norm = x * x + y * y + _C1, squares[i] - x * x - y * y + _C2
        inverse = np.float32(1) / (light_norm * structure_norm)
        score = mean_x[i] = light * structure * inverse
        mean_y[i] = two * inverse * (x * (structure - light) - y * score * (structure_norm - light_norm))
        squares[i], product[i] = -two * score * light_norm * inverse, two * light * inverse
