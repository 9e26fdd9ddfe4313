"""What a user can say of the views of a splat file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from editors.errors import VisCtrlError

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Aim:
    """In the file's coordinates. Whatever is None is found from the Gaussians."""

    look_at: Vector | None = None
    distance: float | None = None
    up: Vector | None = None

    @classmethod
    def of(cls, look_at: Any, distance: Any, up: Any) -> "Aim":
        """From lists, arrays or plain numbers, which are checked."""
        point, direction = _numbers("--look-at", look_at, 3), _numbers("--up", up, 3)
        far = _numbers("--distance", distance, 1)
        if far and far[0] <= 0:
            raise VisCtrlError(f"--distance can't be {distance}. Give more than 0, in the scene's units.")
        if direction and not any(direction):
            raise VisCtrlError("--up can't be 0 0 0. Give a direction, such as 0 0 1 for z.")
        return cls(point, far and far[0], direction)

    def given(self) -> dict[str, Any]:
        return {name: np.array(value).tolist() for name, value in asdict(self).items() if value is not None}

    def as_flags(self) -> str:
        words = {name: [f"{each:g}" for each in np.atleast_1d(value)] for name, value in self.given().items()}
        return " ".join(f"--{name.replace('_', '-')} {' '.join(words[name])}" for name in words)

    def refuse_for(self, capture: Path) -> None:
        if self.given():
            raise VisCtrlError(
                f"Only a splat file alone has views to aim, and {capture} is none. Drop {self.as_flags()}."
            )


UNAIMED = Aim()


def _numbers(flag: str, value: Any, count: int) -> Any:
    if value is None:
        return None
    try:
        return tuple(np.asarray_chkfinite(value, float).reshape(count).tolist())
    except TypeError, ValueError:
        wanted = "three finite numbers, X Y Z" if count == 3 else "one finite number"
        raise VisCtrlError(f"{flag} can't be {value!r}. Give {wanted}.") from None
