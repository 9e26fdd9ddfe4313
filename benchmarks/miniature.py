"""The diffusion editors' behaviour on the miniature Stable Diffusion: the figures in docs/methods.md."""

import os
import tempfile
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from benchmarks.measure import print_table
from editors.diffusion.backbone import Backbone
from editors.networks.devices import choose_compute
from editors.networks.models import SHARED
from tests.miniature import MODEL, experiments

Table = Literal["movement", "sampling", "clip", "text"]

VARIANTS = [
    {},
    {"preset": "paper"},
    {"start_layer": 10},
    {"start_layer": 10, "preset": "paper"},
    *({"passes": passes} for passes in (1, 5)),
    *({"start_step": step} for step in (0, 3)),
    *({"start_layer": layer} for layer in (5, 8, 9)),
    *({"strength": strength} for strength in (0.25, 0.5, 0.75)),
    *({"prompts": True, "guidance": guidance} for guidance in (1, 2, 6)),
    {"prompts": True, "preset": "paper"},
]


def movement(backbone: Backbone, seeds: range) -> None:
    rows = [[variant or "default", *experiments.movement(backbone, seeds, **variant).tolist()] for variant in VARIANTS]
    print_table(["", "colour distance left", "outline like the source's", "like the reference's"], rows)


def sampling(backbone: Backbone, seeds: range) -> None:
    for preset in ("visctrl", "paper"):
        for patterns, alpha in (([""], 1.0), *((["", "spotted"], alpha) for alpha in (1.0, 0.5, 0.2))):
            kept = experiments.detail_kept(backbone, seeds, patterns, preset=preset, alpha=alpha)
            print(f"{preset}, references {patterns}, alpha {alpha}: contrast {kept:.2f}")
    for alpha in (1.0, 0.2):
        print(
            f"Change in each pass at alpha {alpha}:", experiments.change_by_pass(backbone, seeds, alpha=alpha).round(3)
        )


def clip(_: Backbone, seeds: range) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VISCTRL_CACHE"] = scratch
        for preset in ("visctrl", "paper"):
            runs = [experiments.clip(Path(scratch) / f"{preset}{seed}", seed, preset) for seed in seeds[:4]]
            print(f"{preset}: flicker, colour distance left, evaluations a frame:", np.mean(runs, 0).round(3))


def text(backbone: Backbone, seeds: range) -> None:
    variants = [
        {},
        {"guidance": 1},
        {"guidance": 1, "step_size": 0},
        {"step_size": 0},
        {"step_size": 0, "structure": 0},
        {"step_size": 0, "blend": False},
    ]
    for edit in ("patterns", "colour", "colours"):
        for variant in variants:
            right, rest = experiments.binding(backbone, seeds, edit, **variant)
            print(f"{edit}, {variant or 'default'}: {right:.0%} right, the rest changes by {rest:.3f}")


def main(
    tables: tyro.conf.Positional[tuple[Table, ...]] = ("movement", "sampling", "clip", "text"), seeds: int = 12
) -> None:
    backbone = SHARED.get(Backbone, str(MODEL), choose_compute("cpu", "float32"))
    for table in (movement, sampling, clip, text):
        if table.__name__ in tables:
            table(backbone, range(seeds))


if __name__ == "__main__":
    tyro.cli(main)
