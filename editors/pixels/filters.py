"""Picture and mask filters whose cost does not grow with their radius."""

import cv2
import numpy as np

from editors.base import Mask, Matte, Picture


def resize(values: np.ndarray, size: tuple[int, int], enlarging: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Values at a new width and height, averaged when shrinking. A mask stays a mask."""
    if values.shape[1::-1] == size:
        return values
    if values.dtype == bool:
        return resize(values.view(np.uint8) * np.uint8(255), size) > 127
    shrinking = size[0] * size[1] < values.shape[0] * values.shape[1]
    if shrinking and values.ndim == 3 and values.shape[2] > 4:
        # OpenCV averages at most four channels at a time.
        return np.dstack([resize(values[..., first : first + 4], size) for first in range(0, values.shape[2], 4)])
    resized = cv2.resize(values, size, interpolation=cv2.INTER_AREA if shrinking else enlarging)
    return resized.reshape(*size[::-1], *values.shape[2:])


def size_of(values: np.ndarray) -> tuple[int, int]:
    return values.shape[1], values.shape[0]


def scaled(size: tuple[int, int] | np.ndarray, scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def luminance(picture: Picture) -> Matte:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def ramp(values: np.ndarray | np.floating | float, zero: float, one: float) -> np.ndarray:
    """A smooth step that is 0 at `zero` and 1 at `one`, which may be the smaller."""
    along = np.asarray((values - np.float32(zero)) / np.float32(one - zero))
    along.clip(0, 1, out=along)
    step = np.asarray(3 - 2 * along)
    step *= along
    step *= along
    return step


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    if sigma <= 0:
        return values
    if sigma <= 5:
        return cv2.GaussianBlur(values, (0, 0), sigma)
    size = size_of(values)
    return resize(cv2.GaussianBlur(resize(values, scaled(size, 2.5 / sigma)), (0, 0), 2.4), size)


def per_pixel(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Weights shaped to multiply values that may have channels. numpy is slow to broadcast along a short last axis."""
    if values.ndim == weights.ndim:
        return weights
    is_picture = weights.ndim == 2 and weights.dtype == np.float32 and 1 < values.shape[2] <= 4
    return cv2.merge([weights] * values.shape[2]) if is_picture else weights[..., None]


def channel_sum(picture: Picture) -> Matte:
    """`sum(-1)`, many times faster."""
    return cv2.transform(picture, np.ones((1, picture.shape[2]), np.float32))


def power(values: np.ndarray, exponent: float) -> np.ndarray:
    """Of values that are positive or count as 0. Without AVX-512, numpy's own is not vectorised."""
    return np.exp(np.float32(exponent) * np.log(np.maximum(values, np.float32(1e-12))))


def masked_blur(values: np.ndarray, weights: Mask | Matte, sigma: float) -> np.ndarray:
    """A blur that takes in only the weighted pixels."""
    weights = weights.astype(np.float32) + np.float32(1e-6)
    return blur(values * per_pixel(weights, values), sigma) / per_pixel(blur(weights, sigma), values)


def fill(values: np.ndarray, known: Mask | Matte) -> np.ndarray:
    """The values, continued smoothly into the pixels that are not known."""
    weights = known.astype(np.float32)
    return _fill_weighted(values * per_pixel(weights, values), weights)


def _fill_weighted(weighted: np.ndarray, weights: Matte) -> np.ndarray:
    if max(weights.shape) == 1:
        return weighted / per_pixel(np.maximum(weights, 1e-12), weighted)
    size = size_of(weights)
    half = (size[0] + 1) // 2, (size[1] + 1) // 2
    coarse, coarse_weights = resize(weighted, half), resize(weights, half)
    # A coarse pixel is fully known once a quarter of it is, which keeps the continuation local.
    gain = 1 / np.maximum(coarse_weights, 0.25)
    around = _fill_weighted(coarse * per_pixel(gain, coarse), coarse_weights * gain)
    return weighted + per_pixel(1 - weights, weighted) * resize(around, size)


def depth(mask: Mask) -> Matte:
    """Each pixel's distance to the outside of the mask. The picture's border is not outside."""
    distance = cv2.distanceTransform(np.ascontiguousarray(mask).view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distance, np.float32(sum(mask.shape)))


def grow(mask: Mask, pixels: float) -> Mask:
    return depth(~mask) <= pixels if pixels >= 1 and mask.any() else mask


def shrink(mask: Mask, pixels: float) -> Mask:
    return ~grow(~mask, pixels)


def opened(mask: Mask, pixels: float, margin: float = 0) -> Mask:
    """The mask without its parts that are thinner than twice `pixels`, and with `margin` around the rest."""
    return grow(shrink(mask, pixels), pixels + margin)


def overlap(first: Mask, second: Mask) -> float:
    """Intersection over union."""
    return float(np.count_nonzero(first & second) / max(1, int(np.count_nonzero(first | second))))


def snap_to_edges(values: Matte, guide: Picture, sigma: float, smoothness: float = 1e-3) -> Matte:
    """The guided filter (He et al., 2010): values made locally linear in the guide's colours."""
    mean, mean_value = blur(guide, sigma), blur(values, sigma)
    covariance = blur(guide * values[..., None], sigma) - mean * mean_value[..., None]
    rows = [blur(guide * guide[..., [row]], sigma) - mean * mean[..., [row]] for row in range(3)]
    for row in range(3):
        rows[row][..., row] += smoothness
    adjugate = [np.cross(rows[(row + 1) % 3], rows[(row + 2) % 3]) for row in range(3)]
    slope = np.dstack([(part * covariance).sum(-1) for part in adjugate]) / (rows[0] * adjugate[0]).sum(-1)[..., None]
    return (blur(slope, sigma) * guide).sum(-1) + blur(mean_value - (slope * mean).sum(-1), sigma)


def pixel_grid(size: tuple[int, int]) -> np.ndarray:
    """Each pixel's own x and y."""
    return cv2.merge(np.meshgrid(np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)))


def sample(values: np.ndarray, places: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The values at each x and y; past the border, the border's."""
    return cv2.remap(values, places, None, method, borderMode=cv2.BORDER_REPLICATE)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def core(mask: Mask, pixels: float) -> Mask:
    """The mask without its outline, whose pixels are partly background; all of it if it is too thin for that."""
    inner = shrink(mask, pixels)
    if np.count_nonzero(inner) > 0.3 * np.count_nonzero(mask):
        return inner
    return mask if mask.any() else ~mask
