"""Dials, kinds of paint, the layout and the keyboard."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from editors.pixels.filters import overlap
from scenes.media.io import open_clip
from tests.visctrl.page.drawn import SIZE, is_marked, photo_at
from tests.visctrl.stand_ins import SQUARE, WIDTH, centre_of, circle, frame, is_blue, mask_of
from visctrl.examples.media import BUNNY_CLICKS, demo_clip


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
