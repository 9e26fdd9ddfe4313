"""The page, as a user works it."""

import io
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from editors.pixels.filters import resize

CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # The 3D viewer needs WebGL, here without a GPU.
    "--enable-unsafe-swiftshader",
]


class Tab:
    def __init__(self, page, address):
        self.page = page
        page.set_default_timeout(120_000)
        page.goto(address)
        expect(self.button("Run")).to_be_enabled()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def says(self, where, text):
        expect(self.page.locator(f"#{where}").first).to_contain_text(text)

    def upload(self, where, *files):
        self.page.locator(f"#{where} input[type=file]").first.set_input_files(files)

    def load(self, source, *references):
        self.upload("source", source)
        self.says("frame-note", "most prominent")
        if references:
            self.upload("references", *references)
            self.says("reference-note", "marked area")

    def scrub_to(self, index):
        self.page.locator("#scrubber input[type=number]").fill(str(index))

    def click(self, where, pixel, size):
        """Click a pixel of the picture, which is `size` large, and return the seconds until the new mask shows."""
        picture = self.page.locator(f"#{where} img")
        picture.scroll_into_view_if_needed()
        before, box = picture.get_attribute("src"), picture.bounding_box()
        room = np.array([box["width"], box["height"]])
        scale = min(room / size)
        x, y = (room - scale * np.array(size)) / 2 + scale * (np.array(pixel) + 0.5)
        began = time.perf_counter()
        self.page.mouse.click(box["x"] + x, box["y"] + y)
        self.page.wait_for_function(
            "([picture, before]) => picture.src != before && picture.complete", arg=[picture.element_handle(), before]
        )
        return time.perf_counter() - began

    def picture(self, selector, size):
        address = self.page.locator(selector).last.get_attribute("src")
        return resize(np.asarray(Image.open(io.BytesIO(self.page.request.get(address).body())).convert("RGB")), size)

    def run(self):
        self.button("Run").click()
        return self.download()

    def download(self):
        self.says("status", "Done in")
        with self.page.expect_download() as download:
            self.page.locator("#download").click()
        download.value.save_as(path := Path(f"downloaded-{id(self)}-{download.value.suggested_filename}"))
        return path

    def command(self):
        return self.page.locator("#command textarea").input_value()

    def screenshot(self, name):
        """For people to look at: set VISCTRL_SCREENSHOTS to a folder."""
        if folder := os.environ.get("VISCTRL_SCREENSHOTS"):
            self.page.wait_for_timeout(500)
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
