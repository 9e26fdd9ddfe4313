"""The one pipeline: select, track, choose key views, edit them, and carry the edit to every view."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from editors.base import Look, Mask
from multiview.carrying.carrier import Carrier, Target
from multiview.carrying.every_view import BATCH, EveryView
from multiview.carrying.glancing import glanced
from multiview.carrying.motion.carrier import MotionCarrier
from multiview.carrying.one_colour import OneColour
from multiview.checks import check, check_subject
from multiview.coordinates import Coordinates
from multiview.decals.following.clip import ClipSights
from multiview.decals.stuck import Stuck
from multiview.editing import SubjectEditor
from multiview.editing.finishing import Finisher
from multiview.pictures.layers import ViewEdit, together
from multiview.pictures.passes import Passes
from multiview.pictures.views import Views
from multiview.running.run import Files, Run
from multiview.running.store import Store
from multiview.settings import Settings, Subject
from multiview.subjects.selection import select_all
from multiview.subjects.tracking import track
from multiview.surfaces.agreeing import Agree, Agreed

__all__ = ["check", "edit_subject", "edit_views", "prepare", "preview", "view_of"]

FlatCarrier = MotionCarrier | EveryView | OneColour
"""Those of photos and clips."""


def edit_views(views: Views, run: Run, first: int = 0) -> Iterator[ViewEdit]:
    """Edit a photo or a clip. The long work happens in this call; the iterator then gives the edits from `first` on."""
    check(views, run)
    subjects = [_stuck_or_prepared(views, each, run, run.spread is not None) for each in run.settings.all_subjects()]
    prepared = [each for each in subjects if isinstance(each, Prepared)]
    targets = [_target_of(each, views, run) for each in prepared]
    with run.stage("plan"):
        carriers = [_photo_or_clip_carrier(target) for target in targets]
    if run.spread and prepared:
        _edit_on_workers(prepared, carriers, views, run)
    done = (_edited(*each, MotionCarrier) for each in zip(prepared, targets, carriers, strict=True))
    follow = partial(ClipSights, views, run)
    edited = [next(done) if isinstance(each, Prepared) else each.followed(follow) for each in subjects]
    # A frame's light is steadied by that of the one before.
    edits = (_carry(edited, views, index, run) for index in range(max(first - 1, 0), len(views)))
    return islice(edits, min(first, 1), None)


def edit_subject[C: Carrier](
    views: Views,
    subject: Subject,
    run: Run,
    make_carrier: Callable[[Target], C],
    agree: Agree | None = None,
    enough: Sequence[int] = (),
) -> "Edited[C]":
    """Edit one subject's key views, after which any view's edit can be had.

    If the carrier can find the subject in every view from `enough` of them, a plain colour is tracked only in those.
    """
    check_subject(views, subject, run)
    prepared = prepare(views, subject, run)
    target = _target_of(prepared, views, run, enough)
    with run.stage("plan"):
        carrier = make_carrier(target)
    return _edited(prepared, target, carrier, make_carrier, agree)


def view_of[C: Carrier](edited: "Edited[C] | Stuck", number: int, views: Views, index: int, run: Run) -> ViewEdit:
    """The edit of the job's subject with this number. Its passes are saved, if the run wants them."""
    if not run.passes:
        return edited.view(index)
    edit, passes = edited.passes(index)
    with run.stage("write"):
        run.passes(number, views.name(index), views.size(index), passes)
    return edit


def preview(views: Views, run: Run) -> tuple[int, ViewEdit]:
    """Only the view that the first subject was selected in. Subjects selected in other views are left out."""
    check(views, run)
    prepared = [_stuck_or_prepared(views, subject, run) for subject in run.settings.all_subjects()]
    index = prepared[0].anchor
    edits = []
    for each in prepared:
        if isinstance(each, Stuck):
            run.looks.append((Look(), False))
            edits += [each.view(index)] if index in each.keys else []
            continue
        run.looks.append((each.editor.look, each.editor.lays_paint))
        if index in each.selected:
            each.editor.learn_from_paintings(partial(_unfollowed_mask, each))
            (edit,) = each.editor.edit([(index, _unfollowed_mask(each, index), None)])
            edits.append(each.finisher.finish(index, edit, is_matted=index in each.editor.paintings.paths))
    run.key_views.add(index)
    return index, together(edits)


@dataclass(frozen=True)
class Prepared:
    subject: Subject
    selected: dict[int, Mask]
    anchor: int
    editor: SubjectEditor
    kept: Agreed
    finisher: Finisher


@dataclass(frozen=True)
class Edited[C: Carrier]:
    """A subject whose key views are done."""

    prepared: Prepared
    carrier: C
    coordinates: Coordinates | None = None

    def view(self, index: int) -> ViewEdit:
        editor, finisher = self.prepared.editor, self.prepared.finisher
        if index in editor.paintings.paths:
            return finisher.finish(index, editor.edit([(index, self.carrier.mask(index), None)])[0], is_matted=True)
        return finisher.finish(index, self.carrier.carry(index))

    def passes(self, index: int) -> tuple[ViewEdit, Passes]:
        edit, editor = self.view(index), self.prepared.editor
        if edit.layer is None:
            return edit, Passes(None)
        passes = editor.lighting.latest if editor.lighting and editor.hands_on_paint else Passes(None)
        st = self.coordinates.st(index, edit.layer) if self.coordinates else passes.st
        return edit, passes._replace(layer=edit.layer, st=st)


def _stuck_or_prepared(views: Views, subject: Subject, run: Run, on_workers: bool = False) -> Prepared | Stuck:
    return Stuck.of(views, subject, run) or prepare(views, subject, run, on_workers)


def prepare(views: Views, subject: Subject, run: Run, on_workers: bool = False) -> Prepared:
    """Select the subject and load its models, so that whatever fails does so before the long work."""
    keyframes = tuple((views.index_of(at), path) for at, path in subject.keyframe)
    # Without diffusion, strength is a dissolve. Made last, it shows each view's own pixels and needs no new edit.
    diffuses = run.settings.editor_for(subject).traits.diffuses
    strength, opacity = (subject.strength, 1.0) if diffuses else (1.0, subject.strength)
    subject = subject.model_copy(update={"keyframe": keyframes, "strength": strength})
    selected = select_all(views, subject, run)
    editor = SubjectEditor(views, subject, run, _first_sight(views, subject, selected, run), on_workers)
    editor.load(long_job=len(views) > 1)
    kept = Agreed(views, subject, selected, run)
    finisher = Finisher(views, subject, editor.lighting if editor.hands_on_paint else None, kept, opacity, run)
    return Prepared(subject, selected, next(iter(selected)), editor, kept, finisher)


def _first_sight(views: Views, subject: Subject, selected: dict[int, Mask], run: Run) -> tuple[int, Mask]:
    """A view that shows the subject. Only masks that are given for every view can all be empty where it is selected."""
    if shown := next(((index, mask) for index, mask in selected.items() if mask.any()), None):
        return shown
    masks = track(views, subject.model_copy(update={"invert": False}), selected, run)
    index = max(range(len(views)), key=lambda each: np.count_nonzero(masks[each]))
    return index, masks[index]


def _edited[C: Carrier](
    prepared: Prepared, target: Target, carrier: C, relating: Callable[[Target], Carrier], agree: Agree | None = None
) -> Edited[C]:
    """`relating` makes a carrier that knows where each point of the subject is in every view."""
    run = target.run
    run.looks.append((prepared.editor.look, prepared.editor.lays_paint))
    prepared.editor.announce(carrier.chains() if isinstance(carrier, MotionCarrier) else [carrier.plan()])
    _edit_keys(prepared.editor, carrier, carrier.plan(), run)
    prepared.kept.follow(agree)
    if not run.passes or (target.is_paint and prepared.editor.look.transfer == "tile"):
        return Edited(prepared, carrier)
    with run.stage("carry"):
        return Edited(prepared, carrier, Coordinates(target, relating))


def _unfollowed_mask(prepared: Prepared, index: int) -> Mask:
    """The region to edit in a view that the user selected in or painted, found without tracking."""
    if index in prepared.selected:
        return prepared.selected[index] ^ prepared.subject.invert
    return prepared.editor.paintings.region(index)


def _target_of(prepared: Prepared, views: Views, run: Run, enough: Sequence[int] = ()) -> Target:
    subject, editor = prepared.subject, prepared.editor
    if enough and editor.hands_on_paint and editor.look.transfer == "colour":
        masks = glanced(views, subject, prepared.selected, enough, run)
    else:
        masks = track(views, subject, prepared.selected, run)
    editor.learn_from_paintings(masks.__getitem__)
    painted = tuple(sorted(editor.paintings.paths))
    lighting = editor.lighting if editor.hands_on_paint else None
    return Target(views, subject, masks, prepared.anchor, painted, run, editor.mends, editor.hands_on_paint, lighting)


def _photo_or_clip_carrier(target: Target) -> FlatCarrier:
    is_clip = len(target.views) > 1
    if target.lighting and is_clip:
        target.lighting.follow(target.masks, target.anchor)
    if target.colour is not None:
        return OneColour(target, target.colour)
    return MotionCarrier(target) if is_clip and not target.run.settings.every_view else EveryView(target)


def _edit_keys(editor: SubjectEditor, carrier: Carrier, keys: Sequence[int], run: Run) -> None:
    run.key_views.update(keys)
    step = BATCH if run.settings.every_view else 1
    run.progress.advance("edit", 0, len(keys))
    for first in range(0, len(keys), step):
        batch = keys[first : first + step]
        with run.stage("carry"):
            jobs = [(key, carrier.mask(key), None if run.settings.every_view else carrier.start(key)) for key in batch]
            for key, edit in zip(batch, editor.edit(jobs), strict=True):
                carrier.settle(key, edit)
        run.progress.advance("edit", first + len(batch), len(keys))


def _edit_on_workers(prepared: Sequence[Prepared], carriers: Sequence[FlatCarrier], views: Views, run: Run) -> None:
    """Workers edit independent chains of key views into the store, where this process then finds them."""
    assert run.spread
    remote = partial(_edit_chain, views, run.settings, run.files, run.store, run.compute_key)
    pairs = zip(prepared, carriers, strict=True)
    tasks = [partial(remote, each.subject, chain) for each, carrier in pairs for chain in carrier.chains()]
    with run.stage("edit"):
        run.unet_evaluations += sum(run.counting("workers", run.spread(tasks), len(tasks)))


def _edit_chain(
    views: Views,
    settings: Settings,
    files: Files,
    store: Store,
    compute_key: tuple[str, str],
    subject: Subject,
    keys: list[int],
) -> int:
    # A worker may have a GPU that the driver lacks. It takes the driver's keys, to find its masks and be found by it.
    run = Run(settings, files, store=store)
    run.compute_key = compute_key
    prepared = prepare(views, subject, run, on_workers=True)
    _edit_keys(prepared.editor, _photo_or_clip_carrier(_target_of(prepared, views, run)), keys, run)
    return run.unet_evaluations


def _carry(edited: Sequence[Edited[FlatCarrier] | Stuck], views: Views, index: int, run: Run) -> ViewEdit:
    with run.stage("carry"):
        return together([view_of(each, number, views, index, run) for number, each in enumerate(edited)])
