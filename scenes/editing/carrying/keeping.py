"""What the user keeps in one view of a scene is kept from every side."""

from collections.abc import Sequence

from multiview.pictures.views import Masks
from multiview.running.run import Run
from scenes.capture.shots import Shot
from scenes.editing.carrying.body import Body
from scenes.editing.lifting import NotLifted
from scenes.splats.gaussians import Splats


class Keeping:
    """A tracker loses a small part as it turns away, or takes its twin for it. Its Gaussians do neither."""

    def __init__(self, splats: Splats, shots: Sequence[Shot], run: Run) -> None:
        self._splats, self._shots, self._run = splats, shots, run
        self.members = splats.means.new_zeros(len(splats)).bool()
        """The Gaussians of all that was kept so far."""

    def __call__(self, tracked: Masks, at: int) -> Masks:
        try:
            body = Body(self._splats, self._shots, tracked, {at}, self._run)
        except NotLifted:
            # It is smaller than the Gaussians there, and only the views can keep it.
            return tracked
        self.members = self.members | body.lifted.members
        return body
