"""Captures: photos with cameras, from nerfstudio, instant-ngp, COLMAP, or posed here."""
