"""The diffusion editors' behaviour on the miniature Stable Diffusion: the figures in docs/methods.md."""

import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from benchmarks.measure import print_table
from editors.diffusion.backbone import Backbone
from editors.networks.devices import choose_compute
from editors.networks.models import SHARED
from tests.miniature import MODEL, experiments, watching

Table = Literal["movement", "extras", "sampling", "clip", "text", "maps"]

VARIANTS = [
    {},
    {"grows": True},
    {"preset": "paper"},
    {"start_layer": 8},
    {"start_layer": 10, "adain": False},
    {"passes": 1},
    {"strength": 0.5},
    {"prompts": True, "guidance": 6},
]
PUBLISHED_CONTRAST = 1.67


@dataclass(frozen=True)
class Bench:
    model: str
    device: str
    seeds: range
    processes: int

    @property
    def backbone(self) -> Backbone:
        return SHARED.get(Backbone, self.model, choose_compute(self.device, "float32"))

    def each(self, experiment: Callable[..., Any], variants: Sequence[dict[str, Any]]) -> list[Any]:
        """The experiment's figures for each variant."""
        with ProcessPoolExecutor(self.processes, get_context("spawn")) as pool:
            return list(pool.map(partial(self._one, experiment), variants))

    def _one(self, experiment: Callable[..., Any], variant: dict[str, Any]) -> Any:
        return experiment(self.backbone, self.seeds, **variant)


def movement(bench: Bench) -> None:
    figures = bench.each(experiments.movement, VARIANTS)
    rows = [[variant or "default", *each.tolist()] for variant, each in zip(VARIANTS, figures, strict=True)]
    print_table(["", "colour distance left", "outline like the source's", "like the reference's"], rows)


def extras(bench: Bench) -> None:
    """AdaIN and attention contrast. Each figure has the standard error of its difference from the run with neither."""
    cases = [{}, {"passes": 1}]
    switches = [{"adain": adain, "contrast": each} for each in (1, PUBLISHED_CONTRAST) for adain in (False, True)]
    variants = [case | switch for case, switch in product(cases, switches)]
    figures, rows = bench.each(experiments.likeness, variants), []
    for number, (variant, each) in enumerate(zip(variants, figures, strict=True)):
        errors = (each - figures[number - number % len(switches)]).std(0) / len(each) ** 0.5
        rows.append([variant, *(f"{mean:.3f} ({error:.3f})" for mean, error in zip(each.mean(0), errors, strict=True))])
    print_table(["", "colour error", "pattern right", "outline like the source's"], rows)


def sampling(bench: Bench) -> None:
    cases = [([""], 1.0), *((["", "spotted"], alpha) for alpha in (1.0, 0.5, 0.2))]
    variants = [
        experiments.PLAIN | {"preset": preset, "patterns": patterns, "alpha": alpha}
        for preset, (patterns, alpha) in product(("visctrl", "paper"), cases)
    ]
    for variant, kept in zip(variants, bench.each(experiments.detail_kept, variants), strict=True):
        print(f"{variant}: contrast {kept:.2f}")
    alphas = [experiments.PLAIN | {"alpha": alpha} for alpha in (1.0, 0.2)]
    for variant, changes in zip(alphas, bench.each(experiments.change_by_pass, alphas), strict=True):
        print(f"{variant}: change in each pass", changes.round(3))


def clip(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VISCTRL_CACHE"] = scratch
        for preset in ("visctrl", "paper"):
            runs = [experiments.clip(Path(scratch) / f"{preset}{seed}", seed, preset) for seed in bench.seeds[:4]]
            print(f"{preset}: flicker, colour distance left, evaluations a frame:", np.mean(runs, 0).round(3))


def text(bench: Bench) -> None:
    parts_off: list[dict[str, Any]] = [{}, {"linking": 0}, {"structure": 0}]
    variants = [{"edit": edit} | off for edit, off in product(("patterns", "colours"), parts_off)]
    for variant, (right, rest) in zip(variants, bench.each(experiments.binding, variants), strict=True):
        print(f"{variant}: {right:.0%} right, the rest changes by {rest:.3f}")


def maps(bench: Bench) -> None:
    parts = (watching.layout_lost, {"structure": 0}), (watching.words_astray, {"linking": 0})
    for experiment, off in (*parts, (watching.bystander_moved, {"blend_from": 1})):
        on, without = np.round(bench.each(experiment, [{}, off]), 3)
        print(f"{experiment.__name__}: {on}, and {without} with {off}")


def main(
    tables: tyro.conf.Positional[tuple[Table, ...]] = ("movement", "extras", "sampling", "clip", "text", "maps"),
    seeds: int = 12,
    model: Path = MODEL,
    device: str = "cpu",
    processes: int = 1,
) -> None:
    """Print the chosen tables.

    Args:
        tables: `extras` compares AdaIN and attention contrast, and `text` and `maps` VICTORIA's parts.
        seeds: How many drawn cases each figure is the mean of.
        model: Another miniature, for all tables but `clip`.
        device: cpu or cuda, for all tables but `clip`.
        processes: How many rows are measured at once.
    """
    for table in (movement, extras, sampling, clip, text, maps):
        if table.__name__ in tables:
            table(Bench(str(model), device, range(seeds), processes))


if __name__ == "__main__":
    tyro.cli(main)
