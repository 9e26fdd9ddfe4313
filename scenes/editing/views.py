"""A capture through the pipeline: every view edited, and the Gaussians that must follow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from editors.errors import VisCtrlError
from multiview import pipeline
from multiview.carrying.carrier import Carrier
from multiview.carrying.one_colour import OneColour
from multiview.decals.stuck import Stuck
from multiview.editing import pack_edit, unpack_edit
from multiview.pictures.layers import Layer, ViewEdit, together
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.running.store import Shelf, digest
from multiview.settings import Hint, Subject
from multiview.settings.in_memory import Place
from scenes.capture.shots import Capture
from scenes.editing.carrying.carrier import Carriers
from scenes.editing.carrying.decals import SceneSights
from scenes.editing.carrying.keeping import Keeping
from scenes.editing.carrying.surface import Surface
from scenes.media.pictures import MediaFiles, PictureViews
from scenes.splats.gaussians import Splats


@dataclass(frozen=True)
class EditedSubject:
    subject: Subject
    members: Tensor
    weights: Tensor
    surface: Surface
    """Its views are numbered along the capture's path."""
    key: str
    """Stands for what `members` and `weights` were found from."""
    shine: float = 0.0
    """From 0 for fur or cloth to 1 for lacquer."""
    is_plain: bool = False
    """Whether it only gets another colour, which its Gaussians can show as they are."""


@dataclass(frozen=True)
class EditedViews:
    """Views are numbered as the capture's shots."""

    subjects: Sequence[EditedSubject]
    keys: Sequence[int]
    fingerprint: str
    shelf: Shelf

    @property
    def are_plain(self) -> bool:
        return all(each.is_plain for each in self.subjects)

    def __getitem__(self, index: int) -> ViewEdit:
        return unpack_edit(self.shelf.get(index))


def check_edit(capture: Capture, run: Run) -> None:
    """Whatever can fail without Gaussians: the selection, the references and the models."""
    pipeline.check(capture.source, run)
    views = _Tour(capture)
    with views.lent_to(run):
        for subject in run.settings.all_subjects():
            if not Stuck.of(views, views.renumbered(subject), run):
                pipeline.prepare(views, views.renumbered(subject), run)
            if subject.mask and _has_every_mask(subject):
                masks = map(run.files.mask, run.files.matching(subject.mask, views))
                if not any((mask ^ subject.invert).any() for mask in masks):
                    raise VisCtrlError(f"The masks in {subject.mask} show the subject in no view. Check them.")


def edit_capture(capture: Capture, splats: Splats, run: Run) -> EditedViews:
    views, subjects = _Tour(capture), run.settings.all_subjects()
    with views.lent_to(run):
        done = [_edit_subject(views, each, splats, run) for each in subjects]
    keys = list(dict.fromkeys(capture.path[key] for each in done for key in each.keys))
    run.key_views = {capture.shots[key].number for key in keys}
    shelf, digests = run.store.scratch(), []
    with run.stage("carry"):
        for place, index in enumerate(run.counting("carry", capture.path)):
            edits = (pipeline.view_of(each.edited, number, views, place, run) for number, each in enumerate(done))
            merged = together([_covering(a, each.opacity, views, place) for a, each in zip(edits, done, strict=True)])
            shelf.put(index, packed := pack_edit(merged))
            digests.append(digest(packed))
    return EditedViews([each.subject for each in done], keys, digest(digests), shelf)


class _Done(NamedTuple):
    edited: pipeline.Edited[Carrier] | Stuck
    subject: EditedSubject
    keys: Sequence[int]
    opacity: float
    """Whatever of its strength a subject's editor was not given is a dissolve."""


def _edit_subject(views: "_Tour", subject: Subject, splats: Splats, run: Run) -> _Done:
    keeping = Keeping(splats, views.shots, run)
    if stuck := Stuck.of(views, views.renumbered(subject), run):
        under = SceneSights(stuck.places, splats, views.shots, run)
        stuck.followed(under.follow, in_time=False, agree=keeping)
        # Its `grow` widens a selection, and adds no Gaussians.
        flat, members = subject.model_copy(update={"grow": 0}), under.members & ~keeping.members
        found = EditedSubject(flat, members, under.lifted.weights, under.surface, under.lifted.key)
        return _Done(stuck, found, stuck.keys, subject.strength)
    carriers = Carriers(splats, views.shots)
    edited = pipeline.edit_subject(views, views.renumbered(subject), run, carriers, keeping, carriers.spaced())
    body, lighting = carriers.body, edited.prepared.editor.lighting
    shine = lighting.surface.material.old.shine if lighting else 0.0
    is_plain = isinstance(edited.carrier, OneColour) and not subject.start_from
    members = body.lifted.members & ~keeping.members
    found = EditedSubject(subject, members, body.lifted.weights, body.surface, body.key, shine, is_plain)
    return _Done(edited, found, carriers.keys, subject.strength if edited.prepared.subject.strength == 1 else 1)


def _covering(edit: ViewEdit, opacity: float, views: Views, index: int) -> ViewEdit:
    """The same picture, with a dissolve moved from alpha into colour: refitting reads alpha as where the edit is."""
    layer = edit.layer
    if layer is None or opacity in (0, 1):
        return edit
    source = views.crop(index, layer.box)
    colour = source + np.float32(opacity) * (layer.colour - source)
    return ViewEdit(Layer(layer.box, colour, np.minimum(layer.alpha / np.float32(opacity), 1)), edit.mask)


def _has_every_mask(hint: Hint) -> bool:
    return hint.mask is not None and MediaFiles().has_one_per_view(hint.mask)


class _Tour(PictureViews):
    """The posed views along a camera path, for the tracker to follow. The user's numbers are translated to it."""

    def __init__(self, capture: Capture) -> None:
        self.shots, self.source = [capture.shots[index] for index in capture.path], capture.source
        super().__init__([shot.path for shot in self.shots], [shot.name for shot in self.shots])

    def renumbered(self, subject: Subject) -> Subject:
        corrections = tuple(hint.model_copy(update={"at": self._place_of(hint)}) for hint in subject.corrections)
        keyframes = tuple((self._place(number, True), path) for number, path in subject.keyframe)
        changes = {"at": self._place_of(subject), "corrections": corrections, "keyframe": keyframes}
        return subject.model_copy(update=changes)

    def _place_of(self, hint: Hint) -> int:
        has_places, masks = bool(hint.box or hint.point or hint.exclude), [hint.mask]
        if isinstance(hint, Subject):
            has_places, masks = bool(has_places or hint.keep or hint.corners), [*masks, hint.keep_mask]
        exact = has_places or any(mask and not MediaFiles().has_one_per_view(mask) for mask in masks)
        return self._place(hint.at, exact)

    def _place(self, at: int | str, exact: bool) -> int:
        number = self.source.index_of(at)
        place = int(np.abs([shot.number - number for shot in self.shots]).argmin())
        if exact and self.shots[place].number != number:
            nearest = self.shots[place].name
            raise VisCtrlError(f"No camera was found for view {at}. Use another with --at, such as {nearest}.")
        return place

    @contextmanager
    def lent_to(self, run: Run) -> Iterator[None]:
        """Inside, the run matches a folder's pictures to the user's order of views, not to this one."""
        files, run.files = run.files, _TourFiles(run.files, self)
        try:
            yield
        finally:
            run.files = files


class _TourFiles:
    def __init__(self, files: Any, tour: _Tour) -> None:
        self._files, self._tour = files, tour

    def __getattr__(self, name: str) -> Any:
        return getattr(self._files, name)

    def matching(self, folder: Place, _: Views) -> list[Any]:
        shots, source = self._tour.shots, self._tour.source
        if len(self._files.every_picture(folder, source)) == len(shots) < len(source):
            # Masks that were saved from this capture leave out the views that have no camera.
            posed = sorted(shots, key=lambda shot: shot.number)
            paths = self._files.matching(folder, PictureViews([s.path for s in posed], [s.name for s in posed]))
            by_number = {shot.number: path for shot, path in zip(posed, paths, strict=True)}
        else:
            by_number = dict(enumerate(self._files.matching(folder, source)))
        return [by_number[shot.number] for shot in shots]
