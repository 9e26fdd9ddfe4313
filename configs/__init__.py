"""The presets, installed as `multiview.presets`."""
