"""Training with nerfstudio: splatfacto on any device, the `visctrl` method and its datamanager."""
