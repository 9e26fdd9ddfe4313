"""nerfstudio's coordinates: cameras upright, centred, and within one unit. Its learning rates assume them."""

from collections.abc import Sequence

import numpy as np
import torch
from nerfstudio.cameras.camera_utils import auto_orient_and_center_poses

from scenes.splats.camera import Camera, Similarity


def standard_space(cameras: Sequence[Camera]) -> Similarity:
    """What nerfstudio's own dataparser would apply to these cameras."""
    centre = np.mean([camera.position for camera in cameras], axis=0)
    # Centred first, in double precision: surveyed captures lie millions of units from their origin.
    centring = Similarity(offset=-centre)
    poses = torch.tensor(np.array([camera.moved(centring).to_world for camera in cameras]), dtype=torch.float32)
    oriented, transform = auto_orient_and_center_poses(poses, method="up", center_method="poses")
    left, _, right = np.linalg.svd(transform[:, :3].double().numpy())
    return centring.then(Similarity(left @ right, scale=1 / float(oriented[:, :3, 3].abs().max())))
