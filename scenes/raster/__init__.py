"""The differentiable CPU rasteriser for 3D Gaussians. It follows the conventions of gsplat's CUDA kernels."""
