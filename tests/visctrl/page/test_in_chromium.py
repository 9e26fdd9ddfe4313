"""What a quick or unlucky user does. One file, so that one worker loads the models and starts the browser."""

import re
import shutil
import subprocess
import threading
from functools import partial
from pathlib import Path

import av
import imageio_ffmpeg
import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from editors.pixels.filters import overlap
from multiview.editing import looks, stage
from multiview.settings import PRESETS
from scenes.media.io import open_clip, open_photo, write_frames
from scenes.media.pictures import write_png
from tests.miniature.drawing import Shape, draw
from tests.scenes import synthetic
from tests.visctrl.page.conftest import BASE
from tests.visctrl.stand_ins import FRAMES, HEIGHT, SQUARE, WIDTH, centre_of, circle, frame, is_blue, mask_of
from visctrl.cli import parse, run
from visctrl.examples.media import BUNNY_CLICKS, demo_clip
from visctrl.page import serving
from visctrl.scene import edit_scene

SIZE, REFERENCE_SIZE = (WIDTH, HEIGHT), (96, 96)
CIRCLE = centre_of(circle())


def photo_at(path):
    return open_photo(path).frame(0)


def is_marked(tab, shape):
    return overlap(tab.marked(SIZE)[0], mask_of(shape)) > 0.8


def write_yellow_cut_out():
    shape = Shape("circle", "yellow")
    write_png("yellow.png", np.dstack([draw([shape], height=96, width=96), shape.cover(96, 96)]))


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


def test_a_click_is_on_the_frame_shown(new_tab):
    tab = new_tab()
    tab.load("clip.mp4")
    tab.colour()
    tab.scrub_to(2)
    with tab.holding("**/views?*"):
        tab["scrubber"].fill("5")
        tab.click("frame", CIRCLE, SIZE, wait=False)
    expect(tab["view"]).to_have_value("2")
    tab.preview(SIZE)
    assert tab.settings()["at"] == "2"

    tab.choose("stage", "Selection")
    tab.scrub_to(4)
    tab["to-anchor"].click()
    expect(tab["frame"]).to_have_attribute("data-view", "2")
    tab["clear"].click()
    tab["scrubber"].press("Home")
    tab.settle()
    tab.click("frame", CIRCLE, SIZE)
    assert np.abs(tab.pixels("#frame > img:first-child", SIZE).astype(int) - frame(0)).mean() < 3
    tab.preview(SIZE)
    assert "at" not in tab.settings()


def test_following_the_subject_to_a_frame_shows_how_far_it_is(new_tab, monkeypatch):
    is_seen = threading.Event()
    monkeypatch.setattr("multiview.subjects.tracking._look_back", lambda *_: is_seen.wait(60))
    tab = new_tab()
    # No other test has tracked this clip.
    write_frames((frame(index) for index in reversed(range(FRAMES))), Path("backward.mp4"), 10)
    tab.load("backward.mp4")
    tab.click("frame", centre_of(SQUARE), SIZE)
    tab["view"].fill("4")
    tab.says("frame-note", f"Following the subject to this frame… Track: {FRAMES - 1} of {FRAMES - 1}")
    is_seen.set()
    tab.says("frame-note", "followed here")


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


def test_a_click_selects_after_words_that_failed_and_text_stays_text(new_tab):
    name = "<img src=x onerror=alert(1)> & #1 100%.png"
    shutil.copy("photo.png", name)
    tab = new_tab()
    tab.load(name)
    tab.colour()
    tab["words"].fill("<b>zebra</b> --box")
    tab["words"].press("Enter")
    tab.says("frame-fault", "'<b>zebra</b> --box'. Click the subject")
    tab.screenshot("words")
    tab.click("frame", centre_of(SQUARE), SIZE)
    expect(tab["frame-fault"]).to_be_hidden()
    assert is_marked(tab, SQUARE) and is_blue(photo_at(tab.run()), SQUARE)
    tab.says("viewed-inputs", name)
    assert "subject" not in tab.settings() and Path(tab.command()[1]).name == name
    expect(tab.page.locator("b, img[src=x]")).to_have_count(0)


def test_what_is_lacking_is_said_at_once_in_view_and_in_the_pages_terms(new_tab, gate, monkeypatch):
    busy = new_tab()
    busy.load("photo.png", "cut-out.png")
    busy["run"].click()
    busy.says("status", "Edit: 3 of 8")

    def is_refused(words):
        tab["run"].click()
        tab.says("run-fault", words)
        expect(tab["run-fault"]).to_be_in_viewport(ratio=1)
        assert not re.search(r"--(?!model|download)|visctrl-\w+/", tab["run-fault"].inner_text())

    monkeypatch.setattr("visctrl.jobs.readiness.Model.is_present", lambda model: model.name.startswith("facebook/"))
    monkeypatch.setattr("visctrl.jobs.readiness.Model.why_unobtainable", lambda model: "it is not here")
    tab = new_tab()
    assert {each.split(":")[0] for each in tab["preset"].locator("option").all_text_contents()} == set(PRESETS)
    tab.more_settings()
    is_refused("nothing to edit yet")
    tab.load("photo.png")
    is_refused("Add a reference")
    tab.upload("references", "cut-out.png")
    tab["preset"].select_option(label="paper: unavailable")
    tab.says("preset-note", "it is not here")
    is_refused("Can't load the diffusion model")
    tab.screenshot("unavailable")
    tab.choose("look-kind", "Words")
    expect(tab["preset"]).to_have_value("victoria")
    tab["edit-prompt"].fill("a blue circle")
    tab["preset"].select_option("light")
    is_refused("light reads no words. Choose victoria")


def test_an_edit_in_words_needs_no_selection(new_tab):
    tab = new_tab()
    tab.choose("look-kind", "Words")
    tab["edit-prompt"].fill("a blue circle")
    tab.load("photo.png")
    tab.says("frame-note", "needs no selection")
    assert np.abs(tab.preview(SIZE).astype(int) - frame()).max() > 30
    assert tab.settings()["edit_prompt"] == "a blue circle"


def test_a_dropped_file_replaces_or_adds_and_only_a_bad_one_is_refused(new_tab):
    noise = np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)
    Image.fromarray(noise).save("whole.jpg")
    Path("cut.jpg").write_bytes(Path("whole.jpg").read_bytes()[:9000])
    write_yellow_cut_out()
    tab = new_tab()
    tab.load("clip.mp4", "reference.png")
    tab.drop("source", "photo.png")
    tab.says("source-name", "photo.png")
    tab.settle()
    tab.click("frame", centre_of(SQUARE), SIZE)
    tab.drop("source", "cut.jpg")
    tab.says("source-fault", "cut.jpg")
    assert "/" not in tab["source-fault"].inner_text()
    tab.says("source-name", "photo.png")
    assert is_marked(tab, SQUARE)

    tab.click("reference", (48, 48), REFERENCE_SIZE)
    tab.drop("look", "cut.jpg", "yellow.png")
    tab.says("look-fault", "cut.jpg")
    expect(tab["reference-list"].locator("[aria-pressed]")).to_have_text(["reference.png", "yellow.png"])
    tab.screenshot("refused")
    tab["reference-list"].get_by_text("reference.png").click()
    expect(tab.page.locator("#reference .dot")).to_have_count(1)
    tab.preview(SIZE)
    assert len(tab.settings()["reference_mask"]) == 2


def test_a_new_source_resets_exclude_and_invert(new_tab):
    tab = new_tab()
    tab.load("photo.png")
    tab.choose("tool", "Exclude")
    tab.more_settings()
    tab.page.get_by_label("Invert").check()
    tab.says("frame-note", "Inverted")
    tab.load("clip.mp4")
    expect(tab.page.get_by_label("Invert")).not_to_be_checked()
    tab.click("frame", centre_of(SQUARE), SIZE)
    assert is_marked(tab, SQUARE)


def test_what_is_shown_of_the_reference_is_what_is_used(new_tab, monkeypatch):
    taken = []
    monkeypatch.setattr(stage, "load_look", lambda *given: taken.append(looks.load_look(*given)) or taken[-1])
    for name, sky, ground in ("view.png", (150, 190, 240), (60, 110, 40)), ("dusk.png", (250, 140, 60), (30, 30, 70)):
        scene = np.where(np.arange(HEIGHT)[:, None, None] < 50, sky, ground) * np.ones((HEIGHT, WIDTH, 1))
        scene[50:] += np.random.default_rng(0).normal(0, 18, (HEIGHT - 50, WIDTH, 1))
        write_png(name, scene.clip(0, 255).astype(np.uint8))

    def shown_and_used():
        tab.settle("used")
        shown = tab.fetched("#used")[..., :3]
        tab.preview(SIZE)
        (used,) = taken[-1].references
        assert shown.shape == used.picture.shape
        assert np.abs(shown - 255 * used.picture)[used.mask].mean() < 4
        assert used.mask.all() or shown[~used.mask].mean() < 64
        tab.choose("stage", "Selection")
        return np.median(used.picture[used.mask], axis=0)

    tab = new_tab()
    tab.load("photo.png", "reference.png")
    tab.more_settings()
    tab.page.get_by_label("Invert").check()
    assert np.ptp(shown_and_used()) < 0.1, "the grey around the reference's subject"
    tab.click("reference", (48, 48), REFERENCE_SIZE)
    tab.click("reference", (40, 40), REFERENCE_SIZE)
    assert shown_and_used().argmax() == 2, "the blue subject, since it was clicked"

    tab.page.get_by_label("Remove reference.png").click()
    tab.load("view.png", "dusk.png")
    tab.click("frame", (80, 20), SIZE)
    assert shown_and_used().argmax() == 0, "the orange sky"
    tab.drag("reference", (20, 60), (100, 90), SIZE)
    assert shown_and_used().argmax() == 2, "the dark blue ground"
    assert tab.settings()["reference_box"] == ((20, 60, 101, 91),)


def test_a_colour_a_kept_part_live_dials_a_tile_and_a_decal(new_tab):
    tab = new_tab()
    tab.load("photo.png")
    for shape in circle(), SQUARE:
        tab.click("frame", centre_of(shape), SIZE)
    tab.choose("tool", "Keep this")
    tab.click("frame", centre_of(SQUARE), SIZE)
    assert overlap(tab.marked(SIZE)[1], mask_of(SQUARE)) > 0.8
    tab.choose("look-kind", "Colour")
    tab["picker"].fill("#0000c0")
    expect(tab["colour"]).to_have_value("#0000c0")
    first = tab.preview(SIZE)
    assert is_blue(first, circle()) and not is_blue(first, SQUARE)
    tab.dial("Exposure", -2)
    tab.says("viewed-inputs", "exposure -2")
    assert tab.previewed(SIZE)[mask_of(circle())].mean() < 0.7 * first[mask_of(circle())].mean()

    tab.choose("stage", "Selection")
    tab.upload("references", "cut-out.png")
    tab.choose("tool", "Corner")
    corners = (10, 10), (90, 14), (90, 80), (10, 88)
    for corner in corners:
        tab.click("frame", corner, SIZE)
    tab.screenshot("corners")
    tab.more_settings()
    for label, value in ("Size", 2), ("Angle", -30), ("Exposure", 0):
        tab.dial(label, value)
    tab.preview(SIZE)
    transfer = tab.page.get_by_label("Transfer")
    expect(transfer.locator("option:checked")).to_have_text("auto: tile was chosen")
    tab.says("viewed-inputs", "4 corners")
    settings = tab.settings()
    assert (settings["patch"]["scale"], settings["angle"], settings["corners"]) == (2, -30, sum(corners, ()))
    tab.page.get_by_label("Save passes").scroll_into_view_if_needed()
    expect(tab["viewed"]).to_be_in_viewport(ratio=1)
    transfer.select_option("colour")
    tab.says("status", "Transfer: colour")

    tab.choose("look-kind", "Decal")
    tab["clear"].click()
    tab.upload("decal", "cut-out.png")
    tab.upload("keep-mask-file", "mask.png")
    tab.page.get_by_label("Save passes").check()
    for corner in (30, 5), (155, 5), (155, 90), (30, 90):
        tab.says("status", "of its four corners")
        tab.click("frame", corner, SIZE)
    edited = photo_at(tab.run())
    assert edited[40:56, 85:100, 2].mean() > 1.2 * edited[40:56, 85:100, 0].mean()
    assert np.array_equal(edited[mask_of(circle())], frame()[mask_of(circle())])
    assert list(Path("visctrl-results/photo-edited-passes").rglob("*.exr"))


@pytest.mark.parametrize("look", ["Colour", "Decal"])
def test_a_large_view_follows_the_dials_reduced_and_looks_as_it_does_at_full_size(new_tab, monkeypatch, look):
    monkeypatch.setattr("visctrl.page.work.previews.SHOWN_PIXELS", WIDTH * 3 // 4)
    tab = new_tab()
    tab.load("clip.mp4")
    tab.scrub_to(2)
    if look == "Colour":
        tab.colour()
        for shape in circle(2), SQUARE:
            tab.click("frame", centre_of(shape), SIZE)
        tab.choose("tool", "Keep this")
        tab.click("frame", centre_of(SQUARE), SIZE)
    else:
        tab.choose("look-kind", "Decal")
        tab.upload("decal", "reference.png")
        for corner in (40, 20), (120, 20), (120, 80), (40, 80):
            tab.click("frame", corner, SIZE)
    first, after = tab.preview(SIZE).astype(int), tab.page.locator("#viewed .after")
    tab.dial("Strength", 0.5)
    tab.ends_with("viewed-inputs", "strength 0.5")
    tab.says("status", "A preview of frame 2. It is reduced")
    assert after.evaluate("image => image.naturalWidth") == WIDTH * 3 // 4
    reduced = tab.previewed(SIZE).astype(int)
    tab["preview"].click()
    expect(after).to_have_js_property("naturalWidth", WIDTH)
    whole = tab.previewed(SIZE)
    assert np.abs(reduced - whole).mean() < 0.3 * np.abs(first - whole).mean()
    assert not is_blue(reduced, SQUARE)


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


def test_the_example_loads_with_its_credit_on_one_screen(new_tab):
    tab = new_tab()
    tab["example"].click()
    tab.says("credits", "Blender Foundation")
    tab.says("frame-note", "will be edited")
    tab.says("used-note", "This is used")
    assert open_clip(demo_clip()).size(0) == (1280, 720)
    marked = tab.marked((1280, 720))[0]
    assert all(marked[y, x] for x, y in BUNNY_CLICKS)
    for name in "run", "tool", "more":
        expect(tab[name]).to_be_in_viewport(ratio=1)


LEAST_CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (each) => (each /= 255) < 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = (node) => {
        const colour = channels(getComputedStyle(node).backgroundColor);
        return colour[3] === 0 ? behind(node.parentElement) : colour;
    };
    const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    return Math.min(...[...document.querySelectorAll("body *:not(option)")].filter(hasText).map((node) => {
        const ratio = light(channels(getComputedStyle(node).color)) / light(behind(node));
        return Math.max(ratio, 1 / ratio);
    }));
}"""


def test_the_keyboard_places_a_click_focus_shows_and_text_can_be_read(new_tab):
    tab = new_tab()
    tab.load("clip.mp4", "cut-out.png")
    tab.more_settings()
    tab["frame"].focus()
    for key in ["ArrowRight"] * 14 + ["ArrowUp"] * 8 + ["Enter"]:
        tab.page.keyboard.press(key)
    expect(tab.page.locator("#frame .pointer")).to_be_visible()
    assert is_marked(tab, SQUARE)

    reached = []
    while "run" not in reached:
        tab.page.keyboard.press("Tab")
        focused = tab.page.locator(":focus")
        outlines = focused.evaluate("each => [each, each.parentNode].map(node => getComputedStyle(node).outlineStyle)")
        assert "solid" in outlines
        expect(focused).to_have_accessible_name(re.compile(r"\w"))
        reached.append(focused.get_attribute("id"))
    assert {"scrubber", "reference", "dial-strength", "dial-angle"} <= set(reached)
    assert tab.page.evaluate(LEAST_CONTRAST) > 4.5
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.screenshot("narrow")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
    tab["results"].scroll_into_view_if_needed()
    tab.preview(SIZE)
    expect(tab["viewed"]).to_be_in_viewport(ratio=0.99)
