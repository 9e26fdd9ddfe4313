import os
import shutil
import threading
import time
from types import SimpleNamespace
from urllib.parse import urlparse

import pytest
import torch
from playwright.sync_api import expect, sync_playwright

from tests.miniature import MODEL
from tests.visctrl.page.tab import CHROMIUM_ARGUMENTS, Tab
from visctrl import api

# The drawn stand-ins are plain enough for networks that see little.
BASE = {
    "model": str(MODEL),
    "tracking": {"detector": "facebook/detr-resnet-50", "select_size": 384, "size": 256},
    "patch": {"tokens": 100},
    "victoria": {"steps": 10},
}


@pytest.fixture
def address(drawn, monkeypatch):
    """Of a server that was started in the stand-ins' folder."""
    from visctrl.page import serving

    monkeypatch.delenv("VISCTRL_DEBUG", raising=False)
    with serving(0, BASE) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("install Chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)
        yield browser
        browser.close()


@pytest.fixture
def new_tab(browser, address):
    """Opens tabs, and afterwards checks that no script failed and that none asked another machine for anything."""
    context, asked, errors = browser.new_context(viewport={"width": 1280, "height": 800}), [], []
    context.on("request", lambda request: asked.append(request.url))
    context.on("weberror", lambda failure: errors.append(failure.error.stack))
    yield lambda at=address: Tab(context.new_page(), at)
    context.close()
    assert not errors
    assert {urlparse(url).hostname for url in asked if url.startswith("http")} == {"127.0.0.1"}


@pytest.fixture
def gate(monkeypatch):
    """Runs of photos hang until `gate.open()`, in a network that says nothing, as a diffusion model does on a CPU."""
    is_open, edit_image = threading.Event(), api.edit_image

    def held(*given, progress, **named):
        for done in range(4):
            progress.advance("edit", done, 8)
            time.sleep(0.01)
        while not is_open.wait(0.05):
            torch.nn.Identity()(None)
        return edit_image(*given, progress=progress, **named)

    monkeypatch.setattr(api, "edit_image", held)
    return SimpleNamespace(open=is_open.set)
