"""Reading users' YAML files: presets, subjects and batches."""

import os
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from editors.errors import VisCtrlError
from multiview.settings.values import BARE_HEX, respelt

MOST_MEGABYTES = 4
MOST_VALUES = 500_000
"""With every alias written out. Nine lines of nested aliases stand for a billion."""
_LETTERS_A_VALUE = 32
"""A long text counts as several values."""
_TAG = "tag:yaml.org,2002:"
_SPELT_NUMBER = re.compile(r"[-+]?0\d+|.*_.*")
"""00010 and 20240101_120000 may be files' stems. They stay text, which the schema can still read as a number."""
_MINUTES = re.compile(r"\d+(:[0-5]?\d){1,2}(\.\d*)?")
_TIMES = {"start", "end"}
_FILES = {"mask", "reference", "reference_mask", "keep_mask", "decal", "start_from", "subjects", "sam"}
_COLOURS = {"colour", "color"}
_COMMENTED_COLOUR = re.compile(r"colou?r *:[ \t]+(#[0-9a-fA-F]{3,8})\b")


def read_yaml(path: Path) -> Any:
    """A YAML 1.2 file's plain data. `yes` and `off` are text, which the schema takes for a switch."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_MEGABYTES * 10**6 + 1)
    except OSError as error:
        raise VisCtrlError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    if len(content) > MOST_MEGABYTES * 10**6:
        raise VisCtrlError(f"{path} is larger than {MOST_MEGABYTES} MB. Check that it is the right file, or split it.")
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _ScannerOfTabs
    try:
        root = yaml.compose(content)
        if root is None:
            return None
        if _prepared_size(root, {}) > MOST_VALUES:
            raise VisCtrlError(f"{path} holds more than {MOST_VALUES:,} values, counting its aliases. Split it.")
        return yaml.constructor.construct_document(root)
    except RecursionError:
        raise VisCtrlError(f"{path} is nested too deeply, or has an alias inside itself. Flatten it.") from None
    except (YAMLError, ValueError, KeyError, TypeError) as error:
        raise VisCtrlError(f"{path} is not valid YAML: {_fault(error)}.") from None


def with_paths_from(folder: Path, value: Any, name: str = "") -> Any:
    """Settings read from a file: keys may be spelt as the flags are, and paths are taken from that file's folder."""
    if isinstance(value, dict):
        named = {_as_name(key): item for key, item in value.items()}
        # An installed editor's options are its own, whatever their names.
        if name == "option":
            return named
        return {key: with_paths_from(folder, item, key) for key, item in respelt(named).items()}
    if name == "keyframe" and isinstance(value, list) and len(value) == 2 and isinstance(value[1], str):
        return [value[0], _path_from(folder, value[1])]
    if isinstance(value, list):
        return [with_paths_from(folder, item, name) for item in value]
    return _path_from(folder, value) if name in _FILES and isinstance(value, str) else value


def _path_from(folder: Path, text: str) -> Path:
    # pathlib raises for a file such as ~draft.jpg.
    return folder / os.path.expanduser(text)  # noqa: PTH111


def _as_name(key: object) -> str:
    return str(key).replace("-", "_")


def _prepared_size(node: Node, sizes: dict[int, int]) -> int:
    """How many values a node stands for. Each is visited once, however many aliases it has, and readied on the way."""
    if id(node) not in sizes:
        if isinstance(node, ScalarNode):
            is_spelt = node.tag == f"{_TAG}int" and _SPELT_NUMBER.fullmatch(node.value)
            if is_spelt or node.tag in (f"{_TAG}timestamp", f"{_TAG}value"):
                node.tag = f"{_TAG}str"
            inside = len(node.value) // _LETTERS_A_VALUE
        elif isinstance(node, MappingNode):
            _prepare_pairs(node)
            inside = sum(_prepared_size(each, sizes) for pair in node.value for each in pair)
        else:
            inside = sum(_prepared_size(each, sizes) for each in node.value)
        sizes[id(node)] = 1 + inside
    return sizes[id(node)]


def _prepare_pairs(node: MappingNode) -> None:
    # The library overlooks repeated keys beside a merge, and knows nothing of dashes.
    lines: dict[str, int] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise MarkedYAMLError(problem="a key must be a name", problem_mark=key.start_mark)
        if (name := _as_name(key.value)) in lines:
            fix = "Remove one, or begin each subject or job with '- '"
            problem = f"the key '{key.value}' is repeated from line {lines[name]}. {fix}"
            raise MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        lines[name] = key.start_mark.line + 1
        if name in _COLOURS and isinstance(value, ScalarNode):
            if BARE_HEX.fullmatch(value.value):
                value.tag = f"{_TAG}str"  # 800000 and 12e456 look like numbers.
            elif not value.value and (lost := _COMMENTED_COLOUR.match(key.start_mark.buffer, key.start_mark.pointer)):
                raise MarkedYAMLError(problem=_quoting(lost), problem_mark=key.start_mark)
        if name in _TIMES and isinstance(value, ScalarNode) and _MINUTES.fullmatch(value.value):
            value.value = str(sum(float(part) * 60**place for place, part in enumerate(value.value.split(":")[::-1])))


class _ScannerOfTabs(Scanner):
    """YAML 1.2 allows a tab wherever it does not indent, and the library only inside brackets."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            while self.reader.peek() in " \t":
                self.reader.forward()
            if self.allow_simple_key and self.reader.peek() not in "#\r\n\0":
                raise MarkedYAMLError(problem="a tab indents it. Use spaces", problem_mark=self.reader.get_mark())
            super().scan_to_next_token()


def _quoting(lost: re.Match[str]) -> str:
    return f"{lost[1]} is a comment. Put it in quotes: colour: '{lost[1]}'"


def _fault(error: Exception) -> str:
    if isinstance(error, ReaderError):
        return f"byte {error.position} is not UTF-8 text. Save the file as UTF-8"
    if isinstance(error, MarkedYAMLError) and error.problem_mark:
        mark, fault = error.problem_mark, ", ".join(filter(None, (error.context, error.problem)))
        # Inside braces, the comment also takes the closing one.
        if "flow" in fault and (lost := _COMMENTED_COLOUR.search(mark.buffer or "")):
            return _quoting(lost)
        is_pasted = "\N{NO-BREAK SPACE}" in (mark.buffer or "")
        return f"on line {mark.line + 1}, {fault}" + ". Replace the file's no-break spaces with spaces" * is_pasted
    return " ".join(str(error).split())
