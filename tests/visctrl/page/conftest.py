import os
import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.miniature import MODEL
from tests.visctrl.page.tab import CHROMIUM_ARGUMENTS, Tab


@pytest.fixture(scope="module")
def address():
    from visctrl.page import serving

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", "")
        patch.delenv("VISCTRL_DEBUG", raising=False)
        with serving(None, {"model": str(MODEL), "tracking": {"detector": "facebook/detr-resnet-50"}}) as url:
            yield url


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("install Chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def new_tab(browser, address):
    """Opens tabs, and afterwards checks that none asked another machine for anything."""
    context, asked = browser.new_context(viewport={"width": 1280, "height": 900}), []
    context.on("request", lambda request: asked.append(request.url))
    yield lambda at=address: Tab(context.new_page(), at)
    context.close()
    assert {urlparse(url).hostname for url in asked if url.startswith("http")} == {"127.0.0.1"}
