"""Prints each requirement of the package pinned at its lower bound, for `make lock`."""

import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIREMENTS = [
    *PROJECT["dependencies"],
    *(each for extra in PROJECT["optional-dependencies"].values() for each in extra),
]
PINS = [requirement.replace(">=", "==", 1) for requirement in REQUIREMENTS]

if __name__ == "__main__":
    print(*PINS, sep="\n")
