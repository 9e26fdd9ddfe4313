"""A regular package, because torch-fidelity installs a top-level `tests` that would hide a namespace package."""
