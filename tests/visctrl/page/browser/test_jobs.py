"""Runs and results: what a job takes, and what outlasts it."""

import subprocess
from pathlib import Path

import av
import imageio_ffmpeg
import numpy as np
import pytest
import yaml
from playwright.sync_api import expect

from scenes.media.io import open_clip
from scenes.media.pictures import write_png
from tests.visctrl.page.conftest import BASE
from tests.visctrl.page.drawn import CIRCLE, REFERENCE_SIZE, SIZE, is_marked, photo_at, write_yellow_cut_out
from tests.visctrl.stand_ins import FRAMES, HEIGHT, SQUARE, WIDTH, centre_of, circle, frame, is_blue, mask_of
from visctrl.cli import run
from visctrl.page import serving


def test_a_clip_is_clicked_followed_corrected_previewed_run_and_made_again_by_its_command(new_tab):
    tab = new_tab()
    tab.load("clip.mp4", "reference.png")
    tab.click("frame", centre_of(SQUARE), SIZE)
    assert is_marked(tab, SQUARE)
    tab["undo"].click()
    tab.says("frame-note", "most prominent")
    tab.click("frame", CIRCLE, SIZE)
    tab.click("reference", (48, 48), REFERENCE_SIZE)
    assert is_blue(tab.preview(SIZE), circle())

    tab.choose("stage", "Selection")
    for index in 2, FRAMES - 1:
        tab.scrub_to(index)
        tab.says("frame-note", "followed here from frame 0")
        assert is_marked(tab, circle(index))
    tab.click("frame", centre_of(SQUARE), SIZE)
    assert tab.marked(SIZE)[0][mask_of(SQUARE)].mean() > 0.8
    edited = list(open_clip(tab.run()))
    tab.screenshot("clip")
    assert len(edited) == FRAMES and is_blue(edited[0], circle()) and is_blue(edited[-1], SQUARE)
    duration = tab.page.locator("video").evaluate("async film => (await film.play(), film.duration)")
    assert duration == pytest.approx(0.6, abs=0.05)

    settings = tab.settings()
    (subject,) = yaml.safe_load(settings["subjects"].read_text())
    assert subject["point"] == [list(CIRCLE)] and subject["corrections"][0]["at"] == FRAMES - 1
    assert settings["reference_point"] == ((48, 48),)
    assert run(tab.command()) == 0
    assert np.array_equal(list(open_clip("clip-edited.mp4")), edited)


def test_run_and_preview_wait_for_what_was_just_swapped_or_clicked(new_tab):
    write_png("later.png", frame(5))
    write_yellow_cut_out()
    tab = new_tab()
    tab.load("photo.png", "yellow.png")
    tab.click("frame", centre_of(SQUARE), SIZE)
    with tab.holding("**/uploads?*"):
        tab.upload("source", "later.png")
        tab.page.get_by_label("Remove yellow.png").click()
        tab.upload("references", "cut-out.png")
        tab["run"].click()
        tab.says("status", "Waiting for your files")
    edited = photo_at(path := tab.result())
    assert path.name == "later-edited.png" and is_blue(edited, circle(5))

    tab.choose("stage", "Selection")
    with tab.holding("**/answer?*"):
        tab.click("frame", centre_of(SQUARE), SIZE, wait=False)
        tab["preview"].click()
    tab.says("status", "A preview of")
    previewed = tab.previewed(SIZE)
    assert is_blue(previewed, SQUARE) and not is_blue(previewed, circle(5))

    Path("broken.png").write_text("no picture")
    with tab.holding("**/uploads?*"):
        tab.upload("source", "broken.png")
        tab["run"].click()
    tab.says("run-fault", "Nothing was started")
    expect(tab.cards()).to_have_count(1)


def test_a_result_is_labelled_with_its_own_inputs(new_tab, gate):
    write_png("later.png", frame(5))
    tab = new_tab()
    tab.load("photo.png")
    tab.colour("blue")
    tab.click("frame", CIRCLE, SIZE)
    tab["run"].click()
    tab.colour("green")
    tab.load("later.png")
    gate.open()
    expect(tab.cards("Done in")).to_contain_text("photo.png · blue · 1 click")
    expect(tab["download"]).to_be_hidden()
    expect(tab["status"]).not_to_contain_text("Done")

    tab.cards().get_by_role("button", name="photo-edited.png").click()
    tab.says("viewed-inputs", "photo.png · blue")
    expect(tab["outdated"]).to_be_visible()
    assert float(tab.page.locator(".comparison input").input_value()) < 100 * CIRCLE[0] / WIDTH, "the edit shows"
    tab.screenshot("outdated")
    assert is_blue(photo_at(tab.download(tab["download"].click)), circle())
    tab["restore"].click()
    expect(tab["outdated"]).to_be_hidden()
    tab.says("source-name", "photo.png")


def test_a_job_outlasts_a_reload_a_lost_connection_and_its_tab(new_tab, gate):
    tab = new_tab()
    tab.load("photo.png", "cut-out.png")
    tab.click("frame", centre_of(SQUARE), SIZE)
    tab["run"].click()
    tab.says("status", "Edit: 3 of 8")
    tab.page.reload()
    tab.says("status", "Edit: 3 of 8")
    tab.says("reference-list", "cut-out.png")
    assert is_marked(tab, SQUARE)

    tab.page.context.set_offline(True)
    tab.says("connection", "Jobs go on")
    tab.colour()
    tab["run"].click()
    tab.page.context.set_offline(False)
    tab.says("status", "Waiting for the job before")
    expect(tab["connection"]).to_be_hidden()

    tab.page.close()
    gate.open()
    other = new_tab()
    expect(other.cards("Done in")).to_have_count(2)
    assert is_blue(photo_at(other.download(other.cards("cut-out.png").get_by_role("link").click)), SQUARE)


def test_results_stay_after_a_preview_and_after_the_server(new_tab, drawn):
    with serving(0, BASE) as address:
        tab = new_tab(address)
        tab.load("photo.png")
        for colour in "blue", "green":
            tab.colour(colour)
            tab.run()
        tab.preview(SIZE)
        expect(tab.cards().locator("strong")).to_have_text(["photo-edited-2.png", "photo-edited.png"])
        folder, upload = Path(tab["folder"].text_content()), Path(tab.command()[1])
    assert folder.parent == drawn and folder.stat().st_mode & 0o077 == 0 and not upload.exists()
    assert is_blue(photo_at(folder / "photo-edited.png"), circle())
    with serving(0, BASE) as address:
        tab = new_tab(address)
        tab.cards("photo.png · blue").get_by_role("button").first.click()
        tab.says("viewed-name", "photo-edited.png")
        assert is_blue(tab.pixels("#viewed .after", SIZE), circle())
        (folder / "photo-edited.png").unlink()
        expect(tab.cards()).to_have_count(1)


def test_cancel_works_with_seven_busy_tabs(new_tab, gate):
    tabs = [new_tab() for _ in range(7)]
    for tab in tabs:
        tab.load("photo.png")
        tab.colour()
        tab["run"].click()
        tab.says("status", "Edit: 3 of 8" if tab is tabs[0] else "Waiting for the job before")
    tabs[0].says("announcement", "Edit: 25%")
    tabs[0].screenshot("busy")
    for tab in tabs[3], tabs[0]:
        tab["cancel"].click()
        tab.says("status", "Cancelled")
    tabs[1].says("status", "Edit: 3 of 8")
    expect(tabs[6].cards("Cancelled")).to_have_count(2)
    tabs[6].cards("3 of 8").get_by_role("button", name="Cancel").click()
    tabs[1].says("status", "Cancelled")
    assert not list(Path("visctrl-results").glob("*.png"))


def test_a_10_bit_anamorphic_clip_keeps_its_shape_and_the_player_saves_the_result(new_tab):
    options = ["-f", "lavfi", "-i", "sine=d=0.6", "-vf", "setsar=2", "-pix_fmt", "yuv420p10le", "deep.mp4"]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", "clip.mp4", *options], check=True)
    tab = new_tab()
    tab.load("deep.mp4")
    box = tab["frame"].bounding_box()
    assert box["width"] / box["height"] == pytest.approx(2 * WIDTH / HEIGHT, rel=0.01)
    tab.click("frame", CIRCLE, SIZE)
    assert is_marked(tab, circle())
    tab.colour()
    result = tab.run().read_bytes()
    film = tab.page.locator("video")
    shape = film.evaluate("async film => (await film.play(), film.pause(), film.videoWidth / film.videoHeight)")
    assert shape == pytest.approx(2 * WIDTH / HEIGHT, rel=0.01)

    def press_the_players_download():
        devtools = tab.page.context.new_cdp_session(tab.page)
        for name in "show more media controls", "download media":
            for _ in range(100):
                film.hover()
                nodes = devtools.send("Accessibility.getFullAXTree")["nodes"]
                if found := [each for each in nodes if each.get("name", {}).get("value") == name]:
                    break
            control = devtools.send("DOM.resolveNode", {"backendNodeId": found[0]["backendDOMNodeId"]})["object"]
            press = {"functionDeclaration": "function () { this.click() }", "userGesture": True}
            devtools.send("Runtime.callFunctionOn", {"objectId": control["objectId"], **press})

    saved = tab.download(press_the_players_download)
    assert saved.name == "deep-edited.mp4" and saved.read_bytes() == result
    with av.open(saved) as container:
        assert "10" in container.streams.video[0].codec_context.pix_fmt and container.streams.audio
