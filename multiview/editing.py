"""The edit stage: one view goes to an editor as a crop and comes back as a layer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from editors.base import Editor, EditRequest, EditResult, Look, Mask, Picture
from editors.filters import blur, grow, resize
from editors.patch.light import is_bold
from multiview import models
from multiview.geometry import Box, pack_mask, reframe, unpack_mask
from multiview.layers import Layer, ViewEdit
from multiview.looks import cropped_reference, load_look
from multiview.matting import edit_box, matted
from multiview.run import Run
from multiview.selection import fitted, painted_region
from multiview.settings import Settings, Subject
from multiview.stage_keys import edit_key
from multiview.store import Arrays, digest
from multiview.views import Frame, Views

_REFERENCE_TEMPERATURE = 0.1
"""How much lower a reference's DINOv2 cosine with a view must be for its weight to fall by e."""


def uses_diffusion(subject: Subject, settings: Settings) -> bool:
    """Painted key views alone need only the patch editor, whatever the preset."""
    return settings.editor != "patch" and bool(subject.reference or subject.edit_prompt)


class SubjectEditor:
    """Edits views of one subject. Results are stored by their inputs, so nothing is edited twice."""

    def __init__(
        self,
        views: Views,
        subject: Subject,
        run: Run,
        shown: tuple[Frame, Mask] | None = None,
        on_workers: bool = False,
    ) -> None:
        self._views, self._subject, self._run = views, subject, run
        self.painted = {views.index_of(at): path for at, path in subject.keyframe}
        self.look = load_look(subject, run, shown)
        self._starts = run.files.matching(subject.start_from, views) if subject.start_from else None
        self._paintings: list[tuple[int, Mask]] = []
        settings = run.settings
        self._kind = settings.editor if uses_diffusion(subject, settings) else "patch"
        references = [vars(each) for each in self.look.references]
        self._key = digest((views.fingerprint, references, edit_key(subject, self._kind, run), on_workers))

    @cached_property
    def mends(self) -> bool:
        """Patches can redraw worn stripes where they are. Fur would only shimmer, and a user's own paint must stay."""
        bold = any(is_bold(each.picture, each.mask) for each in self.look.references)
        return self._kind == "patch" and not self.painted and bold

    def load(self, long_job: bool) -> None:
        """Load the models now if their failure would otherwise come after long work."""
        if self._kind != "patch":
            _ = self.editor
        elif long_job and self.look.references:
            models.dino(self._run)

    def learn_from_paintings(self, masks: dict[int, Mask]) -> None:
        """With no reference, what the painted views don't show is made from what they do."""
        if not self.look.references and not self.look.edit_prompt:
            self._paintings = [(index, mask) for index, mask in masks.items() if mask.any()]

    @cached_property
    def editor(self) -> Editor:
        settings, run = self._run.settings, self._run
        with run.stage("load"):
            if self._kind == "patch":
                from editors.patch.editor import PatchEditor

                painted = tuple(cropped_reference(self._read(self.painted[i], i), mask) for i, mask in self._paintings)
                if not painted:
                    return PatchEditor(models.dino(run), self.look, settings.patch)
                # The user may have painted the eyes or the windows too.
                patch = settings.patch.model_copy(update={"keep_parts": False})
                return PatchEditor(models.dino(run), Look(painted), patch)
            from editors.diffusion.backbone import load_backbone

            backbone = load_backbone(settings.model, run.compute)
            if self._kind == "victoria":
                from editors.diffusion.victoria import VictoriaEditor

                return VictoriaEditor(backbone, self.look, settings.victoria, run.record_figures)
            from editors.diffusion.visctrl import VisCtrlEditor

            return VisCtrlEditor(backbone, self.look, settings.visctrl, run.record_figures)

    def edit(self, jobs: Sequence[tuple[int, Mask, Layer | None]]) -> list[ViewEdit]:
        """Edit independent views, each given as its index, its mask and what is already edited of it."""
        with self._run.stage("edit"):
            shelf = self._run.store.shelf("edit", self._key, self._paintings)
            names = [_entry_name(*job) for job in jobs]
            wants_figures = self._run.record_figures and not self._run.figures
            missing = {name: job for name, job in zip(names, jobs, strict=True) if name not in shelf or wants_figures}
            for name, edit in zip(missing, self._edit_anew(list(missing.values())), strict=True):
                shelf.put(name, pack_edit(edit))
            return [unpack_edit(shelf.get(name)) for name in names]

    def _edit_anew(self, jobs: Sequence[tuple[int, Mask, Layer | None]]) -> list[ViewEdit]:
        edits = {index: ViewEdit(None, mask) for index, mask, _ in jobs}
        requests = {}
        for index, mask, start in jobs:
            if not mask.any():
                continue
            box = edit_box(mask, self._subject)
            request = self._request(index, box, mask[box.slices], start)
            if index in self.painted:
                edits[index] = self._painting(index, box, request)
            elif self._subject.strength > 0:
                requests[index] = box, request
        if requests:
            editor = self.editor
            before = editor.unet_evaluations
            results = editor.edit([request for _, request in requests.values()])
            self._run.unet_evaluations += editor.unet_evaluations - before
            for (index, (box, request)), result in zip(requests.items(), results, strict=True):
                edits[index] = self._pasted(index, box, request, result)
                self._run.figures = self._run.figures or result.figures
        return list(edits.values())

    def _request(self, index: int, box: Box, mask: Mask, carried: Layer | None) -> EditRequest:
        source = self._views.crop(index, box)
        start = self._read(self._starts[index], index)[box.slices] if self._starts else None
        settled = worn = None
        if carried is not None:
            alpha = reframe(carried.alpha, carried.box, box)
            base = source if start is None else start
            start = np.where(alpha[..., None] > 0, reframe(carried.colour, carried.box, box), base)
            settled, worn = alpha > 0.5, (alpha > 0.2) & (alpha <= 0.5) & self.mends
        seed = self._run.settings.seed
        return EditRequest(
            source=source,
            mask=mask,
            seed=int(np.random.SeedSequence([seed, index]).generate_state(1)[0]),
            weights=self._weights(source, mask),
            start=start,
            settled=settled,
            worn=worn,
            room=grow(mask, self._subject.grow) if self._subject.grow else None,
            draw_seed=seed,
        )

    def _weights(self, source: Picture, mask: Mask) -> tuple[float, ...] | None:
        """Feature Gradual Sampling favours the references that look like the view, so it changes as the view does."""
        if len(self.look.references) < 2 or not self._run.settings.weigh_references:
            return None
        likeness = np.array([self._pose(source, mask) @ pose for pose in self._reference_poses])
        weights = np.exp((likeness - likeness.max()) / _REFERENCE_TEMPERATURE)
        return tuple((weights / weights.sum()).tolist())

    @cached_property
    def _reference_poses(self) -> list[np.ndarray]:
        return [self._pose(each.picture, each.mask) for each in self.look.references]

    def _pose(self, picture: Picture, mask: Mask) -> np.ndarray:
        """Which parts are where: a coarse grid of tokens, less what all of the subject shares."""
        box = Box.around(mask)
        tokens = resize(models.dino(self._run).tokens(picture[box.slices], 256), (4, 4))
        cover = resize(mask[box.slices].astype(np.float32), (4, 4))[..., None]
        pose = (cover * (tokens - 0.5 * (cover * tokens).sum((0, 1)) / cover.sum())).ravel()
        return pose / np.linalg.norm(pose)

    def _pasted(self, index: int, box: Box, request: EditRequest, result: EditResult) -> ViewEdit:
        mask = request.mask if result.mask is None else result.mask
        layer = matted(box, request.source, result.picture, mask, self._subject.feather)
        if result.spared is not None:
            layer = replace(layer, alpha=layer.alpha * (1 - result.spared))
        return ViewEdit(layer, reframe(mask, box, Box(0, 0, *self._views.size(index))), result.spared, result.tones)

    def _painting(self, index: int, box: Box, request: EditRequest) -> ViewEdit:
        painted = self._read(self.painted[index], index)[box.slices]
        room = request.mask if request.room is None else request.room
        mask = painted_region(request.source, painted) & room
        if np.count_nonzero(mask & request.mask) > 0.8 * np.count_nonzero(request.mask):
            mask |= request.mask
        if self._subject.strength < 1:
            painted = request.source + np.float32(self._subject.strength) * (painted - request.source)
        # The user has already matted the edge, and where there is no paint the picture equals the view.
        alpha = np.maximum(blur(grow(mask, 2).astype(np.float32), 1.0), mask)
        return ViewEdit(Layer(box, painted, alpha), reframe(mask, box, Box(0, 0, *self._views.size(index))))

    def _read(self, path: Path, index: int) -> Picture:
        """A user's version of a view; where it is transparent, the view shows."""
        size = self._views.size(index)
        picture, opaque = self._run.files.picture(path)
        picture = np.clip(fitted(picture, size, path), 0, 1)
        if opaque is None:
            return picture
        return np.where(resize(opaque, size)[..., None], picture, self._views.crop(index, Box(0, 0, *size)))


def _entry_name(index: int, mask: Mask, start: Layer | None) -> str:
    return f"{index}-{digest((mask, start and (start.box, start.colour, start.alpha)))[:16]}"


def pack_edit(edit: ViewEdit) -> Arrays:
    if edit.layer is None:
        return pack_mask(edit.mask)
    values = np.dstack([edit.layer.colour, edit.layer.alpha, *(() if edit.spared is None else (edit.spared,))])
    levels = (np.clip(values, 0, 1) * 65535 + 0.5).astype(np.uint16)
    tones = {} if edit.tones is None else {"tones": edit.tones}
    return pack_mask(edit.mask) | {"layer_box": np.array(edit.layer.box), "layer": levels} | tones


def unpack_edit(packed: Arrays) -> ViewEdit:
    if "layer" not in packed:
        return ViewEdit(None, unpack_mask(packed))
    colour = packed["layer"][..., :3] / np.float32(65535)
    alpha, *spared = (plane / np.float32(65535) for plane in np.moveaxis(packed["layer"][..., 3:], -1, 0))
    layer = Layer(Box(*packed["layer_box"].tolist()), colour, alpha)
    return ViewEdit(layer, unpack_mask(packed), spared[0] if spared else None, packed.get("tones"))
