"""Stored results of stages, keyed by their inputs. Resuming, reruns and workers all rest on it."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from pydantic import BaseModel

Arrays = dict[str, np.ndarray]


class Shelf:
    """One stage's results for one set of inputs. An entry is there whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.key = folder.name

    def __contains__(self, name: object) -> bool:
        return self._path(name).exists()

    def get(self, name: object) -> Arrays:
        with np.load(self._path(name), allow_pickle=False) as stored:
            return dict(stored)

    def put(self, name: object, arrays: Arrays) -> None:
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part", delete=False) as file:
            np.savez(file, allow_pickle=False, **arrays)
        Path(file.name).replace(self._path(name))

    def fetch(self, name: object, make: Callable[[], Arrays]) -> Arrays:
        if name not in self:
            self.put(name, make())
        return self.get(name)

    def _path(self, name: object) -> Path:
        return self.folder / f"{name}.npz"


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or Path(os.environ.get("VISCTRL_CACHE") or user_cache_path("visctrl")) / "work"

    def shelf(self, stage: str, *inputs: Any) -> Shelf:
        """The shelf for these inputs: settings, arrays, files (by content) and plain values."""
        folder = self.root / f"{stage}-{digest(inputs)[:32]}"
        folder.mkdir(parents=True, exist_ok=True)
        return Shelf(folder)


def digest(value: Any) -> str:
    """A hash of a value; a path stands for its content."""
    if isinstance(value, BaseModel):
        value = dict(value)
    if isinstance(value, Path) and value.is_dir():
        value = {entry.name: entry for entry in sorted(value.iterdir()) if entry.is_file()}
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray):
        value = (value.shape, value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest())
    if isinstance(value, dict):
        value = list(value.items())
    text = f"[{','.join(map(digest, value))}]" if isinstance(value, list | tuple) else repr(value)
    return hashlib.sha256(text.encode()).hexdigest()
