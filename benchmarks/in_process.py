"""The `python` and `page` rows of benchmarks.interfaces, each of which it runs in a process of its own."""

import json
import os
import shutil
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import visctrl

CLICKS = (0.5, 0.5), (0.45, 0.55), (0.55, 0.45), (0.45, 0.45), (0.55, 0.55)
"""As shares of the subject's box."""


def second_call(function: str, paths: list[str], values: dict[str, Any], scratch: Path) -> dict[str, Any]:
    options = values if function == "evaluate" else values | {"overwrite": True}
    for call in ("first", "second"):
        os.environ["VISCTRL_CACHE"] = str(scratch / call)
        began = time.perf_counter()
        result = getattr(visctrl, function)(*paths, **options)
    seconds = time.perf_counter() - began
    return (result.as_json() if function == "evaluate" else result) | {"timed_seconds": seconds}


def through_the_page(function: str, paths: list[str], values: dict[str, Any], scratch: Path) -> dict[str, Any]:
    """Times are from the click in Chromium to the change on its screen."""
    from playwright.sync_api import expect, sync_playwright
    from visctrl.page.session import Source

    from tests.miniature import MODEL
    from tests.visctrl.page.tab import CHROMIUM_ARGUMENTS, Tab
    from visctrl import api
    from visctrl.page import serving

    os.environ["VISCTRL_CACHE"] = str(scratch)
    edit, reports = getattr(api, function), []
    setattr(api, function, lambda *given, **named: reports.append(edit(*given, **named)) or reports[-1])
    size, (x0, y0, x1, y1) = Source.open(Path(paths[0])).views.size(0), values["box"]
    expect.set_options(timeout=3_600_000)

    def timed(button: str, ending: str) -> float:
        began = time.perf_counter()
        tab.button(button).click()
        status = tab.page.locator("#status").first
        status.get_by_text(ending).or_(status.get_by_role("alert")).wait_for(timeout=900_000)
        assert ending in status.inner_text(), status.inner_text()
        return time.perf_counter() - began

    with serving(None, {"model": str(MODEL)}) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
        tab = Tab(browser.new_page(), address)
        tab.load(paths[0], *values["reference"])
        if values.get("at"):
            tab.scrub_to(values["at"])
            tab.says("frame-note", "Looking")
            tab.says("frame-note", "most prominent")
        clicks = [tab.click("frame", (x0 + x * (x1 - x0), y0 + y * (y1 - y0)), size) for x, y in CLICKS]
        times = {"median click": statistics.median(clicks), "slowest click": max(clicks)}
        times["preview"] = timed("Preview one frame", "A preview of")
        seconds = timed("Run", "Done in")
    return reports[-1] | {"timed_seconds": seconds, "page": times}


if __name__ == "__main__":
    interface, job, folder = sys.argv[1:]
    report = {"python": second_call, "page": through_the_page}[interface](*json.loads(job), Path(folder))
    Path(folder, "report.json").write_text(json.dumps(report))
