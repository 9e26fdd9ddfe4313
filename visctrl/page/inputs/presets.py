"""The presets on offer. All that is said of one follows from its settings."""

from collections.abc import Mapping
from typing import Any

from multiview.settings import PRESETS, Settings


class Presets:
    def __init__(self, base: Mapping[str, Any]) -> None:
        """`base` holds the settings that were typed after `visctrl ui`."""
        self.base = dict(base)
        self.start = str(base.get("preset", "light"))
        self.settings = {name: Settings(**self.base | {"preset": name}) for name in (self.start, *PRESETS)}

    def reading(self, what: str) -> list[str]:
        return [name for name, settings in self.settings.items() if what in settings.spec.accepts]

    def about(self, name: str) -> str:
        spec = self.settings[name].spec
        if not spec.traits.diffuses:
            return "quick, on any laptop" if spec.traits.paints else ""
        if "reference" not in spec.accepts:
            return "an edit in words"
        return "every view by itself, slow" if self.settings[name].every_view else "diffusion, wants a GPU"
