"""What all tabs and jobs share: the uploads, the sources that are open, and pictures to show."""

import uuid
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from multiview.running.run import Progress, Run
from multiview.running.store import Store
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from visctrl.page.inputs.draft import Draft, Opening
from visctrl.page.inputs.marking import Choice, Marked
from visctrl.page.inputs.presets import Presets
from visctrl.page.inputs.recipe import Recipe
from visctrl.page.inputs.sources import Source
from visctrl.page.inputs.uploads import Uploads
from visctrl.page.showing.wording import Wording

_OPEN_SOURCES = 4
"""Each clip keeps some decoded frames."""


class Bench:
    def __init__(self, folder: Path, base: Mapping[str, Any]) -> None:
        """`folder` is the temporary one, and `base` holds the settings that were typed after `visctrl ui`."""
        self.uploads, self.presets, self.wording = Uploads(folder), Presets(base), Wording(folder)
        self.pictures = folder / "pictures"
        self.pictures.mkdir()
        self.files: dict[str, dict[str, str]] = {}
        """What the page shows of each upload."""
        self.open = lru_cache(_OPEN_SOURCES)(self._open)
        self._store = Store()
        self._marked: WeakValueDictionary[Choice, Marked] = WeakValueDictionary()

    def _open(self, path: Path, how: Opening) -> Source:
        return Source.open(path, how, self.presets.settings[self.presets.start].colour_space)

    def source(self, how: Opening) -> Source:
        return self.open(self.uploads[how.id], how)

    def recipe(self, draft: Draft) -> Recipe:
        return Recipe(draft, self.presets, self.uploads)

    def run(self, settings: Settings, progress: Progress) -> Run:
        """A new one for each piece of work, because a run belongs to one thread."""
        return Run(settings, MediaFiles(), progress, self._store)

    def marked(self, choice: Choice, progress: Progress) -> Marked:
        """A job takes the one that its tab shows, for as long as that is there."""
        if (marked := self._marked.get(choice)) is None:
            marked = self._marked[choice] = Marked.of(choice, self.run(self.presets.settings[choice.preset], progress))
        return marked

    def show(self, content: bytes, suffix: str = ".jpg") -> str:
        """Keep a picture, and give its address."""
        name = uuid.uuid4().hex + suffix
        (self.pictures / name).write_bytes(content)
        return f"/pictures/{name}"
