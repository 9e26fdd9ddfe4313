"""A view as an editor's request, and the editor's result as the view's edit."""

import numpy as np

from editors.base import EditRequest, EditResult, Look, Mask
from editors.pixels.filters import grow, resize, size_of
from multiview.editing.paintings import read_version
from multiview.editing.weighing import Weigher
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.layers import Layer, Start, ViewEdit
from multiview.pictures.matting import edit_box
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.settings import Subject
from multiview.surfaces.lighting import Lighting
from multiview.surfaces.plane import plane_through


class Crops:
    """In a very large photo, a request has fewer pixels than its box."""

    def __init__(self, views: Views, subject: Subject, look: Look, lighting: Lighting | None, run: Run) -> None:
        self._views, self._subject, self._lighting, self._run = views, subject, lighting, run
        self._surroundings = run.settings.editor_for(subject).traits.surroundings
        self._weigher = Weigher(look.references, run)
        self.starts = run.files.matching(subject.start_from, views) if subject.start_from else ()

    def request(self, index: int, mask: Mask, carried: Start | None) -> tuple[Box, EditRequest]:
        box = edit_box(mask, self._subject)
        box = box.padded(round(self._surroundings * max(box.size))).clipped(size_of(mask))
        source = self._views.working_crop(index, box)
        size, seed = size_of(source), self._run.settings.seed
        mask, start, settled, worn = resize(mask[box.slices], size), None, None, None
        if self.starts and not self._lighting:
            start = resize(read_version(self.starts[index], self._views, index, self._run)[box.slices], size)
        if carried is not None:
            planes = carried.picture, carried.known, carried.settled, carried.worn
            picture, known, settled, worn = (resize(reframe(each, carried.box, box), size) for each in planes)
            start = np.where(known[..., None], picture, source if start is None else start)
        corners = self._subject.corners if index == self._views.index_of(self._subject.at) else None
        return box, EditRequest(
            source=source,
            mask=mask,
            seed=int(np.random.SeedSequence([seed, index]).generate_state(1)[0]),
            weights=self._weigher.weights(source, mask),
            start=start,
            settled=settled,
            worn=worn,
            room=grow(mask, self._subject.grow * size[0] / box.size[0]) if self._subject.grow else None,
            draw_seed=seed,
            shading=self._lighting.shading(source, mask) if self._lighting else None,
            plane=corners and plane_through(corners, self._views.size(index), box, size),
            extent=carried.extent * size[0] / box.size[0] if carried and carried.extent else None,
        )

    def pasted(self, index: int, tracked: Mask, box: Box, request: EditRequest, result: EditResult) -> ViewEdit:
        mask = request.mask if result.mask is None else result.mask
        picture = result.picture
        if self._lighting and self._subject.keyframe:
            # Beside painted frames, which bring their own light, all that is carried is pictures.
            lit, material = self._lighting.lit(index, request.source, request.mask, picture)
            lit = request.source + material[..., None] * (lit - request.source)
            picture = lit if request.settled is None else np.where(request.settled[..., None], picture, lit)
        in_view = reframe(resize(mask, box.size), box, Box(0, 0, *self._views.size(index)))
        if self._surroundings and size_of(mask) == box.size:
            # Carriers expect the subject's own box. Only a photo, which is not carried, can have fewer pixels.
            box, wider = edit_box(tracked, self._subject), box
            picture, mask = (np.ascontiguousarray(each[box.within(wider).slices]) for each in (picture, mask))
        return ViewEdit(Layer(box, picture, mask.astype(np.float32)), in_view)
