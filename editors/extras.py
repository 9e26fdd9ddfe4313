"""The optional parts of the package, and how to get them."""

from importlib.util import find_spec

from editors.errors import VisCtrlError

EXTRAS = {
    "scene": ("Editing 3D scenes", "nerfstudio"),
    "text": ("Parsing an edit in words", "spacy"),
    "ui": ("The page", "gradio"),
    "cluster": ("Running on a cluster", "ray"),
}
"""What each extra is for, and the module that shows that it is installed."""


def has_extra(name: str) -> bool:
    return find_spec(EXTRAS[name][1]) is not None


def install_command(name: str) -> str:
    # By path: the project is not on PyPI, where its name could be anyone's.
    return f'pip install ".[{name}]"'


def require_extra(name: str) -> None:
    if not has_extra(name):
        purpose = EXTRAS[name][0]
        raise VisCtrlError(f"{purpose} needs the '{name}' extra. In a clone of visctrl, run: {install_command(name)}")
