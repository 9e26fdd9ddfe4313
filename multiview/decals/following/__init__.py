"""Following one patch of a surface through a clip."""
