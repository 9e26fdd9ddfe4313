import io
import re
import shlex
import shutil
import socket
import threading
import time
import urllib.error
import urllib.request
from functools import partial
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import psutil
import pytest
import torch
import yaml
from PIL import Image
from playwright.sync_api import expect

from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import write_png
from tests.scenes import synthetic
from tests.visctrl.stand_ins import FRAMES, HEIGHT, SQUARE, WIDTH, centre_of, circle, frame, is_blue, mask_of
from visctrl.cli import parse, run
from visctrl.cli.flags import typed_values
from visctrl.scene import edit_scene

SIZE = WIDTH, HEIGHT


def is_tinted(tab, shape, index=0):
    change = tab.picture("#frame img", SIZE).astype(int) - frame(index)
    return np.median(abs(change[mask_of(shape)]).max(-1)) > 30


def endless(*_, progress):
    """A network that runs on and on without a word, as a diffusion model does on a CPU."""
    for done in (0, 1):
        progress.advance("edit", done, 50)
        time.sleep(0.1)
    for _ in range(5000):
        torch.nn.Identity()(time.sleep(0.05))


def test_upload_click_preview_run_download(new_tab, drawn, monkeypatch):
    tab = new_tab()
    tab.screenshot("1-empty")
    tab.load("clip.mp4", "reference.png")
    tab.click("frame", centre_of(SQUARE), SIZE)
    assert is_tinted(tab, SQUARE) and not is_tinted(tab, circle())
    tab.page.locator("#undo").click()
    tab.says("frame-note", "most prominent")
    tab.click("frame", centre_of(circle()), SIZE)
    tab.page.locator("#frame-click").get_by_label("Click to exclude").check()
    tab.click("frame", centre_of(SQUARE), SIZE)
    assert is_tinted(tab, circle()) and not is_tinted(tab, SQUARE)
    tab.click("reference", (48, 48), (96, 96))

    tab.button("Preview one frame").click()
    tab.says("status", "A preview of frame 0")
    tab.screenshot("2-preview")
    assert is_blue(tab.picture("#comparison img", SIZE), circle())

    # From the last frame on, the subject is the square instead.
    tab.scrub_to(FRAMES - 1)
    tab.says("frame-note", "followed here from frame 0")
    tab.page.locator("#frame-click").get_by_label("Click to select").check()
    tab.click("frame", centre_of(SQUARE), SIZE)
    edited = list(open_clip(tab.run()))
    tab.screenshot("3-done")
    assert len(edited) == FRAMES and is_blue(edited[0], circle()) and not is_blue(edited[0], SQUARE)
    assert is_blue(edited[-1], SQUARE)
    duration = tab.page.locator("#film video").evaluate("async film => (await film.play(), film.duration)")
    assert duration == pytest.approx(0.6, abs=0.05)

    words = shlex.split(tab.command())[1:]
    (subject,) = yaml.safe_load(typed_values(parse(words).flags)["subjects"].read_text())
    assert np.allclose(subject["point"], [centre_of(circle())], atol=1) and len(subject["exclude"]) == 1
    monkeypatch.setenv("VISCTRL_CACHE", str(drawn / "another-cache"))
    assert run(words) == 0
    assert np.array_equal(list(open_clip("edited.mp4")), edited)


def test_two_tabs_keep_their_own_jobs_and_one_can_be_cancelled(new_tab, drawn, monkeypatch):
    (drawn / "other").mkdir()
    write_png(drawn / "other" / "photo.png", frame(5))
    first, second = new_tab(), new_tab()
    first.load("photo.png", "cut-out.png")
    second.load("other/photo.png", "cut-out.png")
    first.click("frame", centre_of(circle()), SIZE)
    second.click("frame", centre_of(SQUARE), SIZE)

    with monkeypatch.context() as patch:
        patch.setattr("visctrl.api.edit_image", endless)
        first.button("Run").click()
        first.says("status", "left in this step")
    first.screenshot("4-running")
    second.button("Run").click()
    second.says("status", "Waiting")
    first.button("Cancel").click()
    first.says("status", "Cancelled")

    ours, theirs = (open_photo(path).frame(0) for path in (first.run(), second.download()))
    assert is_blue(ours, circle()) and np.array_equal(ours[:, 100:], frame()[:, 100:])
    assert is_blue(theirs, SQUARE) and np.array_equal(theirs[:, :100], frame(5)[:, :100])


def test_closing_a_tab_cancels_its_job(new_tab, drawn, monkeypatch):
    ended = threading.Event()

    def watched(*_, progress):
        try:
            endless(progress=progress)
        finally:
            ended.set()

    monkeypatch.setattr("visctrl.api.edit_image", watched)
    tab = new_tab()
    tab.load("photo.png")
    tab.button("Run").click()
    tab.says("status", "left in this step")
    tab.page.close()
    assert ended.wait(60)


def test_mistakes_appear_in_the_command_lines_words_and_stay_text(new_tab, drawn, capsys):
    tab = new_tab()
    Path("broken.mp4").write_text("not a clip")
    tab.upload("source", "broken.mp4")
    tab.says("source-fault", "broken.mp4")
    tab.page.locator("#source").get_by_role("button", name="Clear").click()
    tab.load("photo.png")
    tab.button("Run").click()
    assert run(["image", "photo.png", "--preset", "light", "--output", "out.png"]) == 1
    tab.says("status", capsys.readouterr().err.strip().removeprefix("Error: "))
    words = tab.page.get_by_label("Or type what to select")
    words.fill("<b>zebra</b>")
    words.press("Enter")
    tab.says("source-fault", "<b>zebra</b>")
    tab.screenshot("5-mistakes")

    words.fill("")
    tab.page.get_by_label("describe the edit").fill("a blue circle")
    expect(tab.page.locator("#preset").get_by_label("victoria")).to_be_checked()
    tab.says("frame-note", "Your words decide")
    tab.button("Preview one frame").click()
    tab.says("status", "A preview of the photo")
    assert "--edit-prompt 'a blue circle'" in tab.command()


def test_a_folder_keeps_its_layout_whether_chosen_or_dropped(new_tab, drawn):
    shutil.copytree("masks", "take one/frames")
    shutil.copytree("masks", "take two/frames", ignore=shutil.ignore_patterns("00005.png"))
    tab = new_tab()
    tab.page.locator("input[webkitdirectory]").set_input_files("take one")
    expect(tab.page.locator("#scrubber input[type=range]")).to_have_attribute("max", str(FRAMES - 1))
    box, devtools = tab.page.locator("#source").bounding_box(), tab.page.context.new_cdp_session(tab.page)
    dragged = {"items": [], "files": [str(drawn / "take two")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 200, "y": box["y"] + 80, "data": dragged}
        )
    expect(tab.page.locator("#scrubber input[type=range]")).to_have_attribute("max", str(FRAMES - 2))


def test_a_zipped_capture_is_edited_and_can_be_orbited(new_tab, drawn, small_scene, monkeypatch):
    folder, splats, box = small_scene
    monkeypatch.setattr("visctrl.scene.edit_scene", partial(edit_scene, splats=splats, iterations=2))
    tab = new_tab()
    tab.load(shutil.make_archive("balls", "zip", folder.parent, folder.name), "cut-out.png")
    tab.click("frame", ((box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2), synthetic.SIZE)
    tab.button("Preview one frame").click()
    tab.says("status", "A preview of view 0")
    shutil.unpack_archive(tab.run(), "unpacked")
    assert synthetic.blue_share(Path("unpacked/edited/splats.ply")) > 0.8
    assert tab.command().startswith("visctrl scene ")

    def viewed():
        return np.asarray(Image.open(io.BytesIO(tab.page.locator("#orbit canvas").screenshot())).convert("RGB"))

    def blue_in_the_middle(view):
        y, x = len(view) // 2, view.shape[1] // 2
        return synthetic.is_blue(view[y - 40 : y + 40, x - 40 : x + 40]).mean() > 0.5

    first = next(view for view in (viewed() for _ in range(30)) if blue_in_the_middle(view))
    tab.screenshot("8-scene")
    tab.page.locator("#orbit canvas").drag_to(tab.page.locator("#orbit canvas"), target_position={"x": 20, "y": 240})
    turned = viewed()
    assert blue_in_the_middle(turned) and np.abs(turned.astype(int) - first).mean() > 1


def test_the_example_loads_with_its_credit(new_tab):
    tab = new_tab()
    tab.button("Try the example").click()
    tab.says("status", "Blender Foundation")
    tab.says("frame-note", "will be edited")
    tab.says("reference-note", "marked area")
    tab.screenshot("6-example")


def test_a_preset_without_its_model_says_why(new_tab, monkeypatch):
    monkeypatch.setattr("visctrl.jobs.readiness.Model.is_present", lambda model: model.name.startswith("facebook/"))
    tab = new_tab()
    tab.page.get_by_label("paper: unavailable").check()
    tab.says("preset-note", "no such file or folder")
    tab.says("preset", "light: quick")
    tab.screenshot("7-unavailable")


def status_of(address, **headers):
    try:
        return urllib.request.urlopen(urllib.request.Request(address, headers=headers)).status
    except urllib.error.HTTPError as error:
        return error.code


def test_it_serves_only_this_machine_and_only_its_own_folder(address, drawn):
    port = urlparse(address).port
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [each.ip for each in listening if each.port == port] == ["127.0.0.1"]
    assert status_of(address) == 200
    assert status_of(address, Host="elsewhere.test") == 400
    assert status_of(f"{address}gradio_api/file={drawn / 'photo.png'}") == 403
    assert status_of(f"{address}gradio_api/file={address}") == 403


def test_a_taken_port_is_one_line(capsys, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["ui", "--no-browser", "--port", str(taken.getsockname()[1])]) == 1
    assert "another --port" in capsys.readouterr().err


def test_a_colour_a_kept_part_and_a_tile_on_a_plane(new_tab, drawn):
    tab = new_tab()
    tab.screenshot("paint-empty")
    tab.load("photo.png")
    for shape in circle(), SQUARE:
        tab.click("frame", centre_of(shape), SIZE)
    tab.page.get_by_label("Keep this").check()
    tab.click("frame", centre_of(SQUARE), SIZE)
    colour = tab.page.get_by_label("Or a colour")
    expect(colour).to_be_empty()
    tab.page.locator("#picker .dialog-button").click()
    tab.page.locator("#picker input[type=text]").fill("#0000ff")
    tab.page.keyboard.press("Tab")
    expect(colour).to_have_value(re.compile("#0000ff", re.IGNORECASE))
    tab.screenshot("paint-picked")
    edited = open_photo(tab.run()).frame(0)
    x, y = centre_of(SQUARE)
    assert is_blue(edited, circle()) and np.array_equal(
        edited[y - 8 : y + 8, x - 8 : x + 8], frame()[y - 8 : y + 8, x - 8 : x + 8]
    )
    assert "--colour '#0000ff'" in tab.command() and " --keep " in tab.command()

    colour.fill("")
    tab.upload("references", "cut-out.png")
    tab.says("reference-note", "marked area")
    tab.page.get_by_label("Corner", exact=True).check()
    for corner in (10, 10), (90, 14), (90, 80), (10, 88):
        tab.click("frame", corner, SIZE)
    tab.page.get_by_text("More settings").first.click()
    for label, value in ("Size", "2"), ("Angle", "-30"), ("Exposure", "0.5"):
        tab.page.get_by_label(label, exact=True).fill(value)
    tab.button("Preview one frame").click()
    tab.says("status", "Transfer: tile")
    tab.screenshot("paint-tile")
    settings = typed_values(parse(shlex.split(tab.command())[1:]).flags)
    assert (settings["patch"], settings["angle"], settings["exposure"]) == ({"scale": 2}, -30, 0.5)
    assert settings["corners"] == pytest.approx((10, 10, 90, 14, 90, 80, 10, 88), abs=1)
    tab.page.get_by_label("Transfer", exact=True).click()
    tab.page.get_by_role("option", name="parts").click()
    tab.button("Preview one frame").click()
    tab.says("status", "drop --transfer parts")
