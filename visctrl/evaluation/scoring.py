"""One pass over the views, giving every metric that the inputs and the weights allow."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Any

import numpy as np

from editors.base import Mask, Picture
from editors.errors import VisCtrlError
from multiview import models
from multiview.editing import looks
from multiview.pictures.layers import to_frame
from multiview.running.run import Progress, Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from visctrl.evaluation import networks
from visctrl.evaluation.pairs import Pair, Pairs, Source
from visctrl.evaluation.pixels import SSIM_WINDOW, cut_out, ssim, warp_errors
from visctrl.evaluation.result import METRICS, Evaluation
from visctrl.jobs.options import AnyPicture

EMBEDDED_VIEWS = 32
"""CLIP and DINO see at most this many views, evenly spread. Neighbours hardly differ to them."""
LONGEST_SIDE = 1024
"""Larger views are reduced to this for all but SSIM."""

Scores = Iterator[tuple[str, float]]
Scorer = Callable[[Pair], Scores]


def evaluate(
    source: Source,
    edited: Source,
    *,
    reference: AnyPicture | None = None,
    masks: AnyPicture | Iterable[Any] | None = None,
    prompt: str = "",
    edit_prompt: str = "",
    device: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Measure an edit. `source` and `edited` are each a photo, a clip or a folder of pictures, on disk or in memory.

    A metric that lacks an input or its weights is listed as unavailable, with the reason.
    """
    # An empty path stands for none.
    given = {"reference": reference, "mask": masks}
    given = {
        name: each for name, each in given.items() if each is not None and not (isinstance(each, str) and not each)
    }
    settings = Settings(preset="light", device=device, **given)
    if len(settings.reference) > 1:
        raise VisCtrlError(f"There are {len(settings.reference)} references. Give one to measure against.")
    run = Run(settings, MediaFiles(), progress or Progress())
    pairs, has_masks = Pairs(source, edited, settings.mask), settings.mask is not None
    look = run.files.picture(settings.reference[0]) if settings.reference else None
    _ = run.compute  # A device that is not there is an error, and no reason to leave out metrics.
    missing = _lacking(len(pairs), bool(look), has_masks, prompt, edit_prompt)

    def prepared(prefixes: tuple[str, ...], make: Callable[[], Scorer]) -> list[Scorer]:
        wanted = [name for name in METRICS if name.startswith(prefixes) and name not in missing]
        try:
            return [make()] if wanted else []
        except VisCtrlError as error:
            missing.update(dict.fromkeys(wanted, str(error)))
            return []

    dense = prepared(("lpips", "background"), lambda: _lpips(models.get(run, networks.Lpips, networks.LPIPS_MODEL)))
    dense += prepared(("warp",), _warp)
    sparse = prepared(
        ("clip",), lambda: _clip(models.get(run, networks.Clip, networks.CLIP_MODEL), look, prompt, edit_prompt)
    )
    sparse += prepared(
        ("dino",), lambda: _dino(models.get(run, networks.Dino, networks.DINO_MODEL), look, has_masks, run)
    )

    embedded = set(np.linspace(0, len(pairs) - 1, EMBEDDED_VIEWS).round().astype(int).tolist())
    scores = defaultdict(list)
    for index, pair in enumerate(run.counting("evaluate", pairs)):
        if min(pair.source.shape[:2]) >= SSIM_WINDOW:
            scores["ssim"].append(ssim(pair.source, pair.edited))
        small = pair.within(LONGEST_SIDE)
        for scorer in dense + sparse * (index in embedded):
            for name, value in scorer(small):
                scores[name].append(float(value))
    metrics = {name: fmean(scores[name]) for name in METRICS if scores[name]}
    reason = "no view allows it: they are too small, unrelated, or lack the subject"
    return Evaluation(len(pairs), metrics, {name: missing.get(name, reason) for name in METRICS if name not in metrics})


def _lacking(views: int, has_reference: bool, has_masks: bool, prompt: str, edit_prompt: str) -> dict[str, str]:
    needs = [
        (has_reference, "--reference", ("clip_i_reference", "dino_likeness", "dino_likeness_source")),
        (edit_prompt, "--edit-prompt", ("clip_score",)),
        (prompt and edit_prompt and prompt != edit_prompt, "--prompt and another --edit-prompt", ("clip_directional",)),
        (has_masks, "--masks", ("background_lpips",)),
        (views > 1, "more than one view", ("warp_error", "warp_error_source")),
    ]
    return {name: f"needs {what}" for given, what, names in needs if not given for name in names}


def _clip(clip: networks.Clip, look: tuple[Picture, Any] | None, prompt: str, edit_prompt: str) -> Scorer:
    reference = clip.picture(to_frame(look[0])) if look else None
    wanted = clip.text(edit_prompt) if edit_prompt else None
    asked = wanted - clip.text(prompt) if wanted is not None and prompt and prompt != edit_prompt else None

    def score(pair: Pair) -> Scores:
        before, after = clip.picture(pair.source), clip.picture(pair.edited)
        yield "clip_i_source", after @ before
        if reference is not None:
            yield "clip_i_reference", after @ reference
        if wanted is not None:
            yield "clip_score", max(0.0, 100 * float(after @ wanted))
        if asked is not None:
            # An unchanged view has moved in no direction, and scores 0.
            lengths = float(np.linalg.norm(after - before) * np.linalg.norm(asked))
            yield "clip_directional", (after - before) @ asked / max(lengths, 1e-8)

    return score


def _lpips(lpips: networks.Lpips) -> Scorer:
    def score(pair: Pair) -> Scores:
        if min(pair.source.shape[:2]) >= networks.LPIPS_SMALLEST_SIDE:
            yield "lpips", lpips.distance(pair.source, pair.edited)
            if pair.mask is not None:
                background = ~pair.mask[..., None]
                yield "background_lpips", lpips.distance(pair.source * background, pair.edited * background)

    return score


def _dino(dino: networks.Dino, look: tuple[Picture, Mask | None] | None, has_masks: bool, run: Run) -> Scorer:
    """With masks it compares the two subjects, cut out on white; without, the whole pictures."""
    assert look
    picture, subject = look
    whole = to_frame(picture)
    if has_masks and subject is None:
        subject = looks.reference_mask(picture, run.settings, run)
    reference = dino.picture(cut_out(whole, subject) if has_masks and subject is not None and subject.any() else whole)

    def score(pair: Pair) -> Scores:
        if pair.mask is None or pair.mask.any():
            for name, frame in (("dino_likeness", pair.edited), ("dino_likeness_source", pair.source)):
                yield name, dino.picture(frame if pair.mask is None else cut_out(frame, pair.mask)) @ reference

    return score


def _warp() -> Scorer:
    previous: Pair | None = None

    def score(pair: Pair) -> Scores:
        nonlocal previous
        before, previous = previous, pair
        # OpenCV's flow needs a few of its 8-pixel patches.
        if before and before.source.shape == pair.source.shape and min(pair.source.shape[:2]) >= 32:
            errors = warp_errors((before.source, pair.source), (before.edited, pair.edited), pair.mask)
            yield from zip(("warp_error_source", "warp_error"), errors or (), strict=False)

    return score
