"""Fetching from the hub the files that a model needs and no others, with their size said first."""

import sys
import threading
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, Protocol

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, model_info
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError
from tqdm import tqdm

from editors.networks.fetching.loading import Interrupted
from editors.networks.fetching.weights import DOWNLOAD_STAGE, Layout, files_in, is_path, needed_files, on_disk, snapshot

HUB_SECONDS = 5
"""The hub's own client would wait for ever on a dead connection."""
_MEGABYTE = 10**6


class Listener(Protocol):
    def advance(self, stage: str, done: int, total: int) -> None: ...

    def say(self, message: str) -> None: ...


class Unobtainable(Exception):
    """A model is not on this machine and can't be fetched. The message is the reason."""


@dataclass(frozen=True)
class Download:
    name: str
    files: list[str]
    missing: dict[str, int]
    """The size in bytes of each that is not here yet."""

    @property
    def size(self) -> str:
        megabytes = ceil(sum(self.missing.values()) / _MEGABYTE)
        return f"{megabytes} MB" if megabytes < 1000 else f"{megabytes / 1000:.1f} GB"


def obtain(name: str, layout: Layout, half: bool, listener: Listener | None = None) -> Path:
    """The model's file or folder on this machine. The hub is asked only for what is missing.

    With no listener, the size goes to stderr and the hub shows its own bars.
    """
    if path := on_disk(name, layout, half):
        return path
    try:
        download = plan(name, layout, half)
    except Unobtainable:
        # Whoever fetched half-precision weights for use offline can still run them in float32.
        if path := on_disk(name, layout):
            return path
        raise
    return _fetch(download, listener)


def plan(name: str, layout: Layout, half: bool) -> Download:
    """What there is to fetch, as the hub tells it now."""
    if is_path(name):
        raise Unobtainable("there is no such file or folder")
    present = files_in(snapshot(name))
    try:
        offered = {each.rfilename for each in model_info(name, timeout=HUB_SECONDS).siblings or ()}
        files = needed_files(layout, offered, present, half)
        if not offered.issuperset(files):
            files = needed_files(layout, offered, present, half=True)
        if lacking := [file for file in files if file not in offered]:
            raise Unobtainable(f"its repository has no {lacking[0]}")
        # Asking for a file also shows whether this user may have it, which the listing does not.
        return Download(name, files, {file: _size(name, file) for file in files if file not in present})
    except Unobtainable:
        raise
    except Exception as error:  # The hub's errors and its HTTP client's share no base class.
        raise Unobtainable(_why_refused(error)) from error


def _size(name: str, file: str) -> int:
    return get_hf_file_metadata(hf_hub_url(name, file), timeout=HUB_SECONDS).size or 0


def _why_refused(error: Exception) -> str:
    if isinstance(error, HFValidationError):
        return "there is no such file or folder"
    if isinstance(error, GatedRepoError):
        return "its publisher asks you to accept its terms on the hub, and then to run: hf auth login"
    if isinstance(error, RepositoryNotFoundError):
        return "there is no such folder, and the hub has no such model"
    if constants.HF_HUB_OFFLINE:
        return "it is not on this machine, and HF_HUB_OFFLINE forbids fetching it"
    return f"it is not on this machine, and the hub can't be reached or does not give it ({type(error).__name__})"


def _fetch(download: Download, listener: Listener | None) -> Path:
    announcement = f"Downloading {download.name} ({download.size}) to {constants.HF_HUB_CACHE}. This happens once."
    relay = _Relay(download, listener) if listener else None
    if relay and download.missing:
        relay.announce(announcement)
    elif download.missing:
        print(announcement, file=sys.stderr)
    # Files that are here are asked for too: if the repository has a new commit, that links them into its folder.
    for file in download.files:
        hf_hub_download(download.name, file, tqdm_class=relay.bar_for(file) if relay else None)
        if relay and file in download.missing:
            relay.report(file, download.missing[file])
    folder = snapshot(download.name)
    assert folder is not None
    return folder


class _Relay:
    """Turns the hub's bars, one or two a file, into a single stage of a listener's."""

    def __init__(self, download: Download, listener: Listener) -> None:
        self._sizes, self._listener = download.missing, listener
        self._done = dict.fromkeys(download.missing, 0)
        self._total, self._told = ceil(sum(download.missing.values()) / _MEGABYTE), -1
        self._thread = threading.current_thread()

    def announce(self, message: str) -> None:
        self._tell(self._listener.say, message)
        self._advance()

    def report(self, file: str, done: int) -> None:
        if file in self._sizes:
            self._done[file] = min(max(self._done[file], done), self._sizes[file])
            # Between two files this is the job's own thread, so it always gives a listener the chance to cancel.
            self._advance(even_if_unchanged=threading.current_thread() is self._thread)

    def bar_for(self, file: str) -> Any:
        report = self.report

        class Bar(tqdm):
            def __init__(self, **options: Any) -> None:
                super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

            def update(self, n: float | None = 1) -> None:
                self.n += n or 0
                report(file, int(self.n))

        return Bar

    def _advance(self, even_if_unchanged: bool = False) -> None:
        done = ceil(sum(self._done.values()) / _MEGABYTE)
        # To a listener, a second 0 would start the stage again.
        if done != self._told or (done and even_if_unchanged):
            self._told = done
            self._tell(self._listener.advance, DOWNLOAD_STAGE, done, self._total)

    def _tell(self, method: Any, *arguments: Any) -> None:
        try:
            method(*arguments)
        except BaseException as error:
            # Xet reports from a thread of its own, where raising stops nothing.
            if threading.current_thread() is self._thread:
                raise Interrupted(error) from None
