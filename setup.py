"""The one thing that pyproject.toml can't say: find every package, and add one that lies outside its parent."""

from setuptools import find_packages, setup

TOPS = "editors", "multiview", "scenes", "visctrl"
PRESETS = "multiview.presets"

setup(
    packages=[*find_packages(include=[*TOPS, *(f"{top}.*" for top in TOPS)]), PRESETS],
    package_dir={PRESETS: "configs"},
)
