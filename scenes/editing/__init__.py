"""Editing a scene: masks onto Gaussians, key views to all views, and the result to files."""
