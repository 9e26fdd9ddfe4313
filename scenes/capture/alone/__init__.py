"""A splat file with no cameras: its object, which way is up, and views that show the object whole."""
