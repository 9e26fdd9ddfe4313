"""What made a result, besides its inputs: the code, the libraries and the models' files."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = "editors", "multiview", "scenes"
"""All that reads or makes pictures. A stage reaches most of it, if only through the views that it is handed."""
_WITHOUT_PICTURES = re.compile(r"""extra == ["'](ui|cluster)["']""")


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Through subfolders and links, in one order. Hidden files, which file browsers and git leave, don't count."""
    if (real := folder.resolve()) not in above:
        for entry in sorted(folder.glob("[!.]*")):
            if entry.is_dir():
                yield from files_under(entry, above | {real})
            elif entry.is_file():
                yield entry


def model_key(name: str | Path) -> list[tuple[str, int, int, int]]:
    """Gigabytes of weights are told apart by their files' names, sizes and dates. A hub id has no files."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    files = files_under(path) if name and path.is_dir() else [path] if path.is_file() else []
    return [(str(file), (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file in files]


@cache
def source_key(package: str) -> str:
    """A hash of the source of a top-level package or module, as it was when first asked for."""
    found = find_spec(package)
    assert found, package
    folders = map(Path, found.submodule_search_locations or ())
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))] or [Path(found.origin or "")]
    hashes = (hashlib.sha256(file.read_bytes()).digest() for file in files if file.is_file())
    return hashlib.sha256(b"".join(hashes)).hexdigest()


@cache
def library_versions(distribution: str) -> list[tuple[str, str]]:
    """The installed version of a distribution, and of each library that it asks for."""
    needs = [need for need in metadata.requires(distribution) or () if not _WITHOUT_PICTURES.search(need)]
    names = sorted({distribution, *(re.split(r"[^\w.-]", need)[0] for need in needs)})
    return [(name, found.version) for name in names if (found := next(iter(metadata.distributions(name=name)), None))]


def product_key() -> object:
    """Differs with this product's code and with its libraries' versions."""
    return [source_key(package) for package in _PACKAGES], library_versions("visctrl")
