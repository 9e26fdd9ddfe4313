"""A set of 3D Gaussians, in splatfacto's parameters."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from jaxtyping import Float32
from scipy.spatial.transform import Rotation
from torch import Tensor

from scenes.raster.harmonics import C0, MAX_DEGREE, basis_at
from scenes.splats.camera import Similarity

_THICKNESS = 1e-3
"""A disc's, as a share of its width: far below a pixel, and still within float32 when squared."""
_FAR = 20.0
"""A logarithm or a logit that looks the same as an infinite one."""


@dataclass(frozen=True, eq=False)
class Splats:
    means: Float32[Tensor, "n 3"]
    scales: Float32[Tensor, "n 3"]
    """Logarithms."""
    quats: Float32[Tensor, "n 4"]
    """w, x, y, z, of any length."""
    features_dc: Float32[Tensor, "n 3"]
    features_rest: Float32[Tensor, "n harmonics 3"]
    opacities: Float32[Tensor, "n 1"]
    """Logits."""

    @classmethod
    def round(cls, means: Tensor, sizes: Tensor, colours: Tensor, opacity: float) -> "Splats":
        """Spheres with these deviations and plain colours."""
        count = len(means)
        return cls(
            means=means,
            scales=sizes.log()[:, None].repeat(1, 3),
            quats=means.new_tensor([1, 0, 0, 0]).repeat(count, 1),
            features_dc=(colours - 0.5) / C0,
            features_rest=means.new_zeros(count, 0, 3),
            opacities=means.new_full((count, 1), opacity).logit(),
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Splats":
        return cls(**{name: torch.from_numpy(np.ascontiguousarray(arrays[name], np.float32)) for name in NAMES})

    @classmethod
    def joined(cls, parts: Sequence["Splats"]) -> "Splats":
        return parts[0] if len(parts) == 1 else cls(*(torch.cat([vars(p)[name] for p in parts]) for name in NAMES))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.detach().cpu().numpy() for name, tensor in vars(self).items()}

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, rows: Tensor | slice) -> "Splats":
        return self.map(lambda tensor: tensor[rows])

    def map(self, change: Callable[[Tensor], Tensor]) -> "Splats":
        return Splats(*map(change, vars(self).values()))

    def to(self, device: torch.device | str) -> "Splats":
        return self.map(lambda tensor: tensor.to(device))

    @property
    def degree(self) -> int:
        return math.isqrt(self.features_rest.shape[1] + 1) - 1

    @property
    def colours(self) -> Float32[Tensor, "n 3"]:
        """Averaged over all directions."""
        return self.features_dc * C0 + 0.5

    @property
    def is_drawn(self) -> Tensor:
        """Files hold rows with a NaN or an infinity. Only an infinite opacity and a size of nothing mean anything."""
        parts = self.means, self.scales.exp(), self.quats, self.features_dc, self.features_rest.flatten(1)
        return (sum(each.sum(dim=1) for each in parts) + self.opacities[:, 0].sigmoid()).isfinite()

    def finite(self) -> "Splats":
        """Those that are drawn, with numbers in place of their infinities."""
        drawn = self[self.is_drawn]
        return replace(
            drawn,
            scales=drawn.scales.nan_to_num(neginf=-_FAR),
            opacities=drawn.opacities.nan_to_num(posinf=_FAR, neginf=-_FAR),
        )

    def with_degree(self, degree: int) -> "Splats":
        """With higher harmonics dropped, or zero ones added."""
        missing = (degree + 1) ** 2 - 1 - self.features_rest.shape[1]
        if not missing:
            return self
        return replace(self, features_rest=torch.nn.functional.pad(self.features_rest, (0, 0, 0, missing)))

    def flattened(self) -> "Splats":
        """As discs: each loses its shortest axis, and is turned so that this is its third."""
        shortest = self.scales.argmin(dim=1)
        # A third of a turn about the diagonal hands each axis on to the next.
        turns = self.quats.new_tensor([[0.5, 0.5, 0.5, 0.5], [0.5, -0.5, -0.5, -0.5], [1, 0, 0, 0]])[shortest]
        (w, v), (turn_w, turn_v) = self.quats.split([1, 3], dim=1), turns.split([1, 3], dim=1)
        along = w * turn_v + turn_w * v + torch.linalg.cross(v, turn_v)
        quats = torch.cat([w * turn_w - (v * turn_v).sum(dim=1, keepdim=True), along], dim=1)
        kept = self.scales.gather(1, (shortest[:, None] + shortest.new_tensor([1, 2])) % 3)
        return replace(self, quats=quats, scales=disc_scales(kept))

    def moved(self, change: Similarity) -> "Splats":
        """The same scene in other coordinates, up to degree 3. View-dependent colour turns with it."""
        x, y, z, w = Rotation.from_matrix(change.rotation).as_quat()
        left_product = self.quats.new_tensor([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
        # A rotation mixes harmonics linearly, so a fit on enough directions is exact.
        directions = Rotation.random(64, 0).apply([0, 0, 1])
        mixing = np.linalg.lstsq(basis_at(directions), basis_at(directions @ change.rotation), rcond=None)[0]
        rest = self.features_rest[:, : (MAX_DEGREE + 1) ** 2 - 1]
        return replace(
            self,
            means=self.means.new_tensor(change(self.means.detach().cpu().numpy())),
            scales=self.scales + math.log(change.scale),
            quats=self.quats @ left_product.T,
            features_rest=rest.new_tensor(mixing[: rest.shape[1], : rest.shape[1]]) @ rest,
        )


def disc_scales(two: Float32[Tensor, "n 2"]) -> Float32[Tensor, "n 3"]:
    """The scales of surfels (2DGS), which have two, as those of very thin Gaussians."""
    return torch.cat([two, two.amin(dim=1, keepdim=True) + math.log(_THICKNESS)], dim=1)


NAMES = tuple(Splats.__annotations__)
