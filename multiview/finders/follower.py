"""SAM 2.1 following one subject from frame to frame, inside a window that moves with it."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from editors.base import Mask, Matte
from editors.networks.devices import Compute
from editors.networks.fetching import weights
from editors.networks.models import Network
from editors.pixels.filters import opened, resize, size_of
from multiview.finders.continuity import SIDE, Continuity, updated
from multiview.finders.sam import load_sam2, sam2_pixels
from multiview.pictures.geometry import Box, reframe
from multiview.pictures.views import Frame

_MEMORIES = 3
"""The selection and two recent frames; the stock seven score no better."""
_HOLD, _REJECT = 8.0, 1.0
"""What motion adds to a logit where it expects the subject, and takes from it where it does not. SAM lets go of a thin
part by degrees, and is never so slow to take up a limb that moved too fast for the flow."""
_THIN = 0.045
"""Half the width of the thickest part that is held, as a share of the side of a square of the subject's area."""
_SURE = 4.0
"""A logit."""
_MARGIN = 0.15
_SLOWEST_SHRINKING = 0.96
"""A subject that is going behind something has not become smaller."""


class Tracker(Network):
    """The model alone. What it remembers of a subject is in a `Follower`, so that any number may share it."""

    source = weights.SAM

    def __init__(self, folder: Path, compute: Compute, side: int) -> None:
        from transformers import Sam2VideoModel

        super().__init__(compute)
        self.model = load_sam2(Sam2VideoModel, folder, side, compute)
        self.model.num_maskmem = _MEMORIES


class Follower:
    """Keeps every frame that it is shown, so a long clip takes a new one for each segment."""

    def __init__(self, tracker: Tracker, known: Sequence[tuple[Frame, Mask]]) -> None:
        """`known` are frames with the subject's mask; the last is the nearest to those that follow."""
        from transformers import Sam2VideoInferenceSession

        compute = tracker.compute
        self._held, self._model, self._compute = tracker.held, tracker.model, compute
        device = compute.device
        self._session = Sam2VideoInferenceSession(None, None, None, device, device, device, compute.dtype)
        self._subject = self._session.obj_id_to_idx(1)
        self._step = 0
        self._window: Box | None = None
        self._extent = np.zeros(2)
        self._continuity: Continuity | None = None
        for frame, mask in known:
            self._remember(frame, mask)

    def follow(self, frame: Frame) -> Mask:
        """The subject in the next frame."""
        self._before = self._step, self._window, self._extent, self._continuity
        whole = Box(0, 0, *size_of(frame))
        window = (self._window or whole).intersection(whole)
        window = whole if window.is_empty else window
        mask, continuity = self._look(frame, window)
        while window != whole and _is_cut_off(found := Box.around(mask), window, whole):
            # In the whole frame the subject is small, and is easily taken for a look-alike. So widen by steps, and
            # hold to what the closer look made out.
            self._continuity = self._continuity if found.is_empty else Continuity.sure(frame, window, mask)
            window = (
                whole if found.is_empty else window.union(found.padded(max(window.size) // 3 + 2)).intersection(whole)
            )
            mask, continuity = self._look(frame, window)
        self._continuity = continuity
        self._aim_at(mask)
        self._step += 1
        return mask

    def take_back(self) -> None:
        """Undo the last `follow`. The next one takes its place in the memory."""
        self._step, self._window, self._extent, self._continuity = self._before

    def forget(self) -> None:
        """Drop the recent frames and their window, as after a cut."""
        self._session.output_dict_per_obj[self._subject]["non_cond_frame_outputs"].clear()
        self._window, self._extent, self._continuity = None, np.zeros(2), None

    def _aim_at(self, mask: Mask) -> None:
        box = Box.around(mask)
        self._extent = np.maximum(box.size, _SLOWEST_SHRINKING * self._extent)
        self._window = None if box.is_empty else _window_around(box, self._extent, size_of(mask))

    def _remember(self, frame: Frame, mask: Mask) -> None:
        self._extent = np.zeros(2)
        self._aim_at(mask)
        window = self._window
        assert window is not None
        shown = resize(mask[window.slices], (self._model.image_size,) * 2)
        with self._held():
            given = torch.from_numpy(shown.astype(np.float32))[None, None]
            self._session.add_mask_inputs(self._subject, self._step, given)
        self._session.obj_with_new_inputs = [1]
        self._continuity = None
        self._look(frame, window)
        self._continuity = Continuity.sure(frame, window, mask)
        self._step += 1

    @torch.inference_mode()
    def _look(self, frame: Frame, window: Box) -> tuple[Mask, Continuity]:
        expected = self._continuity.expected(frame, window) if self._continuity else np.zeros((SIDE, SIDE), np.float32)
        # The hook acts between the decoder and the memory, so that what is remembered is the amended mask.
        with self._held(), self._model.mask_decoder.register_forward_hook(lambda *call: _amended(call[-1], expected)):
            # Features are cached by step, and a step may be looked at again through a wider window.
            self._session.cache.clear_all()
            pixels = sam2_pixels(frame[window.slices], self._model.image_size, self._compute)
            logits = self._model(self._session, frame_idx=self._step, frame=pixels).pred_masks[0, 0]
            levels = logits.float().cpu().numpy()
        mask = resize(levels, window.size, cv2.INTER_CUBIC) > 0
        continuity = Continuity(frame, window, updated(expected, levels))
        return reframe(mask, window, Box(0, 0, *size_of(frame))), continuity


def _is_cut_off(found: Box, window: Box, whole: Box) -> bool:
    return found.is_empty or found.padded(1).intersection(whole).union(window) != window


def _amended(answer: tuple[torch.Tensor, ...], expected: Matte) -> tuple[torch.Tensor, ...]:
    """The decoder's candidates, leaning toward what motion expects."""
    logits, *rest = answer
    belief = torch.from_numpy(resize(_without_bulk(expected), (logits.shape[-1], logits.shape[-2]))).to(logits.device)
    # Right beside what SAM is sure of, it places the outline better than the flow does.
    unsure = (1 - torch.nn.functional.max_pool2d(logits[0].float(), 3, 1, 1) / _SURE).clamp(0, 1)
    leaning = logits + _HOLD * unsure * belief.clamp(min=0) + _REJECT * belief.clamp(max=0)
    return leaning.to(logits.dtype), *rest


def _without_bulk(expected: Matte) -> Matte:
    """A thick part that SAM drops is most likely a look-alike that came out from behind the subject."""
    own = expected > 0.1
    radius = _THIN * np.sqrt(np.count_nonzero(own))
    return np.where(opened(own, radius, margin=1), np.minimum(expected, 0), expected)


def _window_around(box: Box, extent: np.ndarray, limit: tuple[int, int]) -> Box:
    """Room for a subject of this extent, of which the box is in sight. The hidden part may come out on either side."""
    size = 2 * extent - box.size + 2 * max(24, _MARGIN * extent.max())
    size = np.minimum(np.maximum(size, 0.6 * size.max()), limit).astype(int)
    corner = np.clip((np.add(box[:2], box[2:]) - size) // 2, 0, limit - size)
    return Box(*corner.tolist(), *(corner + size).tolist())
