"""What the manual promises of each kind of job, checked on the stand-ins: red subjects, and references that are blue.

Results are read with Pillow, PyAV and plyfile, as a reader's own tools would, and not with the product's readers.
"""

import json
import math
import re
from pathlib import Path

import av
import numpy as np
import pillow_heif
from PIL import Image
from scipy import ndimage

from tests.miniature.drawing import COLOURS
from tests.visctrl.stand_ins import SQUARE, circle, mask_of

DOCS = Path(__file__).parents[2] / "docs"
FILMS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
LEAST_CHANGE = 0.3
"""Of the way to the reference's colour at full strength. The miniature, in one pass, goes only part of it."""
FRINGE = 10
"""Pixels around a subject into which its matte may reach."""
CODING_NOISE = 3
"""Mean 8-bit levels that a lossy file may be off by."""


def pictures_in(path, mode="RGB"):
    """Those of a photo, a clip or a folder, whose format must be the one that its name says."""
    path = Path(path)
    if path.is_dir():
        return [picture for each in sorted(path.glob("[!.]*")) for picture in pictures_in(each, mode)]
    if path.suffix in FILMS:
        with av.open(path) as clip:
            assert FILMS[path.suffix] in clip.format.name.split(",")
            frames = [Image.fromarray(each.to_ndarray(format="rgba")) for each in clip.decode(video=0)]
        return [np.asarray(each.convert(mode), float) for each in frames]
    if path.suffix in (".heic", ".heif"):
        return [np.asarray(pillow_heif.open_heif(path).to_pillow().convert(mode), float)]
    with Image.open(path) as picture:
        assert picture.format == Image.registered_extensions()[path.suffix]
        return [np.asarray(picture.convert(mode), float)]


def documented(page, heading):
    """The names in the first column of the table under this heading."""
    table = re.search(rf"^#+ {heading}\n.*?^(\|.*?)(?:\n\n|\Z)", (DOCS / page).read_text("utf-8"), re.S | re.M)[1]
    return {name for row in table.splitlines() for name in re.findall(r"`(.+?)`", row.split("|")[1])}


def share_of(colour, picture):
    channel = ["red", "green", "blue"].index(colour)
    return (picture[..., channel] > 1.3 * np.delete(picture, channel, -1).max(-1) + 10).mean()


def check_view(before, after, subjects, noise):
    """`subjects` are masks, each with the strength of its edit."""
    assert after.shape == before.shape
    rest = np.ones(before.shape[:2], bool)
    for mask, strength in subjects:
        old, new = before[mask].mean(0), after[mask].mean(0)
        way = 255 * np.array(COLOURS["blue"]) - old
        assert LEAST_CHANGE * strength < (new - old) @ way / (way @ way) < strength + 0.2
        rest &= ~ndimage.binary_dilation(mask, iterations=FRINGE)
    assert np.abs(after - before)[rest].mean() <= noise


def check_sheet(path):
    """Tiles side by side, of the source and of its edit."""
    assert Path(path).suffix == ".png"
    (sheet,) = pictures_in(path)
    assert share_of("red", sheet) > 0.003 and share_of("blue", sheet) > 0.01


def check_report(given, report):
    assert documented("python.md", "The report") <= set(report)
    assert report["settings"] == given["settings"].model_dump(mode="json")
    assert report["total_seconds"] > 0 and all(seconds >= 0 for seconds in report["seconds"].values())
    assert given.get("preview") or Path(report["output"]) == Path(given["output"])
    if given.get("report"):
        assert json.loads(Path(given["report"]).read_text()) == json.loads(json.dumps(report))
    if given.get("save_attention"):
        figures = pictures_in(given["save_attention"])
        assert figures and all(figure.std() > 0 for figure in figures)


def check_photo_or_clip(given, report, part):
    """`part` holds the numbers of the frames that are to be edited, if not all are."""
    if given.get("preview") and part is None:
        return check_sheet(report["output"])
    source = given["source"]
    sources = pictures_in(source) if isinstance(source, str | Path) else [np.asarray(each, float) for each in source]
    part = part or range(len(sources))
    shown = part if given.get("preview") else range(len(sources))
    names = {Path(path).suffix for path in (source, given["output"]) if isinstance(path, str | Path)}
    noise = 0 if names <= {"", ".png", ".tif", ".tiff"} else CODING_NOISE
    strengths = [subject.strength for subject in given["settings"].all_subjects()]

    def subjects_in(index):
        return list(zip(map(mask_of, (circle(index), SQUARE)), strengths, strict=False)) if index in part else []

    assert report["views"] == len(part) and set(report["key_views"]) <= set(part)
    for index, result in zip(shown, pictures_in(given["output"]), strict=True):
        check_view(sources[index], result, subjects_in(index), noise)
    for option, mode in (("save_masks", "L"), ("save_layer", "RGBA")):
        if given.get(option):
            for index, saved in zip(shown, pictures_in(given[option], mode), strict=True):
                found = (saved if mode == "L" else saved[..., 3]) > 64
                expected = np.any([np.zeros_like(found), *(mask for mask, _ in subjects_in(index))], axis=0)
                assert (found != expected).sum() <= 0.25 * expected.sum()


def check_scene(given, report):
    from plyfile import PlyData

    if given.get("preview"):
        return check_sheet(report["output"])
    capture, output = Path(given["capture"]), Path(given["output"])
    listed = {name.rstrip("/") for name in documented("scenes.md", "What is written")}
    exported = {Path(report["splats"]).name}
    assert (Path(report["splats"]).suffix == ".ply") == (given.get("splat_format") in (None, "ply", "compressed-ply"))
    assert {path.name for path in output.glob("[!.]*")} == listed - {"original.ply"} | exported
    before, after = (PlyData.read(path)["vertex"].data for path in (given["splats"], output / "splats.ply"))
    kept = report["gaussians"]["unchanged"]
    assert 0 < kept < len(after) == report["gaussians"]["after"]
    assert {row.tobytes() for row in after[:kept]} < {row.tobytes() for row in before}
    photos, masks = pictures_in(capture / "images"), pictures_in(capture / "masks", "L")
    views = list(zip(photos, masks, pictures_in(output / "dataset" / "images"), strict=True))
    # A decal faces the first view.
    for photo, mask, result in views[:1] if given["settings"].decal else views:
        check_view(photo, result, [(mask > 127, given["settings"].strength)], 0)
    assert len(json.loads((output / "dataset" / "transforms.json").read_text())["frames"]) == report["views"]
    assert (output / "run" / "config.yml").is_file() and len(pictures_in(output / "before_after.mp4")) > 1
    assert not given.get("save_masks") or len(pictures_in(given["save_masks"])) == len(photos)


def check_generated(folder):
    (source,), (edited,) = (pictures_in(Path(folder) / name) for name in ("source.png", "edited.png"))
    assert share_of("red", source) > share_of("red", edited) and share_of("blue", edited) > share_of("blue", source)


def check_evaluation(result, views, has_reference):
    known = documented("evaluation.md", "Metrics")
    scores = result.as_json()
    assert scores["views"] == views and sorted([*scores["metrics"], *scores["unavailable"]]) == sorted(known)
    assert all(math.isfinite(value) for value in scores["metrics"].values()) and 0.5 < scores["metrics"]["ssim"] < 1
    assert not has_reference or scores["metrics"]["dino_likeness"] > scores["metrics"]["dino_likeness_source"]
