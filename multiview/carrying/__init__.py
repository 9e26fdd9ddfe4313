"""From key views to all the others."""
