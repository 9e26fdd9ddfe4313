"""Captures and splat files."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from editors.pixels.filters import overlap
from tests.scenes import synthetic
from tests.visctrl.page.drawn import SIZE, is_marked
from tests.visctrl.stand_ins import FRAMES, SQUARE, centre_of
from visctrl.cli import parse
from visctrl.scene import edit_scene


def test_the_picture_and_clicks_stay_in_3d_and_folders_and_files_follow_each_other(new_tab):
    shutil.copytree("masks", "take one/frames")
    shutil.copytree("masks", "take two/frames", ignore=shutil.ignore_patterns("00005.png"))
    tab = new_tab()
    tab["source-folder"].set_input_files("take one")
    expect(tab["scrubber"]).to_have_attribute("max", str(FRAMES - 1))
    tab.drop("source", "take two")
    expect(tab["scrubber"]).to_have_attribute("max", str(FRAMES - 2))
    tab.load("clip.mp4")
    tab.click("frame", centre_of(SQUARE), SIZE)
    for is_scene, unit in (True, "View"), (False, "Frame"):
        tab["as-scene"].set_checked(is_scene)
        expect(tab["opening"]).to_be_hidden()
        tab.says("unit", unit)
        expect(tab.page.locator("#frame .dot")).to_have_count(1)
        assert is_marked(tab, SQUARE)


def test_a_splat_file_is_turned_aimed_edited_and_orbited(new_tab, small_scene, monkeypatch):
    monkeypatch.setattr("visctrl.scene.edit_scene", partial(edit_scene, iterations=2))
    monkeypatch.setattr("scenes.capture.alone.rendering._SIDE", 96)
    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 4)
    size, middle = (96, 96), (48, 48)
    tab = new_tab()
    tab.load(small_scene[1])
    tab.colour()
    tab.choose("tool", "Look at")
    with tab.page.expect_response("**/aim?*"):
        tab.click("frame", middle, size, wait=False)
    expect(tab["tool"].get_by_label("Select")).to_be_checked()
    tab.settle()
    tab.page.get_by_label("Turn right").click()
    expect(tab["frame"]).to_have_attribute("data-view", "1")
    tab.drag("frame", (70, 48), (40, 48), size)
    tab.settle()
    view = int(tab["frame"].get_attribute("data-view"))
    assert view > 2
    tab.click("frame", middle, size)
    tab.screenshot("splats")
    tab.more_settings()
    tab["splat-format"].select_option("splat")
    shutil.unpack_archive(tab.run(), "unpacked")
    assert synthetic.blue_share(Path("unpacked/splats-edited/splats.ply")) > 0.7
    assert list(Path("unpacked/splats-edited").glob("*.splat"))
    command = parse(tab.command())
    assert tab.settings()["at"] == f"{view:05d}.png"
    assert np.linalg.norm(np.subtract(command.look_at, synthetic.CENTRE)) == pytest.approx(0.5, abs=0.1)

    def orbited():
        tab.page.wait_for_function("() => document.querySelector('.orbit img[src]:not([title])')")
        picture = tab.pixels(".orbit img", size)
        tab.page.locator(".orbit img").evaluate("image => image.title = 'seen'")
        assert synthetic.is_blue(picture[44:52, 44:52]).mean() > 0.5
        return picture.astype(int)

    first = orbited()
    tab.screenshot("orbit")
    tab.page.locator(".orbit").press("ArrowLeft")
    assert np.abs(orbited() - first).mean() > 0.5


def test_a_zipped_capture_opens_as_a_scene(new_tab, small_scene):
    folder, _, box = small_scene
    tab = new_tab()
    tab.load(shutil.make_archive("balls", "zip", folder.parent, folder.name))
    tab.click("frame", ((box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2), synthetic.SIZE)
    tab.scrub_to(2)
    assert overlap(tab.marked(synthetic.SIZE)[0], synthetic.subject_share(synthetic.CAMERAS[2]) > 0.5) > 0.7
    tab.colour()
    tab.preview(synthetic.SIZE)
    assert tab.command()[0] == "scene"
