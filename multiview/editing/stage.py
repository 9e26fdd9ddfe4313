"""Which views of a subject go to its editor, and the store of what came back."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property

from editors.base import Editor, Mask
from editors.spec import Mending
from multiview.editing.building import build_editor
from multiview.editing.crops import Crops
from multiview.editing.looks import load_look
from multiview.editing.packing import pack_edit, unpack_edit
from multiview.editing.paintings import Paintings
from multiview.pictures.layers import Start, ViewEdit
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.running.stage_keys import edit_key, pictures_key
from multiview.running.store import digest
from multiview.settings import Subject
from multiview.surfaces.deciding import decide
from multiview.surfaces.lighting import Lighting

Job = tuple[int, Mask, Start | None]
"""A view's index, its mask, and what is already edited of it."""

_WORTH_ANNOUNCING = 60
"""Seconds."""


class SubjectEditor:
    """Edits views of one subject. Results are stored by their inputs, so nothing is edited twice."""

    def __init__(
        self,
        views: Views,
        subject: Subject,
        run: Run,
        shown: tuple[int, Mask],
        on_workers: bool = False,
    ) -> None:
        """`shown` is the view by which the subject is judged, and its mask there, before `invert`.

        Workers' edits are kept apart, since their devices may not be this one.
        """
        self._subject, self._run = subject, run
        self.spec = run.settings.editor_for(subject)
        self.paintings = Paintings(views, subject, run)
        index, mask = shown
        self.look = load_look(subject, run, (views.frame(index), mask))
        self.lighting: Lighting | None = None
        self.lays_paint = self.spec.traits.paints and bool(subject.reference or subject.colour)
        if self.lays_paint:
            self.look, surface = decide(views, index, mask ^ subject.invert, subject, self.look, run)
            self.lighting = Lighting(views, surface, self.look, subject, run) if surface else None
        self._crops = Crops(views, subject, self.look, self.lighting, run)
        self._lessons: dict[int, Mask] = {}
        starts = pictures_key(self._crops.starts)
        self._key = digest((views.fingerprint, asdict(self.look), starts, edit_key(subject, run), on_workers))

    @property
    def hands_on_paint(self) -> bool:
        """Whether what is carried between views has no light of its own."""
        return self.lighting is not None and not self.paintings.paths

    @cached_property
    def mends(self) -> Mending:
        """A user's own paint must stay."""
        return None if self.paintings.paths else self.spec.traits.mends(self.look)

    @cached_property
    def editor(self) -> Editor:
        look = self.paintings.look(self._lessons) if self._lessons else self.look
        return build_editor(self.spec, look, self._run)

    def load(self, long_job: bool) -> None:
        """Build the editor now if its failure would otherwise come after long work."""
        if self.spec.traits.is_heavy or (long_job and not self._run.settings.only_paintings_guide(self._subject)):
            _ = self.editor

    def announce(self, chains: Sequence[Sequence[int]]) -> None:
        """Say how long these key views will take, if that is long. In a chain, each goes on from those before it."""
        # Workers have devices of their own.
        if not self.spec.traits.is_heavy or self._run.spread:
            return
        run = self._run
        edited = [(place, key) for keys in chains for place, key in enumerate(keys) if key not in self.paintings.paths]
        seconds = sum(self.editor.seconds_per_view(place > 0 and not run.settings.every_view) for place, _ in edited)
        if seconds > _WORTH_ANNOUNCING:
            views = f"{len(edited)} key views" if len(edited) > 1 else "one view"
            time = f"roughly {seconds / 60:.0f} min on {run.compute.device}"
            run.progress.say(f"Editing {views} will take {time}. --preset light is much faster.")

    def learn_from_paintings(self, mask_of: Callable[[int], Mask]) -> None:
        """With no other look, what the painted views don't show is made from what they do."""
        if self._run.settings.only_paintings_guide(self._subject):
            self._lessons = {index: mask for index in self.paintings.paths if (mask := mask_of(index)).any()}
            self._key = digest((self._key, self._lessons))

    def edit(self, jobs: Sequence[Job]) -> list[ViewEdit]:
        """Edit independent views."""
        with self._run.stage("edit"):
            # A scene judges the surface again once it has seen every side.
            shelf = self._run.store.shelf("edit", self._key, self.lighting and asdict(self.lighting.surface))
            names = [_entry_name(*job) for job in jobs]
            wants_figures = self._run.record_figures and not self._run.figures
            missing = {name: job for name, job in zip(names, jobs, strict=True) if name not in shelf or wants_figures}
            for name, edit in zip(missing, self._edit_anew(list(missing.values())), strict=True):
                shelf.put(name, pack_edit(edit))
            return [unpack_edit(shelf.get(name)) for name in names]

    def _edit_anew(self, jobs: Sequence[Job]) -> list[ViewEdit]:
        edits = {index: ViewEdit(None, mask) for index, mask, _ in jobs}
        requests = {}
        for index, mask, start in jobs:
            if mask.any() and index in self.paintings.paths:
                edits[index] = self.paintings.edit(index, mask)
            elif mask.any() and self._subject.strength > 0:
                requests[index] = self._crops.request(index, mask, start)
        if requests:
            before = self.editor.unet_evaluations
            results = self.editor.edit([request for _, request in requests.values()])
            self._run.unet_evaluations += self.editor.unet_evaluations - before
            for (index, (box, request)), result in zip(requests.items(), results, strict=True):
                edits[index] = self._crops.pasted(index, edits[index].mask, box, request, result)
                self._run.figures = self._run.figures or result.figures
        return list(edits.values())


def _entry_name(index: int, mask: Mask, start: Start | None) -> str:
    return f"{index}-{digest((mask, start and vars(start)))[:16]}"
