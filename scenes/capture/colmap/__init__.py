"""pycolmap, in a process of its own: on macOS its OpenMP library and torch's abort a process that loads both."""
