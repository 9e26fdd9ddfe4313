"""What is found in each frame whatever its new look, kept so that trying another look is quick."""

from collections.abc import Callable

import numpy as np

from multiview.running.store import Arrays, Shelf


class KeptPlanes:
    """They are kept in half precision, and given in it even when they are new, so that every run has the same ones."""

    def __init__(self, shelf: Shelf | None) -> None:
        """Without a shelf nothing is kept."""
        self._shelf = shelf

    def fetch(self, name: str, make: Callable[[], Arrays]) -> Arrays:
        if self._shelf is None:
            return make()
        return _with_floats(self._shelf.fetch(name, lambda: _with_floats(make(), np.float16)), np.float32)


def _with_floats(arrays: Arrays, kind: type[np.floating]) -> Arrays:
    return {name: each.astype(kind) if each.dtype.kind == "f" else each for name, each in arrays.items()}
