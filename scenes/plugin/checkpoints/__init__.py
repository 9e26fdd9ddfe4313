"""What checkpoints hold besides Gaussians: the flags of their edit, and numpy's numbers."""
