"""Which jobs are finished. It is noted beside their results, so it lasts whatever becomes of the cache."""

import hashlib
import json
from pathlib import Path

from multiview.running.store import digest
from scenes.media.outputs.ledger import add_lines, lines_in
from scenes.media.outputs.ownership import BATCH_RECEIPTS
from scenes.media.outputs.places import real
from scenes.media.sequences import files_of, is_pattern
from visctrl.jobs.plan import Plan


def note_finished(plan: Plan) -> None:
    add_lines(_ledger(plan), [_job_line(plan), *(_line(_dates(target.path)) for target in plan.targets)])


def is_finished(plan: Plan) -> bool:
    """Whether it ran with these settings and inputs, and its outputs are as it left them."""
    noted = lines_in(_ledger(plan))
    return bool(noted) and _job_line(plan) in noted


def is_result(plan: Plan, output: Path) -> bool:
    """Whether what is at one of its outputs, if anything, was written by a batch and not touched since."""
    return not (dates := _dates(output)) or _line(dates) in lines_in(_ledger(plan))


def _ledger(plan: Plan) -> Path:
    return real(plan.result).parent / BATCH_RECEIPTS


def _job_line(plan: Plan) -> bytes:
    """Defaults are left out, so that a setting which a later version adds changes no receipt."""
    settings = [plan.settings, *plan.settings.all_subjects()]
    large = plan.source, plan.path("splats"), *plan.model_files, *(target.path for target in plan.targets)
    return _line(
        [
            plan.kind,
            [each.model_dump(mode="json", exclude_defaults=True) for each in settings],
            {name: str(value) for name, value in plan.options.items() if name != "overwrite"},
            [_dates(path) for path in large if path],
            [[(file.name, digest(file)) for file in _files(path)] for path in plan.setting_files],
        ]
    )


def _line(facts: object) -> bytes:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest().encode()


def _dates(path: Path) -> list[tuple[str, int, int]]:
    """Sizes and dates stand for content here, since a batch can name terabytes."""
    return [(str(real(file)), file.stat().st_size, file.stat().st_mtime_ns) for file in _files(path)]


def _files(path: Path) -> list[Path]:
    """Nothing reads a folder's hidden files, among which are these receipts."""
    if not path.is_dir():
        return files_of(path) if is_pattern(path) else [path] if path.is_file() else []
    files = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]
