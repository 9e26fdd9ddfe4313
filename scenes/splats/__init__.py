"""3D Gaussians: their parameters, their files, and rendering them from cameras."""
