"""The networks that are loaded: `Models` loads, keeps and unloads them, and each is used by one thread at a time."""

import gc
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, Self

from editors.networks.fetching.loading import naming_failures, quiet_libraries
from editors.networks.fetching.weights import Source, stamp
from editors.networks.turns import turn

if TYPE_CHECKING:
    from editors.networks.devices import Compute
    from editors.networks.fetching.download import Listener


class Network:
    """A loaded model. Its constructor takes the weights' place on disk, the `Compute`, and any options."""

    source: ClassVar[Source]
    always_float32: ClassVar[bool] = False
    """Whether it ignores the run's precision."""
    kept: ClassVar[int] = 1
    """How many of its kind stay loaded, for jobs that alternate between models or sizes."""

    def __init__(self, compute: "Compute") -> None:
        self.compute = compute
        self._lock = threading.RLock()

    @classmethod
    def fetch(cls, name: str, half: bool, listener: "Listener | None") -> Path:
        """Bring the weights to this machine. Other threads' networks run on meanwhile."""
        from editors.networks.fetching.download import obtain

        return obtain(name, cls.source.layout, half, listener) if cls.source.layout else Path(name)

    @classmethod
    def load(cls, path: Path, compute: "Compute", *options: Any) -> Self:
        build: Callable[..., Self] = cls
        return build(path, compute, *options)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Sole use of this network. It must cover all work on its tensors, and all the time that hooks are on it."""
        with turn(alone=self.compute.device.type == "mps"), self._lock:
            yield


Key = tuple[Any, ...]
"""A network's class, and then all that decides what is loaded."""


def holding[N: Network, **P, R](method: Callable[Concatenate[N, P], R]) -> Callable[Concatenate[N, P], R]:
    """A network's method that runs with the network held."""

    @wraps(method)
    def held(self: N, /, *positional: P.args, **named: P.kwargs) -> R:
        with self.held():
            return method(self, *positional, **named)

    return held


class Models:
    """Networks, loaded when first asked for and kept until unloaded. Threads may share one."""

    def __init__(self) -> None:
        self._loaded: dict[Key, Any] = {}
        """The least recently used first."""
        self._listing = threading.Lock()

    def get[N: Network](
        self, kind: type[N], name: str, compute: "Compute", *options: Hashable, listener: "Listener | None" = None
    ) -> N:
        """The network of this hub id, file or folder. `listener` hears of its download, if there is one."""
        import torch

        if kind.always_float32:
            compute = replace(compute, dtype=torch.float32)
        key: Key = kind, name, stamp(name), compute, *options
        if network := self._recall(key):
            return network
        with naming_failures(kind.source, name):
            path = kind.fetch(name, compute.dtype != torch.float32, listener)
            with turn(alone=True):
                # Another thread may have loaded it while this one waited.
                return self._recall(key) or self._load(key, kind, path, compute, options)

    def unload(self) -> None:
        """Give back the networks' memory. A job that is running keeps those it is using, and loads others anew."""
        self._drop(lambda keys: keys)

    def _recall(self, key: Key) -> Any:
        with self._listing:
            if key in self._loaded:
                self._loaded[key] = self._loaded.pop(key)
            return self._loaded.get(key)

    def _load[N: Network](
        self, key: Key, kind: type[N], path: Path, compute: "Compute", options: tuple[Hashable, ...]
    ) -> N:
        # Room is made first: two diffusion models may not fit at once.
        self._drop(lambda keys: [each for each in reversed(keys) if each[0] is kind][kind.kept - 1 :])
        with quiet_libraries() if kind.source.layout else nullcontext():
            network = kind.load(path, compute, *options)
        with self._listing:
            self._loaded[key] = network
        return network

    def _drop(self, choose: Callable[[list[tuple[Hashable, ...]]], list[tuple[Hashable, ...]]]) -> None:
        with turn(alone=True):
            with self._listing:
                devices = {self._loaded.pop(key).compute.device.type for key in choose(list(self._loaded))}
            if devices:
                gc.collect()
            for device in devices - {"cpu"}:
                import torch

                torch.get_device_module(device).empty_cache()


SHARED = Models()
"""What a run is handed unless it is given its own, so that models stay loaded from one call to the next."""


def unload_models() -> None:
    """Free the memory of the models that earlier calls loaded. The next call loads those it needs again."""
    SHARED.unload()
