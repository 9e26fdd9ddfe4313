"""The compact formats of viewers. Each module reads and writes Gaussians in its file's own coordinates."""
