"""Loading sources and references, and selecting in them."""

import re
import shutil
import threading
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from multiview.editing import looks, stage
from multiview.settings import PRESETS
from scenes.media.io import write_frames
from scenes.media.pictures import write_png
from tests.visctrl.page.drawn import CIRCLE, REFERENCE_SIZE, SIZE, is_marked, photo_at, write_yellow_cut_out
from tests.visctrl.stand_ins import FRAMES, HEIGHT, SQUARE, WIDTH, centre_of, frame, is_blue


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
