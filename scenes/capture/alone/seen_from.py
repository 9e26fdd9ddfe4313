"""From where an object was photographed, as its Gaussians' view-dependent colour remembers.

Training starts the harmonics at zero, and each photo moves them along their values in its own direction. So they end
up varying most from the sides that had cameras. The odd and even degrees together tell a side from its opposite.
"""

import numpy as np

from scenes.raster.harmonics import basis_at
from scenes.splats.gaussians import Splats


def attention(splats: Splats, sights: np.ndarray) -> np.ndarray:
    """For each unit line of sight, a share of the photos, where 1 is the average; all 1 if the Gaussians can't tell."""
    if splats.degree < 2:
        return np.ones(len(sights))
    coefficients = splats.features_rest.nan_to_num(0, 0, 0).transpose(1, 2).flatten(0, 1).double().numpy()
    products = coefficients.T @ coefficients
    sizes = np.sqrt(products.diagonal())
    if not sizes[:8].all():
        return np.ones(len(sights))
    # Higher degrees join the training later, and stay smaller.
    trained = np.flatnonzero(sizes)
    basis = basis_at(sights)[:, trained] / sizes[trained]
    return np.einsum("ni,ij,nj->n", basis, products[np.ix_(trained, trained)], basis) * 4 * np.pi / len(trained)
