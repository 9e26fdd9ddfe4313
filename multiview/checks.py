"""Everything about a job that can be found wrong at once."""

from collections import Counter
from pathlib import Path

from editors.errors import VisCtrlError
from editors.pixels.filters import size_of
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.settings import MOST_POINTS, Hint, Settings, Subject, presets_accepting
from multiview.settings.agreement import check_agreement
from multiview.settings.in_memory import Place
from multiview.subjects.selection import fitted, hints_by_view

_FLAGS = {"reference": "--reference PHOTO", "edit_prompt": "--edit-prompt TEXT"}


def check(views: Views, run: Run) -> None:
    if run.settings.sam:
        _check_exists(run.settings.sam, "--sam")
    for subject in run.settings.all_subjects():
        check_subject(views, subject, run)


def check_subject(views: Views, subject: Subject, run: Run) -> None:
    check_agreement(subject, run.settings)
    for point in subject.keep:
        _check_point(point, views.size(views.index_of(subject.at)), "--keep X Y")
    if subject.keep_mask and not run.files.has_one_per_view(subject.keep_mask):
        _check_exists(subject.keep_mask, "--keep-mask")
    views.index_of(subject.at)
    _check_point_count(views, subject)
    for index, hint in hints_by_view(views, subject).items():
        _check_hint(hint, views.size(index))
        if hint.mask and not run.files.has_one_per_view(hint.mask):
            _check_exists(hint.mask, "--mask")
    for path in subject.reference:
        _check_exists(path, "--reference")
    for path in subject.reference_mask:
        _check_exists(path, "--reference-mask")
    if subject.decal:
        _check_exists(subject.decal, "--decal")
    _check_places_in_references(subject, run)
    for at, path in subject.keyframe:
        _check_exists(path, "--keyframe")
        size = views.size(views.index_of(at))
        fitted(run.files.picture(path)[0], size, path)
    if len({views.index_of(at) for at, _ in subject.keyframe}) < len(subject.keyframe):
        raise VisCtrlError("Two keyframes are for the same view. Give each --keyframe its own number.")
    if subject.start_from and not run.files.has_one_per_view(subject.start_from):
        _check_exists(subject.start_from, "--start-from")
    _check_look(subject, run.settings)


def _check_look(subject: Subject, settings: Settings) -> None:
    spec = settings.spec
    if subject.reference and "reference" not in spec.accepts:
        fault = "edits from words" if spec.accepts else "reads no reference"
        others = " or ".join(presets_accepting("reference"))
        raise VisCtrlError(f"The {spec.name} editor {fault}. Drop --reference, or use --preset {others}.")
    if subject.edit_prompt and "edit_prompt" not in spec.accepts:
        presets = presets_accepting("edit_prompt")
        readers = " or ".join(
            each for each in presets if not subject.reference or each in presets_accepting("reference")
        )
        raise VisCtrlError(f"The {spec.name} editor reads no --edit-prompt. Drop it, or use --preset {readers}.")
    if settings.only_paintings_guide(subject) and not subject.keyframe:
        # Words alone choose their own preset.
        wanted = ", ".join(_FLAGS[name] for name in dict.fromkeys((*spec.accepts, "edit_prompt")))
        raise VisCtrlError(
            f"Nothing says what the subject should become. Give {wanted}, --colour COLOUR or --keyframe N PICTURE."
        )


def _check_places_in_references(subject: Subject, run: Run) -> None:
    for number, path in enumerate(subject.reference if subject.reference_point or subject.reference_box else ()):
        size = size_of(run.files.picture(path)[0])
        if subject.reference_box:
            _check_box(subject.reference_box[number], size, "--reference-box", f"reference {path}")
        if subject.reference_point:
            _check_point(subject.reference_point[number], size, "--reference-point X Y", f"reference {path}")


def _check_point_count(views: Views, subject: Subject) -> None:
    counts: Counter[int] = Counter()
    for hint in (subject, *subject.corrections):
        if hint.point or hint.exclude:
            counts[views.index_of(hint.at)] += max(len(hint.point), len(hint.exclude))
    for index, count in counts.items():
        if count > MOST_POINTS:
            raise VisCtrlError(f"View {index} has {count} points. Give at most {MOST_POINTS}, or a mask.")


def _check_hint(hint: Hint, size: tuple[int, int]) -> None:
    if hint.box:
        _check_box(hint.box, size, "--box")
    for point in hint.point + hint.exclude:
        _check_point(point, size, "X Y")


def _check_box(edges: tuple[float, ...], size: tuple[int, int], option: str, picture: str = "picture") -> None:
    (x0, y0, x1, y1), (width, height) = edges, size
    box = " ".join(f"{edge:g}" for edge in edges)
    if x1 <= x0 or y1 <= y0:
        raise VisCtrlError(f"The box {box} is empty. Give {option} as left, top, right, bottom.")
    if x0 < 0 or y0 < 0 or x1 > width or y1 > height:
        where = f"the {width}x{height} {picture}"
        raise VisCtrlError(f"The box {box} is outside {where}. Give {option} X0 Y0 X1 Y1 in its pixels.")


def _check_point(point: tuple[float, float], size: tuple[int, int], usage: str, picture: str = "picture") -> None:
    (x, y), (width, height) = point, size
    if not (0 <= x < width and 0 <= y < height):
        where = f"the {width}x{height} {picture}"
        raise VisCtrlError(f"The point {x:g} {y:g} is outside {where}. Give {usage} in its pixels.")


def _check_exists(path: Place, option: str) -> None:
    if isinstance(path, Path) and not path.exists():
        raise VisCtrlError(f"{path} does not exist. Check the path given for {option}.")
