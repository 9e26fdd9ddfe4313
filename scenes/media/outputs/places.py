"""Where paths really are, whatever links, letter case or frame patterns name them."""

import os
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from scenes.media.sequences import files_of, is_pattern, name_of


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def files_behind(path: Path) -> Iterator[Path]:
    """An input, and what else is read through it: a pattern's frames, or the links in a folder and its subfolders."""
    yield path
    if is_pattern(path):
        yield from files_of(path)
    elif path.is_dir():
        yield from filter(Path.is_symlink, chain(path.glob("*"), path.glob("*/*")))


class Places[T]:
    """Paths with a label each, to be asked which of them another path is, holds or lies in."""

    def __init__(self, labelled: Iterable[tuple[Path, T]] = ()) -> None:
        self._at: dict[Hashable, list[T]] = {}
        self._under: dict[Hashable, list[T]] = {}
        self._children: dict[tuple[Hashable, bool], list[tuple[Path, T]]] = {}
        """By their folder, and by whether they are patterns."""
        self._lineages: dict[Path, tuple[Hashable, ...]] = {}
        self._folding: dict[Path, bool] = {}
        for path, label in labelled:
            self.add(path, label)

    def add(self, path: Path, label: T) -> None:
        own, *above = self._lineage(real(path))
        self._at.setdefault(own, []).append(label)
        self._children.setdefault((tuple(above[:1]), is_pattern(path)), []).append((path, label))
        for place in above:
            self._under.setdefault(place, []).append(label)

    def at(self, path: Path) -> list[T]:
        """A pattern is also at each of its frames, whether or not that exists yet."""
        is_many = is_pattern(path)
        paths = [path, *files_of(path)] if is_many else [path]
        found = [label for each in paths for label in self._at.get(self._lineage(real(each))[0], [])]
        for other, label in self._children.get((self._lineage(real(path))[1:2], not is_many), []):
            if _is_frame(other, of=path) if is_many else _is_frame(path, of=other):
                found.append(label)
        return found

    def inside(self, path: Path) -> list[T]:
        return self._under.get(self._lineage(real(path))[0], [])

    def around(self, path: Path) -> list[T]:
        return [label for place in self._lineage(real(path))[1:] for label in self._at.get(place, [])]

    def _lineage(self, path: Path) -> tuple[Hashable, ...]:
        """What identifies the path and each folder above it: its inode, or until it exists, its parent and name."""
        if path not in self._lineages:
            above = self._lineage(path.parent) if path.parent != path else ()
            own: Hashable
            if path.exists():
                own = (status := path.stat()).st_dev, status.st_ino
            else:
                # Two patterns that share any frame share this one, which is longer than any padding in use.
                name = name_of(path, 10**12) if is_pattern(path) else path.name
                own = above[:1], unicodedata.normalize("NFC", name).casefold() if self._folds(path) else name
            self._lineages[path] = own, *above
        return self._lineages[path]

    def _folds(self, path: Path) -> bool:
        home = next(filter(os.path.isdir, path.parents), path)
        if home not in self._folding:
            self._folding[home] = ignores_case(home)
        return self._folding[home]


def _is_frame(file: Path, of: Path) -> bool:
    return any(name_of(of, int(digits)) == file.name for digits in re.findall("[0-9]+", file.name))


def ignores_case(folder: Path) -> bool:
    """Told from the nearest name that has letters, since a check must write nothing."""
    for path in chain(folder.glob("*"), [folder], folder.parents):
        if path.name.isascii() and path.name.swapcase() != path.name:
            other = path.with_name(path.name.swapcase())
            return os.path.lexists(other) and os.path.samestat(path.lstat(), other.lstat())
    return False
