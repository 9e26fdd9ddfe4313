"""A job's context and its stored work."""
