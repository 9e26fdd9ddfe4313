"""What a listed subject takes from the settings that all share."""

from collections.abc import Mapping
from typing import Any

_WHAT_TO_TAKE = {"reference_mask", "reference_point", "reference_box"}
_FOR_AN_EDITOR = {"reference", *_WHAT_TO_TAKE, "edit_prompt", "edit_words", "transfer", "angle"}
_REPLACES = {
    "colour": {*_FOR_AN_EDITOR, "decal"},
    "decal": {*_FOR_AN_EDITOR, "colour", "keyframe", "start_from"},
    "reference": {"colour", "decal"},
    "edit_prompt": {"colour", "decal"},
    "keyframe": {"decal"},
}


def inheriting(own: Mapping[str, Any], shared: Mapping[str, Any]) -> dict[str, Any]:
    """Its own values, and the shared ones that don't belong to a look that it replaces."""
    dropped = {name for look, names in _REPLACES.items() if own.get(look) for name in names}
    if own.keys() & {"reference", *_WHAT_TO_TAKE}:
        dropped |= _WHAT_TO_TAKE
    if own.get("transfer", "tile") not in ("auto", "tile"):
        dropped.add("angle")
    return {name: value for name, value in shared.items() if name not in dropped} | dict(own)
