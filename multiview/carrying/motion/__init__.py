"""Carrying an edit through a clip along optical flow."""
