"""The manual's editor, installed as another package would be."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from editors import registry
from editors.base import EditRequest, Look
from editors.errors import VisCtrlError
from editors.pixels.filters import grow, shrink
from multiview.editing.building import build_editor
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.pictures import write_png
from tests.multiview.rendered import edit, render, write_masks
from tests.visctrl.stand_ins import circle, frame, mask_of

MANUAL = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
CODE, PROJECT = (re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1] for language in ("python", "toml"))
BLUE = np.array([60, 80, 160])


def install(site, name, code, points):
    about = site / f"{name}-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = [
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in listed.items()) for group, listed in points
    ]
    (about / "entry_points.txt").write_text("".join(lines))
    (site / f"{name}.py").write_text(code)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The manual's package beside a broken one, and a blue reference."""
    folder = tmp_path / "site"
    install(folder, "tint", CODE, tomllib.loads(PROJECT)["project"]["entry-points"].items())
    install(folder, "broken", "import nothing_of_this_name", [(registry.GROUP, {"broken": "broken:spec"})])
    write_png(tmp_path / "blue.png", np.full((16, 16, 3), BLUE, np.uint8))
    write_png(tmp_path / "all.png", np.ones((16, 16), bool))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(registry, "_loaded", {})
    yield folder
    for name in ("tint", "other"):
        sys.modules.pop(name, None)


def test_the_manuals_editor_runs_from_the_command_line_and_new_code_gives_new_pictures(site):
    write_png("photo.png", frame())
    write_png("mask.png", mask := mask_of(circle()))

    def subject_after(*more):
        words = "image photo.png --mask mask.png --reference blue.png --reference-mask all.png --output out.png"
        command = [sys.executable, "-B", "-m", "visctrl", *words.split(), "--overwrite", "--preset", "tint", *more]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        result = np.array(Image.open("out.png"))
        assert np.array_equal(result[~grow(mask, 6)], frame()[~grow(mask, 6)])
        return result[shrink(mask, 4)].mean(0)

    np.testing.assert_allclose(subject_after("--option", "gain", "0.5"), BLUE / 2, atol=4)
    (site / "tint.py").write_text(CODE.replace("* colour", "* colour[::-1]"))
    np.testing.assert_allclose(subject_after("--option", "gain", "0.5"), BLUE[::-1] / 2, atol=4)


def test_its_settings_strength_and_carrying_are_handled_for_it(site, tmp_path):
    clip = render(4, scale=0.4)
    job = {"mask": write_masks(tmp_path / "masks", clip.masks), "reference": "blue.png", "reference_mask": "all.png"}
    Path("mine.yaml").write_text("preset: tint\noption: {gain: 1.5}")
    for settings, gain, strength in [({"preset": "tint"}, 1, 1), ({"preset": "mine.yaml", "strength": 0.4}, 1.5, 0.4)]:
        layer = edit(clip.frames, **job, **settings)[0][3].layer
        body = shrink(clip.masks[3], 4)[layer.box.slices]
        np.testing.assert_allclose(255 * layer.colour[body].mean(0), gain * BLUE, atol=8)
        np.testing.assert_allclose(layer.alpha[body], strength, atol=0.01)


def test_its_settled_pixels_stay_and_it_may_paint_into_its_request(site):
    code = "def build(setup): return lambda request: request.source.fill(1) or request.source"
    other(site, code)
    run, black = Run(Settings(preset="other"), None), np.zeros((2, 2, 3), np.float32)
    request = EditRequest(black, np.ones((2, 2), bool), start=black + 0.5, settled=np.eye(2, dtype=bool))
    [result] = build_editor(run.settings.spec, Look(), run).edit([request])
    assert result.picture[..., 0].tolist() == [[0.5, 1], [1, 0.5]] and not black.any()


def other(site, build, name="other"):
    code = f"from visctrl import EditorSpec\n{build}\nspec = EditorSpec(name='{name}', build=build, accepts=())"
    install(site, "other", code, [(registry.GROUP, {"other": "other:spec"})])
    os.utime(site, (1, 1))


@pytest.mark.parametrize(
    ("build", "name", "message"),
    [
        ("build = lambda setup: lambda request: request.source[1:]", "other", "in the source's shape"),
        ("build = lambda setup: lambda request: (request.source * 255).astype('uint8')", "other", "returned uint8"),
        ("build = lambda setup: lambda request: request.source * float('nan')", "other", "finite"),
        ("build = lambda setup: lambda request: 1 / 0", "other", r"'other' failed \(ZeroDivisionError"),
        ("build = lambda setup: None", "other", "must return a function"),
        ("build = None", "another", "not an EditorSpec named 'other'"),
    ],
)
def test_an_editors_fault_is_named(site, build, name, message):
    other(site, build, name)
    write_png("mask.png", mask_of(circle()))
    with pytest.raises(VisCtrlError, match=message):
        edit([frame()], preset="other", mask="mask.png")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "broken"}, r"Can't load the editor 'broken' \(ModuleNotFoundError.*Reinstall broken"),
        ({"preset": "tnit"}, "victoria, klein, broken, tint or"),
        ({"editor": "tnit"}, "no editor 'tnit'"),
        ({"preset": "tint", "option": {"gian": 1}}, "Did you mean 'gain'"),
        ({"preset": "tint", "option": [("gain", "much")]}, "can't be 'much'"),
        ({"preset": "light", "option": {"gain": 1}}, "for installed editors"),
    ],
)
def test_a_bad_choice_of_editor_is_explained_and_harms_no_other(site, settings, message):
    with pytest.raises(VisCtrlError, match=message):
        Settings(**settings)
    assert [Settings(preset=name).editor for name in ("light", "tint")] == ["patch", "tint"]


def test_specs_import_nothing_heavy():
    code = "import sys; from visctrl import EditorSpec, Settings; Settings(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "editors.registry" in loaded and not {"numpy", "torch", "cv2"} & set(loaded)
