"""The page, as a user works it."""

import io
import os
import shlex
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from editors.pixels.filters import resize
from visctrl.cli import parse
from visctrl.cli.flags import typed_values

CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_INPUTS = {"source": "#source-file", "references": "#more-references", "decal": "#decal-file"}


class Tab:
    def __init__(self, page, address):
        self.page = page
        page.set_default_timeout(120_000)
        page.goto(address)
        self.says("status", "nothing to edit yet")

    def __getitem__(self, name):
        return self.page.locator(f"#{name}")

    def says(self, where, text):
        expect(self[where]).to_contain_text(text)
        expect(self[where]).to_be_visible()

    def ends_with(self, where, text):
        """Wait for a job's words. If it fails instead, say so at once."""
        has_ended = """([where, text]) => document.getElementById(where).textContent.includes(text)
            || !document.getElementById("run-fault").hidden"""
        self.page.wait_for_function(has_ended, arg=[where, text], polling=20)
        assert self["run-fault"].is_hidden(), self["run-fault"].inner_text()

    def choose(self, group, label):
        self[group].get_by_text(label, exact=True).click()

    def dial(self, label, value):
        self.page.get_by_label(f"{label} as a number").fill(str(value))

    def more_settings(self):
        self.page.get_by_text("More settings", exact=True).click()

    def upload(self, where, *files):
        self.page.locator(_INPUTS.get(where, f"#{where}")).set_input_files(files)

    def drop(self, where, *files):
        self[where].scroll_into_view_if_needed()
        box, devtools = self[where].bounding_box(), self.page.context.new_cdp_session(self.page)
        dragged = {"items": [], "files": [str(Path(each).resolve()) for each in files], "dragOperationsMask": 1}
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "data": dragged, **middle})

    def load(self, source, *references):
        self.upload("source", source)
        if references:
            self.upload("references", *references)
        self.says("source-name", Path(source).stem)
        self.settle()

    def colour(self, colour="blue"):
        self.choose("look-kind", "Colour")
        self["colour"].fill(colour)

    def settle(self, where="frame"):
        """Wait until what is shown answers all that was done."""
        self.page.wait_for_function("id => document.getElementById(id).ariaBusy == 'false'", arg=where, polling=20)

    def scrub_to(self, index):
        self["view"].fill(str(index))
        self.settle()

    def place(self, where, pixel, size):
        """Where on the screen a pixel is, of a picture that is `size` large."""
        self[where].scroll_into_view_if_needed()
        box = self[where].bounding_box()
        x, y = (np.array(pixel) + 0.5) / size
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def click(self, where, pixel, size, wait=True):
        """Click a pixel, and return the seconds until the new mask shows."""
        place, began = self.place(where, pixel, size), time.perf_counter()
        self.page.mouse.click(*place)
        if wait:
            self.settle("used" if where == "reference" else where)
        return time.perf_counter() - began

    def drag(self, where, start, end, size):
        mouse = self.page.mouse
        mouse.move(*self.place(where, start, size))
        mouse.down()
        mouse.move(*self.place(where, end, size), steps=3)
        mouse.up()

    def fetched(self, selector):
        address = self.page.locator(selector).get_attribute("src")
        return np.asarray(Image.open(io.BytesIO(self.page.request.get(address).body())).convert("RGBA"))

    def marked(self, size):
        """Where the picture is tinted for editing, and where for keeping."""
        self.settle()
        expect(self.page.locator("#frame .overlay")).to_be_visible()
        red, green, _, alpha = np.moveaxis(self.fetched("#frame .overlay"), -1, 0)
        return [resize((alpha > 0) & tint, size) for tint in (red > green, green > red)]

    def pixels(self, selector, size):
        """Of a picture that the page has loaded."""
        draw = """(image, [width, height]) => {
            const canvas = new OffscreenCanvas(width, height).getContext("2d");
            canvas.drawImage(image, 0, 0, width, height);
            return [...canvas.getImageData(0, 0, width, height).data].join();
        }"""
        values = self.page.locator(selector).evaluate(draw, list(size)).split(",")
        return np.array(values, np.uint8).reshape(*size[::-1], 4)[..., :3]

    def preview(self, size):
        self["preview"].click()
        self.ends_with("status", "A preview of")
        return self.previewed(size)

    def previewed(self, size):
        expect(self["viewed-name"]).to_contain_text("Preview of")
        expect(self["outdated"]).to_be_hidden()
        return self.pixels("#viewed .after", size)

    def run(self):
        self["run"].click()
        return self.result()

    def result(self):
        self.ends_with("status", "Done in")
        expect(self["download"]).to_be_visible()
        expect(self["outdated"]).to_be_hidden()
        return self.download(self["download"].click)

    def download(self, start):
        with self.page.expect_download() as download:
            start()
        download.value.save_as(path := Path("downloads", download.value.suggested_filename))
        return path

    def cards(self, text=""):
        return self.page.locator(".card", has_text=text)

    def command(self):
        return shlex.split(self["command"].text_content())[1:]

    def settings(self):
        """Those of the command that is shown."""
        return typed_values(parse(self.command()).flags)

    @contextmanager
    def holding(self, pattern):
        """Inside, such requests hang, as on a slow line."""
        held, is_holding = [], True
        self.page.route(pattern, lambda route: held.append(route) if is_holding else route.continue_())
        yield
        is_holding = False
        for route in held:
            route.continue_()

    def screenshot(self, name):
        """For people to look at: set VISCTRL_SCREENSHOTS to a folder."""
        if folder := os.environ.get("VISCTRL_SCREENSHOTS"):
            self.page.wait_for_timeout(500)
            self.page.screenshot(path=Path(folder, f"{name}.png"))
