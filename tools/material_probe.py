"""Fits the material probe to `material_labels.json`, which outlines fittings in the test data and is model-labelled."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import tyro

from benchmarks.measure import data_folder
from editors.base import Mask, Picture
from editors.material import probe
from editors.pixels.filters import luminance, resize, size_of
from multiview import models
from multiview.pictures.geometry import Box
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import MediaFiles

LABELS = Path(__file__).with_name("material_labels.json")
HIDDEN, STEPS, BATCH, FOLDS = 64, 1500, 256, 6
MARGIN = 19
"""Around a subject, as in an edit's crop."""
FAVOUR = torch.tensor([1, 1, 1, 3, 3, 3, 3, 3, 7, 7, 7])
"""How much more often each of `probe.KINDS` is drawn, since fittings are few and eyes are small."""
LAID_IN_ORDER = "glass", "wheel", "hardware", "lamp", "strap", "mouth", "nose", "eye"


def labelled(entry: dict[str, Any], run: Run) -> tuple[Picture, np.ndarray]:
    """A crop around the subject, and a plane for each kind."""
    path = data_folder() / entry["picture"]
    frame = open_clip(path).frame(entry["frame"]) if "frame" in entry else open_photo(path).frame(0)

    def region(outlines: list[list[float]]) -> Mask:
        canvas = np.zeros(frame.shape[:2], np.uint8)
        for outline in outlines:
            cv2.fillPoly(canvas, [np.round((np.reshape(outline, (-1, 2)) - 0.5) * 16).astype(np.int32)], 1, shift=4)
        return canvas > 0

    kinds = np.full(frame.shape[:2], probe.KINDS.index(entry["finish"]))
    for kind in LAID_IN_ORDER:
        kinds[region(entry.get(kind, []))] = probe.KINDS.index(kind)
    if "mask" in entry:
        mask = run.files.mask(data_folder() / entry["mask"])
    else:
        drawn = max(models.segmenter(run).candidates(frame, entry["subject"], (), ()), key=lambda each: each[1])[0]
        mask = drawn | (kinds > probe.GLOSSY)
    mask = mask & ~region(entry.get("exclude", []))
    window = Box.around(mask).padded(MARGIN).clipped(size_of(mask)).slices
    return frame[window] / np.float32(255), np.eye(len(probe.KINDS), dtype=np.float32)[kinds[window]] * mask[window][
        ..., None
    ]


def examples(picture: Picture, planes: np.ndarray, run: Run) -> tuple[torch.Tensor, torch.Tensor]:
    """Tokens on the subject and their kinds: as it is, grey and mirrored, and darker in other hues and smaller."""
    versions = [
        (picture, planes, probe.TOKENS),
        (np.dstack([luminance(picture)] * 3)[:, ::-1], planes[:, ::-1], 900),
        (picture[..., [2, 0, 1]] ** 1.5, planes, 600),
    ]
    tokens, kinds = [], []
    for version, its_planes, count in versions:
        grid = models.dino(run).tokens(np.ascontiguousarray(version), count)
        shares = resize(np.ascontiguousarray(its_planes), size_of(grid))
        inside = shares.sum(-1) > 0.4
        tokens.append(grid[inside])
        kinds.append(shares[inside] / shares[inside].sum(-1, keepdims=True))
    return torch.from_numpy(np.vstack(tokens)), torch.from_numpy(np.vstack(kinds))


def fitted(pictures: list[tuple[torch.Tensor, torch.Tensor]]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    tokens, kinds = map(torch.cat, zip(*pictures, strict=True))
    first, second = torch.nn.Linear(tokens.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, len(probe.KINDS))
    network, gain = torch.nn.Sequential(torch.nn.Dropout(0.2), first, torch.nn.ReLU(), second), tokens.shape[1] ** 0.5
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=STEPS)
    for rows in torch.multinomial(kinds @ FAVOUR.float(), STEPS * BATCH, replacement=True).view(STEPS, BATCH):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(gain * tokens[rows]), kinds[rows]).backward()
        optimiser.step()
        schedule.step()
    layers = {
        "first": gain * first.weight.T,
        "first_bias": first.bias,
        "second": second.weight.T,
        "second_bias": second.bias,
    }
    return {name: values.detach().half().numpy() for name, values in layers.items()}


def main(output: Path = probe.WEIGHTS) -> None:
    """Write the probe, and print how well it finds fittings in pictures that it was not fitted to."""
    run = Run(Settings(preset="light", tracking={"features": probe.FEATURES, "select_size": 1024}), MediaFiles())
    entries = json.loads(LABELS.read_bytes())
    pictures = [examples(*labelled(entry, run), run) for entry in entries]
    # Frames of one clip go into the same fold.
    files = sorted({entry["picture"] for entry in entries})
    folds = [files.index(entry["picture"]) % FOLDS for entry in entries]
    both = either = 0
    for fold in range(FOLDS):
        layers = fitted([each for each, own in zip(pictures, folds, strict=True) if own != fold])
        for tokens, kinds in (each for each, own in zip(pictures, folds, strict=True) if own == fold):
            found = probe.unpainted(probe.believe(tokens.numpy(), layers)) > 0.5
            true = kinds[:, probe.GLOSSY + 1 :].sum(1).numpy() > 0.5
            both, either = both + (found & true).sum(), either + (found | true).sum()
    print(f"Fittings' IoU on tokens of {len(pictures)} pictures, {FOLDS}-fold cross-validated: {both / either:.2f}")
    np.savez(output, allow_pickle=False, **fitted(pictures))


if __name__ == "__main__":
    tyro.cli(main)
