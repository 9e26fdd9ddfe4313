"""The quality of `light` on the wide set of photo pairs, by the yardstick `wide.py` beside the data folder."""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tyro

from benchmarks.measure import data_folder, measure, print_table
from visctrl import edit_image

FIGURES = "gain", "colour", "layout", "shading"


def main(keep: Path | None = None, cases: Path | None = None) -> None:
    """Edit each pair with its masks, its corners if it has them, and no other option, and print the means.

    Args:
        keep: A new folder to keep the results and their contact sheets in, to look at them.
        cases: Another set of the same layout.
    """
    cases = cases or data_folder() / "wide"
    transfers: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VISCTRL_CACHE"] = str(Path(scratch, "cache"))
        results = keep or Path(scratch, "results")
        for case in json.loads((cases / "cases.json").read_bytes()):
            source, reference = case["source"], case["reference"]
            report = edit_image(
                cases / f"photos/{source}.jpg",
                results / f"{source}--{reference}.png",
                preset="light",
                mask=cases / f"masks/{source}.png",
                reference=cases / f"photos/{reference}.jpg",
                reference_mask=cases / f"masks/{reference}.png",
                corners=case.get("corners"),
            )
            transfers.setdefault(case["kind"], Counter()).update(report["transfer"])
        yardstick = data_folder().parent / "wide.py"
        scored = measure([sys.executable, yardstick, results, "--set", cases, "--sheets", results / "sheets"])
    means = json.loads(scored.output.splitlines()[-1])
    rows = [
        [kind, *(f"{means[kind][name]:.3f}" if name in means[kind] else "" for name in FIGURES), dict(counts)]
        for kind, counts in transfers.items()
    ]
    print_table(["", *FIGURES, "transfers"], rows)


if __name__ == "__main__":
    tyro.cli(main)
