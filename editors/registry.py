"""The editors that there are: the built-in ones, and those that other packages offer."""

from importlib.metadata import EntryPoint, entry_points

from editors.diffusion.spec import VICTORIA, VISCTRL
from editors.errors import VisCtrlError
from editors.instruction.spec import KLEIN
from editors.patch.spec import PATCH
from editors.spec import EditorSpec

GROUP = "visctrl.editors"
BUILT_IN = {spec.name: spec for spec in (VISCTRL, PATCH, VICTORIA, KLEIN)}
"""Each has a group of its name in `Settings`."""
WITHOUT_DIFFUSION = PATCH
"""Lays a plain colour, and continues views that the user painted, whatever the preset."""
_loaded: dict[str, tuple[EditorSpec, EntryPoint]] = {}


def installed_names() -> list[str]:
    """Other packages' editors. None of them is imported, so a broken one harms only the jobs that ask for it."""
    return sorted(entry_points(group=GROUP).names - BUILT_IN.keys())


def find(name: str) -> EditorSpec:
    return BUILT_IN.get(name) or _load(name)[0]


def origin(name: str) -> EntryPoint | None:
    """Where another package's editor comes from."""
    return None if name in BUILT_IN else _load(name)[1]


def _load(name: str) -> tuple[EditorSpec, EntryPoint]:
    if name not in _loaded:
        entry = _entry_point(name)
        try:
            spec = entry.load()
        except (Exception, SystemExit) as error:
            fault = f"{type(error).__name__}: {error}"
            raise VisCtrlError(f"Can't load the editor '{name}' ({fault}). Reinstall {_package(entry)}.") from error
        if not isinstance(spec, EditorSpec) or spec.name != name:
            raise VisCtrlError(f"{entry.value} is not an EditorSpec named '{name}'. Update {_package(entry)}.")
        _loaded[name] = spec, entry
    return _loaded[name]


def _entry_point(name: str) -> EntryPoint:
    entries = list(entry_points(group=GROUP, name=name))
    if not entries:
        known = ", ".join([*BUILT_IN, *installed_names()])
        raise VisCtrlError(f"There is no editor '{name}'. Use {known}, or install the package that has it.")
    if len(entries) > 1:
        raise VisCtrlError(f"{' and '.join(map(_package, entries))} each have an editor '{name}'. Keep only one.")
    return entries[0]


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module
