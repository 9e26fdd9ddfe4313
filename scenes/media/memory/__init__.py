"""Pictures that a Python caller holds as arrays, tensors or Pillow images."""
