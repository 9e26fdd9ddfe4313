"""A change of surface: what is decided once for a subject, and how each view then lights its paint."""
