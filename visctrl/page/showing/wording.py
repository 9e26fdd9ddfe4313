"""The product's messages in the page's terms. They name flags and paths, where the page has controls and files."""

import os
import re
import traceback
from pathlib import Path

from visctrl.jobs.faults import RESUME, in_one_line

_PHRASES = {
    "--box, --point or --mask": "a click or a box",
    "another --at, or --box": "another frame, or a click",
    "use --box": "click the subject",
    "Use --box, or": "Click the subject, or use",
    "Use another with --at": "Select in another",
    "Move --keep, or give --keep-mask": "Undo that click, or add a mask of what to keep under More settings",
    "Give a mask of it with --reference-mask": "Click what to take from it",
    "Check the selection with --preview, or give a mask for every view with --mask": "Select in another view",
    "move --output or VISCTRL_CACHE to another disk": "start the page on another disk",
    RESUME: "Finished work is kept: press Run to go on.",
}
_CONTROLS = {
    "--at": "frame",
    "--box": "a box",
    "--colour": "a colour",
    "--corners": "the corners",
    "--decal": "a decal",
    "--edit-prompt": "the description",
    "--keep-mask": "the mask of what to keep",
    "--preset": "the preset",
    "--reference": "a reference",
    "--reference-box": "box on the reference",
}
_OF_THE_SERVER = "--model", "--device", "--precision", "--tracking.", "--download"
_FLAG = re.compile(r"(?<!\S)--[a-z]+(?:[-.][a-z]+)*(?: [A-Z][A-Z0-9]*\b)*")
_QUOTED = re.compile(r"((?<!\w)'.*?'(?!\w))")


def fault_of(error: BaseException) -> str:
    if os.environ.get("VISCTRL_DEBUG"):
        traceback.print_exception(error)
    return in_one_line(error)


class Wording:
    def __init__(self, working_folder: Path) -> None:
        self._folder = re.compile(re.escape(f"{working_folder}{os.sep}") + r"(?:[0-9a-f]{16}[/\\]?)?")

    def reworded(self, message: str) -> str:
        """What it quotes is the user's own, and stays."""
        parts = _QUOTED.split(self._folder.sub("", message))
        parts[::2] = map(_without_flags, parts[::2])
        text = "".join(parts)
        is_of_the_server = any(f" {flag}" in part for flag in _OF_THE_SERVER[:-1] for part in parts[::2])
        return text + "\nOptions go after 'visctrl ui' when you start the page." * is_of_the_server


def _without_flags(text: str) -> str:
    for theirs, ours in _PHRASES.items():
        text = text.replace(theirs, ours)
    return re.sub(r"(?<=\. )(?:a|the) ", lambda found: found[0].capitalize(), _FLAG.sub(_control, text))


def _control(found: re.Match[str]) -> str:
    flag = found[0].split()[0]
    if flag.startswith(_OF_THE_SERVER):
        return found[0]
    return _CONTROLS.get(flag, flag[2:].replace("-", " ").capitalize())
