"""Finding a model's files, on this machine or on the hub."""
