"""Writes page.jpg, the README's picture of the page, from its example. From the root: python -m docs.page_picture"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.visctrl.page.tab import CHROMIUM_ARGUMENTS, Tab
from visctrl.page import serving

PICTURE = Path(__file__).resolve().with_name("page.jpg")
WINDOW = {"width": 1280, "height": 760}


def main() -> None:
    expect.set_options(timeout=600_000)
    with (
        tempfile.TemporaryDirectory() as empty,
        chdir(empty),
        serving(None, {}) as address,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
        tab = Tab(browser.new_page(viewport=WINDOW, device_scale_factor=1.25), address)
        tab["example"].click()
        tab.settle()
        tab.settle("used")
        tab["preview"].click()
        tab.says("viewed-name", "Preview of")
        tab.page.mouse.move(0, 0)
        # The list of results is left out, since it names a folder of this machine.
        tab["results"].evaluate("list => list.hidden = true")
        tab.page.screenshot(path=PICTURE, quality=86)


if __name__ == "__main__":
    main()
