"""The matte's error along the edge of a rendered subject whose true coverage is known.

`--against FILE` adds the `matted` of that file. The first release's is in 86efc81:multiview/pictures/matting.py.
"""

import argparse
import runpy
import time
from collections.abc import Callable

import numpy as np

from benchmarks.measure import print_table
from tests.multiview.furry import CASES, alpha_error, chatter, furry, matted

SEEDS = range(4)


def row(name: str, lay: Callable[..., object]) -> list[object]:
    errors = [np.mean([alpha_error(lay, furry(seed, **case)) for seed in SEEDS]) for case in CASES.values()]
    wavering = np.mean([chatter(lay, seed) for seed in SEEDS])
    shot, began = furry(0, **CASES["hair and blur"]), time.process_time()
    alpha_error(lay, shot)
    milliseconds = 500 * (time.process_time() - began)
    return [name, *(f"{each:.3f}" for each in (*errors, wavering)), round(milliseconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="FILE")
    against = parser.parse_args().against
    others = {against: runpy.run_path(against)["matted"]} if against else {}
    print_table(["Matte", *CASES, "chatter", "ms"], [row(*each) for each in (others | {"this": matted}).items()])


if __name__ == "__main__":
    main()
